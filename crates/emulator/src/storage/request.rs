//! One call to Cloud Storage, and what it needs.

use federant_core::model::Target;
use federant_core::wire::iam::ApiError;

use crate::admin::Admin;
use crate::store::bucket_target;

/// The scopes beside `cloud-platform`, each allowing all that the one before does.
pub(super) const READ_ONLY: &str = "devstorage.read_only";
pub(super) const READ_WRITE: &str = "devstorage.read_write";
pub(super) const FULL_CONTROL: &str = "devstorage.full_control";

/// A call that concerns one bucket, which exists.
#[derive(Clone, Copy)]
pub(super) struct Bucket<'a> {
    pub(super) admin: Admin<'a>,
    pub(super) name: &'a str,
}

impl<'a> Bucket<'a> {
    pub(super) fn find(admin: Admin<'a>, name: &'a str) -> Result<Self, ApiError> {
        if !admin.current().state.has(&bucket_target(name)) {
            return Err(ApiError::not_found("The specified bucket does not exist."));
        }
        Ok(Self { admin, name })
    }

    pub(super) fn target(self) -> Target {
        bucket_target(self.name)
    }

    pub(super) fn require(self, permission: &str) -> Result<(), ApiError> {
        require(self.admin, permission, &self.target())
    }

    pub(super) fn require_on(self, object: &str, permission: &str) -> Result<(), ApiError> {
        let name = format!("{}/objects/{object}", self.target().full_name());
        require(self.admin, permission, &Target::named(&name))
    }
}

pub(super) fn require(admin: Admin<'_>, permission: &str, target: &Target) -> Result<(), ApiError> {
    let scopes: &[&str] = match permission.rsplit('.').next() {
        Some("get" | "list") => &[FULL_CONTROL, READ_WRITE, READ_ONLY, "cloud-platform.read-only"],
        Some("create" | "delete") => &[FULL_CONTROL, READ_WRITE],
        _ => &[FULL_CONTROL],
    };
    admin.call.caller().require_scope(scopes)?;
    admin.call.caller().require(&admin.current().model, permission, target)
}
