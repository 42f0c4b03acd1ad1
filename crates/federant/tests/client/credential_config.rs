//! `credential-config`, against the files that gcloud wrote. They are compared, never used.

use federant_testkit::{Ran, Sandbox, repository, sandbox};
use serde_json::json;

use crate::rig::{ACCOUNT, OIDC, Rig, assert_fails};

const POOLS: &str = "projects/123456789012/locations/global/workloadIdentityPools";
const GITHUB: &str = "ci-pool/providers/github";
const DEPLOYER: &str = "--service-account=deployer@demo-project.iam.gserviceaccount.com";

fn command(sandbox: &Sandbox, provider: &str, options: &[&str]) -> std::process::Command {
    let mut command = sandbox.federant(&["credential-config", &format!("{POOLS}/{provider}")]);
    command.args(options);
    command
}

#[test]
fn the_files_are_gclouds_byte_for_byte() {
    let (sandbox, aws) = (sandbox!(), "wif-pool-aws/providers/wif-pool-aws-provider");
    let as_json = "--credential-source-type=json";
    let cases: [(&str, &str, &[&str]); 8] = [
        ("aws", aws, &[DEPLOYER, "--aws"]),
        ("aws-imdsv2", aws, &[DEPLOYER, "--aws", "--enable-imdsv2"]),
        (
            "azure",
            "azure-pool/providers/azure",
            &[DEPLOYER, "--azure", "--app-id-uri=api://example-app"],
        ),
        (
            "executable",
            GITHUB,
            &[
                DEPLOYER,
                "--executable-command=/bin/bash .google-cloud/workload-token.sh",
                "--executable-timeout-millis=5000",
            ],
        ),
        (
            "file",
            GITHUB,
            &[
                DEPLOYER,
                "--credential-source-file=token.jwt",
                "--service-account-token-lifetime-seconds=900",
            ],
        ),
        (
            "file-direct",
            GITHUB,
            &[
                "--credential-source-file=token.json",
                as_json,
                "--credential-source-field-name=id_token",
            ],
        ),
        (
            "url",
            GITHUB,
            &[
                DEPLOYER,
                "--credential-source-url=http://127.0.0.1:5000/token",
                "--credential-source-headers=Authorization=Bearer example",
                as_json,
                "--credential-source-field-name=value",
            ],
        ),
        (
            "x509",
            "cert-pool/providers/certs",
            &[
                DEPLOYER,
                "--credential-cert-path=client.pem",
                "--credential-cert-private-key-path=client.key",
                "--credential-cert-configuration-output-file=x509-certificate-config.json",
            ],
        ),
    ];
    for (name, provider, options) in cases {
        let output = format!("--output-file={name}.json");
        Ran::of(command(&sandbox, provider, options).arg(output)).success();
    }
    let samples = repository("crates/federant/tests/fixtures/samples/cred-config");
    for sample in samples.read_dir().unwrap().map(Result::unwrap) {
        let expected = std::fs::read_to_string(sample.path()).unwrap();
        assert_eq!(sandbox.read(sample.file_name().to_str().unwrap()), expected);
    }
}

#[test]
fn a_file_for_a_broker_works() {
    let rig = Rig::start();
    rig.sandbox.write("token", rig.job_token(json!({})));
    let mut write = rig.federant(&["credential-config", OIDC, "--credential-source-file=token"]);
    write.args(["--broker", &rig.broker.url, "--output-file=credentials.json"]);
    assert_fails(&mut write, 2, "--service-account");
    Ran::of(write.args(["--service-account", ACCOUNT])).success();
    rig.assert_granted(&mut rig.federant(&["token", "--credentials", "credentials.json"]));
}

#[cfg(unix)]
#[test]
fn a_file_with_headers_is_private() {
    use std::os::unix::fs::PermissionsExt;
    let sandbox = sandbox!();
    let file = sandbox.write("file.json", "readable by all");
    let options = ["--credential-source-url=https://a.invalid", "--credential-source-headers=A=b"];
    Ran::of(command(&sandbox, GITHUB, &options).arg("--output-file=file.json")).success();
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn what_gcloud_refuses_is_refused_and_nothing_is_overwritten() {
    let sandbox = sandbox!();
    sandbox.write("file.json", "as it was");
    let cases: [(&[&str], &str); 7] = [
        (&[], "required arguments were not provided"),
        (&["--aws", "--azure"], "cannot be used with"),
        (&["--azure", "--enable-imdsv2"], "--enable-imdsv2 needs --aws"),
        (&["--credential-source-file=f", "--credential-source-type=JSON"], "field-name"),
        (&["--aws", DEPLOYER, "--service-account-token-lifetime-seconds=599"], "600 to 43200"),
        (&["--executable-command=/x", "--executable-timeout-millis=3m"], "5000 to 120000"),
        (&["--credential-cert-path=c"], "--credential-cert-private-key-path"),
    ];
    for (options, message) in cases {
        assert_fails(command(&sandbox, GITHUB, options).arg("--output-file=file.json"), 2, message);
    }
    assert_eq!(sandbox.read("file.json"), "as it was");
}
