//! A Terraform value, apart from any schema.

use std::collections::BTreeMap;

use super::{Diagnostic, Path};

pub type Fields = BTreeMap<String, Value>;

/// Lists, tuples and sets are all `List`; maps and objects are both `Map`. A set is kept sorted,
/// so that `==` compares it as a set. There is no `Debug` output of content outside tests, because
/// any string may be a secret.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
#[cfg_attr(test, derive(Debug))]
pub enum Value {
    Null,
    Unknown,
    Bool(bool),
    Number(Number),
    String(String),
    List(Vec<Value>),
    Map(Fields),
}

/// Terraform's numbers have arbitrary precision, so each keeps the form it arrived in.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Number {
    Integer(i64),
    /// The bits of an `f64`.
    Float(u64),
    Decimal(String),
}

impl Number {
    pub fn parse(text: &str) -> Self {
        text.parse()
            .map_or_else(|_| Self::Decimal(text.to_owned()), Self::Integer)
    }
}

impl Value {
    pub fn is_null(&self) -> bool {
        *self == Self::Null
    }

    /// Whether nothing in it, at any depth, is unknown.
    pub fn is_known(&self) -> bool {
        match self {
            Self::Unknown => false,
            Self::List(items) => items.iter().all(Self::is_known),
            Self::Map(fields) => fields.values().all(Self::is_known),
            _ => true,
        }
    }

    /// A field of an unknown object is unknown, and a missing one is null.
    pub fn field(&self, name: &str) -> &Self {
        match self {
            Self::Map(fields) => fields.get(name).unwrap_or(&Self::Null),
            Self::Unknown => &Self::Unknown,
            _ => &Self::Null,
        }
    }

    pub fn set_field(&mut self, name: &str, value: Self) {
        if let Self::Map(fields) = self {
            fields.insert(name.to_owned(), value);
        }
    }

    pub fn entries(&self, path: &Path) -> Result<&Fields, Diagnostic> {
        match self {
            Self::Map(fields) => Ok(fields),
            other => Err(other.mismatch(path, "an object")),
        }
    }

    pub fn items(&self, path: &Path) -> Result<&[Self], Diagnostic> {
        match self {
            Self::List(items) => Ok(items),
            other => Err(other.mismatch(path, "a list")),
        }
    }

    pub(super) fn mismatch(&self, path: &Path, wanted: &str) -> Diagnostic {
        let found = match self {
            Self::Null => ", not null",
            Self::Unknown => " that is known by now",
            _ => "",
        };
        Diagnostic::invalid(path, format!("It must be {wanted}{found}."))
    }

    /// Replaces each unknown with what `source` holds in the same place, or with null.
    pub(super) fn resolved_from(self, source: &Self) -> Self {
        match self {
            Self::Unknown => source.clone(),
            Self::Map(fields) => Self::Map(
                fields
                    .into_iter()
                    .map(|(name, value)| {
                        let value = value.resolved_from(source.field(&name));
                        (name, value)
                    })
                    .collect(),
            ),
            Self::List(_) if !self.is_known() => source.clone(),
            known => known,
        }
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::String(text.to_owned())
    }
}

impl From<bool> for Value {
    fn from(flag: bool) -> Self {
        Self::Bool(flag)
    }
}

impl From<i64> for Value {
    fn from(number: i64) -> Self {
        Self::Number(Number::Integer(number))
    }
}
