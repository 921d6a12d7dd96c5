//! One logged-in SSH connection to one machine.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use russh::client::{self, DisconnectReason, Handle};
use russh::keys::{Algorithm, PublicKeyOrCertificate};
use russh::{Preferred, kex};

use super::Error;
use super::capture::printable;
use super::connection::Sudo;
use super::identities;
use super::keys::Keyring;
use super::known_hosts::{KnownHost, Offer};
use super::link::Link;
use super::login::{Login, Outcome};
use super::route::Hop;
use super::session::Sessions;

const KEEPALIVE_INTERVAL: Duration = Duration::from_secs(15);
const KEEPALIVES_MISSED: usize = 3;
/// Covers a blocked write, during which russh sends no keepalives.
const STALL_TIMEOUT: Duration = Duration::from_secs(120);
/// A host that hangs up without a word after this many attempts is taken to have tired of them.
const MANY_ATTEMPTS: usize = 5;

/// Cheapest first. The NIST curves and the fixed groups are for hosts in FIPS mode.
const KEY_EXCHANGES: &[kex::Name] = &[
    kex::CURVE25519,
    kex::CURVE25519_PRE_RFC_8731,
    kex::ECDH_SHA2_NISTP256,
    kex::ECDH_SHA2_NISTP384,
    kex::ECDH_SHA2_NISTP521,
    kex::DH_G14_SHA256,
    kex::DH_G16_SHA512,
    kex::DH_GEX_SHA256,
    kex::DH_G18_SHA512,
    kex::EXTENSION_SUPPORT_AS_CLIENT,
    kex::EXTENSION_OPENSSH_STRICT_KEX_AS_CLIENT,
];

pub struct Transport {
    pub handle: Handle<Client>,
    pub host_name: String,
    pub host_key: Offer,
    pub sessions: Sessions,
    pub sudo: Sudo,
    retired: AtomicBool,
    _link: Link,
    /// Keeps the bastion in use for as long as this tunnel through it is.
    _via: Option<Arc<Transport>>,
}

impl Transport {
    pub async fn dial(
        hop: &Hop,
        known: &KnownHost,
        via: Option<&Arc<Transport>>,
        keyring: &Keyring,
    ) -> Result<Self, Error> {
        let identities = identities::gather(&hop.credentials, keyring).await;
        let identities = identities.map_err(|reason| Error::Settings {
            host: hop.label.clone(),
            reason,
        })?;
        let mut login = Login::new(hop, identities);
        loop {
            let mut link = Link::default();
            let heard = Shared::default();
            let mut stage = "no answer";
            let attempt = async {
                let stream = link.open(hop, via).await.map_err(Failure::Explained)?;
                stage = "no SSH greeting";
                let client = Client {
                    known: known.clone(),
                    heard: heard.clone(),
                };
                let mut handle = client::connect_stream(config(known), stream, client).await?;
                stage = "the login did not finish";
                let outcome = login.run(&mut handle).await;
                Ok::<_, Failure>((handle, outcome))
            };
            let result = tokio::time::timeout(hop.connect_timeout, attempt).await;
            let Heard {
                host_key,
                banner,
                farewell,
            } = std::mem::take(&mut *heard.lock());
            let cause = match (result, host_key) {
                (Ok(Ok((handle, Outcome::Accepted))), Some(host_key)) => {
                    return Ok(Self {
                        handle,
                        host_name: hop.resolved.host_name.clone(),
                        host_key,
                        sessions: Sessions::default(),
                        sudo: Sudo::default(),
                        retired: AtomicBool::new(false),
                        _link: link,
                        _via: via.cloned(),
                    });
                }
                (Ok(Ok((_, Outcome::HungUp { attempts }))), _) => {
                    if attempts == 0 || (farewell.is_none() && attempts < MANY_ATTEMPTS) {
                        let words = farewell.or(banner).map(|words| format!(" ({words})"));
                        format!("it hung up during the login{}", words.unwrap_or_default())
                    } else if login.has_more() {
                        continue;
                    } else {
                        return Err(login.failure(farewell));
                    }
                }
                (Ok(Ok(_)), _) => return Err(login.failure(None)),
                (Ok(Err(Failure::Explained(error))), _) => return Err(error),
                (Ok(Err(Failure::Ssh(error))), _) => handshake_failure(hop, error).await?,
                (Err(_), _) => format!(
                    "{stage} within {}",
                    humantime::format_duration(hop.connect_timeout)
                ),
            };
            let cause = link
                .complaint()
                .map_or(cause.clone(), |said| format!("{cause}; {said}"));
            return Err(Error::Unreachable {
                host: hop.label.clone(),
                cause,
            });
        }
    }

