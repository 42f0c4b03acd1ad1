//! `POST /v1/introspect`: whom a federated token stands for. gcloud names its account by it.

use federant_core::wire::sts::{GOOGLE_URL, OAuthError};
use serde::Deserialize;
use serde_json::json;

use super::Call;
use crate::server::{self, Response};

#[derive(Deserialize)]
struct Fields {
    token: Option<String>,
}

pub(super) fn respond(Call { broker, policy, request }: Call<'_>) -> Response {
    let token = request
        .form_or_json()
        .and_then(|fields: Fields| fields.token.ok_or("token must be provided."));
    let reply =
        match token.map(|token| broker.token_keys.open(token.trim(), policy, chrono::Utc::now())) {
            Ok(Ok(workload)) => json!({
                "active": true,
                "username": workload.identity().principal().to_string(),
                "sub": workload.identity().subject,
                "iss": GOOGLE_URL,
                "scope": workload.scope(),
                "client_id": workload.identity().provider.audience(),
                "iat": workload.issued().timestamp().to_string(),
                "exp": workload.expires().timestamp().to_string(),
            }),
            Ok(Err(_)) => json!({"active": false}),
            Err(message) => return server::json(400, &OAuthError::invalid_request(message)),
        };
    server::json(200, &reply)
}
