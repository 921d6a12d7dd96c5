//! Finds the SSH agent and has it sign.

use std::path::{Path, PathBuf};
use std::time::Duration;

use russh::keys::HashAlg;
use russh::keys::agent::client::{AgentClient, AgentStream};
use russh::keys::agent::{AgentIdentity, AgentSessionBinding};

const ANSWER_TIMEOUT: Duration = Duration::from_secs(5);

type Client = AgentClient<Box<dyn AgentStream + Send + Unpin>>;

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Location {
    #[default]
    Off,
    /// The name of the environment variable that should have given the socket.
    Unset(String),
    Socket(PathBuf),
}

impl Location {
    pub fn usual() -> Self {
        match Self::from_variable("SSH_AUTH_SOCK") {
            Self::Unset(_) if cfg!(windows) => Self::Socket(r"\\.\pipe\openssh-ssh-agent".into()),
            location => location,
        }
    }

    pub fn from_variable(name: &str) -> Self {
        let socket = std::env::var_os(name).filter(|socket| !socket.is_empty());
        socket.map_or(Self::Unset(name.to_owned()), |socket| {
            Self::Socket(socket.into())
        })
    }

    /// The keys that the agent holds, or why there are none.
    pub async fn identities(&self) -> Result<Vec<AgentIdentity>, String> {
        let socket = match self {
            Self::Off => return Err("turned off".to_owned()),
            Self::Unset(name) => return Err(format!("{name} is not set")),
            Self::Socket(socket) => socket,
        };
        let list = async { connect(socket).await?.request_identities().await };
        match tokio::time::timeout(ANSWER_TIMEOUT, list).await {
            Ok(Ok(identities)) if identities.is_empty() => Err("it holds no keys".to_owned()),
            Ok(Ok(identities)) => Ok(identities),
            Ok(Err(error)) => Err(format!("{}: {error}", socket.display())),
            Err(_) => Err(format!("{} does not answer", socket.display())),
        }
    }
}

async fn connect(socket: &Path) -> Result<Client, russh::keys::Error> {
    #[cfg(unix)]
    let client = AgentClient::connect_uds(socket).await?;
    #[cfg(windows)]
    let client = AgentClient::connect_named_pipe(socket).await?;
    Ok(client.dynamic())
}

/// Signs with one of the agent's keys, even when what is offered is a certificate from a file.
pub struct Signer {
    pub location: Location,
    pub identity: AgentIdentity,
    pub binding: Option<AgentSessionBinding>,
}

#[derive(Debug, thiserror::Error)]
pub enum SignError {
    #[error(transparent)]
    Connection(#[from] russh::SendError),
    #[error(transparent)]
    Agent(#[from] russh::keys::Error),
}

impl russh::Signer for Signer {
    type Error = SignError;

    async fn auth_sign(
        &mut self,
        _offered: &AgentIdentity,
        hash: Option<HashAlg>,
        data: Vec<u8>,
    ) -> Result<Vec<u8>, SignError> {
        let Location::Socket(socket) = &self.location else {
            return Err(russh::keys::Error::AgentFailure.into());
        };
        let mut client = connect(socket).await?;
        // Keys limited to certain hosts need the binding. Older agents may hang up on it.
        if let Some(binding) = &self.binding
            && client.bind_session(binding, false).await.is_err()
        {
            client = connect(socket).await?;
        }
        Ok(client.sign_request(&self.identity, hash, data).await?)
    }
}
