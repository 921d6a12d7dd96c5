//! What can go wrong between naming a host and getting a script's exit status.

/// Every message names the host, the cause and what to do. None holds a secret.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot use the SSH settings for {host}: {reason}")]
    Settings { host: String, reason: String },

    #[error(
        "cannot connect to {host}: {cause}. Check that the machine is up, and that its SSH port can \
         be reached from here"
    )]
    Unreachable { host: String, cause: String },

    #[error("the SSH connection to {host} was lost. Check that the machine is up, and try again")]
    Dropped { host: String },

    #[error("cannot use SSH on {host}: {reason}")]
    Refused { host: String, reason: String },

    #[error(
        "the host key of {host} has changed, so no login was attempted. It now offers\n\n  \
         {offered}\n\nwhich is not the key in {expected_in}. If the machine was rebuilt, {cure}. If \
         it was not, another machine is answering at that address"
    )]
    HostKeyChanged {
        host: String,
        offered: String,
        expected_in: String,
        cure: String,
    },

    #[error(
        "the host key of {host} is not known, and host key checking is strict. It offers\n\n  \
         {offered}\n\nIf that is the right key, {cure}"
    )]
    HostKeyUnknown {
        host: String,
        offered: String,
        cure: String,
    },

    #[error(
        "the host key of {host}, or the authority that signed it, is marked @revoked in {place}, so \
         no login was attempted. Give the machine a new host key"
    )]
    HostKeyRevoked { host: String, place: String },

    #[error(
        "cannot log in to {host} as {user}:\n{}\nCheck the user name, and give a key that the host \
         accepts (`private_key_file`, `private_key` or the SSH agent) or a `password`",
        tried.iter().map(|line| format!("  - {line}\n")).collect::<String>()
    )]
    Auth {
        host: String,
        user: String,
        tried: Vec<String>,
        password_refused: bool,
    },

    #[error("cannot run commands as root on {host}: {reason}")]
    Root { host: String, reason: String },

    #[error("cannot pass data to or from a command on {host}: {reason}")]
    Transfer { host: String, reason: String },
}

impl Error {
    /// No connection could be made, or it was lost.
    pub fn is_unreachable(&self) -> bool {
        matches!(self, Self::Unreachable { .. } | Self::Dropped { .. })
    }

    pub fn is_host_key_changed(&self) -> bool {
        matches!(self, Self::HostKeyChanged { .. })
    }

    /// The host accepted none of the credentials.
    pub fn is_auth(&self) -> bool {
        matches!(self, Self::Auth { .. })
    }
}
