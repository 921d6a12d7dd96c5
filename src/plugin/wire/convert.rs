//! Our types to and from the protocol's messages.

use super::{codec, proto};
use crate::plugin::diagnostic::Step;
use crate::plugin::{
    Attribute, Diagnostic, Function, Nesting, Path, Schema, Severity, Shape, Type, Value,
};

const MARKDOWN: i32 = proto::Markup::Markdown as i32;

pub(super) fn unreadable(cause: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::error("Cannot read a value from Terraform", cause)
}

pub(super) fn decode(encoded: Option<proto::Encoded>, of: &Type) -> Result<Value, Diagnostic> {
    let proto::Encoded { msgpack, json } = encoded.unwrap_or_default();
    if !msgpack.is_empty() {
        codec::from_msgpack(&msgpack, of).map_err(unreadable)
    } else if !json.is_empty() {
        let json = serde_json::from_slice(&json).map_err(unreadable)?;
        codec::from_json(json, of).map_err(unreadable)
    } else {
        Ok(Value::Null)
    }
}

impl From<Value> for proto::Encoded {
    fn from(value: Value) -> Self {
        Self {
            msgpack: codec::to_msgpack(&value),
            json: Vec::new(),
        }
    }
}

impl From<Path> for proto::Path {
    fn from(path: Path) -> Self {
        use proto::path_step::Selector;
        let step = |step| proto::PathStep {
            selector: Some(match step {
                Step::Attribute(name) => Selector::Attribute(name),
                Step::Key(key) => Selector::Key(key),
                Step::Index(index) => Selector::Index(index as i64),
            }),
        };
        let steps = path.0.into_iter().map(step).collect();
        Self { steps }
    }
}

impl From<Diagnostic> for proto::Diagnostic {
    fn from(diagnostic: Diagnostic) -> Self {
        let severity = match diagnostic.severity {
            Severity::Error => proto::Severity::Error,
            Severity::Warning => proto::Severity::Warning,
        };
        Self {
            severity: severity.into(),
            summary: diagnostic.summary,
            detail: diagnostic.detail,
            path: (diagnostic.path != Path::root()).then(|| diagnostic.path.into()),
        }
    }
}

fn type_json(of: &Type) -> Vec<u8> {
    codec::type_to_json(of).to_string().into_bytes()
}

impl From<&Attribute> for proto::Attribute {
    fn from(attribute: &Attribute) -> Self {
        let (type_json, nested) = match &attribute.shape {
            // Nobody writes an output, so whether its parts are optional means nothing there.
            Shape::Nested(nesting, attributes) if attribute.optional || attribute.required => {
                let nesting = match nesting {
                    Nesting::Single => proto::Nesting::Single,
                    Nesting::List => proto::Nesting::List,
                    Nesting::Set => proto::Nesting::Set,
                    Nesting::Map => proto::Nesting::Map,
                };
                let nested = proto::NestedAttributes {
                    attributes: attributes.iter().map(Into::into).collect(),
                    nesting: nesting.into(),
                };
                (Vec::new(), Some(nested))
            }
            shape => (type_json(&shape.to_type()), None),
        };
        Self {
            name: attribute.name.to_owned(),
            type_json,
            nested,
            description: attribute.description.to_owned(),
            markup: MARKDOWN,
            required: attribute.required,
            optional: attribute.optional,
            computed: attribute.computed,
            sensitive: attribute.sensitive,
            write_only: attribute.write_only,
        }
    }
}

impl From<&Schema> for proto::Schema {
    fn from(schema: &Schema) -> Self {
        Self {
            version: schema.version,
            block: Some(proto::Block {
                attributes: schema.attributes.iter().map(Into::into).collect(),
                description: schema.description.to_owned(),
                markup: MARKDOWN,
            }),
        }
    }
}

impl From<&Function> for proto::Signature {
    fn from(function: &Function) -> Self {
        let parameters = function.parameters.iter().map(|p| proto::Parameter {
            name: p.name.to_owned(),
            type_json: type_json(&p.value_type),
            nullable: p.nullable,
            description: p.description.to_owned(),
            markup: MARKDOWN,
        });
        let type_json = type_json(&function.returns);
        Self {
            parameters: parameters.collect(),
            returns: Some(proto::Returns { type_json }),
            summary: function.summary.to_owned(),
            description: function.description.to_owned(),
            markup: MARKDOWN,
        }
    }
}
