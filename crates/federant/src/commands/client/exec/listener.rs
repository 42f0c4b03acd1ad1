//! A token service on loopback that knows one subject token: a secret.

use aws_lc_rs::constant_time::verify_slices_are_equal;
use chrono::Utc;
use federant_broker::server::{self, Handler, Peer, Received, Request, Response};
use federant_core::wire::iam::ApiError;
use federant_core::wire::sts::{ExchangeReply, ExchangeRequest, OAuthError, token_type};
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde_json::json;

use super::tokens::Tokens;

pub(super) struct Listener {
    pub(super) secret: SecretString,
    pub(super) tokens: Tokens,
}

impl Handler for Listener {
    async fn respond(&self, request: Request, _: &Peer) -> Response {
        let request = Received::read(request).await;
        let answer = match (request.head.method.as_str(), request.head.uri.path()) {
            ("POST", "/v1/token") => self.exchange(&request).await,
            ("POST", "/v1/introspect") => self.introspect(&request).await,
            _ => {
                let message = "`federant exec` serves only access tokens for its own account.";
                return server::api_error(&ApiError::not_found(message));
            }
        };
        answer.unwrap_or_else(|error| server::json(error.http_status(), &error))
    }
}

impl Listener {
    async fn exchange(&self, request: &Received) -> Result<Response, OAuthError> {
        let fields: ExchangeRequest =
            request.form_or_json().map_err(OAuthError::invalid_request)?;
        if !is_same(&self.secret, fields.subject_token.as_deref().unwrap_or_default().trim()) {
            return Err(OAuthError::new("invalid_grant", "This is not the listener's secret."));
        }
        // An access boundary would narrow the token, so to ignore it would give too much.
        if fields.options.is_some_and(|options| options.contains("accessBoundary")) {
            return Err(OAuthError::invalid_request("This listener cannot downscope a token."));
        }
        let token = self.tokens.get(&fields.scope.unwrap_or_default()).await?;
        let reply = ExchangeReply {
            access_token: token.secret,
            issued_token_type: token_type::ACCESS_TOKEN.into(),
            token_type: "Bearer".into(),
            expires_in: (token.expires - Utc::now()).num_seconds().max(1),
        };
        Ok(server::json(200, &reply))
    }

    /// gcloud asks this for the name of its account.
    async fn introspect(&self, request: &Received) -> Result<Response, OAuthError> {
        #[derive(Deserialize)]
        struct Question {
            token: String,
        }
        let Question { token } = request.form_or_json().map_err(OAuthError::invalid_request)?;
        let answer = match self.tokens.has_issued(|issued| is_same(issued, &token)).await {
            true => {
                json!({"active": true, "username": self.tokens.account().unwrap_or("federant")})
            }
            false => json!({"active": false}),
        };
        Ok(server::json(200, &answer))
    }
}

fn is_same(secret: &SecretString, given: &str) -> bool {
    verify_slices_are_equal(secret.expose_secret().as_bytes(), given.as_bytes()).is_ok()
}
