//! Decides whether a host's key is the right one. Nothing here writes a file.
//!
//! The reader in russh knows neither wildcards nor `@cert-authority` and `@revoked`.

use std::io::ErrorKind;

use aws_lc_rs::hmac;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use russh::keys::{Algorithm, Certificate, HashAlg, PublicKey, PublicKeyOrCertificate};

use super::keys::{public_key, public_text};
use super::route::Hop;
use super::{Error, pattern};

/// The key that a host presented.
pub struct Offer {
    pub key: PublicKey,
    pub certificate: Option<Certificate>,
}

/// What is known about one host's key.
#[derive(Clone)]
pub struct KnownHost {
    hop: Hop,
    /// The host as `known_hosts` spells it.
    name: String,
    entries: Vec<Entry>,
}

#[derive(Clone)]
struct Entry {
    kind: Kind,
    key: PublicKey,
    file: String,
    line: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Key,
    /// Listed for the host without its port: enough to accept a key, but not to reject one.
    KeyOfDefaultPort,
    Authority,
    Revoked,
}

impl KnownHost {
    pub fn load(hop: &Hop) -> Result<Self, Error> {
        let trust = &hop.trust;
        let name = trust.port.map_or(trust.name.clone(), |port| {
            format!("[{}]:{port}", trust.name)
        });
        let mut known = Self {
            hop: hop.clone(),
            name,
            entries: Vec::new(),
        };
        for path in &trust.files {
            let file = path.display().to_string();
            let text = match std::fs::read(path) {
                Ok(text) => text,
                Err(e) if matches!(e.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
                    continue;
                }
                Err(error) => {
                    return Err(Error::Settings {
                        host: hop.label.clone(),
                        reason: format!(
                            "cannot read {file}: {error}; fix it, or set `known_hosts_file`"
                        ),
                    });
                }
            };
            for (index, line) in String::from_utf8_lossy(&text).lines().enumerate() {
                if let Some((kind, key)) = known.parse(line) {
                    known.entries.push(Entry {
                        kind,
                        key,
                        file: file.clone(),
                        line: index + 1,
                    });
                }
            }
        }
        Ok(known)
    }

    fn parse(&self, line: &str) -> Option<(Kind, PublicKey)> {
        let mut words = line.split_whitespace();
        let (kind, hosts) = match words.next()? {
            "@cert-authority" => (Kind::Authority, words.next()?),
            "@revoked" => (Kind::Revoked, words.next()?),
            other if other.starts_with(['#', '@']) => return None,
            hosts => (Kind::Key, hosts),
        };
        let trust = &self.hop.trust;
        let kind = if names(hosts, &self.name) {
            kind
        } else if trust.port.is_some() && names(hosts, &trust.name) {
            if kind == Kind::Key {
                Kind::KeyOfDefaultPort
            } else {
                kind
            }
        } else {
            return None;
        };
        Some((kind, public_key(words.next()?, words.next()?)?))
    }

    /// Puts the types that can be checked first, since a host with several keys presents only one.
    pub fn order(&self, supported: &[Algorithm]) -> Vec<Algorithm> {
        let expected: Vec<_> = match &self.hop.trust.pin {
            Some(pin) => vec![pin],
            None => self
                .of(Kind::Key)
                .chain(self.of(Kind::KeyOfDefaultPort))
                .map(|entry| &entry.key)
                .collect(),
        };
        let mut algorithms = supported.to_vec();
        algorithms.sort_by_key(|algorithm| {
            !expected.iter().any(|key| {
                key.algorithm() == *algorithm
                    || (key.algorithm().is_rsa() && algorithm.clone().is_rsa())
            })
        });
        algorithms
    }

    pub fn wants_certificate(&self) -> bool {
        self.hop.trust.pin.is_none() && self.of(Kind::Authority).next().is_some()
    }

