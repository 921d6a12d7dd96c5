//! A whole kubeconfig, held untyped so that fields unknown to this provider survive an edit.

use serde_json::{Value, json};

use super::shape::{self, Shape, name_of};
use crate::yaml;

pub const MAX_BYTES: usize = 16 << 20;
pub const TOO_LARGE: &str = "it is larger than 16 MiB";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Cluster,
    User,
    Context,
}

impl Kind {
    pub const ALL: [Self; 3] = [Self::Cluster, Self::User, Self::Context];

    /// The key of an entry's body, and the key by which a context refers to such an entry.
    pub fn key(self) -> &'static str {
        match self {
            Self::Cluster => "cluster",
            Self::User => "user",
            Self::Context => "context",
        }
    }

    fn list_key(self) -> &'static str {
        match self {
            Self::Cluster => "clusters",
            Self::User => "users",
            Self::Context => "contexts",
        }
    }

    pub fn shape(self) -> &'static Shape {
        match self {
            Self::Cluster => &shape::CLUSTER,
            Self::User => &shape::USER,
            Self::Context => &shape::CONTEXT,
        }
    }
}

/// Always of a shape that kubectl loads. It holds secrets, hence no `Debug`.
#[derive(Clone, PartialEq)]
pub struct Document(Value);

impl Default for Document {
    fn default() -> Self {
        Self(json!({"apiVersion": "v1", "kind": "Config"}))
    }
}

impl Document {
    /// Reads UTF-8, or UTF-16 with a byte order mark as PowerShell's `>` writes it.
    pub fn decode(bytes: &[u8]) -> Result<Self, String> {
        let utf16 = |bytes: &[u8], unit: fn([u8; 2]) -> u16| {
            let (pairs, odd) = bytes.as_chunks();
            let units = char::decode_utf16(pairs.iter().copied().map(unit));
            let text = units
                .collect::<Result<String, _>>()
                .ok()
                .filter(|_| odd.is_empty());
            Self::parse(&text.ok_or("it is not valid UTF-16")?)
        };
        match bytes {
            [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
            [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
            _ => Self::parse(str::from_utf8(bytes).map_err(|_| "it is not valid UTF-8")?),
        }
    }

    pub fn parse(text: &str) -> Result<Self, String> {
        if text.len() > MAX_BYTES {
            return Err(TOO_LARGE.into());
        }
        let root = yaml::parse(text).map_err(|error| error.to_string())?;
        let fields = match &root {
            Value::Null => return Ok(Self::default()),
            Value::Object(fields) => fields,
            _ => return Err("the top level must be a mapping".into()),
        };
        // These two are the only keys that kubectl matches in any case.
        for (key, expected) in [("apiVersion", "v1"), ("kind", "Config")] {
            let mut values = fields
                .iter()
                .filter(|(found, _)| found.eq_ignore_ascii_case(key));
            if values.any(|(_, value)| !(value.is_null() || value == "" || value == expected)) {
                return Err(format!(".{key} must be {expected}"));
            }
        }
        shape::CONFIG.check(&root, "")?;
        Ok(Self(root))
    }

    pub fn to_yaml(&self) -> String {
        yaml::emit(&self.0)
    }

    pub fn current_context(&self) -> Option<&str> {
        self.0["current-context"]
            .as_str()
            .filter(|name| !name.is_empty())
    }

    pub fn set_current_context(&mut self, name: Option<&str>) {
        self.0["current-context"] = name.unwrap_or_default().into();
    }

    /// Names and bodies. An entry without a body has a null one.
    pub fn entries(&self, kind: Kind) -> impl Iterator<Item = (&str, &Value)> {
        let items = self.0[kind.list_key()].as_array().into_iter().flatten();
        items.map(move |item| (name_of(item), &item[kind.key()]))
    }

    pub fn bodies_mut(&mut self, kind: Kind) -> impl Iterator<Item = &mut Value> {
        let items = self.items_mut(kind).into_iter().flatten();
        items.filter_map(move |item| item.get_mut(kind.key()))
    }

    pub fn get(&self, kind: Kind, name: &str) -> Option<&Value> {
        self.entries(kind)
            .find(|(found, _)| *found == name)
            .map(|(_, body)| body)
    }

    /// Replaces the entry of that name where it stands, or adds one at the end.
    pub fn put(&mut self, kind: Kind, name: &str, body: Value) {
        let mut entry = json!({"name": name});
        entry[kind.key()] = body;
        match self.items_mut(kind) {
            None => self.0[kind.list_key()] = vec![entry].into(),
            Some(items) => match items.iter_mut().find(|item| name_of(item) == name) {
                Some(item) => *item = entry,
                None => items.push(entry),
            },
        }
    }

    pub fn remove(&mut self, kind: Kind, name: &str) {
        if let Some(items) = self.items_mut(kind) {
            items.retain(|item| name_of(item) != name);
        }
    }

    fn items_mut(&mut self, kind: Kind) -> Option<&mut Vec<Value>> {
        self.0.get_mut(kind.list_key())?.as_array_mut()
    }
}
