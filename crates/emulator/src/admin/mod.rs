//! Google's admin API: projects, pools, providers, service accounts and their policies.
//!
//! These modules turn Google's JSON into the set-up model and back. What is valid is for core's
//! validator to say, when the store compiles a change.

mod accounts;
mod fields;
mod operations;
mod paging;
mod policies;
mod pools;
mod projects;
mod providers;
mod service_usage;
mod trust;
mod wording;

use std::sync::Arc;

use federant_broker::CheckedPolicy;
use federant_broker::audit::Severity;
use federant_broker::server::{self, Response};
use federant_core::source::Span;
use federant_core::text::redacted;
use federant_core::wire::iam::ApiError;
use serde_json::{Value, json};

pub(crate) use projects::overview;

use crate::call::Call;
use crate::google::AccessToken;
use crate::store::{Rejected, Snapshot, State};
use crate::{ADMIN_EMAIL, Services};

type Answer = Result<Value, ApiError>;

/// One request by the admin.
#[derive(Clone, Copy)]
struct Admin<'a> {
    services: &'a Services,
    call: &'a Call,
    /// The HTTP method, or the verb after the path's colon.
    action: &'a str,
}

pub(crate) fn respond(services: &Services, call: &Call) -> Option<Response> {
    let (path, verb) = split_verb(call.path());
    let segments: Vec<&str> = path.split('/').skip(1).collect();
    let [version @ ("v1" | "v1beta" | "v1beta1" | "v3"), "projects", rest @ ..] = &segments[..]
    else {
        return None;
    };
    let admin = Admin { services, call, action: verb.unwrap_or(call.method().as_str()) };
    let is_post = call.method() == http::Method::POST;
    let answer = match (rest, admin.action) {
        // Clients ask with any token, and take a failure for a reason to ask again.
        ([.., "allowedLocations"], "GET") => Ok(json!({"encodedLocations": "0x0"})),
        _ if verb.is_some_and(|verb| !is_post && verb != "listAttestationRules") => return None,
        _ => match admin.authenticate(rest) {
            Ok(()) => admin.route(version, rest).transpose()?,
            Err(refusal) => Err(refusal),
        },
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

impl Admin<'_> {
    fn authenticate(&self, path: &[&str]) -> Result<(), ApiError> {
        let token = self.call.bearer_token().unwrap_or_default();
        if self.services.keys.secret.is_admin_token(token) {
            return Ok(());
        }
        let account =
            AccessToken::open(self.services, token).ok_or_else(ApiError::unauthenticated)?;
        // Google's libraries look their project up with whatever token they have.
        if let ([_], "GET") = (path, self.action) {
            return Ok(());
        }
        let message = format!(
            "Permission denied to {}. Only the emulator's admin may use this API; in gcloud, run \
             `gcloud config set account {ADMIN_EMAIL}`.",
            account.email
        );
        Err(ApiError::new(403, "PERMISSION_DENIED", message))
    }

    /// `None` if there is no such method.
    fn route(self, version: &str, path: &[&str]) -> Result<Option<Value>, ApiError> {
        match path {
            [] => projects::route_all(self),
            [project, "serviceAccounts", rest @ ..] => accounts::route(self, project, rest),
            [project, "locations", "global", "workloadIdentityPools", rest @ ..] => {
                pools::route(self, &projects::find(self, project)?, rest)
            }
            [_, "locations", other, "workloadIdentityPools", ..] => {
                Err(ApiError::invalid_argument(format!(
                    "The location {} is not valid for a pool. It must be global.",
                    redacted(other)
                )))
            }
            [project, "services", rest @ ..] => {
                service_usage::route(self, &projects::find(self, project)?, rest)
            }
            [project, rest @ ..] => {
                projects::route(self, version, &projects::find(self, project)?, rest)
            }
        }
    }

    fn current(self) -> Arc<Snapshot> {
        self.services.store.current()
    }

    /// Makes the change that the request asks for, and tells of it.
    fn change<T>(
        self,
        edit: impl FnOnce(&mut State, &Span) -> Result<T, ApiError>,
    ) -> Result<T, ApiError> {
        let Services { store, broker, .. } = self.services;
        match store.change(edit, |after| {
            broker.set_policy(CheckedPolicy::danger_unchecked(Arc::clone(&after.policy)))
        }) {
            Ok((result, warnings)) => {
                self.services.notice(Severity::Info, &self.summary());
                for warning in warnings {
                    let warning = format!("warning: {}", wording::explained(&warning));
                    self.services.notice(Severity::Warning, &warning);
                }
                Ok(result)
            }
            Err(Rejected::Refused(error)) => Err(error),
            Err(Rejected::Invalid(problems)) => Err(wording::invalid(&problems)),
        }
    }

    /// Such as `POST projects/demo/pools/pipelines/providers/github`.
    fn summary(self) -> String {
        let id = ["workloadIdentityPoolId", "workloadIdentityPoolProviderId"]
            .into_iter()
            .find_map(|name| Some(format!("/{}", self.call.query(name)?)));
        let path = self.call.path().split_once("/projects").map_or("", |(_, path)| path);
        let path = path.replace("locations/global/workloadIdentityPools", "pools");
        redacted(&format!("{} projects{path}{}", self.call.method(), id.unwrap_or_default()))
    }
}

fn precondition(message: impl Into<String>) -> ApiError {
    ApiError::new(400, "FAILED_PRECONDITION", message)
}

fn no_such_entity() -> ApiError {
    ApiError::not_found("Requested entity was not found.")
}
