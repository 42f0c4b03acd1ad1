//! Cloud Storage's replies.

use federant_broker::audit::Severity;
use federant_broker::server::{self, Response};
use federant_core::text::redacted;
use federant_core::wire::iam::ApiError;
use serde_json::{Value, json};

use crate::admin::Admin;

pub(super) const HOST: &str = "storage.googleapis.com";

pub(super) type Reply = Result<Response, ApiError>;

pub(super) fn reply(json: &Value) -> Response {
    server::json(200, json)
}

pub(super) fn no_content() -> Response {
    let mut response = Response::default();
    *response.status_mut() = http::StatusCode::NO_CONTENT;
    response
}

/// Cloud Storage has an older form of error than Google's other APIs.
pub(super) fn refusal(admin: Admin<'_>, ApiError { error }: &ApiError) -> Response {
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

pub(super) fn invalid(what: &str, value: &str) -> ApiError {
    ApiError::invalid_argument(format!("Invalid {what}: '{}'", redacted(value)))
}
