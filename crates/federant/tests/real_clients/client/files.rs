//! `credential-config` beside gcloud, `subject-token` under real libraries, and the data source.

use federant_testkit::Ran;
use federant_testkit::terraform::Run;
use serde_json::json;

use super::CLIENTS;
use super::rig::{ACCOUNT, OIDC, Rig};

#[test]
fn credential_config_writes_what_this_gcloud_writes() {
    let (rig, account) = (Rig::start(), format!("--service-account={ACCOUNT}"));
    let certificate = ["--credential-cert-path=c.pem", "--credential-cert-private-key-path=k.pem"];
    let cases: [&[&str]; 5] = [
        &["--azure", "--sts-location=europe-west1"],
        &[
            "--aws",
            "--universe-domain=example.goog",
            &account,
            "--service-account-token-lifetime-seconds=1h30m",
        ],
        &[
            "--executable-command=/bin/x --y",
            "--executable-output-file=out",
            "--subject-token-type=urn:ietf:params:oauth:token-type:saml2",
        ],
        &[
            "--credential-source-url=https://a.invalid/?b=c",
            "--credential-source-headers=^;^B=1,2;A=x=y",
            "--credential-source-type=TEXT",
        ],
        &[
            certificate[0],
            certificate[1],
            "--credential-cert-trust-chain-path=chain.pem",
            "--sts-location=us-east1",
            &account,
        ],
    ];
    let gcloud = ["gcloud", "iam", "workload-identity-pools", "create-cred-config"];
    for options in cases {
        let [theirs, ours] = [&gcloud[..], &["federant", "credential-config"]].map(|words| {
            let mut command = rig.client(words);
            command.args([OIDC, "--output-file=file.json"]).args(options);
            Ran::of(command.env("CLOUDSDK_CONFIG", rig.sandbox.path(words[0]))).success();
            let second = rig.sandbox.path(words[0]).join("certificate_config.json");
            (rig.sandbox.read("file.json"), std::fs::read_to_string(second).ok())
        });
        assert_eq!(ours, theirs, "{options:?}");
    }
}

#[test]
fn libraries_run_subject_token() {
    let rig = Rig::start();
    let mut write = rig.federant(&["credential-config", OIDC, "--output-file=credentials.json"]);
    write.args(["--broker", &rig.broker.url, "--service-account", ACCOUNT, "--executable-command"]);
    Ran::of(write.arg(format!("{} subject-token", env!("CARGO_BIN_EXE_federant")))).success();
    for words in CLIENTS {
        let mut command = rig.client(words);
        command
            .env("GOOGLE_APPLICATION_CREDENTIALS", "credentials.json")
            .env("CLOUDSDK_AUTH_CREDENTIAL_FILE_OVERRIDE", "credentials.json")
            .env("GOOGLE_EXTERNAL_ACCOUNT_ALLOW_EXECUTABLES", "1")
            .env("GOOGLE_CLOUD_PROJECT", "acme-prod")
            .env("TFC_RUN_ID", "run-1");
        let ran = Ran::of(&mut command);
        assert!(
            ran.code != Some(0) && ran.stderr.contains("TFC_WORKLOAD_IDENTITY_AUDIENCE"),
            "{ran}"
        );
        rig.assert_granted(
            command.env("TFC_WORKLOAD_IDENTITY_TOKEN_GCP", rig.job_token(json!({}))),
        );
    }
}

#[test]
fn terraform_reads_the_data_source_or_shows_its_failure() {
    let rig = Rig::start();
    let configuration = format!(
        r#"data "external" "google" {{
  program = ["federant", "token", "--format", "terraform"]
  query   = {{ broker = "{}" }}
}}
output "token" {{ value = data.external.google.result.token }}
"#,
        rig.broker.url
    );
    rig.sandbox.write("main.tf", configuration);
    Ran::of(&mut rig.client(&["terraform", "init"])).success();
    let apply = |workspace| {
        let run = rig.terraform.set(Run::new("run-1", workspace, "applying"));
        let mut command = rig.client(&["terraform", "apply", "-auto-approve", "-no-color"]);
        Ran::of(command.env("TFC_RUN_ID", &run.id).env("ATLAS_TOKEN", run.token()))
    };
    let refused = apply("acme/other");
    assert!(refused.code == Some(1) && refused.stderr.contains("acme/other"), "{refused}");
    apply("acme/network").success();
    rig.assert_granted(&mut rig.client(&["terraform", "output", "-raw", "token"]));
}
