//! A cluster's admin credentials, in the forms that other providers take.

use crate::kubeconfig::Credentials;
use crate::node::error::{Error, Result};
use crate::node::facts::Facts;
use crate::plugin::Object;
use crate::secret::Secret;

#[derive(Object, Clone)]
pub(super) struct Client {
    /// The API server's URL.
    host: String,
    /// The cluster's certificate authority, in PEM.
    cluster_ca_certificate: String,
    /// The admin certificate, in PEM.
    client_certificate: String,
    /// The admin key, in PEM.
    client_key: Secret,
}

impl From<Credentials> for Client {
    fn from(credentials: Credentials) -> Self {
        Self {
            host: credentials.server,
            cluster_ca_certificate: credentials.certificate_authority,
            client_certificate: credentials.client_certificate,
            client_key: credentials.client_key,
        }
    }
}

/// A server's own kubeconfig points at loopback, so `url` takes its place.
pub(super) fn credentials(facts: &Facts, url: Option<String>) -> Result<Credentials> {
    let missing = || {
        Error::new(
            "The server has no admin kubeconfig",
            "It writes one at each start.",
        )
        .cure("Restart its service.")
    };
    let admin = facts.admin.clone().ok_or_else(missing)?;
    Ok(Credentials {
        server: url.or(facts.join_url()).unwrap_or(admin.server.clone()),
        ..admin
    })
}