    pub fn check(&self, offer: &Offer) -> Result<(), Error> {
        let (key, certificate) = (&offer.key, offer.certificate.as_ref());
        let is_offered = |entry: &Entry| entry.key.key_data() == key.key_data();
        let is_signer =
            |entry: &Entry| certificate.is_some_and(|c| c.signature_key() == entry.key.key_data());
        let (host, offered) = (self.hop.label.clone(), public_text(key));

        if let Some(entry) = self
            .of(Kind::Revoked)
            .find(|e| is_offered(e) || is_signer(e))
        {
            return Err(Error::HostKeyRevoked {
                host,
                place: entry.place(),
            });
        }
        if let Some(pin) = &self.hop.trust.pin {
            if pin.key_data() == key.key_data() {
                return Ok(());
            }
            return Err(Error::HostKeyChanged {
                host,
                offered,
                expected_in: "`host_key` (as set, or as learned at first contact)".to_owned(),
                cure: "set `host_key` to the new key".to_owned(),
            });
        }
        if certificate.is_some_and(|c| self.is_certified(c)) || self.of(Kind::Key).any(is_offered) {
            return Ok(());
        }
        // A bastion has no `host_key` of its own.
        let or_pin = if self.hop.is_bastion {
            ""
        } else {
            "set `host_key` to this key, or "
        };
        if let Some(entry) = self.of(Kind::Key).next() {
            let (file, name) = (super::quote(&entry.file), super::quote(&self.name));
            let cure = format!("{or_pin}remove the old one with `ssh-keygen -f {file} -R {name}`");
            return Err(Error::HostKeyChanged {
                host,
                offered,
                expected_in: entry.place(),
                cure,
            });
        }
        if self.hop.trust.strict && !self.of(Kind::KeyOfDefaultPort).any(is_offered) {
            let cure = format!("{or_pin}add it to known_hosts under the name {}", self.name);
            return Err(Error::HostKeyUnknown {
                host,
                offered,
                cure,
            });
        }
        Ok(())
    }

    fn is_certified(&self, certificate: &Certificate) -> bool {
        let authorities = self
            .of(Kind::Authority)
            .map(|entry| entry.key.fingerprint(HashAlg::Sha256));
        let principals = certificate.valid_principals();
        certificate.cert_type().is_host()
            && certificate.critical_options().is_empty()
            && (principals.is_empty()
                || principals
                    .iter()
                    .any(|p| pattern::matches(p, &self.hop.trust.name)))
            && certificate
                .validate(&authorities.collect::<Vec<_>>())
                .is_ok()
    }

    fn of(&self, kind: Kind) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(move |entry| entry.kind == kind)
    }
}

impl Entry {
    fn place(&self) -> String {
        format!("{} line {}", self.file, self.line)
    }
}

impl From<&PublicKeyOrCertificate> for Offer {
    fn from(offer: &PublicKeyOrCertificate) -> Self {
        match offer {
            PublicKeyOrCertificate::PublicKey { key, .. } => Self {
                key: key.clone(),
                certificate: None,
            },
            PublicKeyOrCertificate::Certificate(certificate) => Self {
                key: certificate.public_key().clone().into(),
                certificate: Some(certificate.clone()),
            },
        }
    }
}

/// Whether the first field of a line, hashed or not, covers `name`.
fn names(hosts: &str, name: &str) -> bool {
    let Some((salt, hash)) = hosts
        .strip_prefix("|1|")
        .and_then(|rest| rest.split_once('|'))
    else {
        return pattern::list_matches(hosts.to_lowercase().split(','), &name.to_lowercase());
    };
    let (Ok(salt), Ok(hash)) = (STANDARD.decode(salt), STANDARD.decode(hash)) else {
        return false;
    };
    let key = hmac::Key::new(hmac::HMAC_SHA1_FOR_LEGACY_USE_ONLY, &salt);
    hmac::verify(&key, name.as_bytes(), &hash).is_ok()
}

#[cfg(all(test, unix))]
mod tests;
