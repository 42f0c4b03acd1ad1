//! Accounts, custom roles, the resource hierarchy and deny policies, as they decide.

use federant_testkit::http_client::{CLOUD_PLATFORM, Reply, send};
use federant_testkit::{Ran, Served, sandbox};
use serde_json::{Value, json};

use crate::emulated::{DEPLOYER, Emulated, POOL, POOLS, quickstart};

const MINTER: &str = "roles/iam.serviceAccountTokenCreator";

fn add_account(emulator: &Emulated<'_>, id: &str) -> String {
    let account = emulator.ok("POST projects/acme-prod/serviceAccounts", json!({"accountId": id}));
    account["email"].as_str().unwrap().to_owned()
}

fn name(email: &str) -> String {
    format!("projects/-/serviceAccounts/{email}")
}

fn impersonate(emulator: &Emulated<'_>, token: &str, email: &str, delegates: &[&str]) -> Reply {
    let body = json!({"scope": [CLOUD_PLATFORM], "delegates": delegates});
    emulator.send_as(token, &format!("POST /v1/{}:generateAccessToken", name(email)), body)
}

#[track_caller]
fn assert_refused(reply: &Reply, status: u16, cause: &str) {
    let message = reply.body["error"]["message"].as_str().unwrap_or_default();
    assert!(reply.status == status && message.contains(cause), "{} {}", reply.status, reply.body);
}

#[test]
fn an_account_impersonates_those_that_bind_it_directly_or_through_delegates() {
    let sandbox = sandbox!();
    let emulator = Emulated::with_setup(&sandbox, &quickstart());
    let token = emulator.impersonate(&emulator.federated()).field("accessToken").to_owned();
    let [middle, last] = ["middle", "last-one"].map(|id| add_account(&emulator, id));
    let ask = |email: &str, delegates: &[&str]| impersonate(&emulator, &token, email, delegates);
    let deployer = format!("serviceAccount:{DEPLOYER}");

    emulator.bind(&name(&middle), "roles/iam.serviceAccountUser", &deployer);
    assert_refused(&ask(&middle, &[]), 403, "`roles/iam.serviceAccountUser` on middle@");
    emulator.bind(&name(&middle), MINTER, &deployer);
    assert_eq!(ask(&middle, &[]).status, 200);

    emulator.bind(&name(&last), MINTER, &format!("serviceAccount:{middle}"));
    assert_refused(&ask(&last, &[]), 403, "No binding gives it");
    assert_eq!(ask(&last, &[&name(&middle)]).status, 200);
    emulator.ok(&format!("POST {}:disable", name(&middle)), json!({}));
    assert_refused(&ask(&last, &[&name(&middle)]), 403, "disabled");
    assert_refused(&ask("nobody@acme-prod.iam.gserviceaccount.com", &[]), 404, "Not found");

    emulator.bind("projects/acme-prod", MINTER, &deployer);
    assert_refused(&ask(DEPLOYER, &[]), 400, "the same service account");
    let blob = json!({"payload": "aGk="});
    let sign = format!("POST /v1/{}:signBlob", name(DEPLOYER));
    assert_eq!(emulator.send_as(&token, &sign, blob.clone()).status, 200);
    let narrow = json!({"scope": ["https://www.googleapis.com/auth/devstorage.read_only"]});
    let narrow = emulator.call(&emulator.federated(), "generateAccessToken", narrow);
    assert_refused(&emulator.send_as(narrow.field("accessToken"), &sign, blob), 403, "scopes");
}

#[test]
fn a_folders_custom_role_gives_tokens_until_it_is_disabled_moved_or_denied() {
    let sandbox = sandbox!();
    let emulator = Emulated::with_setup(&sandbox, &quickstart());
    let (account, federated) = (add_account(&emulator, "inheritor"), emulator.federated());
    let pool = format!("principalSet://iam.googleapis.com/{POOL}/*");
    let ask = |emulator: &Emulated<'_>| impersonate(emulator, &federated, &account, &[]);
    let move_to = |parent: &str| {
        emulator.ok("POST projects/acme-prod:move", json!({"destinationParent": parent}));
    };

    let role = json!({"includedPermissions": ["iam.serviceAccounts.getAccessToken"]});
    emulator.ok("POST organizations/42/roles", json!({"roleId": "minter", "role": role}));
    emulator.bind("folders/7", "organizations/42/roles/minter", &pool);
    emulator.ok("POST folders/7:move", json!({"destinationParent": "organizations/42"}));
    assert_refused(
        &ask(&emulator),
        403,
        "no input says whether project acme-prod lies in folder 7",
    );
    move_to("organizations/42");
    assert_eq!(ask(&emulator).status, 403);
    move_to("folders/7");
    assert_eq!(ask(&emulator).status, 200);

    let role = "organizations/42/roles/minter";
    for (line, body, status) in [
        (format!("PATCH {role}?updateMask=stage"), json!({"stage": "DISABLED"}), 403),
        (format!("PATCH {role}?updateMask=stage"), json!({"stage": "GA"}), 200),
        (format!("DELETE {role}"), Value::Null, 403),
        (format!("POST {role}:undelete"), json!({}), 200),
    ] {
        emulator.ok(&line, body);
        assert_eq!(ask(&emulator).status, status, "{line}");
    }

    let policies = "policies/cloudresourcemanager.googleapis.com%2Forganizations%2F42/denypolicies";
    let rule = json!({
        "deniedPrincipals": [pool],
        "deniedPermissions": ["iam.googleapis.com/serviceAccounts.getAccessToken"],
    });
    emulator.ok(&format!("POST {policies}?policyId=none"), json!({"rules": [{"denyRule": rule}]}));
    drop(emulator);
    let emulator = Emulated::start(&sandbox, &[]);
    assert_refused(&ask(&emulator), 403, "A deny policy of `organizations/42`");
    assert_refused(&emulator.impersonate(&federated), 403, "A deny policy");
    for command in ["serve", "export"] {
        let refused = sandbox.run(&[command, ".federant/federant.yaml"]);
        assert!(refused.stderr.contains("would not honour this deny rule"), "{refused}");
    }
    emulator.ok(&format!("DELETE {policies}/none"), Value::Null);
    assert_eq!(ask(&emulator).status, 200);
}

