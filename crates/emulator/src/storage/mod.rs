//! Just enough Cloud Storage to end a trial: buckets, their policies, and small objects.
//!
//! IAM decides every call. There are no ACLs, no versions of objects and no signed URLs.

mod buckets;
mod objects;
mod uploads;

use federant_broker::audit::Severity;
use federant_broker::server::{self, Response};
use federant_core::model::Target;
use federant_core::text::redacted;
use federant_core::wire::iam::ApiError;
use serde_json::{Value, json};

use crate::Services;
use crate::admin::Admin;
use crate::call::Call;
use crate::store::bucket_target;

const HOST: &str = "storage.googleapis.com";

/// The scopes beside `cloud-platform`, each allowing all that the one before does.
const READ_ONLY: &str = "devstorage.read_only";
const READ_WRITE: &str = "devstorage.read_write";
const FULL_CONTROL: &str = "devstorage.full_control";

type Reply = Result<Response, ApiError>;

/// A call that concerns one bucket, which exists.
#[derive(Clone, Copy)]
struct Bucket<'a> {
    admin: Admin<'a>,
    name: &'a str,
}

pub(crate) fn respond(services: &Services, call: &Call) -> Option<Response> {
    let admin = Admin { services, call, action: call.method().as_str() };
    let reply = match call.segments()[..] {
        ["storage", "v1", "b"] => buckets::route_all(admin),
        ["storage", "v1", "b", name, ref rest @ ..]
        | ["download", "storage", "v1", "b", name, ref rest @ ..] => {
            Bucket::find(admin, name).and_then(|bucket| bucket.route(rest))
        }
        ["upload", "storage", "v1", "b", name, "o"]
        | ["resumable", "upload", "storage", "v1", "b", name, "o"] => {
            Bucket::find(admin, name).and_then(uploads::route)
        }
        ["storage" | "download", "v1" | "storage", ..] => return None,
        // Go's library reads objects through the XML API.
        [name, ref object @ ..]
            if call.host() == HOST && admin.action == "GET" && !object.concat().is_empty() =>
        {
            let bucket = Bucket::find(admin, name);
            bucket.and_then(|bucket| objects::download(bucket, &object.join("/"))).map(Some)
        }
        _ => return None,
    };
    reply.unwrap_or_else(|error| Some(refusal(admin, &error)))
}

impl<'a> Bucket<'a> {
    fn find(admin: Admin<'a>, name: &'a str) -> Result<Self, ApiError> {
        if !admin.current().state.has(&bucket_target(name)) {
            return Err(ApiError::not_found("The specified bucket does not exist."));
        }
        Ok(Self { admin, name })
    }

    fn target(self) -> Target {
        bucket_target(self.name)
    }

    fn route(self, path: &[&str]) -> Result<Option<Response>, ApiError> {
        let wants_content = self.admin.call.query("alt").is_some_and(|form| form == "media");
        match (path, self.admin.action) {
            (["o"], "GET") => objects::list(self).map(Some),
            (["o", name @ ..], "GET") if wants_content => {
                objects::download(self, &name.join("/")).map(Some)
            }
            (["o", name @ ..], "GET") => objects::get(self, &name.join("/")).map(Some),
            (["o", name @ ..], "DELETE") => objects::delete(self, &name.join("/")).map(Some),
            _ => buckets::route(self, path),
        }
    }

    fn require(self, permission: &str) -> Result<(), ApiError> {
        require(self.admin, permission, &self.target())
    }

    fn require_on(self, object: &str, permission: &str) -> Result<(), ApiError> {
        let name = format!("{}/objects/{object}", self.target().full_name());
        require(self.admin, permission, &Target::named(&name))
    }
}

fn require(admin: Admin<'_>, permission: &str, target: &Target) -> Result<(), ApiError> {
    let scopes: &[&str] = match permission.rsplit('.').next() {
        Some("get" | "list") => &[FULL_CONTROL, READ_WRITE, READ_ONLY, "cloud-platform.read-only"],
        Some("create" | "delete") => &[FULL_CONTROL, READ_WRITE],
        _ => &[FULL_CONTROL],
    };
    admin.call.caller().require_scope(scopes)?;
    admin.call.caller().require(&admin.current().model, permission, target)
}

fn reply(json: &Value) -> Response {
    server::json(200, json)
}

fn no_content() -> Response {
    let mut response = Response::default();
    *response.status_mut() = http::StatusCode::NO_CONTENT;
    response
}

/// Cloud Storage has an older form of error than Google's other APIs.
fn refusal(admin: Admin<'_>, ApiError { error }: &ApiError) -> Response {
    if error.code != 404 {
        let line = format!("{} refused: {}", admin.summary(), error.message);
        admin.services.notice(Severity::Warning, &line);
    }
    let reason = match error.code {
        401 => "required",
        403 => "forbidden",
        404 => "notFound",
        409 => "conflict",
        412 => "conditionNotMet",
        _ => "invalid",
    };
    let errors = json!([{"message": error.message, "domain": "global", "reason": reason}]);
    let body = json!({"code": error.code, "message": error.message, "errors": errors});
    server::json(error.code, &json!({"error": body}))
}

fn invalid(what: &str, value: &str) -> ApiError {
    ApiError::invalid_argument(format!("Invalid {what}: '{}'", redacted(value)))
}
