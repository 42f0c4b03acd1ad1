//! The calls that read across a project: Cloud Asset's search, and effective organization policies.

use std::collections::BTreeMap;

use federant_core::model::Target;
use federant_core::wire::iam::ApiError;
use serde_json::{Value, json};

use super::paging::List;
use super::projects::Project;
use super::{Admin, Answer, policies};

const LIST: List = List { key: "results", usual: 50, most: 500 };

/// The table of roles does not track the search's permission, which these hold.
const SEARCHING_ROLES: [&str; 3] =
    ["roles/cloudasset.viewer", "roles/iam.securityAuditor", "roles/viewer"];

/// The services of the collections whose names tell them.
const SERVICES: [(&str, &str); 9] = [
    ("datasets", "bigquery"),
    ("functions", "cloudfunctions"),
    ("jobs", "run"),
    ("keyRings", "cloudkms"),
    ("repositories", "artifactregistry"),
    ("secrets", "secretmanager"),
    ("services", "run"),
    ("subscriptions", "pubsub"),
    ("topics", "pubsub"),
];

/// Every policy in the project that has a binding.
pub(super) fn search_policies(admin: Admin<'_>, project: &Project) -> Answer {
    let scope = project.target();
    let has_role = |role: &&str| admin.call.caller().has_role(&admin.current().model, role, &scope);
    if SEARCHING_ROLES.iter().any(has_role) {
        admin.call.caller().require_scope(&[])?;
    } else {
        admin.require("cloudasset.assets.searchAllIamPolicies", &scope)?;
    }
    if admin.call.query("query").is_some_and(|query| !query.is_empty()) {
        return Err(ApiError::invalid_argument("The emulator's search takes no query."));
    }
    let snapshot = admin.current();
    let (model, state) = (&snapshot.model, &snapshot.state);
    // A bucket that a set-up only binds roles on may be in any project.
    let inside = model.targets().filter(|it| !matches!(model.contains(&scope, it), Ok(false)));
    let bound = inside.filter(|target| {
        !target.is_folder() && !target.is_organization() && !state.bindings(target).is_empty()
    });
    let by_name: BTreeMap<_, _> = bound.map(|it| (asset_name(it, project), it)).collect();
    LIST.page(admin, &by_name, |target| {
        json!({
            "resource": asset_name(target, project),
            "project": format!("projects/{}", project.number),
            "policy": {"bindings": policies::show_bindings(state.bindings(target), true)},
        })
    })
}

fn asset_name(target: &Target, project: &Project) -> String {
    let name = target.full_name();
    if target.is_account() {
        format!("//iam.googleapis.com/projects/{}/serviceAccounts/{name}", project.id)
    } else if target.is_project() {
        format!("//cloudresourcemanager.googleapis.com/{name}")
    } else if let Some(bucket) = name.strip_prefix("projects/_/buckets/") {
        format!("//storage.googleapis.com/{bucket}")
    } else {
        let known = SERVICES.iter().find(|(it, _)| name.split('/').any(|segment| segment == *it));
        format!("//{}.googleapis.com/{name}", known.map_or("emulator", |(_, service)| service))
    }
}

/// The emulator enforces no constraint.
pub(super) fn effective_policy(admin: Admin<'_>, project: &Project, constraint: &str) -> Answer {
    admin.require("orgpolicy.policy.get", &project.target())?;
    let is_list = constraint.starts_with("iam.workloadIdentityPool");
    let rule: Value = if is_list { json!({"allowAll": true}) } else { json!({"enforce": false}) };
    let name = format!("projects/{}/policies/{constraint}", project.number);
    Ok(json!({"name": name, "spec": {"rules": [rule]}}))
}
