//! Google's executable protocol: `token` as the caller, and `subject-token` as the program.

use std::process::Command;

use federant_testkit::http_client::{AWS as AWS_TYPE, JWT, audience};
use federant_testkit::terraform::Run;
use federant_testkit::{Ran, now};
use serde_json::{Value, json};

use crate::rig::{ACCOUNT, AWS, OIDC, RUNS, Rig, assert_fails, container_endpoint};

fn token(rig: &Rig, executable: Value, changes: Value) -> Command {
    rig.write_credentials(json!({"executable": executable}), changes);
    let mut command = rig.federant(&["token", "--credentials", "credentials.json"]);
    command.env("GOOGLE_EXTERNAL_ACCOUNT_ALLOW_EXECUTABLES", "1");
    command
}

fn script(rig: &Rig, text: &str) -> Command {
    rig.sandbox.write("my script", text);
    token(rig, json!({"command": "/bin/sh 'my script'", "timeout_millis": 5000}), json!({}))
}

fn success(token: &str, expiry: i64) -> Value {
    json!({"version": 1, "success": true, "token_type": JWT, "id_token": token, "expiration_time": expiry})
}

#[test]
fn a_program_is_told_what_the_token_is_for() {
    let rig = Rig::start();
    let reply = success(&rig.job_token(json!({})), now() + 300);
    rig.assert_granted(&mut script(&rig, &format!("env >seen; echo '{reply}'")));
    for (name, value) in
        [("AUDIENCE", &*audience(OIDC)), ("TOKEN_TYPE", JWT), ("IMPERSONATED_EMAIL", ACCOUNT)]
    {
        let line = format!("GOOGLE_EXTERNAL_ACCOUNT_{name}={value}\n");
        assert!(rig.sandbox.read("seen").contains(&line), "{line}");
    }
}

#[test]
fn no_program_runs_without_consent() {
    let rig = Rig::start();
    let mut command = script(&rig, "touch ran");
    command.env_remove("GOOGLE_EXTERNAL_ACCOUNT_ALLOW_EXECUTABLES");
    assert_fails(&mut command, 2, "needs GOOGLE_EXTERNAL_ACCOUNT_ALLOW_EXECUTABLES=1");
    assert!(!rig.sandbox.path("ran").exists());
}

#[test]
fn a_programs_faults_are_named() {
    let rig = Rig::start();
    let refusal = r#"{"version": 1, "success": false, "code": "401", "message": "Log in first."}"#;
    for (text, message) in [
        (format!("echo '{refusal}'; exit 1"), "reports a failure: 401: Log in first."),
        (format!("echo '{}'", success("x", now() - 5)), "gave a token that has expired"),
        ("echo 'no agent' >&2; exit 7".to_owned(), "failed (exit status: 7): no agent"),
        ("echo bare-token".to_owned(), "printed no JSON object"),
        ("exec yes".to_owned(), "printed more than 1 MiB"),
        ("exec sleep 600".to_owned(), "did not end within 5 s"),
    ] {
        assert_fails(&mut script(&rig, &text), 1, message);
    }
}

#[test]
fn subject_token_saves_its_answer_until_it_expires() {
    let rig = Rig::start();
    let (runner, variables) = rig.github_runner(300, json!({}));
    let executable = json!({"command": "federant subject-token", "output_file": "saved.json"});
    let mut command = token(&rig, executable, json!({}));
    command.envs(variables);
    rig.assert_granted(&mut command);
    rig.assert_granted(&mut command);
    assert_eq!(runner.calls().len(), 1);
    let permissions = rig.sandbox.path("saved.json").metadata().unwrap().permissions();
    assert_eq!(std::os::unix::fs::PermissionsExt::mode(&permissions) & 0o777, 0o600);

    rig.sandbox.write("saved.json", success("old", now() - 5).to_string());
    rig.assert_granted(&mut command);
    assert_eq!(runner.calls().len(), 2);
}

#[test]
fn subject_token_needs_no_provider_for_a_token_that_is_there() {
    let (rig, expiry) = (Rig::start(), now() + 300);
    let token = rig.job_token(json!({"exp": expiry}));
    let ran = Ran::of(rig.federant(&["subject-token"]).env("TFC_WORKLOAD_IDENTITY_TOKEN", &token));
    let mut expected = success(&token, expiry);
    expected["token_type"] = json!("urn:ietf:params:oauth:token-type:id_token");
    assert_eq!((ran.code, ran.json(), &*ran.stderr), (Some(0), expected, ""));
}

#[test]
fn subject_token_fails_in_the_protocols_words() {
    let rig = Rig::start();
    let mut command = rig.federant(&["subject-token"]);
    command.env("GOOGLE_EXTERNAL_ACCOUNT_AUDIENCE", audience(OIDC)).env("TFC_RUN_ID", "run-1");
    let ran = Ran::of(command.env("ATLAS_TOKEN", "run-secret"));
    assert_eq!(ran.code, Some(1));
    insta::assert_snapshot!(ran.stdout, @r#"{"version":1,"success":false,"code":"no-identity","message":"found no identity to exchange: TFC_WORKLOAD_IDENTITY_TOKEN is not set; set the workspace's variable TFC_WORKLOAD_IDENTITY_AUDIENCE to https://iam.googleapis.com/projects/123456789012/locations/global/workloadIdentityPools/jobs/providers/oidc"}"#);
}

#[test]
fn subject_token_supplies_aws_requests_and_run_tokens() {
    let rig = Rig::start();
    let (_endpoint, variables) = container_endpoint();
    let changes = json!({"audience": audience(AWS), "subject_token_type": AWS_TYPE});
    let mut command = token(&rig, json!({"command": "federant subject-token"}), changes);
    rig.assert_granted(command.envs(variables));

    let run = rig.terraform.set(Run::new("run-1", "acme/network", "applying"));
    let executable =
        json!({"command": format!("federant subject-token --broker {}", rig.broker.url)});
    let mut command = token(&rig, executable, json!({"audience": audience(RUNS)}));
    rig.assert_granted(command.env("TFC_RUN_ID", &run.id).env("ATLAS_TOKEN", run.token()));
}
