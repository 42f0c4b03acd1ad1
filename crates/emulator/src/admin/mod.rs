//! Google's admin APIs: the resource hierarchy, pools, providers, service accounts, roles and policies.
//!
//! These modules turn Google's JSON into the set-up model and back. What is valid is for core's
//! validator to say, when the store compiles a change. Each route names the permission that it needs.

mod accounts;
mod deny;
pub(crate) mod fields;
mod folders;
mod found;
mod inventory;
mod operations;
mod paging;
pub(crate) mod policies;
mod pools;
pub(crate) mod projects;
mod providers;
mod request;
mod roles;
mod service_usage;
mod wording;

use federant_broker::audit::Severity;
use federant_broker::server::{self, Response};
use federant_core::model::Target;
use federant_core::text::redacted;
use federant_core::wire::iam::ApiError;
use serde_json::{Value, json};

use crate::access::Caller;
use crate::call::Call;
use crate::services::Services;
pub(crate) use paging::List;
pub(crate) use request::Admin;
use request::{Answer, is_version, no_such_entity, precondition};

/// The verbs that some API takes with `GET`. All others need `POST`.
const READING_VERBS: [&str; 4] =
    ["getEffectivePolicy", "getIamPolicy", "listAttestationRules", "searchAllIamPolicies"];

pub(crate) fn respond(services: &Services, call: &Call) -> Option<Response> {
    let (path, verb) = split_verb(call.path());
    let segments: Vec<&str> = path.split('/').skip(1).collect();
    let (version, path) = segments.split_first().filter(|(version, _)| is_version(version))?;
    let admin = Admin { services, call, action: verb.unwrap_or(call.method().as_str()) };
    let is_post = call.method() == http::Method::POST;
    let answer = match (path, admin.action, call.caller()) {
        // Clients ask with any token, and take a failure for a reason to ask again.
        ([.., "allowedLocations"], "GET", _) => Ok(json!({"encodedLocations": "0x0"})),
        _ if verb.is_some_and(|verb| !is_post && !READING_VERBS.contains(&verb)) => return None,
        (["projects", _, _, _, ..], "getIamPolicy" | "setIamPolicy", _) if !call.is_emulated() => {
            route_policy(admin, path)
        }
        _ if !call.is_emulated() => return None,
        (_, _, Caller::Anonymous | Caller::Unrecognized) => Err(ApiError::unauthenticated()),
        _ => route(admin, version, path).transpose()?,
    };
    Some(match answer {
        Ok(reply) => server::json(200, &reply),
        Err(error) => {
            // Terraform learns from a 404 that something is gone, which is no fault.
            if error.error.code != 404 {
                let cause = wording::cause(&error);
                services
                    .notice(Severity::Warning, &format!("{} refused: {cause}", admin.summary()));
            }
            server::api_error(&error)
        }
    })
}

/// A project's id may hold a colon too, after a domain.
fn split_verb(path: &str) -> (&str, Option<&str>) {
    let is_domain = |name: &str| {
        let last = name.split_once("/projects/").map(|(_, last)| last);
        last.is_some_and(|last| last.contains('.') && !last.contains(['/', ':']))
    };
    match path.rsplit_once(':') {
        Some((name, verb)) if !verb.contains(['/', '@']) && !is_domain(name) => (name, Some(verb)),
        _ => (path, None),
    }
}

/// `None` if there is no such method.
fn route(admin: Admin<'_>, version: &str, path: &[&str]) -> Result<Option<Value>, ApiError> {
    let find = |project| projects::find(admin, project);
    match path {
        ["projects"] => projects::route_all(admin, version),
        ["projects", project, "serviceAccounts", rest @ ..] => {
            accounts::route(admin, project, rest)
        }
        ["projects", project, "locations", "global", "workloadIdentityPools", rest @ ..] => {
            pools::route(admin, &find(project)?, rest)
        }
        ["projects", _, "locations", other, "workloadIdentityPools", ..] => {
            Err(ApiError::invalid_argument(format!(
                "The location {} is not valid for a pool. It must be global.",
                redacted(other)
            )))
        }
        ["projects", project, "services", rest @ ..] => {
            service_usage::route(admin, &find(project)?, rest)
        }
        ["projects", project, "roles", rest @ ..] => {
            roles::route(admin, &find(project)?.target(), rest)
        }
        ["projects", project] if admin.action == "searchAllIamPolicies" => {
            inventory::search_policies(admin, &find(project)?).map(Some)
        }
        ["projects", project, "policies", constraint] if admin.action == "getEffectivePolicy" => {
            inventory::effective_policy(admin, &find(project)?, constraint).map(Some)
        }
        ["projects", project, rest @ ..] => projects::route(admin, version, &find(project)?, rest),
        [collection @ ("folders" | "organizations"), rest @ ..] => {
            folders::route(admin, collection, rest)
        }
        ["policies", rest @ ..] => deny::route(admin, rest),
        ["operations", name] if admin.action == "GET" => {
            let container = operations::container_of(name).ok_or_else(no_such_entity)?;
            let state = &admin.current().state;
            let shown = if container.is_project() {
                find(container.name())?.show(state, version)
            } else {
                folders::show(state, &container)
            };
            Ok(Some(operations::of_container(&container, shown)))
        }
        // gcloud asks, to warn of permissions that are still being tested.
        ["permissions"] if admin.action == "queryTestablePermissions" => Ok(Some(json!({}))),
        _ => Ok(None),
    }
}

/// The policy of a resource of any other API, such as a secret. It is taken to exist.
fn route_policy(admin: Admin<'_>, path: &[&str]) -> Answer {
    let [_, project, rest @ ..] = path else { return Err(no_such_entity()) };
    let project = projects::find(admin, project)?.target();
    let target = Target::named(&format!("{}/{}", project.full_name(), rest.join("/")));
    let collection = rest.iter().rev().nth(1).copied().unwrap_or_default();
    admin.require_on(&format!("{}.{collection}", admin.call.api()), &target)?;
    if admin.action == "getIamPolicy" {
        policies::get(admin, &target)
    } else {
        policies::set(admin, &target)
    }
}
