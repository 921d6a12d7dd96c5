//! The byte stream under a connection: TCP, a `ProxyCommand`, or a tunnel through a bastion.

use std::process::Stdio;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use russh::ChannelOpenFailure;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, DuplexStream};
use tokio::net::TcpStream;
use tokio::task::JoinSet;

use super::Error;
use super::capture::{Tail, printable};
use super::route::Hop;
use super::transport::Transport;
use super::workstation::local_command;

const BUFFER: usize = 256 << 10;
/// The head start that each of a name's addresses gets over the next.
const ADDRESS_STAGGER: Duration = Duration::from_millis(250);

/// Owns the stream, and closes it when dropped.
///
/// russh moves its stream into a task that cannot be stopped during a key exchange. Giving it one
/// end of a pipe instead lets a timeout or a cancellation really end the connection.
#[derive(Default)]
pub struct Link {
    tasks: JoinSet<()>,
    proxy_stderr: Arc<Mutex<Tail>>,
}

impl Link {
    pub async fn open(
        &mut self,
        hop: &Hop,
        via: Option<&Arc<Transport>>,
    ) -> Result<DuplexStream, Error> {
        let unreachable = |error: std::io::Error| Error::Unreachable {
            host: hop.label.clone(),
            cause: error.to_string(),
        };
        match (via, &hop.proxy_command) {
            (Some(bastion), _) => Ok(self.relay(tunnel(hop, bastion).await?)),
            (None, Some(command)) => self.proxy(command).map_err(unreachable),
            (None, None) => Ok(self.relay(tcp(hop).await.map_err(unreachable)?)),
        }
    }

    /// What the `ProxyCommand` printed, which usually says why it failed.
    pub fn complaint(&self) -> Option<String> {
        let text = printable(&self.proxy_stderr.lock().ok()?.text());
        (!text.is_empty()).then(|| format!("ProxyCommand said: {text}"))
    }

    fn relay(
        &mut self,
        mut stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    ) -> DuplexStream {
        let (near, mut far) = tokio::io::duplex(BUFFER);
        self.tasks.spawn(async move {
            // However it ends, russh sees the pipe close.
            let _ = tokio::io::copy_bidirectional_with_sizes(
                &mut stream,
                &mut far,
                BUFFER / 4,
                BUFFER / 4,
            )
            .await;
        });
        near
    }

    fn proxy(&mut self, line: &str) -> std::io::Result<DuplexStream> {
        // Without `exec`, killing the shell would leave the command running.
        let line = if cfg!(unix) {
            &format!("exec {line}")
        } else {
            line
        };
        let mut child = tokio::process::Command::from(local_command(line))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .kill_on_drop(true)
            .spawn()?;
        let pipes = (child.stdin.take(), child.stdout.take(), child.stderr.take());
        let (Some(stdin), Some(stdout), Some(mut stderr)) = pipes else {
            return Err(std::io::ErrorKind::BrokenPipe.into());
        };
        let tail = self.proxy_stderr.clone();
        self.tasks.spawn(async move {
            let mut buffer = [0; 1024];
            while let Ok(count @ 1..) = stderr.read(&mut buffer).await {
                if let Ok(mut tail) = tail.lock() {
                    tail.push(&buffer[..count]);
                }
            }
            let _ = child.wait().await;
        });
        Ok(self.relay(tokio::io::join(stdout, stdin)))
    }
}

/// Races the addresses, so that a broken IPv6 route does not use up the whole timeout.
async fn tcp(hop: &Hop) -> std::io::Result<TcpStream> {
    let addresses =
        tokio::net::lookup_host((hop.resolved.host_name.as_str(), hop.resolved.port)).await?;
    let mut attempts = FuturesUnordered::new();
    for (place, address) in (0..).zip(addresses) {
        attempts.push(async move {
            tokio::time::sleep(ADDRESS_STAGGER * place).await;
            TcpStream::connect(address).await
        });
    }
    let mut first_error = None;
    while let Some(attempt) = attempts.next().await {
        match attempt {
            Ok(stream) => return stream.set_nodelay(true).map(|()| stream),
            Err(error) => first_error = first_error.or(Some(error)),
        }
    }
    Err(first_error.unwrap_or_else(|| std::io::Error::other("the name has no address")))
}

async fn tunnel(
    hop: &Hop,
    bastion: &Arc<Transport>,
) -> Result<russh::ChannelStream<russh::client::Msg>, Error> {
    let (through, to) = (bastion.clone(), hop.resolved.clone());
    // In a task, so that a tunnel which opens after the caller has given up is closed again.
    let opening = tokio::spawn(async move {
        let channel =
            through
                .handle
                .channel_open_direct_tcpip(to.host_name, to.port.into(), "127.0.0.1", 0);
        channel.await.map(russh::Channel::into_stream)
    });
    let (host, bastion) = (hop.label.clone(), &bastion.host_name);
    match opening.await {
        Ok(Ok(stream)) => Ok(stream),
        Ok(Err(russh::Error::ChannelOpenFailure(
            ChannelOpenFailure::AdministrativelyProhibited,
        ))) => {
            let reason = format!(
                "the bastion {bastion} does not forward to it; check AllowTcpForwarding and PermitOpen there"
            );
            Err(Error::Refused { host, reason })
        }
        Ok(Err(russh::Error::ChannelOpenFailure(_))) => Err(Error::Unreachable {
            host,
            cause: format!("the bastion {bastion} cannot reach it"),
        }),
        _ => Err(Error::Unreachable {
            host,
            cause: format!("the connection to the bastion {bastion} was lost"),
        }),
    }
}
