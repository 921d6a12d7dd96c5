//! Builds values from parser events, within limits that a hostile text cannot exceed.

use std::collections::HashMap;

use granit_parser::{Event, Marker, Options, Parser, ScalarStyle, StrInput, Tag};
use serde_json::{Map, Value};

use super::{Error, scalar};

/// Loading, emitting and dropping a value all recurse, so depth must fit a thread's stack.
const MAX_DEPTH: usize = 128;
/// Roughly how many bytes of memory anchors and aliases may copy, over the whole text.
const MAX_COPIED: usize = 64 << 20;
const NODE_WEIGHT: usize = 128;

pub struct Loader<'a> {
    parser: Parser<'a, StrInput<'a>>,
    position: Marker,
    anchors: HashMap<usize, (Value, Extent)>,
    copied: usize,
}

#[derive(Clone, Copy)]
struct Extent {
    weight: usize,
    height: usize,
}

impl Extent {
    fn leaf(length: usize) -> Self {
        Self {
            weight: NODE_WEIGHT + length,
            height: 0,
        }
    }

    fn include(&mut self, child: Self) {
        self.weight += child.weight;
        self.height = self.height.max(child.height + 1);
    }
}

impl<'a> Loader<'a> {
    pub fn new(text: &'a str) -> Result<Self, Error> {
        let text = text.strip_prefix('\u{feff}').unwrap_or(text);
        if let Some((offset, problem)) = unreadable_character(text) {
            let lines = text[..offset].split('\n');
            return Err(Error {
                line: lines.clone().count(),
                column: lines.rev().take(1).flat_map(str::chars).count() + 1,
                problem: problem.into(),
            });
        }
        // Go's reader descends from libyaml, and these are its departures from the specification.
        let mut options = Options::default();
        options.bom_inside_document_as_content = true;
        options.block_scalar_eof_without_line_feed = true;
        options.block_scalar_indent_at_least_one = true;
        options.set_emit_comments(false);
        Ok(Self {
            parser: Parser::new_from_str_with_options(text, options),
            position: Marker::default(),
            anchors: HashMap::new(),
            copied: 0,
        })
    }

    pub fn next_document(&mut self) -> Result<Option<Value>, Error> {
        let mut document = None;
        while self.parser.peek().is_some() {
            match self.next_event()? {
                Event::StreamStart { .. } | Event::DocumentStart { .. } => self.anchors.clear(),
                Event::DocumentEnd { .. } | Event::StreamEnd { .. } => break,
                event => document = Some(self.node(event, 0)?.0),
            }
        }
        Ok(document)
    }

