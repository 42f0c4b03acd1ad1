//! `explain` checks a real chain or assertion as the broker would, and needs no key.

use federant_testkit::certificates::rcgen::{DistinguishedName, SanType};
use federant_testkit::certificates::{self, DAY, Draft};
use federant_testkit::issuer::Key;
use federant_testkit::saml::{self, Signer, instant};
use serde_json::{Value, json};

use crate::{Rig, provider};

impl Rig {
    /// The verdict, the stage and each reason; and the cause with the fix.
    fn explain(&self, arguments: &[&str]) -> (String, String) {
        let answer = self
            .sandbox
            .run(&[&["explain", "infra", "--format", "json"], arguments].concat())
            .json();
        let diagnoses = answer["steps"]
            .as_array()
            .unwrap()
            .iter()
            .flat_map(|step| step["diagnoses"].as_array().unwrap());
        let reasons = diagnoses.filter(|it| it["kind"] != "caution").map(|it| &it["reason"]);
        let summary =
            [&answer["allowed"], &answer["stage"]].into_iter().chain(reasons).map(Value::to_string);
        let text =
            format!("{} {}", answer["cause"].as_str().unwrap(), answer["fix"].as_str().unwrap());
        (summary.collect::<Vec<_>>().join(" ").replace('"', ""), text)
    }

    #[track_caller]
    fn assert_token(&self, token: &str, more: &[&str], summary: &str, words: &str) {
        self.sandbox.write("token", token);
        let (actual, text) = self.explain(&[&["--token", "token"], more].concat());
        assert!(actual == summary && text.contains(words), "{actual}\n{text}");
    }
}

const ALLOWED: &str = "true null";

#[test]
fn a_credential_is_read_as_people_have_it_and_never_shown() {
    let rig = Rig::new();
    let (leaf, xml) = (rig.leaf(), rig.assertion());
    let key = leaf.key().serialize_pem();
    let signature = xml.split("SignatureValue>").nth(1).unwrap().trim_end_matches("</ds:");
    for token in [
        leaf.pem() + &rig.issuer.pem(),
        format!("\u{feff}{key}{}", leaf.pem()).replace('\n', "\r\n"),
        certificates::token(&[&leaf]),
        xml.clone(),
        saml::token(&saml::response(&xml)) + "\n",
        json!({"version": 1, "success": true, "saml_response": saml::token(&xml)}).to_string(),
    ] {
        rig.assert_token(&token, &[], ALLOWED, "`build-01`");
        let shown = rig.sandbox.run(&["explain", "infra", "--token", "token"]).to_string();
        assert!(
            !shown.contains(signature) && !shown.contains(key.lines().nth(1).unwrap()),
            "{shown}"
        );
    }
}

#[test]
fn what_is_wrong_with_a_chain() {
    let rig = Rig::new();
    let issued = |draft: Draft| draft.signed_by(&rig.issuer).pem();
    let leaf = || Draft::client("build-01");
    let under = |name| leaf().signed_by(&Draft::authority(name).self_signed()).pem();
    let spiffe = leaf().with(|params| {
        params.distinguished_name = DistinguishedName::new();
        params.subject_alt_names = vec![SanType::URI("spiffe://acme/build-01".try_into().unwrap())];
    });
    #[rustfmt::skip]
    let table = [
        (under("Globex Root"), "false credential issuer", "issued by `CN=Globex Root`, which leads to no trust anchor; the provider trusts [`CN=Acme Root`]"),
        (under("Acme Root"), "false credential not-verified", "the same name has another key"),
        (issued(leaf().valid(-DAY, -60)), "false credential expired", "Renew the certificate"),
        (issued(leaf().valid(0, 400 * DAY)), "false credential certificate", "valid for 400 days"),
        (issued(spiffe), "false mapping no-value", "such as `assertion.san.uri`"),
    ];
    for (token, summary, words) in table {
        rig.assert_token(&token, &[], summary, words);
    }
    rig.assert_token(&issued(leaf().valid(-DAY, -60)), &["--at", &instant(-600)], ALLOWED, "");
}

