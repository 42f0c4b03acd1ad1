//! One call to an API that reads or changes the state.

use std::sync::Arc;

use federant_broker::CheckedPolicy;
use federant_broker::audit::Severity;
use federant_core::model::Target;
use federant_core::source::Span;
use federant_core::text::redacted;
use federant_core::wire::iam::ApiError;
use serde_json::Value;

use super::wording;
use crate::ADMIN_EMAIL;
use crate::access::Caller;
use crate::call::Call;
use crate::services::Services;
use crate::store::{Rejected, Snapshot, State};

pub(crate) type Answer = Result<Value, ApiError>;

#[derive(Clone, Copy)]
pub(crate) struct Admin<'a> {
    pub(crate) services: &'a Services,
    pub(crate) call: &'a Call,
    /// The HTTP method, or the verb after the path's colon.
    pub(crate) action: &'a str,
}

impl Admin<'_> {
    pub(crate) fn current(self) -> Arc<Snapshot> {
        self.services.store.current()
    }

    /// For a call about one resource. `kind` is how its permissions start, such as `iam.roles`.
    pub(super) fn require_on(self, kind: &str, target: &Target) -> Result<(), ApiError> {
        let verb = match self.action {
            "GET" | "getAncestry" | "listAttestationRules" => "get",
            "PATCH" | "PUT" => "update",
            "DELETE" => "delete",
            "batchEnable" => "enable",
            verb => verb,
        };
        self.require(&format!("{kind}.{verb}"), target)
    }

    /// For a call that lists the resources of a kind in `parent`, or creates one.
    pub(super) fn require_in(self, kind: &str, parent: &Target) -> Result<(), ApiError> {
        let verb = if self.action == "GET" { "list" } else { "create" };
        self.require(&format!("{kind}.{verb}"), parent)
    }

    pub(super) fn require(self, permission: &str, target: &Target) -> Result<(), ApiError> {
        let caller = self.call.caller();
        let is_read = permission.ends_with(".get") || permission.ends_with(".list");
        caller.require_scope(if is_read {
            &["iam", "cloud-platform.read-only"]
        } else {
            &["iam"]
        })?;
        caller.require(&self.current().model, permission, target).map_err(|mut error| {
            if !matches!(caller, Caller::Anonymous | Caller::Unrecognized) {
                error.error.message += &format!(
                    " To act as the emulator's admin again, run `gcloud config set account {ADMIN_EMAIL}`."
                );
            }
            error
        })
    }

    /// Makes the change that the request asks for, and tells of it.
    pub(crate) fn change<T>(
        self,
        edit: impl FnOnce(&mut State, &Span) -> Result<T, ApiError>,
    ) -> Result<T, ApiError> {
        let Services { store, broker, .. } = self.services;
        let publish = |after: &Snapshot| {
            broker.set_policy(CheckedPolicy::danger_unchecked(Arc::clone(after.model.policy())));
        };
        match store.change(edit, publish) {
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
    pub(crate) fn summary(self) -> String {
        let id = ["workloadIdentityPoolId", "workloadIdentityPoolProviderId", "name"]
            .into_iter()
            .find_map(|name| Some(format!("/{}", self.call.query(name)?)));
        let path = self.call.path().trim_start_matches('/');
        let path = match path.split_once('/') {
            Some((version, rest)) if is_version(version) => rest,
            _ => path,
        };
        let path = path.replace("locations/global/workloadIdentityPools", "pools");
        redacted(&format!("{} {path}{}", self.call.method(), id.unwrap_or_default()))
    }
}

pub(super) fn is_version(segment: &str) -> bool {
    matches!(segment, "v1" | "v1beta" | "v1beta1" | "v2" | "v2beta" | "v3")
}

pub(super) fn precondition(message: impl Into<String>) -> ApiError {
    ApiError::new(400, "FAILED_PRECONDITION", message)
}

pub(super) fn no_such_entity() -> ApiError {
    ApiError::not_found("Requested entity was not found.")
}
