//! SAML assertions and responses.

#![cfg(all(
    any(target_os = "linux", target_os = "macos"),
    any(target_arch = "x86_64", target_arch = "aarch64"),
))]

mod content;
mod metadata;
mod signatures;
mod wrapping;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use federant_testkit::http_client::{JWT, Reply};
use federant_testkit::saml::{self, SAML2, Signer, response, saml_block};
use serde_json::json;

use crate::certificate_rig::{CertificateRig, own_provider};
use crate::rig::assert_oauth_error;

const MAPPING: &str = "attribute_mapping: {google.subject: assertion.subject}";

impl CertificateRig {
    fn with_metadata(metadata: &str) -> Self {
        Self::start(&[&saml_block(metadata), MAPPING])
    }

    fn send(&self, xml: &str) -> Reply {
        self.send_token(&saml::token(xml))
    }

    fn send_token(&self, token: &str) -> Reply {
        self.broker.exchange(&own_provider(), token, SAML2)
    }
}

fn start() -> (CertificateRig, Signer) {
    let signer = Signer::rsa();
    (CertificateRig::with_metadata(&signer.metadata()), signer)
}

fn assertion() -> String {
    saml::assertion(&own_provider(), "build-01")
}

/// `xml` with its first `from` replaced by `to`.
#[track_caller]
fn edited(xml: &str, from: &str, to: &str) -> String {
    assert!(xml.contains(from), "{from} is not in {xml}");
    xml.replacen(from, to, 1)
}

/// The first element called `name`, which must not hold another.
#[track_caller]
fn element<'a>(xml: &'a str, name: &str) -> &'a str {
    let (start, end) =
        (xml.find(&format!("<{name}>")).or(xml.find(&format!("<{name} "))), format!("</{name}>"));
    let rest = xml.split_at(start.unwrap()).1;
    rest.split_at(rest.find(&end).unwrap() + end.len()).0
}

#[test]
fn a_token_ends_when_its_signer_leaves_the_metadata() {
    let (rig, signer) = start();
    let reply = rig.send(&signer.sign(&assertion()));
    rig.reload(&[&saml_block(&signer.metadata()), MAPPING, "attribute_condition: 'true'"]);
    assert_eq!(rig.status_of_use(&reply), 200);
    rig.reload(&[&saml_block(&Signer::ec("Acme SSO").metadata()), MAPPING]);
    assert_eq!(rig.status_of_use(&reply), 401);
}

#[test]
fn the_assertion_the_response_or_both_may_be_signed() {
    let expected = json!({
        "subject": "build-01",
        "attributes": {"department": ["platform"], "groups": ["builders", "web"]},
    });
    for signer in [Signer::rsa(), Signer::ec("Acme SSO")] {
        let rig = CertificateRig::with_metadata(&signer.metadata());
        let signed = signer.sign(&assertion());
        // In canonical form, `SignedInfo` does not repeat the namespace of its parent.
        let inner = edited(
            &signed,
            r#"<ds:SignedInfo xmlns:ds="http://www.w3.org/2000/09/xmldsig#">"#,
            "<ds:SignedInfo>",
        );
        for xml in [
            response(&signed),
            signer.sign(&response(&assertion())),
            signer.sign(&response(&inner)),
            signed,
        ] {
            let reply = rig.send(&xml);
            assert_eq!(rig.claims(&reply), expected);
            rig.assert_gets_the_deployer(&reply);
        }
    }
}

#[test]
fn mappings_and_conditions_read_attributes_as_lists() {
    let signer = Signer::rsa();
    let rig = CertificateRig::start(&[
        &saml_block(&signer.metadata()),
        "attribute_mapping: {google.subject: assertion.subject, google.groups: assertion.attributes.groups}",
        "attribute_condition: \"'web' in google.groups && assertion.attributes['department'][0] == 'platform'\"",
    ]);
    rig.assert_gets_the_deployer(&rig.send(&signer.sign(&assertion())));
    let other = rig.send(&signer.sign(&edited(&assertion(), ">platform<", ">sales<")));
    assert_oauth_error(&other, "unauthorized_client", "The given credential is rejected");
}

