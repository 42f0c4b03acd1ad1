//! The labelled cases.

use federant_testkit::{repository, sandbox};
use serde_json::{Value, json};

use crate::is_allowed;

#[test]
fn every_listed_finding_fires_and_every_witness_gets_in() {
    let sandbox = sandbox!();
    let folders = repository("crates/federant/tests/fixtures/cases").read_dir().unwrap();
    let folders: Vec<_> =
        folders.map(|entry| entry.unwrap().path()).filter(|path| path.is_dir()).collect();
    assert!(folders.len() >= 25);
    for folder in folders {
        let case: Value =
            serde_json::from_slice(&std::fs::read(folder.join("case.json")).unwrap()).unwrap();
        let setup = [folder.to_str().unwrap(), "--project-number", "acme-prod=123456789012"];
        let ran = sandbox.run(&[&["check", "--format", "json"], &setup[..]].concat());
        let findings = ran.json()["findings"].as_array().unwrap().clone();
        for wanted in case["findings"].as_array().unwrap() {
            assert!(
                findings.iter().any(|finding| finding["id"] == *wanted),
                "no {wanted} in {ran}"
            );
        }
        let has_error = findings.iter().any(|finding| finding["severity"] == "error");
        // Only a pool that another configuration may declare leaves a case open.
        let is_open = case["findings"] == json!(["unknown-pool"]);
        assert_eq!(ran.code, Some(if is_open { 3 } else { has_error.into() }), "{ran}");
        for witness in findings.iter().map(|finding| &finding["witness"]) {
            assert!(
                witness["service_account"].is_null() || is_allowed(&sandbox, &setup, witness),
                "{witness:#}"
            );
        }
    }
}

#[test]
fn the_sound_case_says_only_what_it_read() {
    let case = repository("crates/federant/tests/fixtures/cases/25-pinned-by-ids");
    let ran = sandbox!().run(&["check", case.to_str().unwrap()]);
    assert_eq!(ran.success(), "");
    assert!(ran.stderr.starts_with("no findings\nread: 1 provider, 2 accounts"), "{ran}");
}
