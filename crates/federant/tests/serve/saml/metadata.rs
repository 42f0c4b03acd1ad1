//! The create-time rules for `idp_metadata_xml`.

use federant_testkit::certificates::rcgen::{self, KeyPair};
use federant_testkit::certificates::{DAY, Draft};
use federant_testkit::saml::{Signer, metadata, saml_block};

use super::{MAPPING, assertion, edited, element};
use crate::certificate_rig::{CertificateRig, start_errors};

fn listing(draft: Draft) -> String {
    metadata([draft.self_signed().base64()])
}

#[test]
fn each_rule_stops_the_broker() {
    let good = Signer::rsa().metadata();
    let draft = || Draft::client("Acme SSO");
    let ed25519 = KeyPair::generate_for(&rcgen::PKCS_ED25519).unwrap();
    #[rustfmt::skip]
    let table = [
        ("metadata.xml".to_owned(), "it is not XML"),
        (assertion(), "it is not a SAML 2.0 `EntityDescriptor`"),
        (edited(&good, "?>", "?><!DOCTYPE a>"), "it has a DTD"),
        (edited(&good, " entityID=", " name="), "has no `entityID`"),
        (good.replace("IDPSSO", "SPSSO"), "has no `IDPSSODescriptor`"),
        (edited(&good, "\"signing\"", "\"encryption\""), "has no signing certificate"),
        (metadata(["AAAA".to_owned()]), "an `X509Certificate` cannot be read"),
        (metadata([(); 4].map(|()| draft().self_signed().base64())), "4 signing certificates, and Google's limit is 3"),
        (good.clone() + &" ".repeat(128 << 10), "Google's limit is 131072"),
        (listing(draft().with_key(ed25519)), "is Ed25519"),
        (listing(draft().valid(8 * DAY, 30 * DAY)), "Google's limit is 7 days from now"),
        (listing(draft().valid(0, 26 * 365 * DAY)), "Google's limit is 25 years from now"),
    ];
    for (metadata, message) in table {
        let errors = start_errors(&[&saml_block(&metadata), MAPPING]);
        assert!(errors.contains(message) && errors.contains("federant.yaml:9:"), "{errors}");
    }
    assert!(start_errors(&[&saml_block(&good)]).contains("`assertion.subject` is the `NameID`"));
}

#[test]
fn expiry_stops_only_that_provider() {
    let rig = CertificateRig::with_metadata(&listing(Draft::client("Acme SSO").valid(-DAY, -5)));
    assert!(rig.broker.output().contains("warning: the last signing certificate"));
}

#[test]
fn only_the_identity_providers_signing_keys_count() {
    let [signing, encrypting, other_role, issuer] =
        ["Signing", "Encrypting", "Other role", "Issuer"].map(Signer::ec);
    let key = |signer: &Signer| element(&signer.metadata(), "md:KeyDescriptor").to_owned();
    let with_issuer = format!(
        "</ds:X509Certificate><ds:X509Certificate>{}</ds:X509Certificate>",
        issuer.0.base64()
    );
    let keys = [
        key(&encrypting).replace("signing", "encryption"),
        key(&signing)
            .replace(" use=\"signing\"", "")
            .replace("</ds:X509Certificate>", &with_issuer),
    ];
    let xml = edited(&signing.metadata(), &key(&signing), &keys.concat());
    let role = format!("<md:SPSSODescriptor>{}</md:SPSSODescriptor><md:IDPSSO", key(&other_role));
    // As a heredoc leaves a file that Windows saved.
    let rig = CertificateRig::with_metadata(&format!(
        "\u{feff}\r\n  {}",
        edited(&xml, "<md:IDPSSO", &role)
    ));
    rig.assert_gets_the_deployer(&rig.send(&signing.sign(&assertion())));
    for signer in [encrypting, other_role, issuer] {
        rig.assert_refused(
            &rig.send(&signer.sign(&assertion())),
            "saml_signature",
            "[`CN=Signing`]",
        );
    }
}
