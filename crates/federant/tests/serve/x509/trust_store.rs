//! The create-time rules for `trust_store`.

use federant_testkit::certificates::rcgen::{self, KeyPair, KeyUsagePurpose};
use federant_testkit::certificates::{Draft, x509_block};
use serde_json::json;

use super::chain::permit;
use super::{leaf, root};
use crate::certificate_rig::{CertificateRig, start_errors};

fn with_anchor(pem: &str) -> String {
    format!("x509: {}", json!({"trust_store": {"trust_anchors": [{"pem_certificate": pem}]}}))
}

#[test]
fn each_rule_stops_the_broker() {
    let root = root();
    let anchor = |draft: Draft| with_anchor(&draft.self_signed().pem());
    let authority = || Draft::authority("Acme Root");
    let ed25519 = KeyPair::generate_for(&rcgen::PKCS_ED25519).unwrap();
    #[rustfmt::skip]
    let table = [
        ("x509: {}".to_owned(), "`trust_store` is missing"),
        (x509_block(&[], &[&root]), "needs at least one of `trust_anchors`"),
        (x509_block(&[&root; 4], &[]), "there are 4 trust anchors, and Google's limit is 3"),
        (x509_block(&[&root], &[&root; 11]), "there are 11 intermediate CAs, and Google's limit is 10"),
        (x509_block(&[&root], &[&leaf().signed_by(&root)]), "`CN=build-01` is not an authority's"),
        (with_anchor("root.pem"), "it is not in PEM"),
        (with_anchor(&root.pem().repeat(2)), "it holds 2 certificates"),
        (with_anchor(&(root.pem() + &"\n".repeat(32 << 10))), "Google's limit is 32768"),
        (anchor(leaf()), "`CN=build-01` is not an authority's"),
        (anchor(authority().with_key(ed25519)), "is Ed25519"),
        (anchor(authority().with(|p| p.key_usages = vec![KeyUsagePurpose::CrlSign])), "lacks `keyCertSign`"),
        (anchor(authority().with(permit(&["acme.example"; 11]))), "has 11 name constraints"),
    ];
    for (block, message) in table {
        let errors = start_errors(&[&block]);
        assert!(errors.contains(message) && errors.contains("federant.yaml:9:"), "{errors}");
    }
    CertificateRig::start(&[&x509_block(&[&root; 3], &[&root; 10])]);
}

#[test]
fn a_private_key_is_refused_and_not_shown() {
    let root = root();
    let key = root.key().serialize_pem();
    let errors = start_errors(&[&with_anchor(&(root.pem() + &key))]);
    assert!(errors.contains("it holds a private key"), "{errors}");
    assert!(!errors.contains(key.lines().nth(1).unwrap()), "{errors}");
}

#[test]
fn a_certificate_may_be_indented_and_have_text_around_it() {
    let root = root();
    let pem = format!("\u{feff}subject=CN = Acme Root\n{}\n", root.pem()).replace('\n', "\r\n    ");
    let rig = CertificateRig::start(&[&with_anchor(&pem)]);
    rig.assert_gets_the_deployer(&rig.show(&[&leaf().signed_by(&root)]));
}

#[test]
fn a_claim_that_no_certificate_has_earns_a_warning() {
    let rig = CertificateRig::start(&[
        &x509_block(&[&root()], &[]),
        "attribute_mapping: {google.subject: assertion.sub}",
    ]);
    assert!(rig.broker.output().contains("this X.509 credential has no claim `sub`"));
}
