//! Each platform's identity, from a fake that follows its vendor's protocol.

use federant_testkit::fake::{Answer, Call, Fake};
use federant_testkit::issuer::Key;
use federant_testkit::{Ran, aws, now};
use serde_json::json;

use crate::rig::{
    CUSTOM, CUSTOM_AUDIENCE, OIDC, Rig, assert_fails, container_endpoint, form, job_token,
    token_audience,
};

#[test]
fn github_is_asked_for_the_providers_audience() {
    let rig = Rig::start();
    let (_runner, variables) = rig.github_runner(300, json!({}));
    rig.assert_granted(rig.at("token", OIDC).envs(variables.clone()));
    let mut custom = rig.at("token", CUSTOM);
    assert_fails(custom.envs(variables), 1, "does not match the expected audience");
    rig.assert_granted(custom.args(["--subject-audience", CUSTOM_AUDIENCE]));
}

#[test]
fn tokens_in_variables() {
    let rig = Rig::start();
    let token = rig.job_token(json!({"aud": CUSTOM_AUDIENCE}));
    for (name, source) in [
        ("FEDERANT_ID_TOKEN", "env"),
        ("TFC_WORKLOAD_IDENTITY_TOKEN", "terraform"),
        ("CIRCLE_OIDC_TOKEN_V2", "circleci"),
        ("BITBUCKET_STEP_OIDC_TOKEN", "bitbucket"),
        ("SPACELIFT_OIDC_TOKEN", "spacelift"),
    ] {
        rig.assert_granted(rig.at("token", CUSTOM).env(name, &token));
        let mut chosen = rig.at("token", CUSTOM);
        assert_fails(chosen.args(["--source", source]), 2, &format!("{name} is not set"));
        rig.assert_granted(chosen.env(name, &token));
    }
    rig.assert_granted(rig.at("token", CUSTOM).args(["--source", "env:MINE"]).env("MINE", &token));
    rig.sandbox.write("jwt", &token);
    rig.assert_granted(rig.at("token", CUSTOM).args(["--source", "file:jwt"]));
}

#[test]
fn a_token_for_another_service_is_never_sent_on_a_guess() {
    let rig = Rig::start();
    let (vaults, ours) = (rig.job_token(json!({"aud": "vault"})), rig.job_token(json!({})));
    for (sign, other, own) in [
        ("GITLAB_CI", "A_VAULT_TOKEN", "MY_GOOGLE_TOKEN"),
        ("TFC_RUN_ID", "TFC_WORKLOAD_IDENTITY_TOKEN_A", "TFC_WORKLOAD_IDENTITY_TOKEN_GOOGLE"),
    ] {
        let mut command = rig.at("token", OIDC);
        assert_fails(command.env(sign, "true").env(other, &vaults), 2, "found no identity");
        rig.assert_granted(command.env(own, &ours));
    }
}

#[test]
fn a_terraform_tag_is_picked_by_audience_or_by_name() {
    let rig = Rig::start();
    let variables = [
        ("TFC_WORKLOAD_IDENTITY_TOKEN", rig.job_token(json!({"aud": "vault"}))),
        ("TFC_WORKLOAD_IDENTITY_TOKEN_GCP", rig.job_token(json!({"aud": CUSTOM_AUDIENCE}))),
    ];
    for option in [["--source", "terraform:GCP"], ["--subject-audience", CUSTOM_AUDIENCE]] {
        rig.assert_granted(rig.at("token", CUSTOM).envs(variables.clone()).args(option));
    }
    let mut command = rig.at("token", CUSTOM);
    command.envs(variables).args(["--subject-audience", "neither"]);
    assert_fails(&mut command, 2, "TFC_WORKLOAD_IDENTITY_TOKEN is for another audience");
}

/// Puts a program on the path that prints `token` only if it gets exactly `arguments`.
#[cfg(unix)]
fn agent(rig: &Rig, name: &str, arguments: &str, token: &str) -> (&'static str, String) {
    // Another thread's child could inherit a script that we had open, and so keep it from running.
    let text = format!("#!/bin/sh\n[ \"$*\" = '{arguments}' ] || exit 64\necho {token}\n");
    rig.sandbox.write("bin/script", text);
    Ran::of(rig.sandbox.program("install").args(["bin/script", &format!("bin/{name}")])).success();
    ("PATH", rig.sandbox.path("bin").display().to_string())
}

#[cfg(unix)]
#[test]
fn buildkites_agent_is_asked_for_the_ids_too() {
    let rig = Rig::start();
    let arguments = format!(
        "oidc request-token --audience {} --claim organization_id,pipeline_id",
        token_audience(OIDC)
    );
    let path = agent(&rig, "buildkite-agent", &arguments, &rig.job_token(json!({})));
    rig.assert_granted(rig.at("token", OIDC).env("BUILDKITE", "true").envs([path]));
}

