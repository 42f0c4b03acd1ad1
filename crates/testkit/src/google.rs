//! Google, as the broker and its clients meet it: the metadata server, IAM Credentials and a bucket.

use std::collections::HashMap;
use std::process::Command;
use std::sync::{Arc, Mutex};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use chrono::{SecondsFormat, TimeDelta, Utc};
use serde_json::{Value, json};

use crate::fake::{Answer, Call, Fake};
use crate::issuer::{Key, valid_claims};

/// The account that the metadata server gives the broker.
pub const BROKER: &str = "broker@acme-prod.iam.gserviceaccount.com";
pub const BROKER_TOKEN: &str = "ya29.token-of-the-broker";

/// An account on which the broker holds no role.
pub const OUT_OF_REACH: &str = "out-of-reach@acme-prod.iam.gserviceaccount.com";

/// The only account that may read the bucket.
pub const BUCKET_READER: &str = "reader@acme-prod.iam.gserviceaccount.com";
pub const BUCKET: &str = "acme-reports";

type Tokens = Arc<Mutex<HashMap<String, String>>>;

pub struct Google {
    pub metadata: Fake,
    pub iam: Fake,
    pub storage: Fake,
    accounts_by_token: Tokens,
}

impl Google {
    pub fn start() -> Self {
        let tokens = Tokens::default();
        let (minted, known, key) = (Arc::clone(&tokens), Arc::clone(&tokens), Key::ec("google"));
        Self {
            metadata: Fake::http(metadata),
            iam: Fake::http(move |call| iam(call, &minted, &key)),
            storage: Fake::http(move |call| storage(call, &known)),
            accounts_by_token: tokens,
        }
    }

    /// Makes a broker run as [`BROKER`] and mint here.
    pub fn connect<'a>(&self, broker: &'a mut Command) -> &'a mut Command {
        broker
            .env("GCE_METADATA_HOST", self.metadata.host())
            .env("FEDERANT_IAM_CREDENTIALS_URL", &self.iam.url)
    }

    /// The account for which this access token was minted.
    #[track_caller]
    pub fn account_of(&self, token: &str) -> String {
        let account = self.accounts_by_token.lock().unwrap().get(token).cloned();
        account.unwrap_or_else(|| panic!("Google did not mint {token:?}"))
    }
}

fn metadata(call: &Call) -> Answer {
    let answer =
        match call.path.strip_prefix("/computeMetadata/v1/instance/service-accounts/default/") {
            _ if call.header("metadata-flavor") != "Google" => {
                Answer::text(403, "Missing Metadata-Flavor")
            }
            Some("email") => Answer::text(200, BROKER),
            Some("token") => Answer::json(
                200,
                json!({"access_token": BROKER_TOKEN, "expires_in": 3599, "token_type": "Bearer"}),
            ),
            _ => Answer::text(404, ""),
        };
    answer.with_header("metadata-flavor", "Google")
}

fn iam(call: &Call, tokens: &Tokens, key: &Key) -> Answer {
    let name = call.path.strip_prefix("/v1/projects/-/serviceAccounts/");
    let Some((account, method)) =
        name.and_then(|name| name.split_once(':')).filter(|_| call.method == "POST")
    else {
        return error(404, "NOT_FOUND", "Not found");
    };
    let body = call.json();
    if call.bearer_token() != BROKER_TOKEN {
        return error(401, "UNAUTHENTICATED", "Request had invalid authentication credentials.");
    }
    // The broker holds no role on any delegate.
    if account == OUT_OF_REACH || body.get("delegates").is_some() {
        return error(
            403,
            "PERMISSION_DENIED",
            "Permission denied on resource (or it may not exist).",
        );
    }
    let reply = match method {
        "generateAccessToken" => access_token(account, &body, tokens),
        "generateIdToken" => body["audience"].as_str().map(|audience| {
            let email = (body["includeEmail"] == true).then_some(account);
            let claims = json!({"aud": audience, "sub": "100000000000000000001", "email": email});
            json!({"token": key.sign(&valid_claims("https://accounts.google.com", claims))})
        }),
        "signJwt" => body["payload"].as_str().and_then(|payload| serde_json::from_str(payload).ok()).map(|claims| {
            json!({"keyId": key.id, "signedJwt": key.sign(&claims)})
        }),
        "signBlob" => body["payload"].as_str().and_then(|payload| BASE64_STANDARD.decode(payload).ok()).map(|blob| {
            json!({"keyId": key.id, "signedBlob": BASE64_STANDARD.encode([b"signed:", &*blob].concat())})
        }),
        _ => None,
    };
    match reply {
        Some(reply) => Answer::json(200, reply),
        None => error(400, "INVALID_ARGUMENT", "Request contains an invalid argument."),
    }
}

fn access_token(account: &str, body: &Value, tokens: &Tokens) -> Option<Value> {
    let is_scope = |scope: &Value| {
        scope.as_str().is_some_and(|scope| scope == "openid" || scope.starts_with("https://"))
    };
    body["scope"].as_array().filter(|scopes| !scopes.is_empty() && scopes.iter().all(is_scope))?;
    let lifetime = body["lifetime"].as_str().unwrap_or("3600s").strip_suffix('s')?.parse().ok();
    let expires =
        Utc::now() + TimeDelta::seconds(lifetime.filter(|seconds| (1..=3600).contains(seconds))?);
    let mut tokens = tokens.lock().unwrap();
    let token = format!("ya29.minted-{}", tokens.len());
    tokens.insert(token.clone(), account.to_owned());
    Some(
        json!({"accessToken": token, "expireTime": expires.to_rfc3339_opts(SecondsFormat::Secs, true)}),
    )
}

fn storage(call: &Call, tokens: &Tokens) -> Answer {
    let rest = call.path.strip_prefix("/storage/v1/b/").and_then(|path| path.strip_prefix(BUCKET));
    match (tokens.lock().unwrap().get(call.bearer_token()), rest) {
        (None, _) => error(401, "UNAUTHENTICATED", "Invalid Credentials"),
        (Some(account), _) if account != BUCKET_READER => {
            error(403, "PERMISSION_DENIED", "Forbidden")
        }
        (_, Some("")) => Answer::json(200, json!({"name": BUCKET})),
        (_, Some("/o")) => {
            Answer::json(200, json!({"items": [{"name": "january.csv"}, {"name": "february.csv"}]}))
        }
        _ => error(404, "NOT_FOUND", "Not found"),
    }
}

pub fn error(code: u16, status: &str, message: &str) -> Answer {
    Answer::json(code, json!({"error": {"code": code, "status": status, "message": message}}))
}
