//! The traffic of one script: past the login shell and sudo, then input and output until it ends.

use std::time::Duration;

use russh::{ChannelMsg, Sig};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};

use super::capture::{Preamble, Tail};
use super::session::{Session, Writer};
use super::shell::{PASSWORD_PROMPT, READY};
use super::{Error, Output};
use crate::secret::Secret;

/// Generous, because sudo waits for DNS on a host that cannot resolve its own name.
pub const START_TIMEOUT: Duration = Duration::from_secs(60);
const MAX_STDOUT: usize = 64 << 20;
const CHUNK: usize = 256 << 10;
/// A longer script might fill the window, and then wait for a shell that is not reading.
const MAX_EARLY: usize = 256 << 10;

pub type Input<'a> = &'a mut (dyn AsyncRead + Unpin + Send);
pub type Sink<'a> = &'a mut (dyn AsyncWrite + Unpin + Send);

/// Why there is no exit status.
pub enum Interruption {
    Session(Error),
    Lost,
    /// The session ended before there was a root shell, having printed this.
    NeverRoot(String),
    Stuck(String),
    WrongPassword,
    NoTerminal,
    Transfer(String),
}

impl From<Error> for Interruption {
    fn from(error: Error) -> Self {
        Self::Session(error)
    }
}

impl From<russh::Error> for Interruption {
    fn from(_: russh::Error) -> Self {
        Self::Lost
    }
}

/// A root shell that is waiting for its script, or already running it.
pub struct Exchange {
    session: Session,
    /// The session that runs sudo under `requiretty`, and so has the exit status.
    terminal: Option<Session>,
    received: Received,
    script_sent: bool,
}

#[derive(Default)]
struct Received {
    before_stdout: Preamble,
    before_stderr: Preamble,
    stdout: Vec<u8>,
    stderr: Tail,
    status: Option<u32>,
    closed: bool,
}

impl Exchange {
    /// Waits for the root shell, answering sudo's prompt on the way.
    pub async fn start(
        session: Session,
        terminal: Option<Session>,
        password: Option<&Secret>,
        early: Option<&str>,
    ) -> Result<Self, Interruption> {
        let early = early.filter(|line| line.len() <= MAX_EARLY);
        let mut this = Self {
            session,
            terminal,
            received: Received::default(),
            script_sent: early.is_some(),
        };
        match tokio::time::timeout(START_TIMEOUT, this.await_root(password, early)).await {
            Ok(result) => result.map(|()| this),
            Err(_) => Err(Interruption::Stuck(this.received.preamble())),
        }
    }

    async fn await_root(
        &mut self,
        password: Option<&Secret>,
        early: Option<&str>,
    ) -> Result<(), Interruption> {
        let Session { reader, writer } = &mut self.session;
        let received = &mut self.received;
        let mut answered = false;
        let sending = async {
            if let Some(line) = early {
                // If the host has hung up, what it said first is the better explanation.
                let _ = writer.data_bytes(line.to_owned()).await;
            }
            Ok(())
        };
        let receiving = async {
            while !received.before_stdout.ended {
                let message = reader.wait().await.ok_or(Interruption::Lost)?;
                if matches!(message, ChannelMsg::Close | ChannelMsg::Failure) {
                    return Err(Interruption::NeverRoot(received.preamble()));
                }
                received.take(message);
                if let Some(password) = password
                    && received
                        .before_stderr
                        .text
                        .take_after(PASSWORD_PROMPT)
                        .is_some()
                {
                    if std::mem::replace(&mut answered, true) {
                        return Err(Interruption::WrongPassword);
                    }
                    let password = password.expose().lines().next().unwrap_or_default();
                    writer.data_bytes(format!("{password}\n")).await?;
                }
            }
            Ok(())
        };
        tokio::try_join!(sending, receiving).map(drop)
    }

    pub async fn finish(
        mut self,
        line: String,
        input: Option<Input<'_>>,
        mut sink: Option<Sink<'_>>,
    ) -> Result<Output, Interruption> {
        let Session { reader, writer } = &mut self.session;
        let received = &mut self.received;
        let cannot_write =
            |error| Interruption::Transfer(format!("cannot write its output: {error}"));
        let sending = async {
            if !self.script_sent {
                let _ = writer.data_bytes(line).await;
            }
            send(writer, input).await?;
            std::future::pending().await
        };
        let receiving = async {
            loop {
                if let Some(sink) = &mut sink {
                    sink.write_all(&received.stdout)
                        .await
                        .map_err(cannot_write)?;
                    received.stdout.clear();
                } else if received.stdout.len() > MAX_STDOUT {
                    return Err(Interruption::Transfer(format!(
                        "it printed more than {} MiB",
                        MAX_STDOUT >> 20
                    )));
                }
                if received.closed {
                    return Ok(());
                }
                received.take(reader.wait().await.ok_or(Interruption::Lost)?);
            }
        };
        // A script may end without reading all of its input, so only receiving decides the end.
        tokio::select! {
            failure = sending => failure,
            result = receiving => result,
        }?;
        if let Some(sink) = sink {
            sink.flush().await.map_err(cannot_write)?;
        }
        if let Some(terminal) = &mut self.terminal {
            received.status = None;
            while received.status.is_none() {
                received.status =
                    exit_status(&terminal.reader.wait().await.ok_or(Interruption::Lost)?);
            }
        }
        Ok(Output {
            status: received.status.ok_or(Interruption::Lost)?,
            stdout: String::from_utf8_lossy(&received.stdout).into_owned(),
            stderr: received.stderr.text(),
        })
    }
}

/// Failures of the channel are left for the receiving side to report.
async fn send(writer: &Writer, input: Option<Input<'_>>) -> Result<(), Interruption> {
    if let Some(input) = input {
        loop {
            let mut chunk = Vec::with_capacity(CHUNK);
            let count = input.read_buf(&mut chunk).await;
            let count = count.map_err(|error| {
                Interruption::Transfer(format!("cannot read its input: {error}"))
            })?;
            // Queued chunks would otherwise each hold a whole buffer, however short the read.
            chunk.shrink_to_fit();
            if count == 0 || writer.data_bytes(chunk).await.is_err() {
                break;
            }
        }
    }
    let _ = writer.eof().await;
    Ok(())
}

impl Received {
    fn take(&mut self, message: ChannelMsg) {
        match message {
            ChannelMsg::Data { data } => self.stdout.extend(self.before_stdout.strip(&data, READY)),
            ChannelMsg::ExtendedData { data, .. } => {
                self.stderr.push(&self.before_stderr.strip(&data, READY))
            }
            ChannelMsg::Close => self.closed = true,
            other => self.status = exit_status(&other).or(self.status),
        }
    }

    fn preamble(&self) -> String {
        format!(
            "{}\n{}",
            self.before_stdout.text.text(),
            self.before_stderr.text.text()
        )
    }
}

fn exit_status(message: &ChannelMsg) -> Option<u32> {
    match message {
        ChannelMsg::ExitStatus { exit_status } => Some(*exit_status),
        ChannelMsg::ExitSignal { signal_name, .. } => Some(match signal_name {
            Sig::HUP => 129,
            Sig::INT => 130,
            Sig::QUIT => 131,
            Sig::ABRT => 134,
            Sig::KILL => 137,
            Sig::SEGV => 139,
            Sig::PIPE => 141,
            Sig::TERM => 143,
            _ => 255,
        }),
        _ => None,
    }
}
