//! A Terraform run's own token, and the `external` data source.

use std::process::Command;

use federant_testkit::Ran;
use federant_testkit::terraform::Run;
use serde_json::json;

use crate::rig::{ACCOUNT, OIDC, RUNS, Rig, assert_fails, claims_of};

fn in_run(rig: &Rig, workspace: &str, args: &[&str]) -> Command {
    let run = rig.terraform.set(Run::new("run-1", workspace, "applying"));
    let mut command = rig.federant(args);
    command.env("TFC_RUN_ID", &run.id).env("ATLAS_TOKEN", run.token());
    command
}

#[test]
fn a_run_token_serves_a_mapping_or_a_provider() {
    let rig = Rig::start();
    let mut command = in_run(&rig, "acme/network", &["token", "--broker", &rig.broker.url]);
    rig.assert_granted(&mut command);
    assert_fails(command.args(["--scope", "pubsub"]), 2, "anything else needs a provider");
    rig.assert_granted(command.args(["--provider", RUNS, "--service-account", ACCOUNT]));
}

#[test]
fn a_run_token_goes_only_to_a_broker_and_only_from_a_run() {
    let rig = Rig::start();
    let direct = ["token", "--provider", RUNS, "--service-account", ACCOUNT];
    for source in [&[][..], &["--source", "terraform-run"]] {
        let mut command = in_run(&rig, "acme/network", &direct);
        assert_fails(command.args(source), 2, "sent only to a `--broker`");
        command.args(["--broker", &rig.broker.url]).env_remove("TFC_RUN_ID");
        assert_fails(&mut command, 2, "TFC_RUN_ID is not set");
    }
    let mut command = in_run(&rig, "acme/network", &["token", "--broker", &rig.broker.url]);
    assert_fails(command.env_remove("TFC_RUN_ID"), 2, "TFC_RUN_ID is not set");
    assert!(rig.terraform.fake.calls().is_empty());
}

#[test]
fn a_run_token_is_found_wherever_terraform_puts_it() {
    let rig = Rig::start();
    let token = Run::new("run-1", "", "").token();
    let command = || {
        let mut command = in_run(&rig, "acme/network", &["token", "--broker", &rig.broker.url]);
        command.env_remove("ATLAS_TOKEN").env("ATLAS_ADDRESS", "https://my-tfe.example.com");
        command
    };
    assert_fails(&mut command(), 1, "TF_TOKEN_my__tfe_example_com, ATLAS_TOKEN");
    rig.assert_granted(command().env("TF_TOKEN_my__tfe_example_com", &token));
    let block =
        |host, token: &str| format!("credentials \"{host}\" {{\n  token = \"{token}\"\n}}\n");
    let blocks = block("app.terraform.io", "other") + &block("my-tfe.example.com", &token);
    rig.sandbox.write(".terraformrc", blocks);
    rig.assert_granted(&mut command());
}

#[test]
fn the_data_source_gets_only_strings() {
    let rig = Rig::start();
    let mut command = in_run(&rig, "acme/network", &["token", "--format", "terraform"]);
    let result =
        Ran::with_input(&mut command, &json!({"broker": rig.broker.url}).to_string()).json();
    assert!(result.as_object().unwrap().values().all(|value| value.is_string()), "{result}");
    assert_eq!(rig.google.account_of(result["token"].as_str().unwrap()), ACCOUNT);
}

#[test]
fn the_data_source_fails_when_the_run_is_refused() {
    let rig = Rig::start();
    let args = ["token", "--format", "terraform", "--broker", &rig.broker.url];
    let ran = assert_fails(
        &mut in_run(&rig, "acme/other", &args),
        1,
        "refused the Terraform run: no identity for workspace: acme/other",
    );
    assert!(ran.stderr.contains("run-1") && !ran.stderr.contains("atlasv1"), "{ran}");
}

#[test]
fn the_query_gives_options() {
    let rig = Rig::start();
    let mut command = rig.federant(&["token", "--format=terraform", "--audience=first"]);
    command.env("TFC_WORKLOAD_IDENTITY_TOKEN", rig.job_token(json!({})));
    let query =
        json!({"provider": OIDC, "service_account": ACCOUNT, "audience": "second", "broker": ""});
    let result = Ran::with_input(&mut command, &query.to_string()).json();
    assert_eq!(claims_of(result["token"].as_str().unwrap())["aud"], "second");

    let faulty = [r#"{"service_acount": "x"}"#, r#"{"service_account": "x"}"#, "[1]"];
    let messages = faulty.map(|query| Ran::with_input(&mut command, query).to_string());
    insta::assert_snapshot!(messages.concat(), @r#"
    exit code 2
    --- stderr
    error: the query has the unknown key `service_acount`; did you mean `service_account`?
    exit code 2
    --- stderr
    error: in the query: invalid value 'x' for '--service-account <EMAIL>': write NAME@PROJECT.iam.gserviceaccount.com
    exit code 2
    --- stderr
    error: the query on standard input must be a JSON object of strings
    "#);
}