#[cfg(unix)]
#[test]
fn circleci_is_asked_for_another_audience_or_a_newer_token() {
    let rig = Rig::start();
    let arguments = format!(r#"run oidc get --claims {{"aud":"{CUSTOM_AUDIENCE}"}}"#);
    let path = agent(&rig, "circleci", &arguments, &rig.job_token(json!({"aud": CUSTOM_AUDIENCE})));
    let job = |given| {
        let mut command = rig.at("token", CUSTOM);
        command.env("CIRCLECI", "true").env("CIRCLE_OIDC_TOKEN_V2", rig.job_token(given));
        command.envs([path.clone()]);
        command
    };
    rig.assert_granted(job(json!({"aud": "org-id"})).args(["--subject-audience", CUSTOM_AUDIENCE]));
    rig.assert_granted(&mut job(json!({"aud": CUSTOM_AUDIENCE, "exp": now() - 600})));
}

#[test]
fn azure_pipelines() {
    let rig = Rig::start();
    let reply = json!({"oidcToken": rig.job_token(json!({}))});
    let service = Fake::https(move |call| {
        match (&*call.method, &*call.query, call.bearer_token(), call.header("content-length")) {
            ("POST", "api-version=7.1", "system-secret", "0") => Answer::json(200, reply.clone()),
            ("POST", "api-version=7.1&serviceConnectionId=f00d", "connected", "0") => {
                Answer::json(200, reply.clone())
            }
            _ => Answer::text(401, ""),
        }
    });
    let mut command = rig.at("token", OIDC);
    command
        .env("TF_BUILD", "True")
        .env("SYSTEM_OIDCREQUESTURI", format!("{}/oidctoken", service.url));
    assert_fails(&mut command, 2, "Most likely:\n  azure-pipelines ");
    rig.assert_granted(command.env("SYSTEM_ACCESSTOKEN", "system-secret"));

    const OF_THE_TASK: &str = "AZURESUBSCRIPTION_SERVICE_CONNECTION_ID";
    rig.assert_granted(command.env("SYSTEM_ACCESSTOKEN", "connected").env(OF_THE_TASK, "f00d"));
    rig.assert_granted(command.env(OF_THE_TASK, "other").arg("--source=azure-pipelines:f00d"));
}

#[test]
fn an_azure_machine_that_gives_no_token_is_quoted() {
    let rig = Rig::start();
    let error =
        json!({"error": "invalid_resource", "error_description": "AADSTS500011: not found"});
    let machine = Fake::http(move |_| Answer::json(400, error.clone()));
    let mut command = rig.at("token", OIDC);
    command.env("AZURE_POD_IDENTITY_AUTHORITY_HOST", &machine.url);
    let ran = assert_fails(&mut command, 2, "Most likely:\n  azure ");
    assert!(
        ran.stderr.contains("AADSTS500011") && ran.stderr.contains("--subject-audience"),
        "{ran}"
    );
    assert_fails(command.env("GITHUB_ACTIONS", "true"), 2, "Most likely:\n  github ");
}

/// A managed identity's endpoint, which gives a token for the `resource` if `admits` the call.
fn managed_identity(key: &Key, version: &'static str, admits: fn(&Call) -> bool) -> Fake {
    let key = key.clone();
    Fake::http(move |call| {
        let query = form(&call.query);
        if call.method != "GET" || !admits(call) || query["api-version"] != version {
            return Answer::json(400, json!({"error": "invalid_request"}));
        }
        let token = job_token(&key, json!({"aud": query["resource"]}));
        Answer::json(200, json!({"access_token": token, "token_type": "Bearer"}))
    })
}

fn azure_machine(key: &Key) -> Fake {
    managed_identity(key, "2018-02-01", |call| {
        call.path == "/metadata/identity/oauth2/token" && call.header("metadata") == "true"
    })
}

#[test]
fn azure_app_service() {
    let rig = Rig::start();
    let endpoint = managed_identity(&rig.key, "2019-08-01", |call| {
        call.header("x-identity-header") == "app-secret" && call.query.ends_with("client_id=mine")
    });
    let mut command = rig.at("token", OIDC);
    command.env("IDENTITY_ENDPOINT", format!("{}/msi/token", endpoint.url));
    rig.assert_granted(command.env("IDENTITY_HEADER", "app-secret").env("AZURE_CLIENT_ID", "mine"));
}

#[test]
fn an_azure_machine_is_found_last_or_by_choice() {
    let rig = Rig::start();
    let machine = azure_machine(&rig.key);
    let mut command = rig.at("token", CUSTOM);
    command.args(["--subject-audience", CUSTOM_AUDIENCE]);
    rig.assert_granted(command.env("AZURE_POD_IDENTITY_AUTHORITY_HOST", &machine.url));
    rig.assert_granted(command.env("FEDERANT_ID_TOKEN", "other").args(["--source", "azure"]));
}

#[test]
fn no_metadata_server_is_asked_while_there_is_another_identity() {
    let rig = Rig::start();
    let (azure, ec2) = (azure_machine(&rig.key), aws::instance_metadata());
    let (_runner, github) = rig.github_runner(300, json!({}));
    let (_endpoint, mut ecs) = container_endpoint();
    ecs.retain(|(name, _)| *name != "AWS_REGION");
    for (provider, variables) in [(OIDC, github), (crate::rig::AWS, ecs)] {
        let mut command = rig.at("token", provider);
        command
            .env("AZURE_POD_IDENTITY_AUTHORITY_HOST", &azure.url)
            .env("AWS_EC2_METADATA_SERVICE_ENDPOINT", &ec2.url)
            .env_remove("AWS_EC2_METADATA_DISABLED");
        rig.assert_granted(command.envs(variables));
    }
    assert_eq!(azure.calls().len() + ec2.calls().len(), 0);
}

#[test]
fn kubernetes_gives_only_a_token_that_was_projected_for_the_provider() {
    let rig = Rig::start();
    let for_us = rig.job_token(json!({"aud": [token_audience(OIDC)]}));
    rig.sandbox.write("secrets/kubernetes.io/serviceaccount/token", &for_us);
    rig.sandbox.write("secrets/tokens/..2027_01_02/google", &for_us);
    rig.sandbox.write("secrets/tokens/api", rig.job_token(json!({"aud": ["https://kubernetes"]})));
    let mut command = rig.at("token", OIDC);
    command.args(["--source", "kubernetes:secrets"]);
    assert_fails(&mut command, 2, "project a `serviceAccountToken`");
    rig.sandbox.write("secrets/tokens/google", &for_us);
    rig.assert_granted(&mut command);
}

#[test]
fn with_nothing_found_it_says_what_it_looked_for() {
    let rig = Rig::start();
    let ran = Ran::of(rig.at("token", OIDC).env("GITHUB_ACTIONS", "true"));
    insta::assert_snapshot!(ran.to_string().replace(OIDC, "PROVIDER"), @r#"
    exit code 2
    --- stderr
    error: found no identity to exchange

    Most likely:
      github           ACTIONS_ID_TOKEN_REQUEST_URL is not set; give the job `permissions: id-token: write` (a pull request from a fork never gets it)

    Also looked for:
      env              FEDERANT_ID_TOKEN is not set; it may hold an OIDC token from anywhere
      terraform        TFC_WORKLOAD_IDENTITY_TOKEN is not set; set the workspace's variable TFC_WORKLOAD_IDENTITY_AUDIENCE to https://iam.googleapis.com/PROVIDER
      terraform-run    TFC_RUN_ID is not set; only a remote run has a token to send
      gitlab           no variable holds a token for this provider; give the job `id_tokens: {FEDERANT_ID_TOKEN: {aud: "https://iam.googleapis.com/PROVIDER"}}`
      buildkite        BUILDKITE is not set; a container needs the job's variables and the agent
      circleci         CIRCLE_OIDC_TOKEN_V2 is not set; a build of a fork gets it only if the project passes secrets to forks
      bitbucket        BITBUCKET_STEP_OIDC_TOKEN is not set; give the step `oidc: true`
      spacelift        SPACELIFT_OIDC_TOKEN is not set; Spacelift sets it in each run
      azure-pipelines  SYSTEM_OIDCREQUESTURI or SYSTEM_ACCESSTOKEN is not set; give the step `env: {SYSTEM_ACCESSTOKEN: $(System.AccessToken)}`
      kubernetes       no token under /var/run/secrets or /var/run/service-account is for this provider; project a `serviceAccountToken` there with `audience: https://iam.googleapis.com/PROVIDER`
      aws              no credentials in AWS_ACCESS_KEY_ID, a profile, AWS_WEB_IDENTITY_TOKEN_FILE, a container endpoint or instance metadata; give the workload a role
      azure            IDENTITY_ENDPOINT is not set and no metadata server gave a token; assign a managed identity
    "#);
}

#[test]
fn mistaken_options_are_named() {
    let rig = Rig::start();
    assert_fails(rig.at("token", OIDC).args(["--source", "gitub"]), 2, "did you mean `github`?");
    let by_id = OIDC.replace("123456789012", "acme-prod");
    assert_fails(&mut rig.at("token", &by_id), 2, "by its number, not its id");
    assert_fails(rig.at("token", OIDC).args(["--broker", "http://broker.invalid"]), 2, "https");
    assert_fails(&mut rig.federant(&["token", "--source", "aws"]), 2, "--source needs --provider");
}
