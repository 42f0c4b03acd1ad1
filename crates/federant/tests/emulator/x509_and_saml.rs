//! X.509 and SAML providers: their admin API, and credentials that `mint` makes up for them.

use federant_testkit::certificates::{DAY, Draft};
use federant_testkit::saml::{SAML2, Signer, metadata};
use federant_testkit::{Ran, now, sandbox};
use serde_json::{Value, json};

use crate::emulated::{DEPLOYER, Emulated, POOL, quickstart};

fn provider(id: &str) -> String {
    format!("{POOL}/providers/{id}")
}

fn create(id: &str) -> String {
    format!("POST {POOL}/providers?workloadIdentityPoolProviderId={id}")
}

fn x509(pem: &str) -> Value {
    json!({"x509": {"trustStore": {"trustAnchors": [{"pemCertificate": pem}]}}})
}

fn saml(xml: &str) -> Value {
    json!({"saml": {"idpMetadataXml": xml}, "attributeMapping": {"google.subject": "assertion.subject"}})
}

fn with_condition(mut provider: Value, condition: &str) -> Value {
    provider["attributeCondition"] = condition.into();
    provider
}

#[test]
fn both_kinds_are_kept_as_given_and_outlast_a_restart() {
    let sandbox = sandbox!();
    let emulator = Emulated::with_setup(&sandbox, &quickstart());
    let (root, issuer) =
        (Draft::authority("Root").self_signed(), Draft::authority("Issuer").self_signed());
    let (mut machines, adfs) =
        (x509(&root.pem()), saml(&Signer::ec("SSO").metadata().replace('\n', "\r\n")));
    emulator.ok(&create("machines"), machines.clone());
    emulator.ok(&create("adfs"), adfs.clone());
    machines["x509"]["trustStore"]["intermediateCas"] = json!([{"pemCertificate": issuer.pem()}]);
    emulator.ok(
        &format!("PATCH {}?updateMask=x509.trust_store", provider("machines")),
        machines.clone(),
    );

    drop(emulator);
    let emulator = Emulated::start(&sandbox, &[]);
    assert_eq!(emulator.read(&provider("machines"))["x509"], machines["x509"]);
    assert_eq!(emulator.read(&provider("adfs"))["saml"], adfs["saml"]);
}

#[test]
fn a_write_that_breaks_a_rule_is_refused() {
    let sandbox = sandbox!();
    let emulator = Emulated::with_setup(&sandbox, &quickstart());
    let valid = |from, to| metadata([Draft::client("SSO").valid(from, to).self_signed().base64()]);
    for (body, message) in [
        (json!({"x509": {}}), "`trust_store` is missing"),
        (x509(&Draft::client("leaf").self_signed().pem()), "is not an authority's"),
        (saml("<a/>"), "is not a SAML 2.0 `EntityDescriptor`"),
        (saml(&valid(-DAY, -5)), "expired at"),
        (saml(&valid(8 * DAY, 9 * DAY)), "7 days from now"),
    ] {
        let error = emulator.refused(&create("other"), body);
        assert!(error.starts_with("400 INVALID_ARGUMENT") && error.contains(message), "{error}");
    }
}

#[test]
fn new_metadata_must_keep_a_key_that_is_in_use() {
    let sandbox = sandbox!();
    let emulator = Emulated::with_setup(&sandbox, &quickstart());
    let [old, new] = ["Old", "New"].map(|name| Signer::ec(name).0.base64());
    let update = format!("PATCH {}?updateMask=saml", provider("adfs"));
    emulator.ok(&create("adfs"), saml(&metadata([old.clone()])));
    let error = emulator.refused(&update, saml(&metadata([new.clone()])));
    assert!(error.contains("must keep one of the unexpired signing keys, `CN=Old`"), "{error}");
    emulator.ok(&update, saml(&metadata([old, new.clone()])));
    emulator.ok(&update, saml(&metadata([new])));
}

