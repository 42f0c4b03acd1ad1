//! The token endpoint of a GitHub Actions runner.

use chrono::TimeDelta;
use federant_broker::server::{self, Response};
use federant_core::issuers::{GITHUB_URI, Shape};
use secrecy::ExposeSecret;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::claims::Claims;
use super::platforms::{GITHUB_TOKEN, GITHUB_URL, no_identity};
use crate::Variables;
use crate::call::Call;
use crate::keys::{Keys, Sealed, Secret};
use crate::ports::Ports;

pub(super) const PATH: &str = "/emulator/github/token";

const LIFETIME: TimeDelta = TimeDelta::minutes(5);

#[derive(Serialize, Deserialize)]
struct Job(Claims);

impl Sealed for Job {
    const PREFIX: &str = "federant-job.";
}

/// The runner of a push to the default branch of the example repository.
pub(crate) fn usual_runner(secret: &Secret, ports: &Ports) -> Variables {
    let claims = "github:push".parse().map(|shape: Shape| shape.claims([]));
    runner(secret, ports, claims.unwrap_or_default())
}

pub(super) fn runner(secret: &Secret, ports: &Ports, claims: Claims) -> Variables {
    let mut variables = no_identity();
    // Callers append `&audience=`.
    variables.set(&[GITHUB_URL], format_args!("{}{PATH}?api-version=2.0", ports.url()));
    variables.set(&[GITHUB_TOKEN], secret.seal(&Job(claims)).expose_secret());
    variables
}

pub(super) fn respond(keys: &Keys, call: &Call) -> Response {
    let Some(Job(mut claims)) = call.bearer_token().and_then(|token| keys.secret.open(token))
    else {
        return server::json(401, &json!({"message": "Bad credentials"}));
    };
    let owner = super::text(&claims, "repository_owner").unwrap_or_default();
    let audience = call.query("audience").filter(|audience| !audience.is_empty());
    let audience = audience.map_or_else(|| format!("https://github.com/{owner}"), String::from);
    claims.insert("aud".to_owned(), audience.into());
    claims.entry("iss").or_insert(GITHUB_URI.into());
    match super::sign(keys, claims, LIFETIME) {
        Ok(token) => server::json(200, &json!({"value": token.expose_secret()})),
        Err(error) => server::api_error(&error.into()),
    }
}
