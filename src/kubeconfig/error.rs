//! What can go wrong with a kubeconfig. Messages name files, entries and keys, never values.

use std::{io, path::PathBuf};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("not a usable kubeconfig: {0}")]
    Invalid(String),
    #[error("{problem}; the kubeconfig has these contexts: {}", .available.join(", "))]
    ContextChoice {
        problem: String,
        available: Vec<String>,
    },
    #[error("{} cannot be loaded as a kubeconfig and was left as it is: {problem}", .path.display())]
    Unloadable { path: PathBuf, problem: String },
    #[error("{} would grow beyond 16 MiB and was left as it is", .0.display())]
    Full(PathBuf),
    #[error("cannot {action} {}: {cause}", .path.display())]
    Io {
        action: &'static str,
        path: PathBuf,
        cause: io::Error,
    },
    #[error(
        "the lock file {} has not cleared; if no kubectl or other tool is writing the kubeconfig, \
         delete the lock file and try again",
        .0.display()
    )]
    Locked(PathBuf),
    #[error("{} already has a {kind} named {name:?} that this provider does not own", .path.display())]
    Foreign {
        path: PathBuf,
        kind: &'static str,
        name: String,
    },
    #[error("the entries named {name:?} in {} come from a newer version of this provider", .path.display())]
    NewerMark { path: PathBuf, name: String },
    #[error("there is no home directory to find the kubeconfig in; set HOME or KUBECONFIG")]
    NoHome,
    #[error("interrupted before the kubeconfig was changed")]
    Cancelled,
}

impl Error {
    pub(super) fn io(
        action: &'static str,
        path: impl Into<PathBuf>,
    ) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Io {
            action,
            path: path.into(),
            cause,
        }
    }
}
