//! Shares one connection per host, user and route among all callers.

use std::collections::HashMap;
use std::sync::{Arc, PoisonError};
use std::time::{Duration, Instant};

use tokio::sync::{Mutex, Semaphore};

use super::keys::Keyring;
use super::known_hosts::KnownHost;
use super::route::{Credentials, Hop, Route};
use super::transport::Transport;
use super::workstation::Workstation;
use super::{Connection, Error, Resolved, Target};

const MAX_IDLE: usize = 100;
/// How long a failure to connect answers for later callers too.
const FAILURE_MEMORY: Duration = Duration::from_secs(3);
/// An idle connection not handed out for this long is pinged first.
const TRUSTED_FOR: Duration = Duration::from_secs(2);
const PING_TIMEOUT: Duration = Duration::from_secs(3);
/// A `ProxyCommand` often logs in to one bastion, where `MaxStartups` drops the eleventh at once.
const MAX_PROXY_STARTUPS: usize = 8;

const RETRY_INTERVAL: Duration = Duration::from_secs(1);
/// Slow enough to stay under the penalties that sshd gives for failed logins.
const AUTH_RETRY_INTERVAL: Duration = Duration::from_secs(5);
/// sshd may be up before cloud-init has written the keys.
const AUTH_PATIENCE: Duration = Duration::from_secs(10);
const AUTH_PATIENCE_AFTER_BOOT: Duration = Duration::from_secs(60);

/// Each hop so far, with its `ProxyCommand`.
type Path = Vec<(Resolved, Option<String>)>;

/// The connections of this process.
pub struct Pool {
    slots: std::sync::Mutex<HashMap<Path, Arc<Mutex<Slot>>>>,
    keyring: Keyring,
    proxy_startups: Semaphore,
}

/// Locked while dialling, so that concurrent callers share the outcome.
#[derive(Default)]
struct Slot {
    transport: Option<Arc<Transport>>,
    last_used: Option<Instant>,
    failure: Option<Failure>,
}

struct Failure {
    at: Instant,
    credentials: Credentials,
    error: Error,
}

impl Default for Pool {
    fn default() -> Self {
        Self {
            slots: Default::default(),
            keyring: Keyring::default(),
            proxy_startups: Semaphore::new(MAX_PROXY_STARTUPS),
        }
    }
}

impl Pool {
    /// Makes one attempt, unless a live connection exists or one has only just failed.
    pub async fn connect(&self, target: &Target) -> Result<Arc<Connection>, Error> {
        self.attempt(target, FAILURE_MEMORY).await
    }

    /// Keeps trying while a new machine boots. An attempt under way when `patience` ends is finished.
    pub async fn connect_patiently(
        &self,
        target: &Target,
        patience: Duration,
    ) -> Result<Arc<Connection>, Error> {
        let started = Instant::now();
        let mut seen_down = false;
        let mut first_refusal = None;
        loop {
            let error = match self.attempt(target, Duration::ZERO).await {
                Ok(connection) => return Ok(connection),
                Err(error) => error,
            };
            let pause = match error {
                _ if error.is_unreachable() => {
                    seen_down |= first_refusal.is_none();
                    RETRY_INTERVAL
                }
                // Repeating a wrong password would lock the account.
                Error::Auth {
                    password_refused, ..
                } if seen_down || !password_refused => {
                    let limit = if seen_down {
                        AUTH_PATIENCE_AFTER_BOOT
                    } else {
                        AUTH_PATIENCE
                    };
                    if first_refusal.get_or_insert_with(Instant::now).elapsed() >= limit {
                        return Err(error);
                    }
                    AUTH_RETRY_INTERVAL
                }
                _ => return Err(error),
            };
            let left = patience.saturating_sub(started.elapsed());
            if left.is_zero() {
                return Err(error);
            }
            tracing::info!("waiting for SSH: {error}");
            tokio::time::sleep(pause.min(left)).await;
        }
    }

