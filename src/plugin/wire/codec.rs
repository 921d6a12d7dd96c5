//! Values and types to and from MessagePack and JSON.

use rmpv::Value as Pack;
use serde_json::{Value as Json, json};

use crate::plugin::{Fields, Number, Type, Value};

#[derive(Debug, thiserror::Error)]
#[error("the value does not fit its type, {}", type_to_json(.0))]
pub(super) struct Malformed(Type);

pub(super) fn type_to_json(value_type: &Type) -> Json {
    match value_type {
        Type::String => json!("string"),
        Type::Number => json!("number"),
        Type::Bool => json!("bool"),
        Type::Dynamic => json!("dynamic"),
        Type::List(element) => json!(["list", type_to_json(element)]),
        Type::Set(element) => json!(["set", type_to_json(element)]),
        Type::Map(element) => json!(["map", type_to_json(element)]),
        Type::Tuple(types) => json!(["tuple", Json::from_iter(types.iter().map(type_to_json))]),
        Type::Object(fields) => {
            let fields = fields.iter().map(|(name, t)| (name, type_to_json(t)));
            json!(["object", Json::from_iter(fields)])
        }
    }
}

pub(super) fn type_from_json(json: &Json) -> Option<Type> {
    let inner = &json[1];
    Some(match json.as_str().or(json[0].as_str())? {
        "string" => Type::String,
        "number" => Type::Number,
        "bool" => Type::Bool,
        "dynamic" => Type::Dynamic,
        "list" => Type::List(type_from_json(inner)?.into()),
        "set" => Type::Set(type_from_json(inner)?.into()),
        "map" => Type::Map(type_from_json(inner)?.into()),
        "tuple" => {
            let types = inner.as_array()?.iter().map(type_from_json);
            Type::Tuple(types.collect::<Option<_>>()?)
        }
        "object" => {
            let field = |(name, t): (&String, _)| Some((name.clone(), type_from_json(t)?));
            Type::Object(
                inner
                    .as_object()?
                    .iter()
                    .map(field)
                    .collect::<Option<_>>()?,
            )
        }
        _ => return None,
    })
}

pub(super) fn from_msgpack(mut bytes: &[u8], value_type: &Type) -> Result<Value, Malformed> {
    let pack = rmpv::decode::read_value(&mut bytes).map_err(|_| Malformed(value_type.clone()))?;
    unpack(pack, value_type)
}

/// Keys that the type lacks are dropped and missing ones are null, as stored state needs.
pub(super) fn from_json(json: Json, value_type: &Type) -> Result<Value, Malformed> {
    unpack(json_as_pack(json), value_type)
}

fn json_as_pack(json: Json) -> Pack {
    match json {
        Json::Null => Pack::Nil,
        Json::Bool(flag) => flag.into(),
        Json::Number(number) => number.to_string().into(),
        Json::String(text) => text.into(),
        Json::Array(items) => items.into_iter().map(json_as_pack).collect(),
        Json::Object(fields) => {
            let fields = fields.into_iter();
            Pack::Map(fields.map(|(k, v)| (k.into(), json_as_pack(v))).collect())
        }
    }
}

fn unpack(pack: Pack, value_type: &Type) -> Result<Value, Malformed> {
    let malformed = || Malformed(value_type.clone());
    let text = |pack: Pack| String::try_from(pack).map_err(|_| malformed());
    Ok(match (pack, value_type) {
        (Pack::Nil, _) => Value::Null,
        // Refinements of an unknown are only hints, and may be dropped.
        (Pack::Ext(..), _) => Value::Unknown,
        (Pack::Boolean(flag), Type::Bool) => flag.into(),
        (pack, Type::String) => Value::String(text(pack)?),
        (Pack::Integer(whole), Type::Number) => Value::Number(Number::parse(&whole.to_string())),
        (Pack::F32(float), Type::Number) => {
            Value::Number(Number::Float(f64::from(float).to_bits()))
        }
        (Pack::F64(float), Type::Number) => Value::Number(Number::Float(float.to_bits())),
        (pack, Type::Number) => Value::Number(Number::parse(&text(pack)?)),
        (Pack::Array(items), Type::List(element) | Type::Set(element)) => {
            let items = items.into_iter().map(|item| unpack(item, element));
            let mut items = items.collect::<Result<Vec<_>, _>>()?;
            if matches!(value_type, Type::Set(_)) {
                items.sort();
            }
            Value::List(items)
        }
        (Pack::Array(items), Type::Tuple(types)) if items.len() == types.len() => {
            let items = items
                .into_iter()
                .zip(types)
                .map(|(item, t)| unpack(item, t));
            Value::List(items.collect::<Result<_, _>>()?)
        }
        (Pack::Map(entries), Type::Map(element)) => {
            let entry = |(key, item)| Ok((text(key)?, unpack(item, element)?));
            Value::Map(entries.into_iter().map(entry).collect::<Result<_, _>>()?)
        }
        (Pack::Map(entries), Type::Object(types)) => {
            let mut fields: Fields = types.keys().map(|k| (k.clone(), Value::Null)).collect();
            for (key, item) in entries {
                let name = text(key)?;
                if let Some(field_type) = types.get(&name) {
                    fields.insert(name, unpack(item, field_type)?);
                }
            }
            Value::Map(fields)
        }
        (Pack::Array(pair), Type::Dynamic) => {
            let [actual, item] = <[Pack; 2]>::try_from(pair).map_err(|_| malformed())?;
            let json = actual
                .as_slice()
                .and_then(|b| serde_json::from_slice(b).ok());
            let actual = json.as_ref().and_then(type_from_json);
            unpack(item, &actual.ok_or_else(malformed)?)?
        }
        _ => return Err(malformed()),
    })
}

/// Needs no type, because no attribute and no result is dynamic.
pub(super) fn to_msgpack(value: &Value) -> Vec<u8> {
    let mut bytes = Vec::new();
    rmpv::encode::write_value(&mut bytes, &pack(value)).expect("a Vec takes any write");
    bytes
}

fn pack(value: &Value) -> Pack {
    match value {
        Value::Null => Pack::Nil,
        Value::Unknown => Pack::Ext(0, vec![0]),
        Value::Bool(flag) => (*flag).into(),
        Value::Number(Number::Integer(whole)) => (*whole).into(),
        Value::Number(Number::Float(bits)) => f64::from_bits(*bits).into(),
        Value::Number(Number::Decimal(text)) | Value::String(text) => text.as_str().into(),
        Value::List(items) => items.iter().map(pack).collect(),
        Value::Map(fields) => {
            let fields = fields.iter();
            Pack::Map(fields.map(|(k, v)| (k.as_str().into(), pack(v))).collect())
        }
    }
}