#[test]
fn a_repeated_attribute_gives_all_its_values() {
    let (rig, signer) = start();
    let xml = edited(&assertion(), r#"Name="department""#, r#"Name="groups""#);
    let claims = rig.claims(&rig.send(&signer.sign(&xml)));
    assert_eq!(claims["attributes"], json!({"groups": ["platform", "builders", "web"]}));
}

#[test]
fn an_assertion_may_fill_the_largest_token() {
    let (rig, signer) = start();
    let many = "</saml:AttributeValue><saml:AttributeValue>a".repeat(900);
    let long = r#"{"a":"b"}"#.repeat(300);
    let xml = edited(&assertion(), "platform", &format!("{}{many}", "CN=a,".repeat(300)));
    let claims = rig.claims(&rig.send(&signer.sign(&edited(&xml, ">web<", &format!(">{long}<")))));
    assert_eq!(claims["attributes"]["department"].as_array().unwrap().len(), 901);
}

#[test]
fn a_comment_never_shortens_a_name() {
    let (rig, signer) = start();
    let signed = signer.sign(&saml::assertion(&own_provider(), "build-01.sandbox"));
    for written in [
        "build-01<!---->.sandbox",
        "<!-- a -->build-01<![CDATA[.sand]]>box",
        "build-01&#46;sandbox",
    ] {
        let xml = edited(
            &edited(&signed, "build-01.sandbox", written),
            ">builders<",
            ">build<!---->ers<",
        );
        let claims = rig.claims(&rig.send(&xml));
        assert_eq!(
            json!([claims["subject"], claims["attributes"]["groups"][0]]),
            json!(["build-01.sandbox", "builders"])
        );
    }
    // Unlike a comment, a processing instruction is signed.
    let reply = rig.send(&edited(&signed, "build-01.sandbox", "build-01<?x .sandbox?>"));
    rig.assert_refused(&reply, "saml_altered", "`Assertion` was changed");
}

#[test]
fn a_token_may_be_written_as_scripts_write_it() {
    let (rig, signer) = start();
    let signed = signer.sign(&assertion());
    let token = saml::token(&signed);
    let lines: Vec<_> = token.as_bytes().chunks(76).map(String::from_utf8_lossy).collect();
    let declared =
        |encoding| format!("<?xml version=\"1.0\" encoding=\"{encoding}\"?>\r\n{signed}\r\n");
    for token in [
        lines.join("\r\n") + "\r\n",
        BASE64_URL_SAFE_NO_PAD.encode(&signed),
        saml::token(&format!("\u{feff}{}", declared("UTF-8"))),
        saml::token(&signed.replace('\n', "\r\n")),
    ] {
        rig.assert_gets_the_deployer(&rig.send_token(&token));
    }
}

#[test]
fn a_malformed_token_is_refused_with_its_cause() {
    let (rig, signer) = start();
    let signed = signer.sign(&assertion());
    let deep = edited(&signed, "platform", &("<a>".repeat(1500) + &"</a>".repeat(1500)));
    for (token, evidence) in [
        (signed.clone(), "it is bare XML, not base64"),
        ("a.b.c".to_owned(), "it is not base64"),
        ("////".to_owned(), "it is not text in UTF-8"),
        (saml::token("<a>"), "it is not XML"),
        (saml::token(&deep), "it is not XML"),
        (
            saml::token(&signed.replace("SAML:2.0:assertion", "SAML:1.0:assertion")),
            "its root is neither",
        ),
        (saml::token(&signer.sign(&edited(&assertion(), "\"2.0\"", "\"1.1\""))), "`Version`"),
    ] {
        rig.assert_refused(&rig.send_token(&token), "saml_format", evidence);
    }
    let as_jwt = rig.broker.exchange(&own_provider(), &saml::token(&signed), JWT);
    assert_oauth_error(&as_jwt, "invalid_request", "Invalid value of subject_token_type");
}

#[test]
fn dtds_and_entities_are_refused() {
    let (rig, signer) = start();
    let signed = signer.sign(&assertion());
    let with_entity = edited(&signed, "build-01", "&name;");
    let file = rig.sandbox.write("name.txt", "build-01");
    for (xml, evidence) in [
        (format!("<!DOCTYPE saml:Assertion>{signed}"), "it has a DTD"),
        (format!("<!DOCTYPE a [<!ENTITY name \"build-01\">]>{with_entity}"), "it has a DTD"),
        (format!("<!DOCTYPE a [<!ENTITY name SYSTEM {file:?}>]>{with_entity}"), "it has a DTD"),
        (with_entity, "it is not XML"),
    ] {
        rig.assert_refused(&rig.send(&xml), "saml_format", evidence);
    }
}

#[test]
fn anything_encrypted_gets_a_clear_refusal() {
    let (rig, signer) = start();
    let encrypted = |name| {
        format!(r#"<saml:{name} xmlns:saml="urn:oasis:names:tc:SAML:2.0:assertion"></saml:{name}>"#)
    };
    let xml = assertion();
    for (xml, name) in [
        (encrypted("EncryptedAssertion"), "EncryptedAssertion"),
        (signer.sign(&response(&encrypted("EncryptedAssertion"))), "EncryptedAssertion"),
        (
            signer.sign(&edited(&xml, element(&xml, "saml:NameID"), &encrypted("EncryptedID"))),
            "EncryptedID",
        ),
        (
            signer.sign(&edited(
                &xml,
                element(&xml, "saml:Attribute"),
                &encrypted("EncryptedAttribute"),
            )),
            "EncryptedAttribute",
        ),
    ] {
        let reply = rig.send(&xml);
        rig.assert_refused(&reply, "saml_encrypted", name);
        assert_oauth_error(&reply, "invalid_grant", "Encrypted SAML assertions are not supported");
    }
}
