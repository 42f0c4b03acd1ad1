//! AWS STS, a GitHub runner and Terraform's API.

use chrono::{TimeDelta, Utc};
use federant_testkit::aws::{QUERY, signature, subject_token};
use federant_testkit::http_client::{AWS, JWT, audience, send};
use federant_testkit::sandbox;
use serde_json::{Value, json};

use crate::emulated::{DEPLOYER, Emulated, GITHUB, POOL, exported, quickstart};

fn with_provider(yaml: &str) -> String {
    quickstart().replace("providers:\n", &format!("providers:\n          {yaml}\n"))
}

#[test]
fn aws_credentials_are_checked_as_aws_would() {
    let sandbox = sandbox!();
    let emulator = Emulated::with_setup(
        &sandbox,
        &with_provider("amazon: {aws: {account_id: '111122223333'}}"),
    );
    let provider = format!("{POOL}/providers/amazon");
    let own = exported(&emulator.mint("--provider amazon --as aws:role --set role=reporter"));
    let other = exported(&emulator.mint("--as aws:role --set role=admin"));
    let exchange = |secret: &str, session: &str| {
        let date = (Utc::now() - TimeDelta::minutes(1)).format("%Y%m%dT%H%M%SZ").to_string();
        let (scope, target) =
            (format!("{date:.8}/eu-west-1/sts/aws4_request"), audience(&provider));
        let host = "sts.eu-west-1.amazonaws.com";
        let signed = [("host", host), ("x-amz-date", &date), ("x-amz-security-token", session)];
        let authorization = format!(
            "AWS4-HMAC-SHA256 Credential={}/{scope}, SignedHeaders=host;x-amz-date;x-amz-security-token, Signature={}",
            own["AWS_ACCESS_KEY_ID"],
            signature(&signed, &date, &scope, "", secret),
        );
        let headers = signed
            .into_iter()
            .chain([("Authorization", &*authorization), ("x-goog-cloud-target-resource", &target)]);
        let headers: Value =
            headers.map(|(key, value)| json!({"key": key, "value": value})).collect();
        let request =
            json!({"url": format!("https://{host}?{QUERY}"), "method": "POST", "headers": headers});
        emulator.exchange(&provider, &subject_token(&request), AWS).status
    };
    assert_eq!(exchange(&own["AWS_SECRET_ACCESS_KEY"], &own["AWS_SESSION_TOKEN"]), 200);
    emulator.await_log("granted for arn:aws:sts::111122223333:assumed-role/reporter/");
    assert_eq!(exchange(&other["AWS_SECRET_ACCESS_KEY"], &own["AWS_SESSION_TOKEN"]), 400);
    emulator.await_log("SignatureDoesNotMatch");
    assert_eq!(exchange(&own["AWS_SECRET_ACCESS_KEY"], &other["AWS_SESSION_TOKEN"]), 400);
    emulator.await_log("InvalidClientTokenId");
}

#[test]
fn the_runner_gives_a_job_its_own_token_for_any_audience() {
    let sandbox = sandbox!();
    let emulator = Emulated::with_setup(&sandbox, &quickstart());
    let ask = |bearer: &str| {
        let url = &emulator.variables["ACTIONS_ID_TOKEN_REQUEST_URL"];
        let url = format!("{url}&audience=https%3A%2F%2Fiam.googleapis.com%2F{GITHUB}");
        send(emulator.client.get(url).bearer_auth(bearer))
    };
    let exchange = |bearer: &str| emulator.exchange(GITHUB, ask(bearer).field("value"), JWT);
    assert_eq!(exchange(&emulator.variables["ACTIONS_ID_TOKEN_REQUEST_TOKEN"]).status, 200);
    let fork = exported(&emulator.mint("--as github:pull-request --format env"));
    assert_eq!(
        exchange(&fork["ACTIONS_ID_TOKEN_REQUEST_TOKEN"]).body["error"],
        "unauthorized_client"
    );
    assert_eq!(ask("made-up").status, 401);
}

#[test]
fn a_run_token_works_for_its_own_run_and_phase() {
    let sandbox = sandbox!();
    let runs = "runs: {terraform_run: {}, attribute_condition: \"assertion.terraform_organization_name == 'acme'\"}";
    let setup = with_provider(runs)
        + "terraform_workspaces: {acme/network: {apply: applier@acme-prod.iam.gserviceaccount.com}}\n";
    let emulator = Emulated::with_setup(&sandbox, &setup);
    let run = |phase| -> Value {
        let settings =
            "--set terraform_organization_name=acme --set terraform_workspace_name=network";
        serde_json::from_str(
            &emulator.mint(&format!("--run-token --as terraform:{phase} {settings}")),
        )
        .unwrap()
    };
    let call = |body: &Value| send(emulator.request("POST", "/generate_token").json(body));

    let token = call(&run("apply")).field("token").to_owned();
    assert_eq!(emulator.get(&format!("/tokeninfo?access_token={token}")).status, 200);
    assert_eq!(call(&run("plan")).status, 404);
    assert_eq!(
        call(&json!({"TFC_TOKEN": run("apply")["TFC_TOKEN"], "RUN_ID": "run-other"})).status,
        403
    );
    assert_eq!(call(&json!({"TFC_TOKEN": "made-up", "RUN_ID": "run-other"})).status, 401);

    let subject =
        emulator.mint("--provider runs --as terraform:plan --set terraform_organization_name=acme");
    assert_eq!(emulator.exchange(&format!("{POOL}/providers/runs"), &subject, JWT).status, 200);
}

#[test]
fn the_client_finds_each_platform_that_mint_sets_up() {
    let sandbox = sandbox!();
    let amazon = with_provider("amazon: {aws: {account_id: '111122223333'}}");
    sandbox.write(
        "setup.yaml",
        format!("{amazon}terraform_workspaces: {{acme/network: {DEPLOYER}}}\n"),
    );
    let script = format!(
        r#"
federant token --provider {GITHUB}
eval "$(federant mint --as aws:role)"
federant token --provider {POOL}/providers/amazon
eval "$(federant mint --run-token --as terraform:plan --format env \
  --set terraform_organization_name=acme --set terraform_workspace_name=network)"
federant token --broker "$FEDERANT_URL""#
    );
    let ran = sandbox.run(&["emulate", "setup.yaml", "--", "sh", "-ec", &script]);
    assert_eq!(ran.success().lines().count(), 3, "{ran}");
    for grant in ["token granted for repo:", "token granted for arn:aws:", "workspaceToken granted"]
    {
        assert!(ran.stderr.contains(grant), "{ran}");
    }
}
