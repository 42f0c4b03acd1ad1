//! Who must have signed, what, and how.

use aws_lc_rs::digest::{SHA1_FOR_LEGACY_USE_ONLY, SHA256, digest};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use federant_testkit::certificates::{DAY, Draft, rsa_key};
use federant_testkit::saml::{Signer, metadata, response};

use super::{assertion, edited, element, start};
use crate::certificate_rig::CertificateRig;

#[test]
fn a_trusted_key_must_have_signed_what_is_there() {
    let (rig, signer) = start();
    let stranger = Signer::ec("Acme SSO");
    let signed = signer.sign(&assertion());
    let whole = signer.sign(&response(&assertion()));
    let posing = edited(&stranger.sign(&assertion()), &stranger.0.base64(), &signer.0.base64());
    #[rustfmt::skip]
    let table = [
        (assertion(), "saml_unsigned", "neither"),
        (response(&assertion()), "saml_unsigned", "neither"),
        (stranger.sign(&assertion()), "saml_signature", "which has [`CN=Acme SSO`]"),
        (posing, "saml_signature", "the `Assertion` was not signed"),
        (edited(&signed, "rsa-sha256", "rsa-sha512"), "saml_signature", "the `Assertion` was not signed"),
        (edited(&signed, "build-01", "build-02"), "saml_altered", "`Assertion`"),
        (edited(&signed, ">web<", ">admins<"), "saml_altered", "`Assertion`"),
        (edited(&whole, "build-01", "build-02"), "saml_altered", "`Response`"),
        // One good signature does not excuse another.
        (edited(&signer.sign(&response("")), "\n\n", &format!("\n{signed}\n")), "saml_altered", "`Response`"),
    ];
    for (xml, reason, evidence) in table {
        rig.assert_refused(&rig.send(&xml), reason, evidence);
    }
    rig.assert_gets_the_deployer(&rig.send(&edited(&signed, element(&signed, "ds:KeyInfo"), "")));
}

#[test]
fn old_and_new_certificates_work_while_both_are_listed() {
    let (old, new) = (Signer::rsa(), Signer::ec("Acme SSO 2"));
    let rig = CertificateRig::with_metadata(&metadata([old.0.base64(), new.0.base64()]));
    for signer in [&old, &new] {
        rig.assert_gets_the_deployer(&rig.send(&signer.sign(&assertion())));
    }
    let only_new = federant_testkit::saml::saml_block(&new.metadata());
    rig.sandbox.write("federant.yaml", crate::certificate_rig::setup(&[&only_new, super::MAPPING]));
    rig.broker.await_message("reloaded the set-up", 1);
    rig.assert_gets_the_deployer(&rig.send(&new.sign(&assertion())));
    rig.assert_refused(&rig.send(&old.sign(&assertion())), "saml_signature", "[`CN=Acme SSO 2`]");
}

#[test]
fn a_key_counts_only_while_one_of_its_certificates_is_valid() {
    let valid = |name, from, to| Draft::client(name).valid(from, to);
    let expired = Signer(valid("Expired", -DAY, -5).with_key(rsa_key()).self_signed());
    let early = Signer(valid("Early", DAY, 30 * DAY).self_signed());
    let rig = CertificateRig::with_metadata(&metadata([expired.0.base64(), early.0.base64()]));
    for (signer, name) in [(&expired, "`CN=Expired`"), (&early, "`CN=Early`")] {
        rig.assert_refused(&rig.send(&signer.sign(&assertion())), "saml_certificate_time", name);
    }
    let renewed =
        CertificateRig::with_metadata(&metadata([expired.0.base64(), Signer::rsa().0.base64()]));
    renewed.assert_gets_the_deployer(&renewed.send(&expired.sign(&assertion())));
}

#[test]
fn weak_and_needless_algorithms_are_refused() {
    let (rig, signer) = start();
    let xml = assertion();
    let with = |from: &str, to: &str| signer.sign_with(&xml, |info| edited(&info, from, to));
    let hash = |algorithm| BASE64_STANDARD.encode(digest(algorithm, xml.as_bytes()));
    let sha1_digest = signer.sign_with(&xml, |info| {
        let info = edited(&info, "2001/04/xmlenc#sha256", "2000/09/xmldsig#sha1");
        edited(&info, &hash(&SHA256), &hash(&SHA1_FOR_LEGACY_USE_ONLY))
    });
    let transform = "2001/10/xml-exc-c14n#\"></ds:Transform>";
    for (xml, evidence) in [
        (sha1_digest, "`DigestMethod` is `http://www.w3.org/2000/09/xmldsig#sha1`"),
        (with("2001/04/xmldsig-more#rsa-sha256", "2000/09/xmldsig#rsa-sha1"), "#rsa-sha1`"),
        (with("rsa-sha256", "rsa-md5"), "#rsa-md5`"),
        (with("rsa-sha256", "hmac-sha256"), "#hmac-sha256`"),
        (with("2001/10/xml-exc-c14n#", "2006/12/xml-c14n11"), "`CanonicalizationMethod`"),
        (with(transform, "TR/1999/REC-xslt-19991116\"></ds:Transform>"), "REC-xslt"),
        (with("2000/09/xmldsig#enveloped-signature", "TR/1999/REC-xpath-19991116"), "REC-xpath"),
    ] {
        rig.assert_refused(&rig.send(&xml), "saml_algorithm", evidence);
    }
}

