//! gcloud's JSON exports.

use serde_json::json;

use crate::*;

fn policy(repository: &str) -> Value {
    let member =
        format!("principalSet://iam.googleapis.com/{POOL}/attribute.repository/{repository}");
    json!({"version": 1, "etag": "BwY=", "bindings": [{"role": "roles/iam.workloadIdentityUser", "members": [member]}]})
}

fn account(name: &str, unique_id: &str) -> Value {
    let email = format!("{name}@acme-prod.iam.gserviceaccount.com");
    json!({"name": format!("projects/acme-prod/serviceAccounts/{email}"), "email": email, "projectId": "acme-prod", "uniqueId": unique_id, "etag": "MDE="})
}

fn exports() -> Sandbox {
    let provider = |id: &str, state: &str| {
        json!({
            "name": format!("{POOL}/providers/{id}"),
            "state": state,
            "attributeCondition": "assertion.repository_owner == 'acme'",
            "attributeMapping": {"google.subject": "assertion.sub", "attribute.repository": "assertion.repository"},
            "oidc": {"issuerUri": "https://token.actions.githubusercontent.com"},
        })
    };
    let sandbox = sandbox!();
    sandbox.write(
        "pools.json",
        json!([{"name": POOL, "displayName": "CI", "state": "ACTIVE"}]).to_string(),
    );
    sandbox.write(
        "providers.json",
        json!([provider("github", "ACTIVE"), provider("gone", "DELETED")]).to_string(),
    );
    sandbox.write(
        "accounts.json",
        format!("{}\n{}", account("deployer", "101"), account("reader", "102")),
    );
    sandbox
}

#[test]
fn a_folder_of_exports_is_a_set_up() {
    let sandbox = exports();
    sandbox.write(
        "project.json",
        json!({"projectId": "acme-prod", "projectNumber": "123456789012", "name": "Acme"})
            .to_string(),
    );
    sandbox.write(&format!("{DEPLOYER}.json"), policy("acme/app").to_string());
    insta::assert_snapshot!(sandbox.run(&["export", "."]), @r#"
    exit code 0
    --- stdout
    version: 1
    projects:
      acme-prod:
        number: "123456789012"
        pools:
          pipelines:
            display_name: CI
            providers:
              github:
                oidc:
                  issuer_uri: https://token.actions.githubusercontent.com
                attribute_mapping:
                  google.subject: assertion.sub
                  attribute.repository: assertion.repository
                attribute_condition: assertion.repository_owner == 'acme'
    service_accounts:
      deployer@acme-prod.iam.gserviceaccount.com:
        unique_id: "101"
        bindings:
          - role: roles/iam.workloadIdentityUser
            members:
              - principalSet://iam.googleapis.com/projects/123456789012/locations/global/workloadIdentityPools/pipelines/attribute.repository/acme/app
    "#);
}

#[test]
fn a_policy_belongs_to_what_its_name_or_an_option_says() {
    for (file, option, reader_too) in [
        ("deployer.json", None, false),
        ("acme-prod.policy.json", None, true),
        ("policy.json", Some(format!("--policy-of={DEPLOYER}")), false),
    ] {
        let sandbox = exports();
        sandbox.write(file, policy("acme/app").to_string());
        let args: Vec<_> = ["."].into_iter().chain(option.as_deref()).collect();
        assert_eq!(explain(&sandbox, "acme/app", &args)["allowed"], true, "{file}");
        assert_eq!(export(&sandbox, &args).success().contains("reader@"), reader_too, "{file}");
    }
}

#[test]
fn a_policy_of_nobody_is_unknown_unless_there_is_only_one_account() {
    let sandbox = exports();
    sandbox.write("policy.json", policy("acme/app").to_string());
    assert_fails(&export(&sandbox, &["."]), 3, &["does not say whose it is", "--policy-of"]);
    let answer = explain(&sandbox, "acme/app", &["pools.json", "providers.json", "policy.json"]);
    assert_eq!(answer["allowed"], true);
    assert_has(&answer["assumptions"], "does not say whose policy it is");
}

#[test]
fn an_asset_inventory_names_the_owners_of_its_policies() {
    let sandbox = exports();
    let assets = json!([
        {"assetType": "iam.googleapis.com/ServiceAccount", "resource": "//iam.googleapis.com/projects/acme-prod/serviceAccounts/101", "policy": policy("acme/app")},
        {"assetType": "storage.googleapis.com/Bucket", "name": "//storage.googleapis.com/logs", "iamPolicy": policy("acme/logs")},
    ]);
    sandbox.write("assets.json", assets.to_string());
    let ran = export(&sandbox, &["."]);
    assert_eq!(repositories(&ran), ["acme/app"]);
    assert_has(&ran.stdout, DEPLOYER);
    assert_has(&ran.stderr, "Direct grants");
}
