//! A string attribute with a meaning.

use std::cmp::Ordering;
use std::fmt::{self, Display};
use std::ops::Deref;
use std::str::FromStr;

use super::{Diagnostic, Field, Path, Shape, Value};

/// Validated by `T`'s `FromStr`. It keeps the user's spelling, which state must repeat exactly.
#[derive(Clone, Debug)]
pub struct Parsed<T> {
    text: String,
    value: T,
}

impl<T> Parsed<T> {
    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn value(&self) -> T
    where
        T: Clone,
    {
        self.value.clone()
    }
}

impl<T: Display> From<T> for Parsed<T> {
    fn from(value: T) -> Self {
        let text = value.to_string();
        Self { text, value }
    }
}

impl<T: FromStr> FromStr for Parsed<T> {
    type Err = T::Err;

    fn from_str(text: &str) -> Result<Self, T::Err> {
        let (text, value) = (text.to_owned(), text.parse()?);
        Ok(Self { text, value })
    }
}

impl<T: FromStr<Err: Display>> Field for Parsed<T> {
    fn shape() -> Shape {
        String::shape()
    }

    fn decode(value: &Value, path: &Path) -> Result<Self, Diagnostic> {
        let text = String::decode(value, path)?;
        text.parse()
            .map_err(|reason| Diagnostic::invalid(path, reason))
    }

    fn encode(&self) -> Value {
        self.text.encode()
    }
}

impl<T> Deref for Parsed<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T> Display for Parsed<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl<T> PartialEq for Parsed<T> {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
    }
}

impl<T> Eq for Parsed<T> {}

impl<T> PartialOrd for Parsed<T> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<T> Ord for Parsed<T> {
    fn cmp(&self, other: &Self) -> Ordering {
        self.text.cmp(&other.text)
    }
}