    fn next_event(&mut self) -> Result<Event<'a>, Error> {
        match self.parser.next_event() {
            None => Err(self.error("the text ends too early")),
            Some(Ok((event, span))) => {
                self.position = span.start;
                Ok(event)
            }
            Some(Err(error)) => {
                self.position = *error.marker();
                // A few of the parser's messages end by quoting the offending character.
                Err(self.error(error.info().split(": `").next().unwrap_or_default()))
            }
        }
    }

    fn node(&mut self, event: Event<'a>, depth: usize) -> Result<(Value, Extent), Error> {
        self.check_depth(depth)?;
        let (anchor, node) = match event {
            Event::Alias { anchor_id, .. } => return self.alias(anchor_id, depth),
            Event::Scalar {
                value: text,
                style,
                anchor_id,
                tag,
                ..
            } => {
                let value = typed(&text, style, tag.as_deref()).map_err(|why| self.error(why))?;
                (anchor_id, (value, Extent::leaf(text.len())))
            }
            Event::SequenceStart { anchor_id, .. } => (anchor_id, self.sequence(depth + 1)?),
            Event::MappingStart { anchor_id, .. } => (anchor_id, self.mapping(depth + 1)?),
            _ => return Err(self.error("expected a value")),
        };
        if anchor != 0 {
            self.charge(node.1)?;
            self.anchors.insert(anchor, node.clone());
        }
        Ok(node)
    }

    fn alias(&mut self, anchor: usize, depth: usize) -> Result<(Value, Extent), Error> {
        let Some(&(_, extent)) = self.anchors.get(&anchor) else {
            return Err(self.error("an alias refers to a value that is not complete"));
        };
        self.check_depth(depth + extent.height)?;
        self.charge(extent)?;
        Ok(self.anchors[&anchor].clone())
    }

    fn sequence(&mut self, depth: usize) -> Result<(Value, Extent), Error> {
        let (mut items, mut extent) = (Vec::new(), Extent::leaf(0));
        loop {
            let (item, item_extent) = match self.next_event()? {
                Event::SequenceEnd { .. } => return Ok((items.into(), extent)),
                event => self.node(event, depth)?,
            };
            items.push(item);
            extent.include(item_extent);
        }
    }

    fn mapping(&mut self, depth: usize) -> Result<(Value, Extent), Error> {
        let (mut map, mut extent) = (Map::new(), Extent::leaf(0));
        loop {
            let event = self.next_event()?;
            if matches!(event, Event::MappingEnd { .. }) {
                return Ok((map.into(), extent));
            }
            let is_merge = is_merge_key(&event);
            let (key, key_extent) = self.node(event, depth)?;
            let key = match key {
                Value::String(text) => text,
                Value::Bool(_) | Value::Number(_) => key.to_string(),
                _ => return Err(self.error("a key must be text, a number or a boolean")),
            };
            let event = self.next_event()?;
            let (value, value_extent) = self.node(event, depth)?;
            extent.include(key_extent);
            extent.include(value_extent);
            if is_merge {
                self.merge(&mut map, value)?;
            } else {
                map.insert(key, value);
            }
        }
    }

    /// Unlike the specification, Go lets a merge override the keys written before it.
    fn merge(&self, map: &mut Map<String, Value>, value: Value) -> Result<(), Error> {
        let sources = match value {
            Value::Array(sources) => sources,
            source => vec![source],
        };
        for source in sources.into_iter().rev() {
            let Value::Object(source) = source else {
                return Err(self.error("`<<` takes a mapping or a list of mappings"));
            };
            map.extend(source);
        }
        Ok(())
    }

    fn check_depth(&self, depth: usize) -> Result<(), Error> {
        if depth > MAX_DEPTH {
            return Err(self.error(&format!("nested more than {MAX_DEPTH} levels deep")));
        }
        Ok(())
    }

    fn charge(&mut self, extent: Extent) -> Result<(), Error> {
        self.copied += extent.weight;
        if self.copied > MAX_COPIED {
            return Err(self.error("aliases expand to too much data"));
        }
        Ok(())
    }

    fn error(&self, problem: &str) -> Error {
        Error {
            line: self.position.line(),
            column: self.position.col() + 1,
            problem: problem.into(),
        }
    }
}

fn typed(text: &str, style: ScalarStyle, tag: Option<&Tag>) -> Result<Value, &'static str> {
    match tag.map(Tag::parts) {
        Some(("tag:yaml.org,2002:", name)) => scalar::tagged(name, text),
        None if matches!(style, ScalarStyle::Plain { .. }) => scalar::plain(text),
        _ => Ok(text.into()),
    }
}

fn is_merge_key(event: &Event) -> bool {
    match (event.scalar(), event.tag()) {
        (Some(("<<", style)), None) => matches!(style, ScalarStyle::Plain { .. }),
        (Some(("<<", _)), Some(tag)) => tag.suffix() == "merge",
        _ => false,
    }
}

/// Finds a character that Go refuses, or that it reads as a line break where this parser does not.
fn unreadable_character(text: &str) -> Option<(usize, &'static str)> {
    text.char_indices().find_map(|(offset, c)| match c {
        ' '..='~' | '\n' => None,
        // Go keeps these two in the value, so the readings differ only in the blanks around them.
        '\u{2028}' | '\u{2029}'
            if !text[..offset].ends_with(char::is_whitespace)
                && !text[offset + c.len_utf8()..].starts_with(char::is_whitespace) =>
        {
            None
        }
        '\u{85}' | '\u{2028}' | '\u{2029}' => {
            Some((offset, "a Unicode line break must be written as an escape"))
        }
        _ if scalar::is_printable(c) => None,
        _ => Some((offset, "control characters are not allowed")),
    })
}
