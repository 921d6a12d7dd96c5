//! The fields that kubectl knows. One of the wrong type makes it refuse the whole file.

use std::collections::HashSet;

use base64::{
    Engine, alphabet,
    engine::{GeneralPurpose, general_purpose::PAD},
};
use serde_json::{Map, Value};

use Shape::{Any, Bytes, Flag, List, MapOf, Named, Record, Text};

pub enum Shape {
    Any,
    Text,
    Flag,
    Bytes,
    List(&'static Shape),
    /// A list of records whose `name`s must differ.
    Named(&'static Shape),
    MapOf(&'static Shape),
    Record(&'static [(&'static str, Shape)]),
}

const EXTENSIONS: Shape = Named(&Record(&[("name", Text), ("extension", Any)]));

pub const CLUSTER: Shape = Record(&[
    ("server", Text),
    ("tls-server-name", Text),
    ("insecure-skip-tls-verify", Flag),
    ("certificate-authority", Text),
    ("certificate-authority-data", Bytes),
    ("proxy-url", Text),
    ("disable-compression", Flag),
    ("extensions", EXTENSIONS),
]);

const EXEC: Shape = Record(&[
    ("command", Text),
    ("args", List(&Text)),
    ("env", List(&Record(&[("name", Text), ("value", Text)]))),
    ("apiVersion", Text),
    ("installHint", Text),
    ("provideClusterInfo", Flag),
    ("interactiveMode", Text),
]);

pub const USER: Shape = Record(&[
    ("client-certificate", Text),
    ("client-certificate-data", Bytes),
    ("client-key", Text),
    ("client-key-data", Bytes),
    ("token", Text),
    ("tokenFile", Text),
    ("as", Text),
    ("as-uid", Text),
    ("as-groups", List(&Text)),
    ("as-user-extra", MapOf(&List(&Text))),
    ("username", Text),
    ("password", Text),
    (
        "auth-provider",
        Record(&[("name", Text), ("config", MapOf(&Text))]),
    ),
    ("exec", EXEC),
    ("extensions", EXTENSIONS),
]);

pub const CONTEXT: Shape = Record(&[
    ("cluster", Text),
    ("user", Text),
    ("namespace", Text),
    ("extensions", EXTENSIONS),
]);

pub const CONFIG: Shape = Record(&[
    ("apiVersion", Text),
    ("kind", Text),
    (
        "preferences",
        Record(&[("colors", Flag), ("extensions", EXTENSIONS)]),
    ),
    (
        "clusters",
        Named(&Record(&[("name", Text), ("cluster", CLUSTER)])),
    ),
    ("users", Named(&Record(&[("name", Text), ("user", USER)]))),
    (
        "contexts",
        Named(&Record(&[("name", Text), ("context", CONTEXT)])),
    ),
    ("current-context", Text),
    ("extensions", EXTENSIONS),
]);

/// Go's decoder does not mind stray bits in the last character.
const BASE64: GeneralPurpose = GeneralPurpose::new(
    &alphabet::STANDARD,
    PAD.with_decode_allow_trailing_bits(true),
);

/// Decodes a `-data` field: base64, possibly in several lines, or a list of bytes.
pub fn bytes(value: &Value) -> Option<Vec<u8>> {
    match value {
        Value::String(text) => BASE64.decode(text.replace(['\n', '\r'], "")).ok(),
        Value::Array(items) => items
            .iter()
            .map(|item| item.as_u64()?.try_into().ok())
            .collect(),
        _ => None,
    }
}

/// The `name` of a list item. kubectl reads a missing one as empty.
pub fn name_of(item: &Value) -> &str {
    item["name"].as_str().unwrap_or_default()
}

impl Shape {
    /// Says what kubectl would refuse, and where below `path`.
    pub fn check(&self, value: &Value, path: &str) -> Result<(), String> {
        match (self, value) {
            (Any, _) | (_, Value::Null) | (Text, Value::String(_)) | (Flag, Value::Bool(_)) => {
                Ok(())
            }
            (Bytes, _) if bytes(value).is_some() => Ok(()),
            (List(shape) | Named(shape), Value::Array(items)) => {
                let mut names = HashSet::new();
                items.iter().enumerate().try_for_each(|(index, item)| {
                    shape.check(item, &format!("{path}[{index}]"))?;
                    if matches!(self, Named(_)) && !names.insert(name_of(item)) {
                        return Err(format!("{path} has the name {:?} twice", name_of(item)));
                    }
                    Ok(())
                })
            }
            (MapOf(shape), Value::Object(map)) => {
                let path = format!("{path}.*");
                map.values().try_for_each(|item| shape.check(item, &path))
            }
            (Record(fields), Value::Object(map)) => fields
                .iter()
                .filter_map(|(key, shape)| Some((key, shape, map.get(*key)?)))
                .try_for_each(|(key, shape, field)| shape.check(field, &format!("{path}.{key}"))),
            _ => Err(format!("{path} must be {}", self.description())),
        }
    }

    fn description(&self) -> &'static str {
        match self {
            Any => "a value",
            Text => "text (quote numbers and words such as yes and no)",
            Flag => "true or false",
            Bytes => "base64",
            List(_) | Named(_) => "a list",
            MapOf(_) | Record(_) => "a mapping",
        }
    }

    /// The value's meaning, which survives a rewrite by kubectl: that drops unknown fields, spells
    /// out empty ones, sorts named lists and joins the lines of base64.
    pub fn meaning(&self, value: &Value) -> Value {
        match (self, value) {
            (Text, Value::Null) => "".into(),
            (Bytes, _) => bytes(value).map(|bytes| BASE64.encode(bytes)).into(),
            (List(shape) | Named(shape), Value::Array(items)) => {
                let mut items: Vec<_> = items.iter().map(|item| shape.meaning(item)).collect();
                if matches!(self, Named(_)) {
                    items.sort_by(|a, b| name_of(a).cmp(name_of(b)));
                }
                items.into()
            }
            (Record(fields), _) => fields
                .iter()
                .map(|(key, shape)| (*key, shape.meaning(&value[key])))
                .filter(|(_, field)| !is_empty(field))
                .collect(),
            _ => value.clone(),
        }
    }
}

fn is_empty(value: &Value) -> bool {
    matches!(value, Value::Null | Value::Bool(false))
        || value.as_str().is_some_and(str::is_empty)
        || value.as_array().is_some_and(Vec::is_empty)
        || value.as_object().is_some_and(Map::is_empty)
}
