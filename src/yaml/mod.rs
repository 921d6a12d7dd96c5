//! YAML as Kubernetes tools read it, to and from JSON values.
//!
//! kubectl and K3s type unquoted text by YAML 1.1, where `no` is a boolean and `010` is eight.
//! A YAML 1.2 library would change the meaning of a file just by loading and saving it, so only
//! the syntax is left to one.

mod emit;
mod load;
mod scalar;
#[cfg(test)]
mod tests;

use serde_json::Value;

pub use emit::emit;

/// Why a text was refused. It never quotes the text, which may be secret.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("line {line}, column {column}: {problem}")]
pub struct Error {
    pub line: usize,
    pub column: usize,
    pub problem: String,
}

/// Reads the first document and ignores the rest. A text without a document is null.
pub fn parse(text: &str) -> Result<Value, Error> {
    let first = load::Loader::new(text)?.next_document()?;
    Ok(first.unwrap_or_default())
}

/// Reads every document. An empty one is null.
pub fn parse_all(text: &str) -> Result<Vec<Value>, Error> {
    let mut loader = load::Loader::new(text)?;
    std::iter::from_fn(|| loader.next_document().transpose()).collect()
}
