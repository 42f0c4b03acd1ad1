//! Pools and providers in the admin API.

use federant_testkit::http_client::JWT;
use federant_testkit::sandbox;
use insta::assert_snapshot;
use serde_json::{Value, json};

use crate::emulated::{Emulated, GITHUB, POOL, POOLS, quickstart};

fn github() -> Value {
    json!({
        "attributeMapping": {"google.subject": "assertion.sub", "attribute.repository_id": "assertion.repository_id"},
        "attributeCondition": "assertion.repository_owner_id == '1000001'",
        "oidc": {"issuerUri": "https://token.actions.githubusercontent.com/"},
    })
}

fn with(mut body: Value, field: &str, value: Value) -> Value {
    body[field] = value;
    body
}

#[test]
fn a_project_exists_from_its_first_use_with_the_same_number_everywhere() {
    let (here, there) = (sandbox!(), sandbox!());
    let project = Emulated::start(&here, &[]).read("projects/acme-prod");
    assert_eq!(Emulated::start(&there, &[]).read("projects/acme-prod"), project);
    let number = project["projectNumber"].as_str().unwrap();
    assert_eq!(number.parse::<i64>().unwrap().to_string(), number);

    let restarted = Emulated::start(&here, &[]);
    assert_eq!(restarted.read(&format!("projects/{number}")), project);
    assert_eq!(restarted.read("projects"), json!({"projects": [project]}));
    assert!(restarted.refused("GET projects/42", Value::Null).contains("--project-number ID=42"));
    assert!(restarted.refused("GET projects/Not_One", Value::Null).starts_with("400"));
    assert_eq!(restarted.read("projects/example.com:app")["projectId"], "example.com:app");
}

#[test]
fn what_is_created_reads_back_and_decides_at_once() {
    let sandbox = sandbox!();
    let emulator = Emulated::start(&sandbox, &["--project-number", "acme-prod=123456789012"]);
    let body = json!({"display_name": "Pipelines", "disabled": false, "description": null, "mode": "FEDERATION_ONLY"});
    let operation = emulator.ok(&format!("POST {POOLS}?workloadIdentityPoolId=pipelines"), body);
    let pool = json!({"name": POOL, "displayName": "Pipelines", "state": "ACTIVE", "mode": "FEDERATION_ONLY"});
    assert_eq!(emulator.read(POOL), pool);
    let kind = "type.googleapis.com/google.iam.v1.WorkloadIdentityPool";
    assert_eq!(operation["response"], with(pool, "@type", kind.into()));
    assert_eq!(operation["done"], true);
    assert_eq!(emulator.read(operation["name"].as_str().unwrap()), operation);
    assert!(
        emulator.refused(&format!("GET {POOL}/operations/1-2"), Value::Null).starts_with("404")
    );

    emulator.ok(&format!("POST {POOL}/providers?workloadIdentityPoolProviderId=github"), github());
    let expected = with(with(github(), "name", GITHUB.into()), "state", "ACTIVE".into());
    assert_eq!(emulator.read(GITHUB), expected);
    emulator.federated();
    emulator.await_log("POST projects/acme-prod/pools/pipelines");
}

