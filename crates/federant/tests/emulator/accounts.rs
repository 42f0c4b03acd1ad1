//! Service accounts and IAM policies in the admin API.

use federant_testkit::http_client::send;
use federant_testkit::sandbox;
use insta::assert_snapshot;
use serde_json::{Value, json};

use crate::emulated::{DEPLOYER, Emulated, POOL, quickstart};

const ACCOUNTS: &str = "projects/acme-prod/serviceAccounts";
const ACCOUNT: &str = "projects/-/serviceAccounts/deployer@acme-prod.iam.gserviceaccount.com";
const USER: &str = "roles/iam.workloadIdentityUser";

fn whole_pool() -> String {
    format!("principalSet://iam.googleapis.com/{POOL}/*")
}

#[test]
fn an_account_is_created_changed_and_found_by_either_name() {
    let sandbox = sandbox!();
    let emulator = Emulated::start(&sandbox, &[]);
    let body = json!({"accountId": "deployer", "serviceAccount": {"displayName": "One"}});
    let created = emulator.ok(&format!("POST {ACCOUNTS}"), body.clone());
    let id = created["uniqueId"].as_str().unwrap();
    let mut fields: Vec<_> = created.as_object().unwrap().keys().collect();
    fields.sort();
    assert_eq!(
        fields,
        ["displayName", "email", "etag", "name", "oauth2ClientId", "projectId", "uniqueId"]
    );
    assert_eq!(created["name"], format!("{ACCOUNTS}/{DEPLOYER}"));
    assert_eq!(emulator.read(&format!("projects/-/serviceAccounts/{id}")), created);
    assert_eq!(emulator.read(&ACCOUNT.replace('@', "%40")), created);
    assert_eq!(emulator.read(ACCOUNTS), json!({"accounts": [created]}));

    let update = json!({"serviceAccount": {"displayName": "Two", "description": "x"}, "updateMask": "display_name"});
    let updated = emulator.ok(&format!("PATCH {ACCOUNT}"), update);
    assert_eq!((&updated["displayName"], &updated["description"]), (&json!("Two"), &Value::Null));

    let errors = [
        emulator.refused(&format!("POST {ACCOUNTS}"), body),
        emulator.refused(&format!("POST {ACCOUNTS}"), json!({"accountId": "short"})),
        emulator.refused(&format!("POST {ACCOUNTS}"), json!({"accountId": "Upper-case"})),
        emulator.refused(
            &format!("GET {ACCOUNTS}/nobody@acme-prod.iam.gserviceaccount.com"),
            Value::Null,
        ),
        emulator.refused(&format!("POST {ACCOUNT}/keys"), json!({})),
    ];
    assert_snapshot!(errors.join("\n"), @r#"
    409 ALREADY_EXISTS: Service account deployer already exists within project projects/acme-prod.
    400 INVALID_ARGUMENT: The account ID "short" does not have a length between 6 and 30.
    400 INVALID_ARGUMENT: The account ID "Upper-case" does not match the regular expression [a-z]([-a-z0-9]*[a-z0-9]).
    404 NOT_FOUND: Unknown service account
    400 UNIMPLEMENTED: The Federant emulator does not implement POST 127.0.0.1/v1/projects/-/serviceAccounts/deployer@acme-prod.iam.gserviceaccount.com/keys. No call reached Google.
    "#);
}

#[test]
fn an_accounts_tokens_work_only_while_it_does() {
    let sandbox = sandbox!();
    let emulator = Emulated::with_setup(&sandbox, &quickstart());
    let federated = emulator.federated();
    let token = emulator.impersonate(&federated).field("accessToken").to_owned();
    let statuses = || {
        let info = emulator.get(&format!("/tokeninfo?access_token={token}"));
        (info.status, emulator.impersonate(&federated).status)
    };
    let id = emulator.read(ACCOUNT)["uniqueId"].as_str().unwrap().to_owned();
    let undelete = format!("POST projects/-/serviceAccounts/{id}:undelete");

    emulator.ok(&format!("POST {ACCOUNT}:disable"), json!({}));
    assert_eq!(statuses(), (400, 403));
    emulator.ok(&format!("POST {ACCOUNT}:enable"), json!({}));
    assert_eq!(statuses(), (200, 200));
    emulator.ok(&format!("DELETE {ACCOUNT}"), Value::Null);
    assert_eq!(statuses(), (400, 404));

    let namesake = emulator.ok(&format!("POST {ACCOUNTS}"), json!({"accountId": "deployer"}));
    assert_ne!(namesake["uniqueId"], id);
    assert_eq!(statuses(), (400, 403));
    assert!(emulator.refused(&undelete, json!({})).starts_with("400 FAILED_PRECONDITION"));
    emulator.ok(&format!("DELETE {ACCOUNT}"), Value::Null);
    assert_eq!(emulator.ok(&undelete, json!({}))["restoredAccount"]["uniqueId"], id);
    assert_eq!(statuses(), (200, 200));
}

#[test]
fn of_several_writers_with_one_etag_only_one_wins() {
    let sandbox = sandbox!();
    let emulator = Emulated::with_setup(&sandbox, &quickstart());
    for owner in [ACCOUNT, "projects/acme-prod"] {
        let policy = emulator.ok(&format!("POST {owner}:getIamPolicy"), Value::Null);
        let (line, body) = (format!("POST {owner}:setIamPolicy"), json!({"policy": policy}));
        let writers = [(); 6].map(|()| emulator.admin_request(&line, &body));
        let writers = writers.map(|request| std::thread::spawn(|| send(request).status));
        let mut statuses = writers.map(|writer| writer.join().unwrap());
        statuses.sort_unstable();
        assert_eq!(statuses, [200, 409, 409, 409, 409, 409]);
        assert!(emulator.refused(&line, body).starts_with("409 ABORTED: There were concurrent"));
    }
}

#[test]
fn bindings_take_effect_at_once_and_a_projects_are_inherited() {
    let sandbox = sandbox!();
    let emulator = Emulated::with_setup(&sandbox, &quickstart());
    let federated = emulator.federated();
    emulator.ok(&format!("POST {ACCOUNT}:setIamPolicy"), json!({"policy": {}}));
    assert_eq!(emulator.impersonate(&federated).status, 403);

    assert_eq!(
        emulator.ok("POST projects/acme-prod:getIamPolicy", json!({})),
        json!({"etag": "ACAB"})
    );
    let binding = json!({"role": USER, "members": [whole_pool()]});
    let policy = json!({"etag": "ACAB", "bindings": [binding, binding, {"role": "roles/viewer"}]});
    let set = emulator.ok("POST projects/123456789012:setIamPolicy", json!({"policy": policy}));
    assert_eq!(set["bindings"], json!([binding]));
    assert_eq!(emulator.impersonate(&federated).status, 200);
}

#[test]
fn conditions_need_version_three() {
    let sandbox = sandbox!();
    let emulator = Emulated::with_setup(&sandbox, &quickstart());
    let (get, set) =
        (format!("POST {ACCOUNT}:getIamPolicy"), format!("POST {ACCOUNT}:setIamPolicy"));
    let condition =
        json!({"title": "past", "expression": "request.time < timestamp('2020-01-01T00:00:00Z')"});
    let bindings = json!([{"role": USER, "members": [whole_pool()], "condition": condition}]);
    assert!(
        emulator.refused(&set, json!({"policy": {"bindings": bindings}})).contains("at least 3")
    );
    let policy = emulator.ok(&set, json!({"policy": {"version": 3, "bindings": bindings}}));
    assert_eq!((&policy["version"], &policy["bindings"]), (&json!(3), &bindings));
    assert_eq!(emulator.impersonate(&emulator.federated()).status, 403);

    assert_eq!(
        emulator.ok(&format!("{get}?options.requestedPolicyVersion=3"), Value::Null),
        policy
    );
    assert_eq!(emulator.ok(&get, json!({"options": {"requestedPolicyVersion": 3}})), policy);
    let old = emulator.ok(&get, Value::Null);
    assert!(old["bindings"][0]["role"].as_str().unwrap().starts_with(&format!("{USER}_withcond_")));
    assert!(emulator.refused(&set, json!({"policy": old})).contains("at least 3"));
}

#[test]
fn bad_bindings_get_googles_errors() {
    let sandbox = sandbox!();
    let emulator = Emulated::with_setup(&sandbox, &quickstart());
    let bind = |role, members: Value| {
        let policy = json!({"bindings": [{"role": role, "members": members}]});
        emulator.refused(&format!("POST {ACCOUNT}:setIamPolicy"), json!({"policy": policy}))
    };
    let errors = [
        bind(USER, json!(["repo:acme/app"])),
        bind(USER, json!([whole_pool().replace("pipelines", "absent")])),
        bind(USER, json!([whole_pool().replace("123456789012", "acme-prod")])),
        bind("iam.workloadIdentityUser", json!([whole_pool()])),
        bind(USER, (0..1501).map(|number| format!("user:{number}@example.com")).collect()),
    ];
    assert_snapshot!(errors.join("\n"), @r"
    400 INVALID_ARGUMENT: The member repo:acme/app is of an unknown type. Please set a valid type prefix for the member.
    400 INVALID_ARGUMENT: Identity Pool does not exist (projects/123456789012/locations/global/workloadIdentityPools/absent). Please check that you specified a valid resource name as returned in the `name` attribute in the configuration API.
    400 INVALID_ARGUMENT: the member `principalSet://iam.googleapis.com/projects/acme-prod/locations/global/workloadIdentityPools/pipelines/*` is invalid: it has the project id in `projects/acme-prod`, where Google requires the project number; write `principalSet://iam.googleapis.com/projects/123456789012/locations/global/workloadIdentityPools/pipelines/*`
    400 INVALID_ARGUMENT: `iam.workloadIdentityUser` is not the name of a role; did you mean `roles/iam.workloadIdentityUser`?
    400 INVALID_ARGUMENT: there are 1501 members in this policy, and Google's limit is 1500
    ");
}
