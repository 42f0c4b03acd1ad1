//! X.509 and SAML exchanges, against three OIDC exchanges and their own signature checks.

use std::hint::black_box;
use std::time::Instant;

use aws_lc_rs::signature::{
    ECDSA_P256_SHA256_ASN1, RSA_PKCS1_2048_8192_SHA256, UnparsedPublicKey, VerificationAlgorithm,
};
use federant_testkit::certificates::rcgen::{KeyPair, SigningKey};
use federant_testkit::certificates::{self, Certified, Draft, rsa_key, x509_block};
use federant_testkit::http_client::exchange_fields;
use federant_testkit::issuer::Key;
use federant_testkit::saml::{self, SAML2, Signer, response, saml_block};
use reqwest::{ClientBuilder, Identity};
use serde_json::json;

use crate::broker::{self, Broker, provider};
use crate::load;

const REQUESTS: usize = 2000;
const MTLS: &str = "urn:ietf:params:oauth:token-type:mtls";

pub(crate) fn compare() {
    let (key, signer) = (Key::rsa(), Signer::rsa());
    let root = Draft::authority("Acme Root").with_key(rsa_key()).self_signed();
    let issuer = Draft::authority("Acme Machines").signed_by(&root);
    let providers = format!(
        "providers:
          machines: {{{}, attribute_condition: assertion.issuer.dn.cn != ''}}
          adfs:
            {}
            attribute_mapping: {{google.subject: assertion.subject, google.groups: assertion.attributes.groups}}
            attribute_condition: assertion.attributes.department[0] == 'platform'
",
        x509_block(&[&root], &[]),
        saml_block(&signer.metadata())
    );
    let setup = broker::setup(1, 5, &key).replacen("providers:\n", &providers, 1);
    let broker = Broker::start(&setup, |sandbox, command| {
        sandbox.with_tls(command);
    });

    let same = |id: &str, token: &str, token_type: &str| {
        let fields = exchange_fields(&provider(id), token, token_type);
        broker.load("/v1/token", 0..REQUESTS, |request, _| request.form(&fields))
    };
    let chain = |chain: &[&Certified]| {
        let identity =
            Identity::from_pem((chain[0].pem() + &chain[0].key().serialize_pem()).as_bytes());
        (same("machines", &certificates::token(chain), MTLS), identity.ok())
    };
    let document = |xml: &str| (same("adfs", &saml::token(xml), SAML2), None);
    let assertion = saml::assertion(&provider("adfs"), "build-01");
    let signed = signer.sign(&assertion);
    let nested = signed.replace(
        "<ds:SignedInfo xmlns:ds=\"http://www.w3.org/2000/09/xmldsig#\"",
        "<ds:SignedInfo",
    );
    let rsa = check_cost(root.key(), &RSA_PKCS1_2048_8192_SHA256);
    let ec = check_cost(issuer.key(), &ECDSA_P256_SHA256_ASN1);

    let loads = [
        ("OIDC, RS256", (broker.exchanges(&broker::tokens(REQUESTS, &key, &json!({}))), None), rsa),
        ("X.509, below an RSA root", chain(&[&Draft::client("build-01").signed_by(&root)]), rsa),
        (
            "X.509, with a P-256 intermediate",
            chain(&[&Draft::client("build-01").signed_by(&issuer), &issuer]),
            rsa + ec,
        ),
        ("SAML, an assertion", document(&signed), rsa),
        ("SAML, a response around it", document(&response(&signed)), rsa),
        ("SAML, both signed", document(&signer.sign(&response(&nested))), 2.0 * rsa),
    ];
    let costs = load::costs_by(&loads, |(_, (load, identity), _)| {
        let client = identity.iter().cloned().fold(load::client_builder(), ClientBuilder::identity);
        load.round_with(client.build().unwrap())
    });
    println!(
        "| Exchange over TLS | CPU, µs | Its public-key checks, µs | The rest, against OIDC |\n|---|--:|--:|--:|"
    );
    for ((name, _, checks), cost) in loads.iter().zip(&costs) {
        println!("| {name} | {cost:.0} | {checks:.0} | {:.2} |", (cost - checks) / costs[0]);
    }
}

/// In microseconds, at its fastest. No canonicalization or digest of a document is counted.
fn check_cost(key: &KeyPair, algorithm: &'static dyn VerificationAlgorithm) -> f64 {
    let (public, signature) =
        (UnparsedPublicKey::new(algorithm, key.public_key_raw()), key.sign(b"text").unwrap());
    let once = |_| {
        let start = Instant::now();
        black_box(&public).verify(b"text", &signature).unwrap();
        start.elapsed().as_secs_f64() * 1e6
    };
    (0..1000).map(once).fold(f64::MAX, f64::min)
}
