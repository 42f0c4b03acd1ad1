//! OIDC tokens from files, URLs and executables, with keys found by discovery.

use federant_testkit::Ran;
use federant_testkit::fake::{Answer, Fake};
use federant_testkit::http_client::{JWT, audience};
use federant_testkit::issuer::{Issuer, Key, merged};
use serde_json::json;

use super::{ACTIONS, DEPLOYER, Deployment, pipelines_trusting};

/// The pipelines example with a fake in GitHub's place, and a token of one of `owner_id`'s jobs.
fn start(owner_id: &str) -> (Deployment, String) {
    let issuer = Issuer::start();
    issuer.rotate_to(Key::rsa());
    let setup = pipelines_trusting(&issuer);
    let token = issuer.token(json!({
        "sub": "repo:acme/app:ref:refs/heads/main",
        "aud": format!("https:{}", audience(ACTIONS)),
        "repository_owner_id": owner_id,
        "repository_id": "2000002",
        "ref": "refs/heads/main",
        "run_id": "7",
    }));
    let deployment = Deployment::start(&setup, &[]);
    deployment.sandbox.write("token", format!("{token}\n"));
    (deployment, token)
}

#[test]
fn a_token_in_a_file() {
    let (deployment, _) = start("1000001");
    let file = deployment.credential_file(ACTIONS, DEPLOYER, JWT, json!({"file": "token"}));
    deployment.assert_every_client_gets(DEPLOYER, &file);
}

#[test]
fn the_credential_file_of_googles_github_action() {
    let (deployment, token) = start("1000001");
    let runner = Fake::http(move |call| match call.bearer_token() {
        "request-token" => Answer::json(200, json!({"value": token})),
        _ => Answer::text(401, ""),
    });
    let source = json!({
        "url": format!("{}/?api-version=2.0&audience=x", runner.url),
        "headers": {"Authorization": "Bearer request-token"},
        "format": {"type": "json", "subject_token_field_name": "value"},
    });
    deployment.assert_every_client_gets(
        DEPLOYER,
        &deployment.credential_file(ACTIONS, DEPLOYER, JWT, source),
    );
}

#[test]
fn a_token_from_an_executable() {
    let (deployment, token) = start("1000001");
    let reply = json!({"version": 1, "success": true, "token_type": "urn:ietf:params:oauth:token-type:id_token", "id_token": token});
    let command =
        format!("/bin/cat {}", deployment.sandbox.write("reply.json", reply.to_string()).display());
    let source = json!({"executable": {"command": command, "timeout_millis": 5000}});
    deployment.assert_every_client_gets(
        DEPLOYER,
        &deployment.credential_file(ACTIONS, DEPLOYER, JWT, source),
    );
}

#[test]
fn terraform_gets_a_runs_token_from_the_examples_script() {
    let (deployment, token) = start("1000001");
    deployment.sandbox.write("workload-token.sh", super::example("pipelines/workload-token.sh"));
    let source = json!({"executable": {"command": "/bin/sh workload-token.sh"}});
    let file = deployment.credential_file(ACTIONS, DEPLOYER, JWT, source);
    deployment.sandbox.write("credentials.json", file.to_string());
    let main = r#"data "google_client_config" "me" {}
output "token" { value = nonsensitive(data.google_client_config.me.access_token) }"#;
    deployment.sandbox.write("main.tf", main);
    let terraform = |args: &[&str]| {
        let mut command = deployment.client("terraform");
        Ran::of(command.args(args).env("TFC_WORKLOAD_IDENTITY_TOKEN", &token)).success().to_owned()
    };
    terraform(&["init"]);
    terraform(&["apply", "-auto-approve"]);
    assert_eq!(deployment.google.account_of(&terraform(&["output", "-raw", "token"])), DEPLOYER);
}

#[test]
fn every_client_shows_the_refusal() {
    let (deployment, _) = start("9");
    let file = deployment.credential_file(ACTIONS, DEPLOYER, JWT, json!({"file": "token"}));
    deployment.sandbox.write("credentials.json", file.to_string());
    for ran in [deployment.python(), deployment.node(), deployment.gcloud()] {
        assert!(
            ran.code != Some(0) && ran.stderr.contains("rejected by the attribute condition"),
            "{ran}"
        );
    }
    assert!(deployment.google.iam.calls().is_empty());
}

#[test]
fn gcloud_names_its_account_by_introspection_and_then_impersonates() {
    let (deployment, _) = start("1000001");
    let url = &deployment.broker.url;
    let file = merged(
        deployment.credential_file(ACTIONS, DEPLOYER, JWT, json!({"file": "token"})),
        json!({"service_account_impersonation_url": null, "token_info_url": format!("{url}/v1/introspect")}),
    );
    deployment.sandbox.write("credentials.json", file.to_string());
    let gcloud = |args: &[&str]| {
        Ran::of(
            deployment
                .client("gcloud")
                .args(args)
                .env("CLOUDSDK_API_ENDPOINT_OVERRIDES_IAMCREDENTIALS", format!("{url}/")),
        )
    };
    let login = gcloud(&["auth", "login", "--cred-file=credentials.json"]);
    assert!(login.stderr.contains("/workloadIdentityPools/github/subject/2000002:7"), "{login}");
    let impersonate = format!("--impersonate-service-account={DEPLOYER}");
    let id_token =
        gcloud(&["auth", "print-identity-token", "--audiences=https://app.example", &impersonate]);
    assert_eq!(id_token.success().split('.').count(), 3);
}
