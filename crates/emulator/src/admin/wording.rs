//! The validator's findings as Google's errors.

use federant_core::Diagnostic;
use federant_core::diagnostic::Code;
use federant_core::wire::iam::ApiError;
use serde_json::{Value, json};

/// Google's sentence where it is known, and the validator's otherwise. The details always hold the
/// validator's, which say more.
pub(super) fn invalid(problems: &[Diagnostic]) -> ApiError {
    let errors = || problems.iter().filter(|problem| problem.is_error());
    let first = errors().next().map(|it| in_googles_words(it).unwrap_or_else(|| explained(it)));
    invalid_because(first.unwrap_or_default(), errors().map(explained))
}

pub(super) fn invalid_because(message: String, causes: impl Iterator<Item = String>) -> ApiError {
    let violations: Vec<Value> = causes.map(|cause| json!({"description": cause})).collect();
    let mut error = ApiError::invalid_argument(message);
    error.error.details.push(json!({
        "@type": "type.googleapis.com/google.rpc.BadRequest",
        "fieldViolations": violations,
    }));
    error
}

/// The most telling part of an error, for the log.
pub(super) fn cause(error: &ApiError) -> &str {
    let detail = error.error.details.first();
    let cause =
        detail.and_then(|detail| detail.pointer("/fieldViolations/0/description")?.as_str());
    cause.unwrap_or(&error.error.message)
}

pub(super) fn explained(problem: &Diagnostic) -> String {
    match problem.advice() {
        Some(help) => format!("{}; {help}", problem.message),
        None => problem.message.clone(),
    }
}

fn in_googles_words(problem: &Diagnostic) -> Option<String> {
    let sentence = match problem.code {
        Code::OpenIssuer => {
            "The attribute condition must reference one of the provider's claims. For more \
             information, see https://cloud.google.com/iam/docs/\
             workload-identity-federation-with-deployment-pipelines#conditions"
        }
        Code::IssuerNotHttps => "Invalid OIDC issuer URI. The scheme must be https.",
        Code::MalformedJwks => "Input JWK is not in a valid json format",
        Code::InvalidMappingKey => {
            return Some(format!(
                "Invalid mapped attribute key: {}. Custom mapped attributes must be in format \
                 'attribute.{{custom_attribute}}'",
                problem.span.text()?.trim_matches('"')
            ));
        }
        _ => return None,
    };
    Some(sentence.to_owned())
}
