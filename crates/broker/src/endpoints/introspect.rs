//! `POST /v1/introspect`: whom a federated token stands for. gcloud names its account by it.

use federant_core::wire::sts::{GOOGLE_URL, OAuthError};
use serde::Deserialize;
use serde_json::json;

use super::call::Call;
use crate::server::{self, Response};

#[derive(Deserialize)]
struct Fields {
    token: Option<String>,
}

pub(super) async fn respond(Call { broker, policy, request, .. }: Call<'_>) -> Response {
    let token = request
        .form_or_json()
        .and_then(|fields: Fields| fields.token.ok_or("token must be provided."));
    let token = match token {
        Ok(token) => token,
        Err(message) => return server::json(400, &OAuthError::invalid_request(message)),
    };
    let reply = match broker.unrecorded_workload(token.trim(), policy).await {
        Ok(workload) => json!({
            "active": true,
            "username": workload.identity().principal().to_string(),
            "sub": workload.identity().subject,
            "iss": GOOGLE_URL,
            "scope": workload.scope(),
            "client_id": workload.identity().provider.audience(),
            "iat": workload.issued().timestamp().to_string(),
            "exp": workload.expires().timestamp().to_string(),
        }),
        Err(_) => json!({"active": false}),
    };
    server::json(200, &reply)
}
