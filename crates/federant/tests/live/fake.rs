//! One project at Google, with faults that the emulator does not have.

use std::process::Command;

use federant_testkit::Sandbox;
use federant_testkit::fake::{Answer, Call, Fake};
use serde_json::{Value, json};

use crate::{DEPLOYER, PROVIDER};

pub(crate) const TOKEN: &str = "token-of-the-user";

const POOL: &str = "projects/123456789012/locations/global/workloadIdentityPools/github";

/// `fault` answers in place of the project where it wishes to.
pub(crate) fn google(
    accounts: usize,
    fault: impl Fn(&Call) -> Option<Answer> + Send + Sync + 'static,
) -> Fake {
    Fake::http(move |call| match call.bearer_token() {
        TOKEN => fault(call).unwrap_or_else(|| Answer::json(200, reply(call, accounts))),
        _ => refusal(401, "ACCESS_TOKEN_EXPIRED"),
    })
}

pub(crate) fn refusal(code: u16, reason: &str) -> Answer {
    let details = json!([{"reason": reason, "metadata": {"consumer": "projects/123456789012"}}]);
    Answer::json(code, json!({"error": {"code": code, "message": "No.", "details": details}}))
}

/// A command that has the fake for every API, and no credentials yet.
pub(crate) fn pointed_at(google: &Fake, sandbox: &Sandbox, arguments: &[&str]) -> Command {
    let mut command = sandbox.federant(&[arguments, &["--format", "json"]].concat());
    for api in ["IAM", "CLOUDRESOURCEMANAGER", "SERVICEUSAGE", "CLOUDASSET", "ORGPOLICY"] {
        command.env(format!("CLOUDSDK_API_ENDPOINT_OVERRIDES_{api}"), format!("{}/", google.url));
    }
    command
}

fn reply(call: &Call, accounts: usize) -> Value {
    let (name, verb) = call.path.split_once(':').unwrap_or((&call.path, ""));
    let is_post = ["getIamPolicy", "getAncestry"].contains(&verb);
    assert_eq!(call.method, if is_post { "POST" } else { "GET" }, "{call:?}");
    if verb == "getIamPolicy" {
        let in_body = call.json()["options"]["requestedPolicyVersion"] == 3;
        let in_query = call.query == "options.requestedPolicyVersion=3";
        assert!(if name.contains("/serviceAccounts/") { in_query } else { in_body }, "{call:?}");
    }
    let member = format!("principalSet://iam.googleapis.com/{POOL}/attribute.repository/acme/app");
    let id = |kind: &str, id: &str| json!({"resourceId": {"type": kind, "id": id}});
    match (name.rsplit('/').next().unwrap(), verb) {
        ("acme-prod", "") => {
            json!({"name": "projects/123456789012", "projectId": "acme-prod", "parent": "folders/7"})
        }
        (_, "getAncestry") => {
            json!({"ancestor": [id("project", "acme-prod"), id("folder", "7"), id("organization", "9")]})
        }
        ("workloadIdentityPools", _) => json!({"workloadIdentityPools": [
            {"name": POOL, "state": "ACTIVE"},
            {"name": format!("{POOL}-old"), "state": "DELETED"},
        ]}),
        ("providers", _) => json!({"workloadIdentityPoolProviders": [{
            "name": PROVIDER,
            "attributeCondition": "assertion.repository_owner_id == '1000001'",
            "attributeMapping": {
                "google.subject": "assertion.sub",
                "attribute.repository": "assertion.repository",
            },
            "oidc": {"issuerUri": "https://token.actions.githubusercontent.com"},
        }]}),
        ("serviceAccounts", _) => page_of_accounts(call, accounts),
        (DEPLOYER, "getIamPolicy") => {
            json!({"bindings": [{"role": "roles/iam.workloadIdentityUser", "members": [member]}]})
        }
        (_, "getIamPolicy") => json!({"etag": "ACAB"}),
        ("services", _) => services(&["iam", "iamcredentials", "sts"]),
        _ => json!({}),
    }
}

pub(crate) fn services(names: &[&str]) -> Value {
    let service = |name| {
        let name = format!("projects/123456789012/services/{name}.googleapis.com");
        json!({"name": name, "state": "ENABLED"})
    };
    json!({"services": Vec::from_iter(names.iter().map(service))})
}

/// The deployer comes last, so that only a reader of every page finds it.
fn page_of_accounts(call: &Call, count: usize) -> Value {
    let number = |name: &str| {
        let value = call.query.split('&').find_map(|pair| pair.strip_prefix(name));
        value.map(|value| value.parse::<usize>().unwrap())
    };
    let start = number("pageToken=").unwrap_or(0);
    let end = count.min(start + number("pageSize=").unwrap_or(20).min(100));
    let account = |at| {
        let other = format!("account-{at}@acme-prod.iam.gserviceaccount.com");
        let email = if at + 1 == count { DEPLOYER } else { &other };
        json!({"name": format!("projects/acme-prod/serviceAccounts/{email}"), "email": email})
    };
    let mut page = json!({"accounts": Vec::from_iter((start..end).map(account))});
    if end < count {
        page["nextPageToken"] = end.to_string().into();
    }
    page
}
