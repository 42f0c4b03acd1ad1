//! The credentials that an organization's own authority vouches for. Its certificates pin the tenant.

use serde_json::Value;

use super::forms::TEXT;
use super::model::Role::{Chosen, Name};
use super::model::{IssuerModel, NESTING, Part, always, when};

/// What Google shows of a client certificate. Any of its names may be absent.
#[rustfmt::skip]
pub static X509: IssuerModel = IssuerModel {
    id: "x509",
    name: "X.509",
    tenant_claim: "issuer",
    shapes: &[("x509:certificate", &[])],
    parts: &[
        Part::new(Name, "common_name", "common name", TEXT, &["build-01", "playground"]),
        Part::new(Name, "organization", "organization", TEXT, &["Acme", "Globex"]),
        Part::new(Name, "unit", "unit", TEXT, &["Platform", "Sales"]),
        Part::new(Name, "issuer_common_name", "issuer", TEXT, &["Acme Machines CA", "Acme Laptops CA"]),
        Part::new(Name, "issuer_organization", "issuer's organization", TEXT, &["Acme", "Globex"]),
        Part::new(Name, "issuer_unit", "issuer's unit", TEXT, &["Security", "Sales"]),
        Part::new(Name, "dns_name", "DNS name", TEXT, &["build-01.acme.example", "playground.acme.example"]),
        Part::new(Name, "uri", "URI", TEXT, &["spiffe://acme.example/build-01", "spiffe://acme.example/playground"]),
        Part::new(Chosen, "serialNumberHex", "serial number", "[0-9A-F]+", &["1001", "9009"]),
        Part::new(Chosen, "sha256Fingerprint", "fingerprint", "[A-Za-z0-9+/]+", FINGERPRINTS).at_most(43),
        Part::switch("has_common_name", &["yes", "no"]),
        Part::switch("has_organization", &["yes", "no"]),
        Part::switch("has_unit", &["yes", "no"]),
        Part::switch("has_issuer_common_name", &["yes", "no"]),
        Part::switch("has_issuer_organization", &["yes", "no"]),
        Part::switch("has_issuer_unit", &["no", "yes"]),
        Part::switch("has_dns_name", &["yes", "no"]),
        Part::switch("has_uri", &["no", "yes"]),
    ],
    plain_claims: &["serialNumberHex", "sha256Fingerprint"],
    rules: &[
        when(&[("has_common_name", "yes")], "subject>dn>cn", "{common_name}"),
        when(&[("has_organization", "yes")], "subject>dn>o", "{organization}"),
        when(&[("has_unit", "yes")], "subject>dn>ou", "{unit}"),
        when(&[("has_issuer_common_name", "yes")], "issuer>dn>cn", "{issuer_common_name}"),
        when(&[("has_issuer_organization", "yes")], "issuer>dn>o", "{issuer_organization}"),
        when(&[("has_issuer_unit", "yes")], "issuer>dn>ou", "{issuer_unit}"),
        when(&[("has_dns_name", "yes")], "san>dns", "{dns_name}"),
        when(&[("has_uri", "yes")], "san>uri", "{uri}"),
    ],
    open_ended: false,
    ..IssuerModel::BLANK
};

const FINGERPRINTS: &[&str] =
    &["ExampleFingerprintExampleFingerprint0000000", "ExampleFingerprintExampleFingerprint9999990"];

/// The claim of a SAML assertion that maps each attribute's name to the list of its values.
pub const SAML_ATTRIBUTES: &str = "attributes";

pub static SAML: IssuerModel = IssuerModel {
    id: "saml",
    name: "SAML",
    tenant_claim: "subject",
    shapes: &[("saml:assertion", &[])],
    parts: &[Part::new(
        Name,
        "name_id",
        "subject",
        TEXT,
        &["build-01@acme.example", "playground@acme.example"],
    )],
    rules: &[always("subject", "{name_id}")],
    other_claims: &[SAML_ATTRIBUTES],
    open_ended: false,
    ..IssuerModel::BLANK
};

/// The place and the value that `--set NAME=TEXT` means, if it names one of a certificate's names
/// or a SAML attribute. That takes one value or a JSON list.
pub fn nested_setting<'a>(name: &'a str, text: &str) -> Option<(Vec<&'a str>, Value)> {
    if let (SAML_ATTRIBUTES, attribute) = name.split_once('.')? {
        let values = serde_json::from_str(text).unwrap_or_else(|_| vec![text.to_owned()]);
        return Some((vec![SAML_ATTRIBUTES, attribute], values.into()));
    }
    let is_named = |path: &str| path.split(NESTING).eq(name.split('.'));
    X509.paths().any(is_named).then(|| (name.split('.').collect(), text.into()))
}
