//! Rust types that an attribute can have.

use std::collections::{BTreeMap, BTreeSet};

use super::{Attribute, Diagnostic, Fields, Nesting, Number, Path, Shape, Type, Value};
use crate::secret::Secret;

pub trait Field: Sized {
    const NULLABLE: bool = false;

    fn shape() -> Shape;

    /// Fails on an unknown.
    fn decode(value: &Value, path: &Path) -> Result<Self, Diagnostic>;

    fn encode(&self) -> Value;

    /// Reports every part that is known and would not decode.
    fn check(value: &Value, path: &Path, problems: &mut Vec<Diagnostic>) {
        if value.is_known() {
            problems.extend(Self::decode(value, path).err());
        }
    }
}

/// A struct whose fields are attributes. Derive it.
pub trait Object: Field + Send + Sync + 'static {
    const DESCRIPTION: &'static str;

    fn attributes() -> Vec<Attribute>;

    fn encode_into(&self, fields: &mut Fields);
}

impl Field for String {
    fn shape() -> Shape {
        Shape::Plain(Type::String)
    }

    fn decode(value: &Value, path: &Path) -> Result<Self, Diagnostic> {
        match value {
            Value::String(text) => Ok(text.clone()),
            other => Err(other.mismatch(path, "a string")),
        }
    }

    fn encode(&self) -> Value {
        self.as_str().into()
    }
}

impl Field for Secret {
    fn shape() -> Shape {
        String::shape()
    }

    fn decode(value: &Value, path: &Path) -> Result<Self, Diagnostic> {
        String::decode(value, path).map(Self::from)
    }

    fn encode(&self) -> Value {
        self.expose().into()
    }
}

impl Field for bool {
    fn shape() -> Shape {
        Shape::Plain(Type::Bool)
    }

    fn decode(value: &Value, path: &Path) -> Result<Self, Diagnostic> {
        match value {
            Value::Bool(flag) => Ok(*flag),
            other => Err(other.mismatch(path, "true or false")),
        }
    }

    fn encode(&self) -> Value {
        (*self).into()
    }
}

impl Field for i64 {
    fn shape() -> Shape {
        Shape::Plain(Type::Number)
    }

    fn decode(value: &Value, path: &Path) -> Result<Self, Diagnostic> {
        match value {
            Value::Number(Number::Integer(number)) => Ok(*number),
            other => Err(other.mismatch(path, "a whole number")),
        }
    }

    fn encode(&self) -> Value {
        (*self).into()
    }
}

/// A TCP port.
impl Field for std::num::NonZeroU16 {
    fn shape() -> Shape {
        i64::shape()
    }

    fn decode(value: &Value, path: &Path) -> Result<Self, Diagnostic> {
        let port = u16::try_from(i64::decode(value, path)?).ok();
        port.and_then(Self::new)
            .ok_or_else(|| Diagnostic::invalid(path, "It must be from 1 to 65535."))
    }

    fn encode(&self) -> Value {
        i64::from(self.get()).into()
    }
}

impl<T: Field> Field for Option<T> {
    const NULLABLE: bool = true;

    fn shape() -> Shape {
        T::shape()
    }

    fn decode(value: &Value, path: &Path) -> Result<Self, Diagnostic> {
        match value {
            Value::Null => Ok(None),
            other => T::decode(other, path).map(Some),
        }
    }

    fn encode(&self) -> Value {
        self.as_ref().map_or(Value::Null, T::encode)
    }

    fn check(value: &Value, path: &Path, problems: &mut Vec<Diagnostic>) {
        if !value.is_null() {
            T::check(value, path, problems);
        }
    }
}

impl<T: Field> Field for Vec<T> {
    fn shape() -> Shape {
        T::shape().within(Nesting::List)
    }

    fn decode(value: &Value, path: &Path) -> Result<Self, Diagnostic> {
        let items = value.items(path)?.iter().enumerate();
        items
            .map(|(index, item)| T::decode(item, &path.index(index)))
            .collect()
    }

    fn encode(&self) -> Value {
        Value::List(self.iter().map(T::encode).collect())
    }

    fn check(value: &Value, path: &Path, problems: &mut Vec<Diagnostic>) {
        for (index, item) in value.items(path).unwrap_or_default().iter().enumerate() {
            T::check(item, &path.index(index), problems);
        }
    }
}

/// A path cannot point into a set, so its elements' problems are reported on the whole.
impl<T: Field + Ord> Field for BTreeSet<T> {
    fn shape() -> Shape {
        T::shape().within(Nesting::Set)
    }

    fn decode(value: &Value, path: &Path) -> Result<Self, Diagnostic> {
        let items = value.items(path)?.iter();
        items.map(|item| T::decode(item, path)).collect()
    }

    fn encode(&self) -> Value {
        let sorted: BTreeSet<Value> = self.iter().map(T::encode).collect();
        Value::List(sorted.into_iter().collect())
    }

    fn check(value: &Value, path: &Path, problems: &mut Vec<Diagnostic>) {
        for item in value.items(path).unwrap_or_default() {
            T::check(item, path, problems);
        }
    }
}

/// Keys are decoded like strings, so they can be validated too.
impl<K: Field + Ord, T: Field> Field for BTreeMap<K, T> {
    fn shape() -> Shape {
        T::shape().within(Nesting::Map)
    }

    fn decode(value: &Value, path: &Path) -> Result<Self, Diagnostic> {
        let entry = |(key, item): (&String, &Value)| {
            let path = path.key(key);
            Ok((K::decode(&key.encode(), &path)?, T::decode(item, &path)?))
        };
        value.entries(path)?.iter().map(entry).collect()
    }

    fn encode(&self) -> Value {
        let entry = |(key, item): (&K, &T)| match key.encode() {
            Value::String(key) => (key, item.encode()),
            _ => unreachable!("a map's keys are strings"),
        };
        Value::Map(self.iter().map(entry).collect())
    }

    fn check(value: &Value, path: &Path, problems: &mut Vec<Diagnostic>) {
        for (key, item) in value.entries(path).into_iter().flatten() {
            K::check(&key.encode(), &path.key(key), problems);
            T::check(item, &path.key(key), problems);
        }
    }
}
