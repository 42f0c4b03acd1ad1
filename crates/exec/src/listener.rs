//! The command's server on loopback: a token service that knows one subject token, which is a
//! secret, and the way in to the stand-in for the metadata server.

use std::net::SocketAddr;
use std::sync::Arc;

use aws_lc_rs::constant_time::verify_slices_are_equal;
use federant_broker::server::{self, Handler, Peer, Received, Request, Response};
use federant_core::wire::iam::{ApiError, Minted};
use federant_core::wire::sts::{ExchangeReply, ExchangeRequest, OAuthError, token_type};
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde_json::json;

use crate::metadata::{self, Metadata};
use crate::socket_owner;
use crate::tokens::Tokens;

pub(crate) struct Listener {
    pub(crate) address: SocketAddr,
    pub(crate) secret: SecretString,
    pub(crate) tokens: Arc<Tokens>,
    pub(crate) metadata: Metadata,
}

impl Handler for Listener {
    async fn respond(&self, request: Request, peer: &Peer) -> Response {
        let request = Received::read(request).await;
        let answer = match (request.head.method.as_str(), request.head.uri.path()) {
            ("GET", _) => return self.metadata(&request, peer).await,
            ("POST", "/v1/token") => self.exchange(&request).await,
            ("POST", "/v1/id-token") => self.id_token(&request).await,
            ("POST", "/v1/introspect") => self.introspect(&request),
            _ => {
                let message = "`federant exec` serves only tokens for its own account.";
                return server::api_error(&ApiError::not_found(message));
            }
        };
        answer.unwrap_or_else(|error| server::json(error.http_status(), &error))
    }
}

impl Listener {
    /// Serves a process of this user, or a caller whose path starts with the secret.
    async fn metadata(&self, request: &Received, peer: &Peer) -> Response {
        let path = request.head.uri.path().trim_start_matches('/');
        let (first, rest) = path.split_once('/').unwrap_or((path, ""));
        let caller = SocketAddr::new(peer.address, peer.port);
        if is_same(&self.secret, first) {
            self.metadata.respond(rest, &request.head).await
        } else if path.is_empty() || socket_owner::is_this_user(caller, self.address) {
            self.metadata.respond(path, &request.head).await
        } else {
            metadata::text(403, "`federant exec` serves only the user who started it.")
        }
    }

    /// The fields of a request that holds the secret.
    fn authenticated(&self, request: &Received) -> Result<ExchangeRequest, OAuthError> {
        let fields: ExchangeRequest =
            request.form_or_json().map_err(OAuthError::invalid_request)?;
        if !is_same(&self.secret, fields.subject_token.as_deref().unwrap_or_default().trim()) {
            return Err(OAuthError::new("invalid_grant", "This is not the listener's secret."));
        }
        Ok(fields)
    }

    async fn id_token(&self, request: &Received) -> Result<Response, OAuthError> {
        let audience = self.authenticated(request)?.audience.unwrap_or_default();
        let token = self.tokens.id_token(&audience).await?.secret;
        Ok(server::json(200, &Minted::IdToken { token }))
    }

    async fn exchange(&self, request: &Received) -> Result<Response, OAuthError> {
        let fields = self.authenticated(request)?;
        // An access boundary would narrow the token, so to ignore it would give too much.
        if fields.options.is_some_and(|options| options.contains("accessBoundary")) {
            return Err(OAuthError::invalid_request("This listener cannot downscope a token."));
        }
        let scopes = fields.scope.unwrap_or_default();
        let token = self.tokens.access_token(scopes.split_whitespace().collect()).await?;
        let reply = ExchangeReply {
            expires_in: token.seconds_left(),
            access_token: token.secret,
            issued_token_type: token_type::ACCESS_TOKEN.into(),
            token_type: "Bearer".into(),
        };
        Ok(server::json(200, &reply))
    }

    /// gcloud asks this for the name of its account.
    fn introspect(&self, request: &Received) -> Result<Response, OAuthError> {
        #[derive(Deserialize)]
        struct Question {
            token: String,
        }
        let Question { token } = request.form_or_json().map_err(OAuthError::invalid_request)?;
        let answer = match self.tokens.has_issued(|issued| is_same(issued, &token)) {
            true => {
                json!({"active": true, "username": self.metadata.account()})
            }
            false => json!({"active": false}),
        };
        Ok(server::json(200, &answer))
    }
}

fn is_same(secret: &SecretString, given: &str) -> bool {
    verify_slices_are_equal(secret.expose_secret().as_bytes(), given.as_bytes()).is_ok()
}
