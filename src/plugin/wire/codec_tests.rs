use fastrand::Rng;
use serde_json::json;

use super::codec::*;
use crate::plugin::{Number, Type, Value};

const SEEDS: u64 = 3000;

fn any_text(rng: &mut Rng) -> String {
    (0..rng.usize(..40)).map(|_| rng.char(..)).collect()
}

fn any_type(rng: &mut Rng, depth: u8) -> Type {
    let inner = |rng: &mut Rng| any_type(rng, depth - 1);
    match rng.u8(..if depth == 0 { 3 } else { 8 }) {
        0 => Type::String,
        1 => Type::Number,
        2 => Type::Bool,
        3 => Type::List(inner(rng).into()),
        4 => Type::Set(inner(rng).into()),
        5 => Type::Map(inner(rng).into()),
        6 => Type::Tuple((0..rng.u8(..4)).map(|_| inner(rng)).collect()),
        _ => Type::Object(
            (0..rng.u8(..4))
                .map(|_| (any_text(rng), inner(rng)))
                .collect(),
        ),
    }
}

fn any_value(rng: &mut Rng, of: &Type) -> Value {
    match (rng.u8(..10), of) {
        (0, _) | (_, Type::Dynamic) => Value::Null,
        (1, _) => Value::Unknown,
        (_, Type::String) => Value::String(any_text(rng)),
        (_, Type::Bool) => rng.bool().into(),
        (2..5, Type::Number) => (rng.i64(..) >> rng.u8(..64)).into(),
        (5..8, Type::Number) => Value::Number(Number::Float(rng.f64().to_bits())),
        (_, Type::Number) => Value::Number(Number::Decimal(format!("0.{}1", rng.u128(..)))),
        (_, Type::List(element) | Type::Set(element)) => {
            let mut items: Vec<_> = (0..rng.u8(..5)).map(|_| any_value(rng, element)).collect();
            if matches!(of, Type::Set(_)) {
                items.sort();
            }
            Value::List(items)
        }
        (_, Type::Tuple(types)) => Value::List(types.iter().map(|t| any_value(rng, t)).collect()),
        (_, Type::Map(element)) => Value::Map(
            (0..rng.u8(..5))
                .map(|_| (any_text(rng), any_value(rng, element)))
                .collect(),
        ),
        (_, Type::Object(types)) => Value::Map(
            types
                .iter()
                .map(|(k, t)| (k.clone(), any_value(rng, t)))
                .collect(),
        ),
    }
}

fn samples() -> impl Iterator<Item = (Rng, Type, Value)> {
    (0..SEEDS).map(|seed| {
        let mut rng = Rng::with_seed(seed);
        let of = any_type(&mut rng, 4);
        let value = any_value(&mut rng, &of);
        (rng, of, value)
    })
}

#[test]
fn values_and_types_survive_a_round_trip() {
    for (_, of, value) in samples() {
        assert_eq!(from_msgpack(&to_msgpack(&value), &of).unwrap(), value);
        assert_eq!(type_from_json(&type_to_json(&of)), Some(of));
    }
}

#[test]
fn a_dynamic_value_is_read_by_the_type_it_carries() {
    for (_, of, value) in samples() {
        let mut bytes = vec![0x92];
        let carried = rmpv::Value::Binary(type_to_json(&of).to_string().into_bytes());
        rmpv::encode::write_value(&mut bytes, &carried).unwrap();
        bytes.extend(to_msgpack(&value));
        assert_eq!(from_msgpack(&bytes, &Type::Dynamic).unwrap(), value);
    }
}

#[test]
fn a_cut_off_message_is_an_error() {
    for (mut rng, of, value) in samples() {
        let bytes = to_msgpack(&value);
        assert!(from_msgpack(&bytes[..rng.usize(..bytes.len())], &of).is_err());
    }
}

#[test]
fn a_set_is_the_same_in_any_order() {
    let of = Type::Set(Type::String.into());
    assert_eq!(
        from_json(json!(["b", "a"]), &of).unwrap(),
        from_json(json!(["a", "b"]), &of).unwrap()
    );
}

#[test]
fn every_extension_is_unknown() {
    assert_eq!(to_msgpack(&Value::Unknown), [0xd4, 0, 0]);
    let refined_as_not_null = [0xc7, 3, 12, 0x81, 1, 0xc2];
    assert_eq!(
        from_msgpack(&refined_as_not_null, &Type::String).unwrap(),
        Value::Unknown
    );
}

#[test]
fn a_number_beyond_i64_keeps_every_digit() {
    let largest = [0xcf, 255, 255, 255, 255, 255, 255, 255, 255];
    let digits = Number::Decimal("18446744073709551615".into());
    assert_eq!(
        from_msgpack(&largest, &Type::Number).unwrap(),
        Value::Number(digits)
    );
}

#[test]
fn stored_state_drops_stray_keys_and_nulls_missing_ones() {
    let of = Type::Object([("kept".into(), Type::Number), ("new".into(), Type::Bool)].into());
    let expected = Value::Map([("kept".into(), 7.into()), ("new".into(), Value::Null)].into());
    assert_eq!(
        from_json(json!({"kept": 7, "old": "x"}), &of).unwrap(),
        expected
    );
}
