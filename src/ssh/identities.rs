//! Gathers the keys and certificates to offer, best first.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use russh::keys::agent::AgentIdentity;
use russh::keys::{Certificate, HashAlg, PrivateKey, PublicKey};

use super::keys::{Decoded, Keyring, host_public_key};
use super::route::Credentials;
use crate::secret::Secret;

#[derive(Clone)]
pub struct Identity {
    /// What messages call it.
    pub label: String,
    pub public: PublicKey,
    pub certificate: Option<Certificate>,
    pub holder: Holder,
}

#[derive(Clone)]
pub enum Holder {
    Process(Arc<PrivateKey>),
    Agent(Box<AgentIdentity>),
}

#[derive(Default)]
pub struct Identities {
    pub offers: Vec<Identity>,
    /// What could not be offered, and why.
    pub skipped: Vec<String>,
}

/// Keys that were named come before the agent's others, which could use up `MaxAuthTries`.
///
/// A key or certificate from the settings that cannot be used is an error. One from the SSH config
/// is skipped, as `ssh` skips it.
pub async fn gather(credentials: &Credentials, keyring: &Keyring) -> Result<Identities, String> {
    let mut found = Identities::default();
    let agent = credentials
        .agent
        .identities()
        .await
        .unwrap_or_else(|reason| {
            found.skipped.push(format!("SSH agent: {reason}"));
            Vec::new()
        });
    let loader = Loader {
        keyring,
        passphrase: &credentials.passphrase,
        agent: &agent,
    };

    let mut keys = Vec::new();
    if let Some(text) = &credentials.private_key {
        keys.push(
            loader
                .text("private_key".to_owned(), text.clone(), None)
                .await?,
        );
    }
    if let Some(file) = &credentials.private_key_file {
        keys.push(loader.file(file).await?);
    }
    for file in &credentials.identity_files {
        match loader.file(file).await {
            Ok(key) => keys.push(key),
            Err(reason) => found.skipped.push(reason),
        }
    }
    let named = keys.len();
    keys.extend(agent.iter().map(from_agent));

    if let Some(file) = &credentials.certificate_file {
        found.add(certified(file, &keys)?);
    }
    let key_files = credentials
        .private_key_file
        .iter()
        .chain(&credentials.identity_files);
    let beside_keys = key_files
        .map(|file| with_suffix(file, "-cert.pub"))
        .filter(|file| file.exists());
    for file in credentials
        .certificate_files
        .iter()
        .cloned()
        .chain(beside_keys)
    {
        match certified(&file, &keys) {
            Ok(identity) => found.add(identity),
            Err(reason) => found.skipped.push(reason),
        }
    }
    for key in &keys {
        let is_named = keys[..named]
            .iter()
            .any(|k| k.public.key_data() == key.public.key_data());
        if is_named || !credentials.identities_only {
            found.add(key.clone());
        } else {
            found
                .skipped
                .push(format!("{}: left out by IdentitiesOnly", key.label));
        }
    }
    Ok(found)
}

impl Identities {
    fn add(&mut self, new: Identity) {
        let is_same = |old: &Identity| {
            old.public.key_data() == new.public.key_data() && old.certificate == new.certificate
        };
        if !self.offers.iter().any(is_same) {
            self.offers.push(new);
        }
    }
}

struct Loader<'a> {
    keyring: &'a Keyring,
    passphrase: &'a Option<Secret>,
    agent: &'a [AgentIdentity],
}

impl Loader<'_> {
    async fn file(&self, file: &Path) -> Result<Identity, String> {
        let name = file.display().to_string();
        if name.contains("PRIVATE KEY") || name.contains('\n') {
            return Err(
                "private_key_file takes a path; give the key itself as `private_key`".to_owned(),
            );
        }
        let label = format!("key {name}");
        let public = std::fs::read_to_string(with_suffix(file, ".pub")).ok();
        let public = public.and_then(|text| host_public_key(&text).ok());
        match std::fs::read(file) {
            Ok(text) => {
                self.text(label, String::from_utf8_lossy(&text).into(), public)
                    .await
            }
            Err(error) => self
                .in_agent(&label, public)
                .ok_or(format!("{label}: {error}")),
        }
    }

    async fn text(
        &self,
        label: String,
        text: Secret,
        beside: Option<PublicKey>,
    ) -> Result<Identity, String> {
        match self.keyring.decode(text, self.passphrase.clone()).await {
            Decoded::Private(key) => Ok(Identity {
                label,
                public: key.public_key().clone(),
                certificate: None,
                holder: Holder::Process(key),
            }),
            Decoded::Unusable { public, reason } => self
                .in_agent(&label, public.or(beside))
                .ok_or(format!("{label}: {reason}")),
        }
    }

    fn in_agent(&self, label: &str, public: Option<PublicKey>) -> Option<Identity> {
        let public = public?;
        let held = self
            .agent
            .iter()
            .find(|held| held.public_key().key_data() == public.key_data())?;
        Some(Identity {
            label: format!("{label}, from the agent"),
            ..from_agent(held)
        })
    }
}

fn from_agent(held: &AgentIdentity) -> Identity {
    let public = held.public_key().into_owned();
    let (kind, certificate, comment) = match held {
        AgentIdentity::PublicKey { comment, .. } => ("key", None, comment),
        AgentIdentity::Certificate {
            certificate,
            comment,
        } => ("certificate", Some(certificate.clone()), comment),
    };
    let label = format!(
        "agent {kind} {} {comment}",
        public.fingerprint(HashAlg::Sha256)
    );
    Identity {
        label: label.trim_end().to_owned(),
        public,
        certificate,
        holder: Holder::Agent(Box::new(held.clone())),
    }
}

fn certified(file: &Path, keys: &[Identity]) -> Result<Identity, String> {
    let label = format!("certificate {}", file.display());
    let text = std::fs::read_to_string(file).map_err(|error| format!("{label}: {error}"))?;
    let certificate = Certificate::from_openssh(text.trim())
        .map_err(|_| format!("{label}: it is not an OpenSSH certificate"))?;
    let key = keys
        .iter()
        .find(|key| key.public.key_data() == certificate.public_key());
    let key = key.ok_or(format!(
        "{label}: its private key is neither given nor in the agent"
    ))?;
    Ok(Identity {
        label,
        certificate: Some(certificate),
        ..key.clone()
    })
}

fn with_suffix(file: &Path, suffix: &str) -> PathBuf {
    let mut name = file.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}
