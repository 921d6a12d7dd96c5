//! A client certificate and the API server that accepts it.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use super::{
    Entries, Error,
    document::{Document, Kind},
    shape,
};
use crate::secret::Secret;

/// What K3s puts in its admin kubeconfig. The certificates and the key are PEM texts.
#[derive(Clone, Debug, PartialEq)]
pub struct Credentials {
    pub server: String,
    pub certificate_authority: String,
    pub client_certificate: String,
    pub client_key: Secret,
}

impl Credentials {
    /// Reads the current or only context, whose certificates and key must be embedded.
    pub fn parse(kubeconfig_text: &str) -> Result<Self, Error> {
        let Entries { cluster, user, .. } = Entries::select(kubeconfig_text, None)?;
        Ok(Self {
            server: cluster["server"].as_str().unwrap_or_default().into(),
            certificate_authority: pem(&cluster, "certificate-authority-data")?,
            client_certificate: pem(&user, "client-certificate-data")?,
            client_key: pem(&user, "client-key-data")?.into(),
        })
    }

    /// A kubeconfig whose only cluster, user and context are all called `name`.
    pub fn to_kubeconfig(&self, name: &str) -> String {
        let entries = Entries::from(self);
        let mut document = Document::default();
        for kind in Kind::ALL {
            document.put(kind, name, entries.body(kind, name));
        }
        document.set_current_context(Some(name));
        document.to_yaml()
    }
}

impl From<&Credentials> for Entries {
    fn from(credentials: &Credentials) -> Self {
        let data = |pem: &str| BASE64_STANDARD.encode(pem);
        Self {
            cluster: json!({
                "server": credentials.server,
                "certificate-authority-data": data(&credentials.certificate_authority),
            }),
            user: json!({
                "client-certificate-data": data(&credentials.client_certificate),
                "client-key-data": data(credentials.client_key.expose()),
            }),
            context: json!({}),
        }
    }
}

fn pem(body: &Value, key: &str) -> Result<String, Error> {
    shape::bytes(&body[key])
        .and_then(|bytes| String::from_utf8(bytes).ok())
        .filter(|text| !text.is_empty())
        .ok_or_else(|| Error::Invalid(format!("{key} is missing or is not PEM")))
}