#[test]
fn a_provider_whose_metadata_has_expired_can_be_disabled_and_mended() {
    let sandbox = sandbox!();
    let expired = metadata([Draft::client("Old").valid(-DAY, -5).self_signed().base64()]);
    let adfs = format!(
        "providers:\n          adfs: {{{}, attribute_mapping: {{google.subject: assertion.subject}}}}\n",
        federant_testkit::saml::saml_block(&expired)
    );
    let emulator = Emulated::with_setup(&sandbox, &quickstart().replacen("providers:\n", &adfs, 1));
    emulator
        .ok(&format!("PATCH {}?updateMask=disabled", provider("adfs")), json!({"disabled": true}));
    emulator.ok(
        &format!("PATCH {}?updateMask=saml", provider("adfs")),
        saml(&Signer::ec("New").metadata()),
    );
}

#[test]
fn a_minted_certificate_has_the_claims_that_were_asked_for() {
    let sandbox = sandbox!();
    let emulator = Emulated::with_setup(&sandbox, &quickstart());
    let condition = "assertion.subject.dn.ou == 'Zürich' && assertion.issuer.dn.cn == 'Our CA' && \
                     assertion.san.uri == 'spiffe://acme/a' && assertion.serialNumberHex == '0ABC'";
    emulator.ok(
        &create("machines"),
        with_condition(x509(&Draft::authority("Root").self_signed().pem()), condition),
    );
    let binding = json!({"role": "roles/iam.workloadIdentityUser", "members": [format!("principal://iam.googleapis.com/{POOL}/subject/build-01")]});
    emulator.ok(
        &format!("POST projects/-/serviceAccounts/{DEPLOYER}:setIamPolicy"),
        json!({"policy": {"bindings": [binding]}}),
    );

    // The credential file names Google's own hosts, so this also goes through the proxy.
    let token = |settings: &str| {
        let script = format!(
            r#"eval "$(federant mint --as x509:certificate --format env --set subject.dn.ou=Zürich \
                 --set 'issuer.dn.cn=Our CA' --set san.uri=spiffe://acme/a --set serialNumberHex=ABC {settings})"
            federant credential-config {} --service-account {DEPLOYER} --output-file credentials.json \
                 --credential-cert-path "$FEDERANT_CLIENT_CERT" --credential-cert-private-key-path "$FEDERANT_CLIENT_KEY"
            federant token --credentials credentials.json"#,
            provider("machines")
        );
        Ran::of(emulator.program("sh").args(["-ec", &script]))
    };
    assert!(token("").success().starts_with("ya29."));
    assert!(
        token("--set issuer.dn.cn=Other").stderr.contains("rejected by the attribute condition")
    );
    assert!(
        token(&format!("--set exp={}", now() - 5))
            .stderr
            .contains("Unable to verify the client certificate")
    );
}

#[test]
#[cfg(all(
    any(target_os = "linux", target_os = "macos"),
    any(target_arch = "x86_64", target_arch = "aarch64")
))]
fn a_minted_assertion_has_the_claims_that_were_asked_for() {
    let sandbox = sandbox!();
    let emulator = Emulated::with_setup(&sandbox, &quickstart());
    let signer = Signer::ec("SSO");
    let condition =
        r#"assertion.subject == '<a&b>' && assertion.attributes['"x"\t&'] == ['1\r\n', 'é']"#;
    emulator.ok(&create("adfs"), with_condition(saml(&signer.metadata()), condition));
    sandbox.write(
        "claims.json",
        json!({"subject": "<a&b>", "attributes": {"\"x\"\t&": ["1\r\n", "é"]}}).to_string(),
    );
    let exchange = |arguments: &str| {
        let token = emulator.mint(&format!("--provider adfs {arguments}"));
        emulator.exchange(&provider("adfs"), &token, SAML2).body["error_description"].take()
    };
    assert_eq!(exchange("--claims claims.json"), Value::Null);
    assert_eq!(
        exchange("--as saml:assertion"),
        "The given credential is rejected by the attribute condition."
    );
    assert_eq!(
        exchange("--claims claims.json --set exp=1"),
        "The SAML credential has expired or is not yet valid."
    );

    // The test key is not in the saved set-up, so a broker would not take what it signs.
    sandbox.write("token", emulator.mint("--provider adfs --claims claims.json"));
    let explained = sandbox.run(&["explain", ".federant/federant.yaml", "--token", "token"]);
    assert!(explained.stdout.contains("was not signed by a certificate"), "{explained}");
}