    async fn attempt(&self, target: &Target, memory: Duration) -> Result<Arc<Connection>, Error> {
        let owned = target.clone();
        // `Match exec` runs commands.
        let route = tokio::task::spawn_blocking(move || Route::to(&owned, &Workstation::current()));
        let route = route.await.map_err(|error| Error::Settings {
            host: target.address.to_string(),
            reason: error.to_string(),
        })??;
        let mut path = Path::new();
        let mut via = None;
        for bastion in &route.bastions {
            via = Some(self.reach(&mut path, bastion, via, memory).await?);
        }
        let transport = self.reach(&mut path, &route.host, via, memory).await?;
        Ok(Arc::new(Connection::new(
            transport,
            route.host,
            target.settings.sudo_password.clone(),
        )))
    }

    async fn reach(
        &self,
        path: &mut Path,
        hop: &Hop,
        via: Option<Arc<Transport>>,
        memory: Duration,
    ) -> Result<Arc<Transport>, Error> {
        let asked = Instant::now();
        let known = KnownHost::load(hop)?;
        path.push((hop.resolved.clone(), hop.proxy_command.clone()));
        let slot = self.slot(path);
        let mut slot = slot.lock().await;

        // A key that this caller does not accept may just be of another type than it expects, so
        // the verdict is left to a new handshake.
        if let Some(transport) = slot.live(hop).await
            && known.check(&transport.host_key).is_ok()
        {
            return Ok(transport);
        }
        if let Some(Failure {
            at,
            credentials,
            error,
        }) = &slot.failure
        {
            let same_refusal = error.is_auth() && *credentials == hop.credentials && *at >= asked;
            if same_refusal || (error.is_unreachable() && *at + memory >= asked) {
                return Err(error.clone());
            }
        }
        let _startup = match hop.proxy_command {
            Some(_) => self.proxy_startups.acquire().await.ok(),
            None => None,
        };
        tracing::debug!(host = hop.label, user = hop.resolved.user, "connecting");
        // Boxed, or the handshake's large state would be part of every caller's future.
        match Box::pin(Transport::dial(hop, &known, via.as_ref(), &self.keyring)).await {
            Ok(transport) => {
                let transport = Arc::new(transport);
                *slot = Slot {
                    transport: Some(transport.clone()),
                    last_used: Some(Instant::now()),
                    failure: None,
                };
                Ok(transport)
            }
            Err(error) => {
                slot.failure = Some(Failure {
                    at: Instant::now(),
                    credentials: hop.credentials.clone(),
                    error: error.clone(),
                });
                Err(error)
            }
        }
    }

    /// Finds or adds the slot for `path`, and closes the idle connections that are too many.
    fn slot(&self, path: &Path) -> Arc<Mutex<Slot>> {
        let mut slots = self.slots.lock().unwrap_or_else(PoisonError::into_inner);
        let wanted = slots.entry(path.clone()).or_default().clone();
        if slots.len() > MAX_IDLE {
            let mut idle: Vec<_> = slots
                .iter()
                .filter(|(_, slot)| Arc::strong_count(slot) == 1)
                .filter_map(|(path, slot)| {
                    let slot = slot.try_lock().ok()?;
                    slot.is_idle().then(|| (slot.last_used, path.clone()))
                })
                .collect();
            idle.sort_by_key(|(last_used, _)| std::cmp::Reverse(*last_used));
            for (_, path) in idle.iter().skip(MAX_IDLE) {
                slots.remove(path);
            }
        }
        wanted
    }
}

impl Slot {
    fn is_idle(&self) -> bool {
        self.transport
            .as_ref()
            .is_none_or(|transport| Arc::strong_count(transport) == 1)
    }

    async fn live(&mut self, hop: &Hop) -> Option<Arc<Transport>> {
        let doubtful = self.is_idle() && self.last_used.is_none_or(|at| at.elapsed() > TRUSTED_FOR);
        let transport = self.transport.as_ref()?;
        let within = PING_TIMEOUT.min(hop.connect_timeout);
        if transport.is_usable() && (!doubtful || transport.answers(within).await) {
            self.last_used = Some(Instant::now());
        } else {
            self.transport = None;
        }
        self.transport.clone()
    }
}
