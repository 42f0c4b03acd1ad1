//! From Terraform to a token: `export`, `serve`, `credential-config` and `token`.

use federant_testkit::certificates::{Certified, Draft};
use federant_testkit::google::Google;
use federant_testkit::saml::{self, SAML2};
use federant_testkit::{Ran, Served};

use crate::{DEPLOYER, Rig, provider};

struct Deployment {
    rig: Rig,
    broker: Served,
    google: Google,
}

impl Deployment {
    fn start() -> Self {
        let (rig, google) = (Rig::new(), Google::start());
        let mut command = rig.sandbox.serve(&rig.export("infra"));
        let broker = Served::start(google.connect(rig.sandbox.with_tls(&mut command)));
        Self { rig, broker, google }
    }

    fn configure(&self, id: &str, source: &str) {
        let line = format!(
            "credential-config {} --service-account {DEPLOYER} --broker {} --output-file credentials.json {source}",
            provider(id),
            self.broker.url
        );
        self.rig.sandbox.run(&line.split(' ').collect::<Vec<_>>()).success();
    }

    fn hold(&self, certificate: &Certified) {
        self.rig.sandbox.write("leaf.pem", certificate.pem());
        self.rig.sandbox.write("leaf.key", certificate.key().serialize_pem());
    }

    fn token(&self, more: &[&str]) -> Ran {
        let mut command =
            self.rig.sandbox.federant(&["token", "--credentials", "credentials.json"]);
        Ran::of(command.args(more).env("SSL_CERT_FILE", "ca.pem"))
    }

    #[track_caller]
    fn assert_granted(&self) {
        assert_eq!(self.google.account_of(self.token(&[]).success()), DEPLOYER);
    }
}

const CERTIFICATE: &str =
    "--credential-cert-path leaf.pem --credential-cert-private-key-path leaf.key";

#[test]
fn a_certificate_gets_a_token() {
    let deployment = Deployment::start();
    deployment.hold(&deployment.rig.leaf());
    deployment.configure(
        "machines",
        &format!("{CERTIFICATE} --credential-cert-configuration-output-file certificate.json"),
    );
    deployment.assert_granted();
    deployment.configure("machines", CERTIFICATE);
    deployment.assert_granted();
}

#[test]
fn intermediates_come_from_the_trust_chain_or_the_certificates_own_file() {
    let deployment = Deployment::start();
    let sandbox = &deployment.rig.sandbox;
    let unlisted = Draft::authority("Acme Europe").signed_by(&deployment.rig.root);
    let leaf = Draft::client("build-01").signed_by(&unlisted);
    deployment.hold(&leaf);
    deployment.configure("machines", CERTIFICATE);
    assert_eq!(deployment.token(&[]).code, Some(1));

    deployment.configure(
        "machines",
        &format!("{CERTIFICATE} --credential-cert-trust-chain-path chain.pem"),
    );
    for chain in [unlisted.pem(), leaf.pem() + &unlisted.pem()] {
        sandbox.write("chain.pem", chain);
        deployment.assert_granted();
    }
    deployment.configure("machines", CERTIFICATE);
    sandbox.write("leaf.pem", (leaf.pem() + &unlisted.pem()).replace('\n', "\r\n"));
    deployment.assert_granted();
}

#[test]
fn a_file_that_cannot_be_used_is_named() {
    let deployment = Deployment::start();
    let leaf = deployment.rig.leaf();
    deployment.configure(
        "machines",
        &format!("{CERTIFICATE} --credential-cert-configuration-output-file certificate.json"),
    );
    let (own_key, other_key) =
        (leaf.key().serialize_pem(), deployment.rig.leaf().key().serialize_pem());
    for (file, content, message) in [
        (
            "leaf.key",
            other_key.clone(),
            "leaf.key cannot be used: it is not the key that the certificate is for",
        ),
        (
            "leaf.key",
            own_key.replace("PRIVATE", "ENCRYPTED PRIVATE"),
            "leaf.key cannot be used: it holds no unencrypted",
        ),
        ("leaf.pem", own_key.clone(), "leaf.pem cannot be used: it is not in PEM"),
        (
            "certificate.json",
            "{}".to_owned(),
            "certificate.json cannot be used: it is not JSON with `cert_configs.workload.cert_path`",
        ),
    ] {
        deployment.hold(&leaf);
        deployment.rig.sandbox.write(file, content);
        let ran = deployment.token(&[]);
        assert!(ran.code == Some(2) && ran.stderr.contains(message), "{ran}");
        assert!(
            [&own_key, &other_key]
                .iter()
                .all(|key| !ran.stderr.contains(key.lines().nth(2).unwrap()))
        );
    }
}

#[test]
fn an_assertion_gets_a_token() {
    let deployment = Deployment::start();
    deployment.configure(
        "adfs",
        &format!("--subject-token-type {SAML2} --credential-source-file assertion.txt"),
    );
    // As PowerShell's `>` writes it.
    let text = format!("\u{feff}{}\r\n", saml::token(&deployment.rig.assertion()));
    deployment
        .rig
        .sandbox
        .write("assertion.txt", text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    deployment.assert_granted();
}

#[test]
fn a_refusal_shows_the_claims_and_with_a_set_up_the_cause() {
    let deployment = Deployment::start();
    let assert_refused = |claim: &str, cause: &str| {
        let ran = deployment.token(&["--setup", "infra"]);
        assert!(
            ran.code == Some(1) && ran.stderr.contains(claim) && ran.stderr.contains(cause),
            "{ran}"
        );
    };
    deployment.hold(&Draft::client("build-01").self_signed());
    deployment.configure("machines", CERTIFICATE);
    assert_refused(r#""subject": {"dn":{"cn":"build-01"}}"#, "leads to no trust anchor");

    let signed = saml::Signer::ec("Next").sign(&saml::assertion(&provider("adfs"), "build-01"));
    deployment.rig.sandbox.write("assertion.txt", saml::token(&signed));
    deployment.configure(
        "adfs",
        &format!("--subject-token-type {SAML2} --credential-source-file assertion.txt"),
    );
    assert_refused(r#""subject": "build-01""#, "was not signed by a certificate");
}
