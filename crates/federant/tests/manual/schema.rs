//! The JSON Schema has the keys that the reader has.

use std::collections::BTreeSet;

use federant_testkit::{Ran, repository, sandbox};
use serde_json::{Map, Value, json};

/// For each object of `schema` whose keys are fixed, a document with a stray key there.
/// `expected` gains the keys of each such object.
fn probe(schema: &Value, root: &Value, expected: &mut BTreeSet<BTreeSet<String>>) -> Vec<Value> {
    let mut below = |schema| probe(schema, root, expected);
    if let Some(pointer) = schema["$ref"].as_str() {
        below(root.pointer(pointer.trim_start_matches('#')).unwrap())
    } else if let Some(fields) = schema["properties"].as_object() {
        let with_one_key = |(key, field): (&String, _)| {
            below(field)
                .into_iter()
                .map(|value| Map::from_iter([(key.clone(), value)]).into())
                .collect::<Vec<_>>()
        };
        let documents: Vec<Value> = fields.iter().flat_map(with_one_key).collect();
        expected.insert(fields.keys().cloned().collect());
        [documents, vec![json!({"stray": 1})]].concat()
    } else if schema["additionalProperties"].is_object() {
        below(&schema["additionalProperties"])
            .into_iter()
            .map(|value| json!({"name": value}))
            .collect()
    } else if schema["items"].is_object() {
        below(&schema["items"]).into_iter().map(|value| json!([value])).collect()
    } else {
        Vec::new()
    }
}

#[test]
fn the_schema_and_the_reader_know_the_same_keys() {
    let text = std::fs::read_to_string(repository("docs/federant.schema.json")).unwrap();
    let (schema, mut expected) = (serde_json::from_str(&text).unwrap(), BTreeSet::new());
    let keys_offered = |document: &Value| {
        let ran = Ran::of(&mut sandbox!().serve(&document.to_string()));
        let list = ran.stderr.lines().find_map(|line| line.split_once("the keys here are "));
        list.unwrap_or_else(|| panic!("{ran}"))
            .1
            .split('`')
            .skip(1)
            .step_by(2)
            .map(str::to_owned)
            .collect()
    };
    let actual: BTreeSet<BTreeSet<String>> =
        probe(&schema, &schema, &mut expected).iter().map(keys_offered).collect();
    assert_eq!(actual, expected);
}