#[test]
fn invalid_writes_get_googles_errors() {
    let sandbox = sandbox!();
    let emulator = Emulated::with_setup(&sandbox, &quickstart());
    let pool =
        |id, body| emulator.refused(&format!("POST {POOLS}?workloadIdentityPoolId={id}"), body);
    let provider = |field, value| {
        let line = format!("POST {POOL}/providers?workloadIdentityPoolProviderId=other");
        emulator.refused(&line, with(github(), field, value))
    };
    let errors = [
        pool("pipelines", json!({})),
        pool("gcp-pool", json!({})),
        pool("a/b", json!({})),
        pool("long", json!({"displayName": "x".repeat(33)})),
        pool("typed", json!({"disabled": "yes"})),
        provider("attributeCondition", Value::Null),
        provider("attributeCondition", "true".into()),
        provider("attributeCondition", "assertion.ref == 'x' && repository == 'y'".into()),
        provider(
            "attributeMapping",
            json!({"google.subject": "assertion.sub", "assertion.aud": "assertion.aud"}),
        ),
        provider("attributeMapping", json!({"attribute.a": "assertion.sub"})),
        provider("oidc", json!({"issuerUri": "http://example.com"})),
        provider("oidc", json!({"issuerUri": "https://example.com", "jwksJson": "{"})),
        provider("oidc", json!({"issuerUri": "https://example.com", "allowedAudiences": "a"})),
        provider("attributeMapping", json!(["google.subject"])),
        provider("oidc", Value::Null),
        provider("aws", json!({"accountId": "111122223333"})),
        provider("actorProviders", json!([GITHUB])),
        emulator.refused(
            &format!("POST {POOLS}/absent/providers?workloadIdentityPoolProviderId=other"),
            github(),
        ),
        emulator.refused(&format!("PATCH {GITHUB}"), json!({})),
        emulator.refused(&format!("PATCH {POOL}?updateMask=state"), json!({})),
        emulator.refused(&format!("PATCH {GITHUB}?updateMask=attributeCondition"), json!({})),
    ];
    assert_snapshot!(errors.join("\n"), @r#"
    409 ALREADY_EXISTS: Requested entity already exists
    400 INVALID_ARGUMENT: the pool id `gcp-pool` starts with `gcp-`, which Google reserves
    400 INVALID_ARGUMENT: the pool id `a/b` must be 4 to 32 lower-case letters, digits or hyphens
    400 INVALID_ARGUMENT: there are 33 characters in `display_name`, and Google's limit is 32
    400 INVALID_ARGUMENT: Invalid JSON payload received. invalid type: string "yes", expected a boolean
    400 INVALID_ARGUMENT: The attribute condition must reference one of the provider's claims. For more information, see https://cloud.google.com/iam/docs/workload-identity-federation-with-deployment-pipelines#conditions
    400 INVALID_ARGUMENT: The attribute condition must reference one of the provider's claims. For more information, see https://cloud.google.com/iam/docs/workload-identity-federation-with-deployment-pipelines#conditions
    400 INVALID_ARGUMENT: unknown variable `repository`; write `assertion.repository` for a claim, or `'repository'` for a string
    400 INVALID_ARGUMENT: Invalid mapped attribute key: assertion.aud. Custom mapped attributes must be in format 'attribute.{custom_attribute}'
    400 INVALID_ARGUMENT: `attribute_mapping` must map `google.subject`; for most issuers, map it to `assertion.sub`
    400 INVALID_ARGUMENT: Invalid OIDC issuer URI. The scheme must be https.
    400 INVALID_ARGUMENT: Input JWK is not in a valid json format
    400 INVALID_ARGUMENT: a string stands where a list belongs
    400 INVALID_ARGUMENT: a list stands where a map belongs
    400 INVALID_ARGUMENT: Exactly one of oidc, aws, saml and x509 must be set.
    400 INVALID_ARGUMENT: Exactly one of oidc, aws, saml and x509 must be set.
    400 UNIMPLEMENTED: The Federant emulator does not implement a provider with actorProviders. No call reached Google.
    404 NOT_FOUND: Requested entity was not found.
    400 INVALID_ARGUMENT: An update mask is required.
    400 INVALID_ARGUMENT: Invalid update mask: state cannot be updated. These can: displayName, description, disabled.
    400 INVALID_ARGUMENT: The attribute condition must reference one of the provider's claims. For more information, see https://cloud.google.com/iam/docs/workload-identity-federation-with-deployment-pipelines#conditions
    "#);
    emulator.await_log("anyone can get a token from GitHub");
}

#[test]
fn a_patch_changes_only_what_its_mask_names() {
    let sandbox = sandbox!();
    let emulator = Emulated::with_setup(&sandbox, &quickstart());
    let token = emulator.mint("--provider github --as github:push");
    let before = emulator.read(GITHUB);
    let body =
        json!({"disabled": true, "displayName": "x", "oidc": {"allowedAudiences": ["other"]}});

    let line =
        format!("PATCH {GITHUB}?updateMask=oidc.allowed_audiences,oidc.jwksJson,aws.accountId");
    emulator.ok(&line, body.clone());
    let mut expected = before.clone();
    expected["oidc"]["allowedAudiences"] = json!(["other"]);
    assert_eq!(emulator.read(GITHUB), expected);
    assert_eq!(emulator.exchange(GITHUB, &token, JWT).body["error"], "invalid_grant");

    emulator.ok(&line, json!({}));
    assert_eq!(emulator.read(GITHUB), before);
    emulator.ok(&format!("PATCH {POOL}?update_mask=disabled"), body);
    assert_eq!(emulator.read(POOL), json!({"name": POOL, "state": "ACTIVE", "disabled": true}));
    assert_eq!(emulator.exchange(GITHUB, &token, JWT).body["error"], "invalid_target");
}

#[test]
fn a_deleted_pool_suspends_its_tokens_until_it_is_restored() {
    let sandbox = sandbox!();
    let emulator = Emulated::with_setup(&sandbox, &quickstart());
    emulator.ok(&format!("POST {POOLS}?workloadIdentityPoolId=second"), json!({}));
    let (federated, provider) = (emulator.federated(), emulator.read(GITHUB));
    emulator.ok(&format!("DELETE {POOL}"), Value::Null);
    assert_eq!(emulator.impersonate(&federated).status, 401);
    drop(emulator);

    // A member still names the pool, and the state must stay valid all the same.
    let emulator = Emulated::start(&sandbox, &[]);
    assert!(!sandbox.read("emulator.log").contains("error"), "{}", sandbox.read("emulator.log"));
    for name in [POOL, GITHUB] {
        let deleted = emulator.read(name);
        assert!(deleted["state"] == "DELETED" && deleted["expireTime"].is_string(), "{deleted}");
        let error = emulator.refused(&format!("PATCH {name}?updateMask=disabled"), json!({}));
        assert!(error.starts_with("400 FAILED_PRECONDITION"), "{error}");
    }
    let count = |query| {
        emulator.read(&format!("{POOLS}?{query}"))["workloadIdentityPools"]
            .as_array()
            .unwrap()
            .len()
    };
    assert_eq!((count("showDeleted=False"), count("showDeleted=True")), (1, 2));
    let again =
        emulator.refused(&format!("POST {POOLS}?workloadIdentityPoolId=pipelines"), json!({}));
    assert!(again.starts_with("409"), "{again}");

    emulator.ok(&format!("POST {POOL}:undelete"), json!({}));
    assert_eq!((emulator.read(GITHUB), emulator.impersonate(&federated).status), (provider, 200));
    assert!(emulator.refused(&format!("POST {POOL}:undelete"), json!({})).contains("not deleted"));
}

#[test]
fn a_deleted_provider_stops_only_new_exchanges() {
    let sandbox = sandbox!();
    let emulator = Emulated::with_setup(&sandbox, &quickstart());
    let (token, federated) = (emulator.mint("--as github:push"), emulator.federated());
    emulator.ok(&format!("DELETE {GITHUB}"), Value::Null);
    assert_eq!(emulator.exchange(GITHUB, &token, JWT).body["error"], "invalid_target");
    assert_eq!(emulator.impersonate(&federated).status, 200);
    assert_eq!(emulator.read(&format!("{POOL}/providers")), json!({}));
    let listed = emulator.read(&format!("{POOL}/providers?showDeleted=true"));
    assert_eq!(listed["workloadIdentityPoolProviders"][0]["state"], "DELETED");

    emulator.ok(&format!("POST {GITHUB}:undelete"), Value::Null);
    assert_eq!(emulator.exchange(GITHUB, &token, JWT).status, 200);
}

#[test]
fn pages_skip_nothing_when_the_list_changes_between_them() {
    let sandbox = sandbox!();
    let pools: String = (100..160).map(|number| format!("pool-{number}: {{}}, ")).collect();
    let setup = format!("version: 1\nprojects: {{acme-prod: {{number: 1, pools: {{{pools}}}}}}}");
    let emulator = Emulated::with_setup(&sandbox, &setup);
    let first = emulator.read(POOLS);
    assert_eq!(first["workloadIdentityPools"].as_array().unwrap().len(), 50);
    emulator.ok(&format!("DELETE {POOLS}/pool-100"), Value::Null);

    let token = first["nextPageToken"].as_str().unwrap();
    let last = emulator.read(&format!("{POOLS}?pageSize=10&pageToken={token}"));
    let names = last["workloadIdentityPools"].as_array().unwrap();
    assert!(names[0]["name"].as_str().unwrap().ends_with("pool-150"));
    assert_eq!((names.len(), &last["nextPageToken"]), (10, &Value::Null));
    for query in ["pageToken=junk", "pageSize=-1"] {
        assert!(emulator.refused(&format!("GET {POOLS}?{query}"), Value::Null).starts_with("400"));
    }
}
