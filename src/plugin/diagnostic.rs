//! Errors and warnings as Terraform shows them, and the attribute they point at.

use std::fmt;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Step {
    Attribute(String),
    Key(String),
    Index(usize),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Path(pub(super) Vec<Step>);

impl Path {
    pub fn root() -> Self {
        Self::default()
    }

    pub fn attribute(&self, name: &str) -> Self {
        self.then(Step::Attribute(name.to_owned()))
    }

    pub fn key(&self, key: &str) -> Self {
        self.then(Step::Key(key.to_owned()))
    }

    pub fn index(&self, index: usize) -> Self {
        self.then(Step::Index(index))
    }

    fn then(&self, step: Step) -> Self {
        Self(self.0.iter().cloned().chain([step]).collect())
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, step) in self.0.iter().enumerate() {
            match step {
                Step::Attribute(name) if position == 0 => write!(f, "{name}")?,
                Step::Attribute(name) => write!(f, ".{name}")?,
                Step::Key(key) => write!(f, "[{key:?}]")?,
                Step::Index(index) => write!(f, "[{index}]")?,
            }
        }
        Ok(())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    Error,
    Warning,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    pub severity: Severity,
    pub summary: String,
    pub detail: String,
    pub path: Path,
}

impl Diagnostic {
    pub fn error(summary: impl Into<String>, detail: impl fmt::Display) -> Self {
        Self {
            severity: Severity::Error,
            summary: summary.into(),
            detail: detail.to_string(),
            path: Path::root(),
        }
    }

    pub fn warning(summary: impl Into<String>, detail: impl fmt::Display) -> Self {
        Self::error(summary, detail).into_warning()
    }

    /// An error about one attribute's value; `detail` says what would be right.
    pub fn invalid(path: &Path, detail: impl fmt::Display) -> Self {
        Self::error(format!("Invalid {path}"), detail).at(path.clone())
    }

    pub fn at(self, path: Path) -> Self {
        Self { path, ..self }
    }

    pub fn into_warning(self) -> Self {
        let severity = Severity::Warning;
        Self { severity, ..self }
    }
}
