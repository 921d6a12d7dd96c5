//! Opens session channels within the host's `MaxSessions`, and closes them again.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use russh::client::Msg;
use russh::{ChannelReadHalf, ChannelWriteHalf};
use tokio::sync::{Mutex, Semaphore};

use super::Error;
use super::route::Hop;
use super::transport::Transport;

/// OpenSSH allows ten by default, and takes a moment to forget one that has closed.
const MAX_SESSIONS: usize = 8;
const REFUSAL_PAUSE: Duration = Duration::from_millis(200);
const MAX_REFUSALS: usize = 15;

/// The sessions of one connection.
pub struct Sessions {
    permits: Arc<Semaphore>,
    open: Arc<AtomicUsize>,
    /// Held while opening a pair, or several callers could each get half of one and wait forever.
    pairing: Mutex<()>,
}

impl Default for Sessions {
    fn default() -> Self {
        Self {
            permits: Arc::new(Semaphore::new(MAX_SESSIONS)),
            open: Arc::default(),
            pairing: Mutex::default(),
        }
    }
}

pub struct Session {
    pub reader: ChannelReadHalf,
    pub writer: Writer,
}

/// Closes the channel when dropped, which russh does not.
pub struct Writer {
    half: Arc<ChannelWriteHalf<Msg>>,
    open: Arc<AtomicUsize>,
    permit: Option<tokio::sync::OwnedSemaphorePermit>,
}

impl std::ops::Deref for Writer {
    type Target = ChannelWriteHalf<Msg>;

    fn deref(&self) -> &Self::Target {
        &self.half
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        self.open.fetch_sub(1, Ordering::Relaxed);
        let (half, permit) = (self.half.clone(), self.permit.take());
        if let Ok(runtime) = tokio::runtime::Handle::try_current() {
            runtime.spawn(async move {
                // Fails only when the connection has gone, and the channel with it.
                let _ = half.close().await;
                drop(permit);
            });
        }
    }
}

impl Session {
    pub async fn open(transport: &Arc<Transport>, hop: &Hop) -> Result<Self, Error> {
        Self::open_beside(0, transport, hop).await
    }

    pub async fn open_pair(transport: &Arc<Transport>, hop: &Hop) -> Result<(Self, Self), Error> {
        let _pairing = transport.sessions.pairing.lock().await;
        let first = Self::open_beside(0, transport, hop).await?;
        Ok((first, Self::open_beside(1, transport, hop).await?))
    }

    /// On a host with a lower limit, waits for as long as there are other sessions than the caller's
    /// `own` to wait for.
    async fn open_beside(own: usize, transport: &Arc<Transport>, hop: &Hop) -> Result<Self, Error> {
        let sessions = &transport.sessions;
        let permit = sessions.permits.clone().acquire_owned().await.ok();
        let mut refusals = 0;
        while refusals < MAX_REFUSALS {
            // In a task, so that a channel which opens after the caller has given up is closed again.
            let opening = tokio::spawn(Self::request(transport.clone()));
            match tokio::time::timeout(hop.connect_timeout, opening).await {
                Ok(Ok(Ok(mut session))) => {
                    session.writer.permit = permit;
                    return Ok(session);
                }
                Ok(Ok(Err(russh::Error::ChannelOpenFailure(_)))) => {
                    refusals += usize::from(sessions.open.load(Ordering::Relaxed) <= own);
                    tokio::time::sleep(REFUSAL_PAUSE).await;
                }
                _ => {
                    transport.retire();
                    return Err(Error::Dropped {
                        host: hop.label.clone(),
                    });
                }
            }
        }
        // Cancelled commands that still run may be what fills it.
        transport.retire();
        let reason = format!(
            "it refuses to open a session; its MaxSessions must be at least {}",
            own + 1
        );
        Err(Error::Refused {
            host: hop.label.clone(),
            reason,
        })
    }

    async fn request(transport: Arc<Transport>) -> Result<Self, russh::Error> {
        let (reader, half) = transport.handle.channel_open_session().await?.split();
        let open = transport.sessions.open.clone();
        open.fetch_add(1, Ordering::Relaxed);
        Ok(Self {
            reader,
            writer: Writer {
                half: Arc::new(half),
                open,
                permit: None,
            },
        })
    }
}