#[test]
fn the_only_reference_is_to_the_signed_elements_own_id() {
    let (rig, signer) = start();
    let xml = assertion();
    // The signature library would find this file, and its digest would match.
    rig.sandbox.write("assertion.xml", &xml);
    let referring =
        |uri: &str| signer.sign_with(&xml, |info| edited(&info, "URI=\"#_assertion\"", uri));
    let twice = signer.sign_with(&xml, |info| {
        edited(&info, element(&info, "ds:Reference"), &element(&info, "ds:Reference").repeat(2))
    });
    let with_id = |id: &str| signer.sign(&edited(&xml, " ID=\"_assertion\"", id));
    for (xml, evidence) in [
        (referring("URI=\"assertion.xml\""), "refers to `assertion.xml`"),
        (referring("URI=\"\""), "refers to ``"),
        (referring("URI=\"#xpointer(id('_assertion'))\""), "refers to `#xpointer"),
        (
            referring("xmlns:a=\"urn:a\" a:URI=\"assertion.xml\" URI=\"#_assertion\""),
            "not to its id",
        ),
        (response(&referring("URI=\"#_response\"")), "refers to `#_response`"),
        (twice, "`SignedInfo` must hold just"),
        (with_id(" ID=\"xpointer(/)\""), "has no valid `ID`"),
        (with_id(""), "has no valid `ID`"),
    ] {
        rig.assert_refused(&rig.send(&xml), "saml_structure", evidence);
    }
}

#[test]
fn a_document_has_one_assertion_and_nothing_out_of_place() {
    let (rig, signer) = start();
    let signed = signer.sign(&assertion());
    let second = edited(&assertion(), "_assertion", "_second");
    let signature = element(&signed, "ds:Signature");
    let edit = |from: &str, to: &str| edited(&signed, from, to);
    let before = |end: &str, xml: &str| edit(end, &format!("{xml}{end}"));
    let prefixes = format!(
        r#"<InclusiveNamespaces xmlns="http://www.w3.org/2001/10/xml-exc-c14n#" PrefixList="{}"/>"#,
        "a ".repeat(13)
    );
    #[rustfmt::skip]
    let table = [
        (response(&format!("{signed}{second}")), "more than one `Assertion`"),
        (response(&format!("<samlp:Extensions>{second}</samlp:Extensions>{signed}")), "more than one `Assertion`"),
        (before("</ds:KeyInfo>", &second), "more than one `Assertion`"),
        (response(&format!("<samlp:Extensions>{signed}</samlp:Extensions>")), "has no `Assertion`"),
        (edited(&response(&signed), "_response", "_assertion"), "the id `_assertion` is used twice"),
        (edit("<ds:KeyInfo>", "<ds:KeyInfo Id=\"_assertion\">"), "the id `_assertion` is used twice"),
        (edit(signature, &signature.repeat(2)), "more than one `Signature`"),
        (edit(signature, &format!("<saml:Advice>{signature}</saml:Advice>")), "a `Signature` is not directly in"),
        (before("</ds:Signature>", "<ds:Object/>"), "`Signature` must hold just"),
        (before("</ds:Transforms>", "<Transform Algorithm=\"urn:a\"/>"), "`Transforms` must hold just"),
        (before("</ds:DigestValue>", "<!---->"), "`DigestValue` holds more than text"),
        (before("</ds:CanonicalizationMethod>", &prefixes), "only a short `InclusiveNamespaces`"),
        (edit(" ID=", &format!(" xmlns:a=\"urn:{}\" ID=", "a".repeat(300))), "a namespace is longer"),
        (edit("platform", &"<a/>".repeat(4000)), "more than 4000 tags"),
        (edit(" ID=", &((0..100).map(|n| format!(" a{n}=''")).collect::<String>() + " ID=")), "more than 100 attributes"),
    ];
    for (xml, evidence) in table {
        rig.assert_refused(&rig.send(&xml), "saml_structure", evidence);
    }
}
