//! `github-login`, as GitHub's runner sees it.

use std::collections::BTreeMap;
use std::process::Command;

use federant_testkit::Ran;
use serde_json::json;

use crate::rig::{ACCOUNT, DELEGATED, OIDC, Rig, claims_of};

fn login(rig: &Rig) -> Command {
    login_as(rig, ACCOUNT)
}

fn login_as(rig: &Rig, account: &str) -> Command {
    let mut command =
        rig.federant(&["github-login", "--provider", OIDC, "--service-account", account]);
    command
        .env("GITHUB_OUTPUT", rig.sandbox.write("outputs", ""))
        .env("GITHUB_ENV", rig.sandbox.write("environment", "EARLIER=kept\n"))
        .env("RUNNER_TEMP", rig.sandbox.path(""));
    command
}

fn values(rig: &Rig, file: &str) -> BTreeMap<String, String> {
    let text = rig.sandbox.read(file);
    text.lines()
        .map(|line| line.split_once('=').unwrap())
        .map(|(a, b)| (a.into(), b.into()))
        .collect()
}

#[test]
fn later_steps_get_a_masked_token_and_a_file_that_keeps_working() {
    let rig = Rig::start();
    let (runner, variables) = rig.github_runner(300, json!({}));
    let ran = Ran::of(login(&rig).envs(variables).args(["--project", "acme-prod"]));
    let (outputs, environment) = (values(&rig, "outputs"), values(&rig, "environment"));
    let token = &outputs["access-token"];
    assert_eq!(rig.google.account_of(token), ACCOUNT);
    assert_eq!(ran.success(), format!("::add-mask::{token}\nAuthenticated as {ACCOUNT}"));
    assert_eq!(
        [&environment["EARLIER"], &environment["CLOUDSDK_CORE_PROJECT"]],
        ["kept", "acme-prod"]
    );
    assert_eq!(environment["GOOGLE_APPLICATION_CREDENTIALS"], outputs["credentials-file"]);
    assert_eq!(environment["GOOGLE_GHA_CREDS_PATH"], outputs["credentials-file"]);

    rig.assert_granted(rig.federant(&["token"]).envs(environment));
    assert_eq!(runner.calls().len(), 2);
}

#[test]
fn both_tokens_in_one_step() {
    let rig = Rig::start();
    let (_runner, variables) = rig.github_runner(300, json!({}));
    let ran = Ran::of(login(&rig).envs(variables).args(["--audience", "app", "--no-export"]));
    let token = &values(&rig, "outputs")["id-token"];
    assert_eq!(claims_of(token)["aud"], "app");
    assert_eq!(rig.google.account_of(&values(&rig, "outputs")["access-token"]), ACCOUNT);
    assert!(ran.success().starts_with(&format!("::add-mask::{token}\n")));
    assert_eq!(rig.sandbox.read("environment"), "EARLIER=kept\n");
}

#[test]
fn an_account_is_reached_through_delegates_now_and_in_later_steps() {
    let rig = Rig::start();
    let (_runner, variables) = rig.github_runner(300, json!({"sub": "delegator"}));
    let mut command = login_as(&rig, DELEGATED);
    assert_eq!(Ran::of(command.envs(variables)).code, Some(1));
    Ran::of(command.args(["--delegates", ACCOUNT])).success();
    assert_eq!(rig.google.account_of(&values(&rig, "outputs")["access-token"]), DELEGATED);
    let later = Ran::of(rig.federant(&["token"]).envs(values(&rig, "environment")));
    assert_eq!(rig.google.account_of(later.success()), DELEGATED);
}

#[test]
fn a_credential_that_tools_would_prefer_is_emptied() {
    let rig = Rig::start();
    let (_runner, variables) = rig.github_runner(300, json!({}));
    let ran = Ran::of(login(&rig).envs(variables).env("GOOGLE_CREDENTIALS", "old key"));
    assert!(ran.success().contains("::notice::GOOGLE_CREDENTIALS is emptied"), "{ran}");
    assert_eq!(values(&rig, "environment")["GOOGLE_CREDENTIALS"], "");
}

#[test]
fn a_refusal_is_annotated_and_its_claims_cannot_command_the_runner() {
    let rig = Rig::start();
    let (_runner, variables) = rig.github_runner(300, json!({"org": "100%0A\n##[add-path]/x"}));
    let ran = Ran::of(login(&rig).envs(variables).args(["--setup", "federant.yaml"]));
    let lines: Vec<&str> = ran.stdout.lines().collect();
    let [annotation, stop, report @ .., resume] = &lines[..] else { panic!("{ran}") };
    assert!(annotation.starts_with("::error title=Google Cloud authentication failed::"), "{ran}");
    assert!(
        annotation.contains("attribute condition.%0A") && annotation.contains("100%250A"),
        "{ran}"
    );
    assert_eq!(*resume, format!("::{}::", stop.strip_prefix("::stop-commands::").unwrap()));
    assert!(report.concat().contains("Refused at the condition stage"), "{ran}");
    assert_eq!((ran.code, &*rig.sandbox.read("outputs")), (Some(1), ""));
}

#[test]
fn a_missing_permission_is_named_and_no_other_identity_is_used() {
    let rig = Rig::start();
    let ran = Ran::of(login(&rig).env("FEDERANT_ID_TOKEN", rig.job_token(json!({}))));
    assert!(ran.stdout.lines().next().unwrap().contains("`permissions: id-token: write`"), "{ran}");
    assert_eq!(ran.code, Some(2));
}
