use serde_json::{Value, json};

use super::{emit, parse, parse_all};

#[test]
fn scalars_are_typed_as_in_go() {
    for (text, expected) in [
        ("", json!(null)),
        ("# only a comment", json!(null)),
        ("---", json!(null)),
        ("yes", json!(true)),
        ("N", json!(false)),
        ("oN", json!("oN")),
        ("'no'", json!("no")),
        ("010", json!(8)),
        ("0o17", json!(15)),
        ("-0x1f", json!(-31)),
        ("0b11", json!(3)),
        ("1_000", json!(1000)),
        ("1e3", json!(1000.0)),
        ("089", json!(89.0)),
        ("1e999", json!("1e999")),
        ("+inf", json!("+inf")),
        ("12:30", json!("12:30")),
        ("2024-01-01", json!("2024-01-01")),
        ("a:\n  b: [\n  1\n]", json!({"a": {"b": [1]}})),
        ("a: |\n  b", json!({"a": "b"})),
        ("!!str 5", json!("5")),
        ("!!int '5'", json!(5)),
        ("!!binary aGk=", json!("hi")),
        ("{on: 1, 2: 3, 2: 4}", json!({"true": 1, "2": 4})),
    ] {
        assert_eq!(parse(text), Ok(expected), "{text}");
    }
}

#[test]
fn merges_apply_where_they_stand() {
    let text = "- &p {a: 1, b: 1}\n- &q {b: 2, c: 2}\n- {a: 0, <<: [*p, *q], c: 3}";
    assert_eq!(parse(text).unwrap()[2], json!({"a": 1, "b": 1, "c": 3}));
}

#[test]
fn later_documents_matter_only_when_asked_for() {
    assert_eq!(parse("a: 1\n---\n[unclosed"), Ok(json!({"a": 1})));
    assert_eq!(parse_all("1\n---\n2"), Ok(vec![json!(1), json!(2)]));
    assert_eq!(parse_all(""), Ok(vec![]));
}

#[test]
fn errors_give_a_place_and_no_text() {
    for bad in [
        "*hunter2",
        "!!int hunter2",
        "!hunter2!x y",
        "hunter2\0",
        "@hunter2",
        ".inf",
    ] {
        let error = parse(&format!("a: 1\nb: {bad}")).unwrap_err();
        assert_eq!(error.line, 2, "{bad}");
        assert!(!error.problem.contains(['2', '@']), "{error}");
    }
}

#[test]
fn unbounded_texts_are_refused() {
    let levels = |count: usize, width: usize| {
        (1..count).fold("- &a0 x\n".to_owned(), |text, level| {
            let aliases = vec![format!("*a{}", level - 1); width].join(", ");
            text + &format!("- &a{level} [{aliases}]\n")
        })
    };
    let (flow, block) = ("[".repeat(100_000), "- ".repeat(100_000));
    for text in [&levels(30, 9), &levels(500, 1), &flow, &block, "&a [*a]"] {
        assert!(parse(text).is_err());
    }
}

#[test]
fn emits_kubectls_layout() {
    let value = json!({"a": [{"b": {"c": "no"}, "d": []}, [1, "1"]], "e": "https://x:1"});
    let expected = "a:\n- b:\n    c: \"no\"\n  d: []\n- - 1\n  - \"1\"\ne: https://x:1\n";
    assert_eq!(emit(&value), expected);
}

fn random_text(rng: &mut fastrand::Rng) -> String {
    const PIECES: [&str; 26] = [
        "a", "no", "null", "~", "1", "e3", "0x", "_", ".", "-", ":", " ", "#", "\n", "\r", "\t",
        "\"", "'", "\\", "<<", "*", "\0", "\u{85}", "\u{2028}", "é", "🚀",
    ];
    let pieces = if rng.u8(..50) == 0 {
        900
    } else {
        rng.usize(..4)
    };
    (0..pieces)
        .map(|_| PIECES[rng.usize(..PIECES.len())])
        .collect()
}

fn random_value(rng: &mut fastrand::Rng, depth: u8) -> Value {
    match rng.u8(..if depth == 0 { 6 } else { 10 }) {
        0 => Value::Null,
        1 => rng.bool().into(),
        2 => rng.i64(..).into(),
        3 => 10f64.powi(rng.i32(-40..40)).into(),
        4 | 5 => random_text(rng).into(),
        6 | 7 => (0..rng.u8(..4))
            .map(|_| random_value(rng, depth - 1))
            .collect(),
        _ => (0..rng.u8(..4))
            .map(|_| (random_text(rng), random_value(rng, depth - 1)))
            .collect(),
    }
}

#[test]
fn what_is_emitted_reads_back() {
    for seed in 0..2000 {
        let value = random_value(&mut fastrand::Rng::with_seed(seed), 4);
        assert_eq!(parse(&emit(&value)), Ok(value), "seed {seed}");
    }
}