#[test]
fn what_is_wrong_with_an_assertion() {
    let rig = Rig::new();
    let (xml, signer) = (saml::assertion(&provider("adfs"), "build-01"), &rig.signer);
    let encrypted = r#"<EncryptedAssertion xmlns="urn:oasis:names:tc:SAML:2.0:assertion"/>"#;
    let expected_audience = format!(
        "[`urn:acme`], but the provider accepts only `https://iam.googleapis.com/{}`",
        provider("adfs")
    );
    #[rustfmt::skip]
    let table = [
        (Signer::ec("Next").sign(&xml), "false credential unknown-key", "current metadata into `idp_metadata_xml`"),
        (rig.assertion().replace('\n', "\n  "), "false credential not-verified", "without reformatting it"),
        (signer.sign(&xml.replace("idp.acme", "idp.globex")), "false credential issuer", "`https://idp.globex.example/saml`"),
        (signer.sign(&xml.replace(&format!("https://iam.googleapis.com/{}", provider("adfs")), "urn:acme")), "false credential audience", &expected_audience),
        (signer.sign(&xml.replace("cm:bearer", "cm:sender-vouches")), "false credential assertion", "sender-vouches"),
        (signer.sign(&xml.replace(">builders<", ">sales<")), "false condition other-value", "'builders' in assertion.attributes"),
        // Google can decrypt, so the answer is not a refusal.
        (saml::response(encrypted), "null credential unreadable-assertion", "Switch off encryption"),
    ];
    for (token, summary, words) in table {
        rig.assert_token(&token, &[crate::NUMBER], summary, words);
    }
    rig.assert_token(
        &rig.assertion(),
        &["--at", &instant(900)],
        "false credential expired",
        "pass `--at`",
    );
}

#[test]
fn a_credential_of_another_kind_is_told_so() {
    let rig = Rig::new();
    let jwt = Key::ec("key").sign(&json!({"sub": "build-01"}));
    for (token, id, expected) in [
        (jwt, "machines", "mtls`"),
        (rig.assertion(), "machines", "mtls`"),
        (rig.leaf().pem(), "adfs", "saml2`"),
    ] {
        rig.sandbox.write("token", token);
        let (summary, text) = rig.explain(&["--token", "token", "--provider", &provider(id)]);
        assert!(
            summary.starts_with("false credential credential-type") && text.contains(expected),
            "{summary}\n{text}"
        );
    }
    let (summary, _) = rig.explain(&["--as", "github:push", "--provider", "adfs"]);
    assert!(summary.starts_with("false credential credential-type"), "{summary}");
}

#[test]
fn shapes_and_claims_need_no_credential() {
    let rig = Rig::new();
    let summary = |arguments: &str| rig.explain(&arguments.split(' ').collect::<Vec<_>>()).0;
    assert_eq!(summary("--as x509:certificate"), ALLOWED);
    assert!(
        summary("--as x509:certificate --set subject.dn.cn=build-02").starts_with("false binding")
    );
    assert_eq!(
        summary("--as saml:assertion --set subject=build-01 --set attributes.groups=builders"),
        ALLOWED
    );
    assert!(summary("--as saml:assertion --set subject=build-01").starts_with("false condition"));
    rig.sandbox.write("claims.json", json!({"subject": {"dn": {"cn": "build-01"}}}).to_string());
    assert_eq!(summary("--claims claims.json"), ALLOWED);
    assert!(summary("--claims claims.json --set subject.dn.cn=other").starts_with("false binding"));
}

#[test]
fn a_made_up_name_and_a_misspelt_setting_are_pointed_out() {
    let rig = Rig::new();
    rig.edit("x509 {", "attribute_condition = \"assertion.subject.dn.ou == 'Builds'\"\nx509 {");
    let slip = ["explain", "infra", "--as", "x509:certificate", "--set", "subject.dn.uo=Builds"];
    let shown = rig.sandbox.run(&slip).stdout.split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(
        shown.contains(
            "`Platform` is only a made-up value: give the real one with `--set subject.dn.ou=VALUE`"
        ),
        "{shown}"
    );
    assert!(
        shown.contains("no claim `subject.dn.uo`; it was added as given. Did you mean"),
        "{shown}"
    );

    let (_, text) = rig.explain(&["--as", "saml:assertion", "--set", "attributes.groups=builders"]);
    assert!(text.contains("`--set subject=VALUE`"), "{text}");
}

#[test]
fn a_real_credential_is_not_allowed_by_trust_that_is_unknown() {
    let rig = Rig::new();
    for (file, token) in [("root.pem", rig.leaf().pem()), ("metadata.xml", rig.assertion())] {
        std::fs::remove_file(rig.sandbox.path(&format!("infra/{file}"))).unwrap();
        rig.assert_token(&token, &[], "null credential unknown-value", file);
    }
    assert_eq!(rig.explain(&["--as", "x509:certificate"]).0, ALLOWED);
}
