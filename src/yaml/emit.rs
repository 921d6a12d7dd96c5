//! Writes block YAML that means the same under versions 1.1 and 1.2.

use serde_json::{Map, Number, Value};

use super::scalar;

/// Readers look only 1024 characters ahead for the colon that ends a key.
const MAX_IMPLICIT_KEY: usize = 1000;

/// Writes one document in kubectl's layout, with sorted keys and a final newline.
pub fn emit(value: &Value) -> String {
    let mut out = String::new();
    node(&mut out, value, 0);
    out
}

/// Starts at the cursor, indents any further lines, and ends the last one.
fn node(out: &mut String, value: &Value, indent: usize) {
    match value {
        Value::Array(items) if !items.is_empty() => return sequence(out, items, indent),
        Value::Object(map) if !map.is_empty() => return mapping(out, map, indent),
        Value::String(text) => string(out, text),
        Value::Number(value) => out.push_str(&number(value)),
        other => out.push_str(&other.to_string()),
    }
    out.push('\n');
}

fn sequence(out: &mut String, items: &[Value], indent: usize) {
    for (index, item) in items.iter().enumerate() {
        if index > 0 {
            pad(out, indent);
        }
        out.push_str("- ");
        node(out, item, indent + 2);
    }
}

fn mapping(out: &mut String, map: &Map<String, Value>, indent: usize) {
    for (index, (key, value)) in map.iter().enumerate() {
        if index > 0 {
            pad(out, indent);
        }
        let start = out.len();
        string(out, key);
        if out.len() - start > MAX_IMPLICIT_KEY {
            out.insert_str(start, "? ");
            out.push('\n');
            pad(out, indent);
        }
        let block_indent = match value {
            Value::Array(items) if !items.is_empty() => Some(indent),
            Value::Object(map) if !map.is_empty() => Some(indent + 2),
            _ => None,
        };
        out.push_str(if block_indent.is_some() { ":\n" } else { ": " });
        pad(out, block_indent.unwrap_or(0));
        node(out, value, block_indent.unwrap_or(indent));
    }
}

fn pad(out: &mut String, width: usize) {
    out.extend(std::iter::repeat_n(' ', width));
}

/// YAML 1.1 floats need a point, which JSON leaves out of `1e+30`.
fn number(value: &Number) -> String {
    let text = value.to_string();
    if text.contains('.') {
        text
    } else {
        text.replace('e', ".0e")
    }
}

fn string(out: &mut String, text: &str) {
    if is_safe_bare(text) {
        return out.push_str(text);
    }
    out.push('"');
    for c in text.chars() {
        match c {
            '"' => out.push_str("\\\""),
            '\\' => out.push_str("\\\\"),
            '\n' => out.push_str("\\n"),
            '\t' => out.push_str("\\t"),
            _ if needs_escape(c) => out.push_str(&format!("\\u{:04x}", u32::from(c))),
            _ => out.push(c),
        }
    }
    out.push('"');
}

/// Besides control characters: the other line breaks of YAML 1.1, and the byte order mark.
fn needs_escape(c: char) -> bool {
    !scalar::is_printable(c) || matches!(c, '\r' | '\u{85}' | '\u{2028}' | '\u{2029}' | '\u{feff}')
}

/// Every number, date and indicator starts with something other than a letter or a slash, which
/// leaves only the words for booleans and null to rule out.
fn is_safe_bare(text: &str) -> bool {
    const WORDS: [&str; 9] = ["y", "n", "yes", "no", "on", "off", "true", "false", "null"];
    text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '/')
        && !text.ends_with(':')
        && text.bytes().all(|byte| {
            matches!(byte, b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9'
                | b'-' | b'_' | b'.' | b'/' | b':' | b'+' | b'=' | b'@')
        })
        && !WORDS.iter().any(|word| word.eq_ignore_ascii_case(text))
}
