//! What `token` says and does when a service refuses or falters.

use std::process::Command;

use federant_testkit::fake::{Answer, Fault};
use federant_testkit::{Ran, eventually, now};
use serde_json::{Value, json};

use crate::rig::{NOWHERE, OIDC, Rig, UNBOUND, assert_fails, strict_sts};

fn refused(rig: &Rig, changes: Value) -> Command {
    let mut command = rig.at("token", OIDC);
    command.env("FEDERANT_ID_TOKEN", rig.job_token(changes));
    command
}

#[test]
fn a_refusal_shows_the_answer_the_claims_and_the_audit_record() {
    let rig = Rig::start();
    let claims = json!({
        "org": "other\u{1b}[2J\u{9b}\n::error::",
        "refresh_token": "SECRET",
        "inner": {"proof": rig.job_token(json!({}))},
    });
    let ran = Ran::of(&mut refused(&rig, claims));
    let id = eventually("the audit record", || {
        rig.broker.records().iter().find_map(|line| Some(line["request_id"].as_str()?.to_owned()))
    });
    let text = ran.to_string().replace(&rig.broker.url, "URL").replace(&id, "ID");
    insta::with_settings!({filters => vec![(r": \d{10}", ": TIME")]}, {
        insta::assert_snapshot!(text, @r#"
        exit code 1
        --- stderr
        error: URL refused the token exchange: unauthorized_client: The given credential is rejected by the attribute condition.

          identity from    the variable FEDERANT_ID_TOKEN
          provider         //iam.googleapis.com/projects/123456789012/locations/global/workloadIdentityPools/jobs/providers/oidc
          service account  reader@acme-prod.iam.gserviceaccount.com
          request id       ID

        The claims that were sent:
          {
            "iss": "https://ci.example.com",
            "iat": TIME,
            "exp": TIME,
            "sub": "job-1",
            "aud": "https://iam.googleapis.com/projects/123456789012/locations/global/workloadIdentityPools/jobs/providers/oidc",
            "org": "other\u001b[2J\u{9b}\n::error::",
            "refresh_token": "[redacted]",
            "inner": {"proof":"[redacted]"}
          }

        For the cause and the fix, add --setup with your Terraform folder or federant.yaml.
        "#);
    });
}

#[test]
fn with_a_set_up_the_cause_is_explained() {
    let rig = Rig::start();
    let mut command = refused(&rig, json!({"org": "Acme"}));
    let ran = assert_fails(command.args(["--setup", "federant.yaml"]), 1, "at the condition stage");
    assert!(ran.stderr.contains("attribute_condition: assertion.org == 'acme'"), "{ran}");

    let mut command = rig.federant(&["token", "--provider", OIDC, "--service-account", UNBOUND]);
    command.env("FEDERANT_ID_TOKEN", rig.job_token(json!({}))).args(["--setup", "federant.yaml"]);
    let ran = assert_fails(&mut command, 1, "PERMISSION_DENIED: Permission 'iam.serviceAccounts.");
    assert!(ran.stderr.contains("at the binding stage") && ran.stderr.contains("job-2"), "{ran}");
}

#[test]
fn in_a_repository_the_cause_is_explained_unasked() {
    let rig = Rig::start();
    rig.sandbox.write(".git/config", "");
    assert_fails(&mut refused(&rig, json!({"org": "Acme"})), 1, "at the condition stage");
}

#[test]
fn a_set_up_that_disagrees_or_is_missing_does_not_hide_the_refusal() {
    let rig = Rig::start();
    rig.sandbox.write("new.yaml", rig.sandbox.read("federant.yaml").replace("'acme'", "'new'"));
    for (setup, message) in
        [("new.yaml", "The inputs do not give this error."), ("none", "The set-up cannot be read")]
    {
        let ran =
            assert_fails(refused(&rig, json!({"org": "new"})).args(["--setup", setup]), 1, message);
        assert!(ran.stderr.contains("rejected by the attribute condition"), "{ran}");
    }
}

#[test]
fn an_expired_token_is_called_so() {
    let rig = Rig::start();
    assert_fails(&mut refused(&rig, json!({"exp": now() - 600})), 1, "That token expired 6");
}

#[test]
fn only_passing_faults_are_retried() {
    let (rig, sts) = (Rig::start(), strict_sts());
    let (runner, variables) = rig.github_runner(300, json!({}));
    let mut command = rig.federant(&["token", "--provider", OIDC, "--sts-url", &sts.url]);
    runner.fail_once(Fault::status(502));
    [429, 500, 503].into_iter().for_each(|status| sts.fail_once(Fault::status(status)));
    Ran::of(command.envs(variables)).success();
    assert_eq!((runner.calls().len(), sts.calls().len()), (2, 4));

    sts.fail_once(Fault::status(400));
    assert_fails(&mut command, 1, "refused the token exchange: 400 Bad Request");
    assert_eq!(sts.calls().len(), 5);

    sts.keep_failing(Fault::status(503));
    assert_fails(&mut command, 3, "is unavailable: it answered 503");
    assert_eq!(sts.calls().len(), 10);
}

#[test]
fn a_call_that_hangs_is_given_up_and_made_again() {
    let (rig, sts) = (Rig::start(), strict_sts());
    sts.fail_once(Fault::HANG);
    let mut command = rig.federant(&["token", "--provider", OIDC, "--sts-url", &sts.url]);
    Ran::of(command.env("FEDERANT_ID_TOKEN", rig.job_token(json!({})))).success();
    assert_eq!(sts.calls().len(), 2);
}

#[test]
fn a_strange_answer_is_neither_followed_nor_printed() {
    let (rig, sts, elsewhere) = (Rig::start(), strict_sts(), strict_sts());
    let token = rig.job_token(json!({}));
    let mut command = rig.federant(&["token", "--provider", OIDC]);
    command.env("FEDERANT_STS_URL", &sts.url).env("FEDERANT_ID_TOKEN", &token);
    let quoting = json!({"error": "invalid_grant", "error_description": format!("Bad: {token}")});
    let two_lines = json!({"access_token": "a\nB=c", "issued_token_type": "", "token_type": "", "expires_in": 1});
    for (answer, code, message) in [
        (Answer::text(307, "").with_header("location", &elsewhere.url), 1, "307"),
        (Answer::json(400, quoting), 1, "Bad: [redacted]"),
        (Answer::text(200, "<html>"), 3, "its reply holds no token"),
        (Answer::json(200, two_lines), 3, "its reply holds no token"),
    ] {
        sts.fail_once(Fault::Answer(answer));
        assert_fails(&mut command, code, message);
    }
    assert!(elsewhere.calls().is_empty());
    assert_fails(command.env("FEDERANT_STS_URL", NOWHERE), 3, "127.0.0.1:9 is unavailable");
}
