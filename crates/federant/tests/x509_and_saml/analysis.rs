//! `check`, `who` and `diff`.

use federant_testkit::certificates::{DAY, Draft};
use federant_testkit::saml::{Signer, metadata};
use serde_json::Value;

use crate::{DEPLOYER, NUMBER, Rig};

impl Rig {
    fn json(&self, arguments: &[&str]) -> Value {
        self.sandbox.run(&[arguments, &[NUMBER, "--format", "json"]].concat()).json()
    }

    #[track_caller]
    fn assert_finds(&self, severity: &str, words: &str) {
        let report = self.json(&["check", "infra"]);
        let mut findings = report["findings"].as_array().unwrap().iter();
        let finding = findings.find(|it| it["message"].as_str().unwrap().contains(words));
        assert_eq!(finding.map(|it| &it["severity"]), Some(&severity.into()), "{report:#}");
    }
}

#[test]
fn check_finds_faults_of_trust_and_of_claims() {
    let rig = Rig::new();
    rig.edit("\"assertion.subject\"", "\"assertion.sub\"");
    rig.sandbox.write("infra/issuer.pem", rig.leaf().pem());
    rig.sandbox
        .write("infra/root.pem", Draft::authority("Old Root").valid(-DAY, -5).self_signed().pem());
    rig.sandbox.write(
        "infra/metadata.xml",
        metadata([Draft::client("SSO").valid(-DAY, -5).self_signed().base64()]),
    );
    rig.assert_finds("error", "`CN=build-01` is not an authority's");
    rig.assert_finds("warning", "`CN=Old Root` is valid from");
    rig.assert_finds("warning", "the last signing certificate");
    rig.assert_finds("warning", "no claim `sub`");
}

#[test]
fn check_sees_that_the_two_providers_share_a_subject_and_its_witness_holds() {
    let rig = Rig::new();
    let report = rig.json(&["check", "infra"]);
    let witnesses: Vec<_> = report["findings"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| &it["witness"])
        .filter(|it| !it.is_null())
        .collect();
    assert!(!witnesses.is_empty(), "{report:#}");
    for witness in witnesses {
        rig.sandbox.write("claims.json", witness["claims"].to_string());
        let provider = witness["provider"].as_str().unwrap();
        let answer =
            rig.json(&["explain", "infra", "--claims", "claims.json", "--provider", provider]);
        assert_eq!(answer["allowed"], true, "{witness}");
    }
}

#[test]
fn who_names_both_ways_in() {
    let rig = Rig::new();
    let listed = rig.sandbox.run(&["who", "infra", NUMBER]).success().to_owned();
    assert!(
        [DEPLOYER, "machines", "adfs", "build-01"].iter().all(|name| listed.contains(name)),
        "{listed}"
    );
}

#[test]
fn diff_follows_the_trust_and_the_conditions() {
    let rig = Rig::new();
    rig.sandbox.write("old.yaml", rig.export("infra"));
    let verdicts = || {
        [["old.yaml", "infra"], ["infra", "old.yaml"]]
            .map(|[old, new]| rig.json(&["diff", old, new])["verdict"].take())
    };
    assert_eq!(verdicts(), ["same", "same"]);

    // A client could always send an intermediate itself.
    rig.edit("[\"issuer.pem\"]", "[]");
    assert_eq!(verdicts(), ["same", "same"]);
    rig.edit("'builders' in assertion.attributes['groups']", "assertion.subject != ''");
    assert_eq!(verdicts(), ["wider", "narrower"]);

    // No claims can show who holds a key, so a change of keys is for a person to judge.
    rig.sandbox.write("infra/other.pem", Draft::authority("Other Root").self_signed().pem());
    rig.edit(
        "trust_store {",
        "trust_store {\ntrust_anchors { pem_certificate = file(\"other.pem\") }",
    );
    assert_eq!(verdicts(), ["unknown", "unknown"]);

    rig.edit("", "");
    rig.sandbox.write(
        "infra/metadata.xml",
        metadata([rig.signer.0.base64(), Signer::ec("Next").0.base64()]),
    );
    assert_eq!(verdicts(), ["unknown", "unknown"]);
}
