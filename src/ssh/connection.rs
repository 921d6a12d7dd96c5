//! Runs scripts as root.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::Mutex;

use super::exchange::{Exchange, Input, Interruption, START_TIMEOUT, Sink};
use super::keys::public_text;
use super::route::Hop;
use super::session::Session;
use super::transport::Transport;
use super::{Error, shell, terminal};
use crate::secret::Secret;

/// What a script left behind. A status other than zero is for the caller to judge.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Output {
    /// 128 plus the signal's number if the script was killed.
    pub status: u32,
    pub stdout: String,
    /// The last 64 KiB.
    pub stderr: String,
}

/// What has been learned about sudo on one connection.
#[derive(Default)]
pub(super) struct Sudo {
    needs_terminal: AtomicBool,
    /// Each password tried, and whether it worked. A wrong one is sent only once, since a few
    /// failures can lock the account.
    passwords: Mutex<Vec<(Secret, bool)>>,
}

/// A host that has been logged in to.
///
/// Scripts are POSIX sh and run as root in `/`, with umask 022 and `LC_ALL=C`. They appear on no
/// command line and in no file. Dropping a call closes its streams, but does not kill the script.
pub struct Connection {
    transport: Arc<Transport>,
    hop: Hop,
    host_key: String,
    sudo_password: Option<Secret>,
}

impl std::fmt::Debug for Connection {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Connection").field(&self.hop.label).finish()
    }
}

impl Connection {
    pub(super) fn new(transport: Arc<Transport>, hop: Hop, sudo_password: Option<Secret>) -> Self {
        let host_key = public_text(&transport.host_key.key);
        Self {
            transport,
            hop,
            host_key,
            sudo_password,
        }
    }

    /// The key that the host presented, as `<type> <base64>`.
    pub fn host_key(&self) -> &str {
        &self.host_key
    }

    /// Runs `script` with no input. More than 64 MiB on stdout is an error.
    pub async fn run(&self, script: &str) -> Result<Output, Error> {
        self.execute(script, None, None).await
    }

    /// Streams `input` to the script's stdin.
    ///
    /// To the script a broken transfer looks like the end of its input, so it should check a length
    /// or a checksum before it keeps anything.
    pub async fn run_with_input(
        &self,
        script: &str,
        mut input: impl AsyncRead + Unpin + Send,
    ) -> Result<Output, Error> {
        self.execute(script, Some(&mut input), None).await
    }

    /// Streams the script's stdout to `sink`, leaving [`Output::stdout`] empty.
    pub async fn run_with_output(
        &self,
        script: &str,
        mut sink: impl AsyncWrite + Unpin + Send,
    ) -> Result<Output, Error> {
        self.execute(script, None, Some(&mut sink)).await
    }

    async fn execute(
        &self,
        script: &str,
        input: Option<Input<'_>>,
        sink: Option<Sink<'_>>,
    ) -> Result<Output, Error> {
        if script.contains('\0') {
            let reason = "the command has a NUL character, which a shell cannot take".to_owned();
            return Err(self.explain(Interruption::Transfer(reason)));
        }
        let line = shell::script_line(script, input.is_some());
        let exchange = match &self.sudo_password {
            None => self.become_root(Some(&line)).await,
            Some(password) => self.become_root_with(password).await,
        };
        let finished = async { exchange?.finish(line, input, sink).await };
        finished
            .await
            .map_err(|interruption| self.explain(interruption))
    }

    async fn become_root_with(&self, password: &Secret) -> Result<Exchange, Interruption> {
        let mut tried = self.transport.sudo.passwords.lock().await;
        match tried.iter().find(|(known, _)| known == password) {
            Some((_, false)) => Err(Interruption::WrongPassword),
            Some((_, true)) => {
                drop(tried);
                self.become_root(None).await
            }
            None => {
                let result = self.become_root(None).await;
                if matches!(result, Ok(_) | Err(Interruption::WrongPassword)) {
                    tried.push((password.clone(), result.is_ok()));
                }
                result
            }
        }
    }

    /// `early` is sent without waiting for the root shell, which saves a round trip. That is only
    /// safe when sudo will not read stdin.
    async fn become_root(&self, early: Option<&str>) -> Result<Exchange, Interruption> {
        let password = self.sudo_password.as_ref();
        let needs_terminal = &self.transport.sudo.needs_terminal;
        if !needs_terminal.load(Ordering::Relaxed) {
            let session = Session::open(&self.transport, &self.hop).await?;
            session
                .writer
                .exec(true, shell::root_command(password.is_some()))
                .await?;
            match Exchange::start(session, None, password, early).await {
                Err(Interruption::NeverRoot(said)) if said.contains("must have a tty") => {
                    needs_terminal.store(true, Ordering::Relaxed);
                }
                result => return result,
            }
        }
        let (mut tty, mut streams) = Session::open_pair(&self.transport, &self.hop).await?;
        let attached = terminal::start(&mut tty, &mut streams, password.is_some());
        let attached = tokio::time::timeout(START_TIMEOUT, attached).await;
        attached.map_err(|_| Interruption::Stuck(String::new()))??;
        Exchange::start(streams, Some(tty), password, early).await
    }

    fn explain(&self, interruption: Interruption) -> Error {
        let (host, user) = (self.hop.label.clone(), &self.hop.resolved.user);
        let reason = match interruption {
            Interruption::Session(error) => return error,
            Interruption::Transfer(reason) => return Error::Transfer { host, reason },
            Interruption::Lost => {
                self.transport.retire();
                return Error::Dropped { host };
            }
            Interruption::WrongPassword => format!("sudo refused the `sudo_password` of {user}"),
            Interruption::NoTerminal => format!(
                "sudo requires a terminal and sshd grants none; turn off requiretty for {user}, or allow PermitTTY"
            ),
            Interruption::NeverRoot(said) => diagnose(user, &self.excerpt(&said)),
            Interruption::Stuck(said) => format!(
                "no root shell started within {}; check that neither the login scripts of {user} nor sudo \
                 wait for input. The host said: {:?}",
                humantime::format_duration(START_TIMEOUT),
                self.excerpt(&said)
            ),
        };
        Error::Root { host, reason }
    }

    fn excerpt(&self, said: &str) -> String {
        let password = self
            .sudo_password
            .as_ref()
            .map(Secret::expose)
            .filter(|p| !p.is_empty());
        super::capture::printable(
            &password.map_or(said.to_owned(), |p| said.replace(p, "<secret>")),
        )
    }
}

fn diagnose(user: &str, said: &str) -> String {
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| said.contains(phrase));
    if says(&["password is required", "authentication is required"]) {
        format!(
            "sudo wants a password for {user}; set `sudo_password`, allow sudo without one, or log in as root"
        )
    } else if says(&["sudo: not found", "sudo: command not found"]) {
        format!("{user} is not root and sudo is not installed; install it, or log in as root")
    } else {
        format!(
            "log in as root, or as a user who has a shell and may run any command with sudo. For {user} the host said: {said:?}"
        )
    }
}
