//! A client certificate and the API server that accepts it.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use crate::{secret::Secret, yaml};

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

/// What K3s puts in its admin kubeconfig. The certificates and the key are PEM texts.
#[derive(Clone, Debug, PartialEq)]
pub struct Credentials {
    pub server: String,
    pub certificate_authority: String,
    pub client_certificate: String,
    pub client_key: Secret,
}

impl Credentials {
    pub fn parse(kubeconfig_text: &str) -> Result<Self, Error> {
        let root = yaml::parse(kubeconfig_text).map_err(|error| Error(error.to_string()))?;
        let (cluster, user) = (&root["clusters"][0]["cluster"], &root["users"][0]["user"]);
        let text = |body: &Value, key: &str| {
            body[key]
                .as_str()
                .map(str::to_owned)
                .ok_or_else(|| Error(format!("`{key}` is missing")))
        };
        let pem = |body, key| {
            let bytes = BASE64_STANDARD.decode(text(body, key)?).ok();
            bytes
                .and_then(|bytes| String::from_utf8(bytes).ok())
                .ok_or_else(|| Error(format!("`{key}` is not PEM")))
        };
        Ok(Self {
            server: text(cluster, "server")?,
            certificate_authority: pem(cluster, "certificate-authority-data")?,
            client_certificate: pem(user, "client-certificate-data")?,
            client_key: pem(user, "client-key-data")?.into(),
        })
    }

    /// A kubeconfig whose only cluster, user and context are all called `name`.
    pub fn to_kubeconfig(&self, name: &str) -> String {
        yaml::emit(&json!({
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": name,
            "clusters": [{"name": name, "cluster": {
                "server": self.server,
                "certificate-authority-data": BASE64_STANDARD.encode(&self.certificate_authority),
            }}],
            "users": [{"name": name, "user": {
                "client-certificate-data": BASE64_STANDARD.encode(&self.client_certificate),
                "client-key-data": BASE64_STANDARD.encode(self.client_key.expose()),
            }}],
            "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
        }))
    }
}
