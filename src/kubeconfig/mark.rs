//! The ownership mark. It is an extension because kubectl drops comments and unknown keys.

use serde::Deserialize;
use serde_json::{Value, json};

use super::shape::name_of;

const EXTENSION: &str = "terraform-provider-k3s";
const VERSION: u64 = 1;

#[derive(Clone, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Mark {
    /// The name the entry was written under. It differs after `kubectl config rename-context`.
    pub name: String,
    pub owner: String,
    /// The current context that this one displaced. Kept in the file, not in Terraform's state,
    /// because it is true only of this file and other contexts need to amend it.
    pub previous_context: Option<String>,
}

impl Mark {
    /// The mark on an entry's body, if it has one that this version understands.
    pub fn of(body: &Value) -> Option<Self> {
        let extension = extension(body).filter(|found| found["version"] == VERSION)?;
        Self::deserialize(extension).ok()
    }

    pub fn is_newer(body: &Value) -> bool {
        extension(body).and_then(|found| found["version"].as_u64()) > Some(VERSION)
    }

    pub fn put_on(&self, body: &mut Value) {
        let mut extension = json!({"version": VERSION, "name": self.name, "owner": self.owner});
        if let Some(previous) = &self.previous_context {
            extension["previous-context"] = previous.as_str().into();
        }
        let item = json!({"name": EXTENSION, "extension": extension});
        Self::take_off(body);
        match &mut body["extensions"] {
            Value::Array(items) => items.push(item),
            absent => *absent = vec![item].into(),
        }
    }

    pub fn take_off(body: &mut Value) {
        if let Some(Value::Array(items)) = body.get_mut("extensions") {
            items.retain(|item| name_of(item) != EXTENSION);
        }
    }
}

fn extension(body: &Value) -> Option<&Value> {
    let items = body["extensions"].as_array()?;
    items
        .iter()
        .find(|item| name_of(item) == EXTENSION)?
        .get("extension")
}
