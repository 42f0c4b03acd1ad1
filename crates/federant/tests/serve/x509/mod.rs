//! Client certificates over mutual TLS.

mod chain;
mod handshake;
mod trust_store;

use aws_lc_rs::digest::{SHA256, digest};
use base64::Engine;
use base64::prelude::BASE64_STANDARD_NO_PAD;
use federant_testkit::certificates::rcgen::{DnType, DnValue, SanType};
use federant_testkit::certificates::{Certified, DAY, Draft, token, x509_block};
use federant_testkit::http_client::{JWT, Reply, exchange_fields, send};
use reqwest::blocking::Client;
use serde_json::json;

use crate::certificate_rig::{CertificateRig, own_provider};
use crate::rig::{DEPLOYER, assert_oauth_error};

const MTLS: &str = "urn:ietf:params:oauth:token-type:mtls";

impl CertificateRig {
    fn trusting(anchors: &[&Certified]) -> Self {
        Self::start(&[&x509_block(anchors, &[])])
    }

    /// An exchange by the holder of the first certificate.
    fn show(&self, chain: &[&Certified]) -> Reply {
        self.show_as(&chain[0].client(), &token(chain))
    }

    fn show_as(&self, client: &Client, token: &str) -> Reply {
        let request = client.post(format!("{}/v1/token", self.broker.url));
        send(request.form(&exchange_fields(&own_provider(), token, MTLS)))
    }
}

fn root() -> Certified {
    Draft::authority("Acme Root").self_signed()
}

fn leaf() -> Draft {
    Draft::client("build-01")
}

fn dns(name: &str) -> SanType {
    SanType::DnsName(name.try_into().unwrap())
}

fn uri(name: &str) -> SanType {
    SanType::URI(name.try_into().unwrap())
}

#[test]
fn a_certificate_gets_the_account_of_its_common_name() {
    let root = root();
    let rig = CertificateRig::trusting(&[&root]);
    let reply = rig.show(&[&leaf().signed_by(&root)]);
    rig.assert_gets_the_deployer(&reply);
    assert_eq!(reply.body["expires_in"], 3600);

    let other = rig.show(&[&Draft::client("build-02").signed_by(&root)]);
    assert_eq!(rig.broker.impersonate(other.field("access_token"), DEPLOYER).status, 403);
}

#[test]
fn the_claims_are_googles() {
    let root = Draft::authority("Acme Root")
        .with(|params| params.distinguished_name.push(DnType::OrganizationName, "Acme Trust"))
        .self_signed();
    let leaf = leaf().with(|params| {
        let name = &mut params.distinguished_name;
        name.push(DnType::OrganizationName, DnValue::BmpString("Société".try_into().unwrap()));
        name.push(DnType::OrganizationalUnitName, "Engineering");
        name.push(DnType::CustomDnType(vec![2, 5, 4, 11]), "Builds");
        params.serial_number = Some(vec![0x8a, 0x01].into());
        params.subject_alt_names = vec![
            uri("spiffe://acme/one"),
            dns("one.acme.example"),
            dns("two.acme.example"),
            uri("spiffe://acme/two"),
        ];
    });
    let leaf = leaf.signed_by(&root);
    let rig = CertificateRig::trusting(&[&root]);
    let expected = json!({
        "serialNumberHex": "8A01",
        "subject": {"dn": {"cn": "build-01", "o": "Société", "ou": "Builds"}},
        "issuer": {"dn": {"cn": "Acme Root", "o": "Acme Trust"}},
        "san": {"dns": "one.acme.example", "uri": "spiffe://acme/one"},
        "sha256Fingerprint": BASE64_STANDARD_NO_PAD.encode(digest(&SHA256, leaf.der())),
    });
    assert_eq!(rig.claims(&rig.show(&[&leaf])), expected);
}

#[test]
fn mappings_and_conditions_read_them() {
    let root = root();
    let rig = CertificateRig::start(&[
        &x509_block(&[&root], &[]),
        "attribute_mapping: {google.subject: \"assertion.san.uri.extract('/machines/{name}')\"}",
        "attribute_condition: assertion.san.uri.startsWith('spiffe://acme/')",
    ]);
    let show = |name| {
        let draft =
            Draft::client("unused").with(|params| params.subject_alt_names = vec![uri(name)]);
        rig.show(&[&draft.signed_by(&root)])
    };
    rig.assert_gets_the_deployer(&show("spiffe://acme/machines/build-01"));
    let stranger = show("spiffe://globex/machines/build-01");
    assert_oauth_error(&stranger, "unauthorized_client", "The given credential is rejected");
}

#[test]
fn a_token_ends_with_the_first_certificate_to_expire() {
    let root = root();
    let rig = CertificateRig::trusting(&[&root]);
    let lifetime = |chain: &[&Certified]| rig.show(chain).body["expires_in"].as_i64().unwrap();
    assert!((400..=600).contains(&lifetime(&[&leaf().valid(-DAY, 600).signed_by(&root)])));
    let issuer = Draft::authority("Acme Machines").valid(-DAY, 300).signed_by(&root);
    assert!((100..=300).contains(&lifetime(&[&leaf().signed_by(&issuer), &issuer])));
}

#[test]
fn a_malformed_token_is_refused_with_its_cause() {
    let root = root();
    let (rig, leaf) = (CertificateRig::trusting(&[&root]), leaf().signed_by(&root));
    let with_tail =
        BASE64_STANDARD_NO_PAD.encode([leaf.der(), &[0; 3][leaf.der().len() % 3..]].concat());
    for (token, evidence) in [
        (leaf.pem(), "it is not a JSON list of strings"),
        ("[]".to_owned(), "it is empty"),
        (json!([leaf.base64(), "?"]).to_string(), "item 2 is not base64"),
        (json!(["AAAA"]).to_string(), "item 1 cannot be read"),
        (json!([with_tail]).to_string(), "item 1 cannot be read"),
    ] {
        rig.assert_refused(&rig.show_as(&leaf.client(), &token), "x509_format", evidence);
    }
    let as_jwt = rig.broker.exchange(&own_provider(), &token(&[&leaf]), JWT);
    assert_oauth_error(&as_jwt, "invalid_request", "Invalid value of subject_token_type");
}
