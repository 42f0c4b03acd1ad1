//! The Cloud Run module, as far as the real provider can judge it without Google.

use std::collections::BTreeMap;

use federant_testkit::{Ran, repository, sandbox};
use serde_json::json;

const SETUP: &str = "\
version: 1
projects:
  signing-project:
    bindings: [{role: roles/iam.serviceAccountTokenCreator, members: [allUsers]}]
  acme-prod: {number: 1, pools: {pool: {}}}
custom_roles:
  projects/acme-prod/roles/signer: {permissions: [iam.serviceAccounts.signBlob]}
service_accounts:
  simple@acme-prod.iam.gserviceaccount.com:
    bindings: [{role: roles/iam.workloadIdentityUser, members: [allUsers]}]
  custom@acme-prod.iam.gserviceaccount.com:
    bindings: [{role: projects/acme-prod/roles/signer, members: [allUsers]}]
  inherited@signing-project.iam.gserviceaccount.com:
  unbound@acme-prod.iam.gserviceaccount.com: {}
terraform_workspaces:
  acme/split: {plan: planner@acme-prod.iam.gserviceaccount.com}
";

#[test]
fn the_broker_gets_the_least_role_on_each_account() {
    let sandbox = sandbox!();
    for file in std::fs::read_dir(repository("deploy/cloud-run")).unwrap().map(Result::unwrap) {
        sandbox.write(file.file_name().to_str().unwrap(), std::fs::read(file.path()).unwrap());
    }
    let variables = json!({
        "project": "acme-broker", "region": "europe-west1", "image": "registry.example/federant", "setup": SETUP,
        "workspaces": {"acme/network": "network@acme-prod.iam.gserviceaccount.com"},
    });
    sandbox.write("terraform.tfvars.json", variables.to_string());
    let terraform = |args: &[&str]| {
        Ran::of(
            sandbox.with_clients("terraform").args(args).env("GOOGLE_OAUTH_ACCESS_TOKEN", "none"),
        )
    };
    for step in [&["init"][..], &["fmt", "-check"], &["validate"]] {
        terraform(step).success();
    }
    assert!(
        terraform(&["plan", "-no-color"]).stderr.contains("A set-up with pools needs token keys.")
    );

    terraform(&["plan", "-out=saved", r#"-var=token_keys={secret_id="keys",version="1"}"#])
        .success();
    let plan = terraform(&["show", "-json", "saved"]).json();
    let resources = plan["planned_values"]["root_module"]["resources"].as_array().unwrap();
    let roles: BTreeMap<&str, &str> =
        (resources.iter().filter(|resource| resource["name"] == "target"))
            .map(|grant| {
                (
                    grant["index"].as_str().unwrap().split('@').next().unwrap(),
                    grant["values"]["role"].as_str().unwrap(),
                )
            })
            .collect();
    let (user, creator) =
        ("roles/iam.workloadIdentityUser", "roles/iam.serviceAccountTokenCreator");
    let expected = [
        ("custom", creator),
        ("inherited", creator),
        ("network", user),
        ("simple", user),
        ("planner", user),
    ];
    assert_eq!(roles, expected.into());
}
