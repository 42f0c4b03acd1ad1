//! Google's OAuth endpoints: `tokeninfo`, `userinfo`, the public keys, and the admin's refresh.

use chrono::Utc;
use chrono::serde::ts_seconds;
use federant_broker::server::{self, Response};
use federant_core::Time;
use federant_core::jose::{Jwt, KeySet};
use federant_core::wire::CLOUD_PLATFORM_SCOPE;
use federant_core::wire::iam::ApiError;
use federant_core::wire::sts::OAuthError;
use secrecy::ExposeSecret;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::call::Call;
use crate::keys::{Sealed, Signer, SigningKey};
use crate::services::Services;
use crate::{ADMIN_EMAIL, Error};

pub(super) const ID_TOKEN_ISSUER: &str = "https://accounts.google.com";

const EMAIL_SCOPE: &str = "https://www.googleapis.com/auth/userinfo.email";
const ADMIN_SECONDS: i64 = 3600;

/// A service account's access token.
#[derive(Serialize, Deserialize)]
pub(crate) struct AccessToken {
    pub(crate) email: String,
    pub(super) unique_id: String,
    pub(crate) scope: String,
    #[serde(with = "ts_seconds")]
    pub(super) expires: Time,
}

impl Sealed for AccessToken {
    const PREFIX: &str = "ya29.emulated.";
}

impl AccessToken {
    /// Disabling or deleting an account suspends its tokens.
    pub(crate) fn open(services: &Services, token: &str) -> Option<Self> {
        let token: Self = services.keys.secret.open(token)?;
        let usable = services.store.current().state.is_usable(&token.email, &token.unique_id);
        (usable && token.expires > Utc::now()).then_some(token)
    }

    fn or_admin(services: &Services, token: &str) -> Option<Self> {
        let admin = services.keys.secret.is_admin_token(token).then(|| Self {
            email: ADMIN_EMAIL.to_owned(),
            unique_id: crate::store::usual_id(ADMIN_EMAIL),
            scope: format!("{CLOUD_PLATFORM_SCOPE} {EMAIL_SCOPE}"),
            expires: Utc::now() + chrono::TimeDelta::seconds(ADMIN_SECONDS),
        });
        admin.or_else(|| Self::open(services, token))
    }

    fn with_email(&self, mut reply: Value, verified: Value) -> Value {
        let shows_email = self.scope.split(' ').any(|scope| matches!(scope, EMAIL_SCOPE | "email"));
        if let Some(fields) = reply.as_object_mut().filter(|_| shows_email) {
            fields.insert("email".to_owned(), self.email.as_str().into());
            fields.insert("email_verified".to_owned(), verified);
        }
        reply
    }
}

pub(crate) fn respond(services: &Services, call: &Call) -> Option<Response> {
    let publish = |signer, form: fn(&SigningKey) -> Result<Value, Error>| match services
        .keys
        .signing(signer)
        .and_then(|key| form(&key))
    {
        Ok(keys) => server::json(200, &keys),
        Err(error) => server::api_error(&error.into()),
    };
    let jwk = |key: &SigningKey| Ok(key.jwk_set());
    Some(match call.segments()[..] {
        ["tokeninfo"] | ["oauth2", _, "tokeninfo"] => token_info(services, call),
        ["v1", "userinfo"] | ["oauth2", _, "userinfo"] => user_info(services, call),
        ["token"] | ["oauth2", "v4", "token"] => refresh(services, call),
        ["oauth2", "v1", "certs"] => publish(Signer::Google, SigningKey::certificates),
        ["oauth2", "v2" | "v3", "certs"] => publish(Signer::Google, jwk),
        ["emulator", "issuer", "jwks"] => publish(Signer::TestIssuer, jwk),
        ["service_accounts" | "robot", "v1", "metadata", form, email]
        | ["service_accounts", "v1", form, email] => {
            let snapshot = services.store.current();
            if snapshot.state.account(email).is_none() {
                return Some(server::api_error(&ApiError::not_found("Unknown service account")));
            }
            let signer = Signer::Account { unique_id: &snapshot.state.unique_id(email) };
            match form {
                "jwk" => publish(signer, jwk),
                "x509" => publish(signer, SigningKey::certificates),
                "raw" => publish(signer, |key| Ok(key.public_pem())),
                _ => return None,
            }
        }
        _ => return None,
    })
}

fn token_info(services: &Services, call: &Call) -> Response {
    let access_token = call.parameter("access_token").or(call.bearer_token().map(Into::into));
    let info = match call.parameter("id_token") {
        Some(token) => id_token_info(services, &token),
        None => access_token.and_then(|token| access_token_info(services, &token)),
    };
    match info {
        Some(info) => server::json(200, &info),
        None => server::json(400, &OAuthError::new("invalid_token", "Invalid Value")),
    }
}

fn access_token_info(services: &Services, token: &str) -> Option<Value> {
    let token = AccessToken::or_admin(services, token.trim())?;
    let info = json!({
        "azp": token.unique_id,
        "aud": token.unique_id,
        "scope": token.scope,
        "exp": token.expires.timestamp().to_string(),
        "expires_in": (token.expires - Utc::now()).num_seconds().to_string(),
        "access_type": "online",
    });
    Some(token.with_email(info, "true".into()))
}

/// The claims, each as a string.
fn id_token_info(services: &Services, token: &str) -> Option<Value> {
    let token = Jwt::parse(token.trim()).ok()?;
    let published = services.keys.signing(Signer::Google).ok()?.jwk_set().to_string();
    KeySet::parse(published.as_bytes()).ok()?.0.verify(&token).ok()?;
    let claims: Map<String, Value> = serde_json::from_str(token.payload()).ok()?;
    claims.get("exp")?.as_i64().filter(|expires| *expires > Utc::now().timestamp())?;
    let as_text = |value: Value| if value.is_string() { value } else { value.to_string().into() };
    Some(claims.into_iter().map(|(name, value)| (name, as_text(value))).collect())
}

/// Terraform's provider asks at each start.
fn user_info(services: &Services, call: &Call) -> Response {
    match call.bearer_token().and_then(|token| AccessToken::or_admin(services, token)) {
        Some(token) => {
            server::json(200, &token.with_email(json!({"sub": token.unique_id}), true.into()))
        }
        None => server::json(401, &OAuthError::invalid_request("Invalid Credentials")),
    }
}

/// The admin's credential file holds the admin token as its refresh token.
fn refresh(services: &Services, call: &Call) -> Response {
    let secret = &services.keys.secret;
    // Google's library for Rust sends JSON, and the others a form.
    let fields = call.received().form_or_json::<Map<String, Value>>().unwrap_or_default();
    let token = fields.get("refresh_token").and_then(Value::as_str);
    if !token.is_some_and(|token| secret.is_admin_token(token)) {
        let cause = "The Federant emulator knows no real user and no service account key.";
        return server::json(400, &OAuthError::new("invalid_grant", cause));
    }
    let reply = json!({
        "access_token": secret.admin_token().expose_secret(),
        "token_type": "Bearer",
        "expires_in": ADMIN_SECONDS,
    });
    server::json(200, &reply)
}
