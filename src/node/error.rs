//! Why work on a node stopped.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// No connection, or it dropped. It may come back.
    Unreachable,
    /// Some machine answers at that address, but not the one that was pinned.
    OtherMachine,
    /// The marker no longer names the owner that the step expected.
    OwnerChanged,
    /// Every server was reached, and none holds the cluster.
    ClusterGone,
    Other,
}

/// Also serves as a warning. The caller names the host whose resource it is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    pub kind: Kind,
    /// A short headline.
    pub summary: String,
    pub cause: String,
    pub journal: String,
    pub cure: String,
    /// The setting that the user should look at.
    pub attribute: Option<&'static str>,
}

pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub fn new(summary: impl Into<String>, cause: impl fmt::Display) -> Self {
        Self {
            kind: Kind::Other,
            summary: summary.into(),
            cause: cause.to_string(),
            journal: String::new(),
            cure: String::new(),
            attribute: None,
        }
    }

    pub fn cure(self, cure: impl Into<String>) -> Self {
        let cure = cure.into();
        Self { cure, ..self }
    }

    pub fn about(self, attribute: &'static str) -> Self {
        let attribute = Some(attribute);
        Self { attribute, ..self }
    }

    pub fn of_kind(self, kind: Kind) -> Self {
        Self { kind, ..self }
    }

    /// Whether the machine that held the install gave no answer at all.
    pub fn is_absence(&self) -> bool {
        matches!(self.kind, Kind::Unreachable | Kind::OtherMachine)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.cause.trim_end())?;
        if !self.journal.is_empty() {
            f.write_str("\n\nThe last lines of the journal:")?;
            // Terraform wraps a line unless it is indented.
            self.journal
                .lines()
                .try_for_each(|line| write!(f, "\n  {line}"))?;
        }
        if !self.cure.is_empty() {
            write!(f, "\n\n{}", self.cure)?;
        }
        Ok(())
    }
}
