//! The part of Compute Engine's metadata server that Google's tools ask for credentials.

use std::net::SocketAddr;
use std::sync::Arc;

use federant_broker::server::{self, Response};
use federant_client::config::GOOGLE_UNIVERSE;
use federant_core::wire::sts::OAuthError;
use http::header::{CONTENT_TYPE, HOST};
use http::request::Parts;
use http::{HeaderValue, StatusCode};
use percent_encoding::percent_decode_str;
use secrecy::ExposeSecret;
use serde_json::{Value, json};

use crate::tokens::{GCLOUD_AUDIENCE, Tokens};

const FLAVOR: &str = "metadata-flavor";

pub(crate) struct Metadata {
    pub(crate) project: Option<String>,
    pub(crate) tokens: Arc<Tokens>,
}

impl Metadata {
    /// gcloud needs a name even where there is no service account, or only the broker knows it.
    pub(crate) fn account(&self) -> &str {
        self.tokens.account().unwrap_or("federant")
    }

    /// `path` has no slash at its start. The empty one tells only that there is a server.
    pub(crate) async fn respond(&self, path: &str, request: &Parts) -> Response {
        if path.is_empty() {
            return text(200, "computeMetadata/\n");
        }
        if !is_direct(request) {
            return text(403, "Send the header `Metadata-Flavor: Google` straight to 127.0.0.1.");
        }
        let path = percent_decode_str(path).decode_utf8_lossy();
        let query = request.uri.query().unwrap_or_default();
        let segments: Vec<&str> = path.trim_end_matches('/').split('/').collect();
        let ["computeMetadata", "v1", segments @ ..] = segments.as_slice() else {
            return not_found();
        };
        let account = self.account();
        match *segments {
            [] | ["instance"] => text(200, ""),
            // gcloud fails at a 404 here, and takes an empty answer for no project.
            ["project", "project-id"] => text(200, self.project.as_deref().unwrap_or_default()),
            // gcloud detects the server by these digits. The project's real number is not known.
            ["project", "numeric-project-id"] => text(200, "0"),
            ["universe", "universe-domain" | "universe_domain"] => text(200, GOOGLE_UNIVERSE),
            ["instance", "service-accounts"] if parameter(query, "recursive").is_some() => {
                json(&json!({"default": self.description(), account: self.description()}))
            }
            ["instance", "service-accounts"] => text(200, &format!("default/\n{account}/\n")),
            ["instance", "service-accounts", name, ref rest @ ..]
                if ["default", account].contains(&name) =>
            {
                self.of_account(rest, query)
                    .await
                    .unwrap_or_else(|error| text(error.http_status(), &error.to_string()))
            }
            _ => not_found(),
        }
    }

    async fn of_account(&self, path: &[&str], query: &str) -> Result<Response, OAuthError> {
        Ok(match path {
            [] => json(&self.description()),
            ["email"] => text(200, self.account()),
            ["scopes"] => text(200, ""),
            ["token"] => {
                let scopes = parameter(query, "scopes").unwrap_or_default();
                let scopes = scopes.split([',', ' ']).filter(|scope| !scope.is_empty());
                let token = self.tokens.access_token(scopes.collect()).await?;
                json(&json!({
                    "access_token": token.secret.expose_secret(),
                    "expires_in": token.seconds_left(),
                    "token_type": "Bearer",
                }))
            }
            ["identity"] => {
                let audience = parameter(query, "audience").unwrap_or_default();
                match self.tokens.id_token(&audience).await {
                    Ok(token) => text(200, token.secret.expose_secret()),
                    // gcloud asks with each access token, and can go on only after a 404.
                    Err(_) if audience == GCLOUD_AUDIENCE => not_found(),
                    Err(error) => return Err(error),
                }
            }
            _ => not_found(),
        })
    }

    /// It lists no scopes, so that a program which names none leaves the choice to us.
    fn description(&self) -> Value {
        json!({"aliases": ["default"], "email": self.account(), "scopes": []})
    }
}

/// A web page or a proxy of the same user could otherwise be made to ask. A page can set the header
/// only under a host name of its own.
fn is_direct(request: &Parts) -> bool {
    let header = |name: &str| request.headers.get(name).and_then(|value| value.to_str().ok());
    let host = header(HOST.as_str()).and_then(|host| host.parse::<SocketAddr>().ok());
    host.is_some_and(|host| host.ip().is_loopback())
        && header(FLAVOR) == Some("Google")
        && !request.headers.contains_key("x-forwarded-for")
}

fn parameter(query: &str, name: &str) -> Option<String> {
    let (_, value) = form_urlencoded::parse(query.as_bytes()).find(|(key, _)| key == name)?;
    Some(value.into_owned())
}

fn not_found() -> Response {
    text(404, "`federant exec` serves only the credentials and the project.")
}

pub(crate) fn text(status: u16, body: &str) -> Response {
    let mut response = Response::new(body.to_owned().into());
    *response.status_mut() = StatusCode::from_u16(status).unwrap_or(StatusCode::BAD_REQUEST);
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/text"));
    flavored(response)
}

fn json(body: &Value) -> Response {
    let mut response = server::json(200, body);
    // Older versions of Python's library compare the whole value.
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    flavored(response)
}

fn flavored(mut response: Response) -> Response {
    response.headers_mut().insert(FLAVOR, HeaderValue::from_static("Google"));
    response
}
