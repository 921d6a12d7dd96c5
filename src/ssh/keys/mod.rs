//! Reads public and private keys from text.

mod legacy_pem;
#[cfg(all(test, unix))]
pub(super) mod tests;

use std::collections::HashMap;
use std::sync::Arc;

use russh::keys::{PrivateKey, PublicKey, PublicKeyBase64, decode_secret_key};
use tokio::sync::Mutex;

use crate::secret::Secret;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "expected one public key such as \"ssh-ed25519 AAAA...\", not a fingerprint or a private key; \
     copy it from /etc/ssh/ssh_host_ed25519_key.pub on the host, or from ssh-keyscan"
)]
pub struct HostKeyError;

/// Normalises a `.pub` file or a line of `ssh-keyscan` to `<type> <base64>`.
pub fn parse_host_key(text: &str) -> Result<String, HostKeyError> {
    host_public_key(text).map(|key| public_text(&key))
}

pub(super) fn host_public_key(text: &str) -> Result<PublicKey, HostKeyError> {
    let lines = text.lines().map(str::trim);
    let lines: Vec<_> = lines
        .filter(|line| !line.is_empty() && !line.starts_with('#'))
        .collect();
    let [line] = lines[..] else {
        return Err(HostKeyError);
    };
    let words: Vec<_> = line.split_whitespace().take(3).collect();
    words
        .windows(2)
        .find_map(|pair| public_key(pair[0], pair[1]))
        .ok_or(HostKeyError)
}

pub(super) fn public_key(kind: &str, base64: &str) -> Option<PublicKey> {
    let key = PublicKey::from_openssh(&format!("{kind} {base64}")).ok();
    key.filter(|_| !kind.contains("-cert-"))
}

pub(super) fn public_text(key: &PublicKey) -> String {
    format!("{} {}", key.algorithm(), key.public_key_base64())
}

/// As much of a key as could be read.
#[derive(Clone)]
pub(super) enum Decoded {
    Private(Arc<PrivateKey>),
    /// Only an agent can sign with it, and only if the public half is known.
    Unusable {
        public: Option<PublicKey>,
        reason: &'static str,
    },
}

/// Remembers decoded keys, since a passphrase is slow to check by design and hosts share keys.
#[derive(Default)]
pub(super) struct Keyring(Mutex<HashMap<(Secret, Option<Secret>), Decoded>>);

impl Keyring {
    pub async fn decode(&self, text: Secret, passphrase: Option<Secret>) -> Decoded {
        let mut known = self.0.lock().await;
        let id = (text.clone(), passphrase.clone());
        if let Some(decoded) = known.get(&id) {
            return decoded.clone();
        }
        let work = move || decode(text.expose(), passphrase.as_ref().map(Secret::expose));
        let decoded = tokio::task::spawn_blocking(work).await;
        let decoded = decoded.unwrap_or(Decoded::Unusable {
            public: None,
            reason: NOT_A_KEY,
        });
        known.insert(id, decoded.clone());
        decoded
    }
}

const NOT_A_KEY: &str = "it is not an ed25519, ECDSA or RSA private key in OpenSSH or PEM format";
const WRONG_PASSPHRASE: &str = "`passphrase` does not decrypt it";

fn decode(text: &str, passphrase: Option<&str>) -> Decoded {
    let unusable = |public, reason| Decoded::Unusable { public, reason };
    let text = tidy(text);
    if let Ok(public) = host_public_key(&text) {
        return unusable(
            Some(public),
            "it is a public key, and no agent holds its private half",
        );
    }
    // The OpenSSH format leaves the public half readable.
    let envelope = PrivateKey::from_openssh(&text).ok();
    let public = envelope.as_ref().map(|key| key.public_key().clone());
    if public
        .as_ref()
        .is_some_and(|key| key.algorithm().as_str().starts_with("sk-"))
    {
        return unusable(
            public,
            "it is on a security key; add it to the agent with ssh-add",
        );
    }
    let encrypted = envelope.map_or(text.contains("ENCRYPTED"), |key| key.is_encrypted());
    let legacy_cipher = legacy_pem::header(&text).map(|(name, _)| legacy_pem::cipher(name));
    let key = match (passphrase, legacy_cipher) {
        // One passphrase is tried on every key, so it must not spoil those that have none.
        _ if !encrypted => decode_secret_key(&text, None).map_err(|_| NOT_A_KEY),
        (None, _) => Err("it is encrypted; set `passphrase`, or add it to the agent"),
        (Some(_), None) => decode_secret_key(&text, passphrase).map_err(|_| WRONG_PASSPHRASE),
        (Some(_), Some(None)) => Err("its cipher is not supported; convert it with ssh-keygen -p"),
        (Some(passphrase), Some(Some(_))) => legacy_pem::decrypt(&text, passphrase)
            .and_then(|plain| decode_secret_key(&plain, None).ok())
            .ok_or(WRONG_PASSPHRASE),
    };
    match key {
        Ok(key) => Decoded::Private(Arc::new(key)),
        Err(reason) => unusable(public, reason),
    }
}

/// Undoes what pasting does to a key: indentation, CRLF, a byte order mark, escaped newlines.
fn tidy(text: &str) -> String {
    let text = text
        .trim_start_matches('\u{feff}')
        .replace("\\r", "")
        .replace("\\n", "\n");
    text.trim()
        .lines()
        .flat_map(|line| [line.trim(), "\n"])
        .collect()
}
