//! Adds packages, files and commands to a cloud-config document.

use serde_json::{Value, json};

use crate::node::wishes::Prep;
use crate::yaml;

const HEADER: &str = "#cloud-config";
const JINJA: &str = "## template:";

fn additions(prep: &Prep, document: &Value) -> [(&'static str, Vec<Value>); 3] {
    let listed = |name: &&String| {
        document["packages"]
            .as_array()
            .is_some_and(|list| list.contains(&json!(name)))
    };
    // Deferred files are written after the packages, as `node_prep` orders them.
    let files = prep.files.iter().map(|file| json!({"path": file.path, "content": file.content, "permissions": file.mode, "defer": true}));
    [
        (
            "packages",
            prep.packages
                .iter()
                .filter(|name| !listed(name))
                .map(|name| json!(name))
                .collect(),
        ),
        ("write_files", files.collect()),
        (
            "runcmd",
            prep.commands.iter().map(|command| json!(command)).collect(),
        ),
    ]
}

/// Splices `added` into the text, which keeps its comments and its spelling. `whole` is the list
/// as it should end up.
fn splice(text: &str, key: &str, added: &[Value], whole: &Value) -> String {
    let lines: Vec<&str> = text.split_inclusive('\n').collect();
    let rewritten = yaml::emit(&json!({ key: whole }));
    let Some(start) = lines.iter().position(|line| {
        line.strip_prefix(key)
            .is_some_and(|rest| rest.starts_with(':'))
    }) else {
        return format!("{text}{rewritten}");
    };
    let continues = |line: &&&str| {
        line.starts_with([' ', '#', '\r', '\n']) || line.starts_with("- ") || line.trim_end() == "-"
    };
    let mut end = start + 1 + lines[start + 1..].iter().take_while(continues).count();
    while lines[end - 1].starts_with('#') {
        end -= 1;
    }
    let first_item = lines[start + 1..end]
        .iter()
        .find(|line| line.trim_start().starts_with('-'));
    let block = match first_item {
        Some(item) => {
            let indent = &item[..item.len() - item.trim_start().len()];
            let added = yaml::emit(&json!(added));
            let added: String = added
                .split_inclusive('\n')
                .map(|line| format!("{indent}{line}"))
                .collect();
            lines[start..end].concat() + &added
        }
        None => rewritten,
    };
    [lines[..start].concat(), block, lines[end..].concat()].concat()
}

pub fn merge(existing: &str, prep: &Prep) -> Result<String, String> {
    let mut text = match existing.trim_start() {
        body if body.starts_with(HEADER) || body.starts_with(JINJA) => body.to_owned(),
        body if body.starts_with("#!") || body.starts_with("Content-Type:") => {
            return Err("It is a script or a MIME archive. Pass cloud-config text, and combine the result with it.".into());
        }
        "" => format!("{HEADER}\n"),
        _ => format!("{HEADER}\n{existing}"),
    };
    if !text.ends_with('\n') {
        text.push('\n');
    }
    let mut document =
        match yaml::parse(&text).map_err(|error| format!("It is not valid YAML: {error}."))? {
            Value::Null => json!({}),
            Value::Object(entries) => Value::Object(entries),
            _ => return Err("It must be a YAML mapping.".into()),
        };
    let added = json!(prep).to_string();
    if text.starts_with(JINJA)
        && ["{{", "{%", "{#"]
            .iter()
            .any(|opener| added.contains(opener))
    {
        return Err("It is a Jinja template, which would also render the `{{`, `{%` or `{#` in node_prep. Do without one of the two.".into());
    }
    for (key, added) in additions(prep, &document)
        .into_iter()
        .filter(|(_, added)| !added.is_empty())
    {
        match &mut document[key] {
            Value::Array(items) => items.extend(added.clone()),
            empty @ Value::Null => *empty = json!(added),
            _ => return Err(format!("Its `{key}` must be a list.")),
        }
        text = splice(&text, key, &added, &document[key]);
    }
    let as_spliced = yaml::parse(&text).map(|read| if read.is_null() { json!({}) } else { read });
    if as_spliced.as_ref() == Ok(&document) {
        return Ok(text);
    }
    // An unusual layout, such as JSON, is written out anew.
    let header: String = text
        .split_inclusive('\n')
        .take_while(|line| line.starts_with('#'))
        .collect();
    Ok(header + &yaml::emit(&document))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn prep() -> Prep {
        Prep {
            packages: vec!["curl".into(), "no".into()],
            files: Vec::new(),
            commands: vec!["echo a: b".into()],
        }
    }

    #[test]
    fn the_rest_of_the_text_is_kept_as_written() {
        let existing = "#cloud-config\npackages:\n  - curl # for probes\n# who\nusers:\n- name: n\nruncmd: [ls]\n";
        let merged = "#cloud-config\npackages:\n  - curl # for probes\n  - \"no\"\n# who\nusers:\n- name: n\nruncmd:\n- ls\n- \"echo a: b\"\n";
        assert_eq!(merge(existing, &prep()).unwrap(), merged);
        assert_eq!(merge(existing, &Prep::default()).unwrap(), existing);
    }

    #[test]
    fn any_layout_ends_up_with_the_same_meaning() {
        let expected = json!({"a": 1, "packages": ["curl", "no"], "runcmd": ["echo a: b"]});
        for existing in [
            "a: 1",
            "{\"a\": 1}",
            "#cloud-config\r\na: 1\r\npackages:\r\n",
            "---\na: 1\n...\n",
            "a: 1\n\"packages\": [curl]",
        ] {
            let merged = merge(existing, &prep()).unwrap();
            assert!(merged.starts_with(HEADER), "{merged}");
            assert_eq!(yaml::parse(&merged).unwrap(), expected, "{merged}");
        }
    }

    #[test]
    fn what_is_not_cloud_config_is_refused() {
        for existing in ["#!/bin/sh\nls", "- a", "a: [", "packages: curl"] {
            assert!(merge(existing, &prep()).is_err(), "{existing}");
        }
    }
}