    pub fn is_usable(&self) -> bool {
        !self.handle.is_closed() && !self.retired.load(Ordering::Relaxed)
    }

    /// Has the pool replace this connection, without cutting off whatever still runs on it.
    pub fn retire(&self) {
        self.retired.store(true, Ordering::Relaxed);
    }

    /// A machine that rebooted says nothing until it is spoken to.
    pub async fn answers(&self, within: Duration) -> bool {
        let ping = tokio::time::timeout(within, self.handle.send_ping()).await;
        matches!(ping, Ok(Ok(()))) && self.is_usable()
    }
}

/// The cause if trying again might help, otherwise the final error.
async fn handshake_failure(hop: &Hop, error: russh::Error) -> Result<String, Error> {
    let reason = match error {
        russh::Error::NoCommonAlgo { kind, ours, theirs } => format!(
            "there is no {kind:?} algorithm in common. It offers {}; enable one of {}",
            printable(&theirs.join(", ")),
            ours.join(", ")
        ),
        russh::Error::Version => {
            "what answers there is not an SSH server; check the port".to_owned()
        }
        russh::Error::WrongServerSig => "it could not prove that it holds its host key".to_owned(),
        error => {
            if hop.proxy_command.is_some() {
                // Its last words travel on another pipe, and may be a moment behind.
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
            return Ok(format!("the SSH handshake was cut short ({error})"));
        }
    };
    Err(Error::Refused {
        host: hop.label.clone(),
        reason,
    })
}

fn config(known: &KnownHost) -> Arc<client::Config> {
    let mut keys = known.order(&Preferred::DEFAULT.key);
    keys.retain(|algorithm| *algorithm != Algorithm::Rsa { hash: None });
    let certificates = if known.wants_certificate() {
        keys.clone()
    } else {
        Vec::new()
    };
    Arc::new(client::Config {
        preferred: Preferred {
            kex: KEY_EXCHANGES.into(),
            key: keys.into(),
            host_key_certificates: certificates.into(),
            ..Preferred::DEFAULT
        },
        // Enough in flight to fill a fast link with a long round trip.
        window_size: 8 << 20,
        keepalive_interval: Some(KEEPALIVE_INTERVAL),
        keepalive_max: KEEPALIVES_MISSED,
        inactivity_timeout: Some(STALL_TIMEOUT),
        ..client::Config::default()
    })
}

/// The callbacks of russh.
pub struct Client {
    known: KnownHost,
    heard: Shared,
}

#[derive(Default)]
struct Heard {
    host_key: Option<Offer>,
    banner: Option<String>,
    farewell: Option<String>,
}

#[derive(Clone, Default)]
struct Shared(Arc<Mutex<Heard>>);

impl Shared {
    fn lock(&self) -> MutexGuard<'_, Heard> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error(transparent)]
    Ssh(#[from] russh::Error),
    #[error(transparent)]
    Explained(Error),
}

impl client::Handler for Client {
    type Error = Failure;

    async fn check_server_key(&mut self, offer: &PublicKeyOrCertificate) -> Result<bool, Failure> {
        let offer = Offer::from(offer);
        self.known.check(&offer).map_err(Failure::Explained)?;
        self.heard.lock().host_key = Some(offer);
        Ok(true)
    }

    async fn auth_banner(&mut self, banner: &str, _: &mut client::Session) -> Result<(), Failure> {
        self.heard.lock().banner = Some(printable(banner));
        Ok(())
    }

    async fn disconnected(&mut self, reason: DisconnectReason<Failure>) -> Result<(), Failure> {
        match reason {
            DisconnectReason::ReceivedDisconnect(info) => {
                self.heard.lock().farewell = Some(printable(&info.message));
                Ok(())
            }
            DisconnectReason::Error(error) => Err(error),
        }
    }
}