#[test]
fn roles_govern_the_admin_api() {
    let sandbox = sandbox!();
    let emulator = Emulated::with_setup(&sandbox, &quickstart());
    let token = emulator.impersonate(&emulator.federated()).field("accessToken").to_owned();
    let calls = [
        ("GET projects/acme-prod".to_owned(), Value::Null),
        ("GET projects/acme-prod/billingInfo".to_owned(), Value::Null),
        (format!("GET {POOLS}/pipelines/providers"), Value::Null),
        (format!("POST {}:getIamPolicy", name(DEPLOYER)), json!({})),
        (format!("POST {POOLS}?workloadIdentityPoolId=made"), json!({})),
        ("POST projects/acme-prod:setIamPolicy".to_owned(), json!({"policy": {}})),
    ];
    for (role, allowed) in [
        ("roles/storage.legacyBucketReader", 0),
        ("roles/browser", 2),
        ("roles/viewer", 4),
        ("roles/owner", 6),
    ] {
        emulator.bind("projects/acme-prod", role, &format!("serviceAccount:{DEPLOYER}"));
        for (at, (line, body)) in calls.iter().enumerate() {
            let reply = emulator.send_as(&token, &line.replacen(' ', " /v1/", 1), body.clone());
            assert_eq!(reply.status, if at < allowed { 200 } else { 403 }, "{role}: {line}");
        }
    }
}

#[test]
fn a_folders_policy_is_judged_like_a_projects() {
    let sandbox = sandbox!();
    let emulator = Emulated::with_setup(&sandbox, &quickstart());
    let by_id = "principalSet://iam.googleapis.com/projects/acme-prod/locations/global/workloadIdentityPools/pipelines/*";
    for (role, member, cause) in [
        ("viewer", "allUsers", "not the name of a role"),
        ("roles/viewer", by_id, "project number"),
    ] {
        let policy = json!({"policy": {"bindings": [{"role": role, "members": [member]}]}});
        let error = emulator.refused("POST folders/7:setIamPolicy", policy);
        assert!(error.starts_with("400") && error.contains(cause), "{error}");
    }
}

#[test]
fn the_workspace_mapping_holds_for_the_emulator_and_for_a_broker_inside_it() {
    let sandbox = sandbox!();
    let mapping = ("SA_MAPPING_CONFIG", json!({"acme/network": DEPLOYER}).to_string());
    let emulator = Emulated::run(&sandbox, sandbox.federant(&["emulate"]).envs([mapping.clone()]));
    let run: Value =
        serde_json::from_str(&emulator.mint("--run-token --as terraform:apply")).unwrap();
    let mut serve = sandbox.federant(&["serve", "--listen", "127.0.0.1:0"]);
    let broker = Served::start(serve.envs(&emulator.variables).envs([mapping]));
    let at_broker = emulator.client.post(format!("{}/generate_token", broker.url));
    for request in [emulator.request("POST", "/generate_token"), at_broker] {
        let token = send(request.json(&run)).field("token").to_owned();
        assert_eq!(emulator.get(&format!("/tokeninfo?access_token={token}")).status, 200);
    }
    assert!(!emulator.state().contains("acme/network"));
    drop(emulator);

    for (mapping, cause) in [("{", "not valid JSON"), (r#"{"a/b": "c"}"#, "not a service account")]
    {
        let mut emulate = sandbox.federant(&["emulate", "--", "true"]);
        let refused = Ran::of(emulate.env("SA_MAPPING_CONFIG", mapping));
        assert!(refused.code == Some(2) && refused.stderr.contains(cause), "{refused}");
    }
}
