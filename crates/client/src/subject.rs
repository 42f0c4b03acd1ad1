//! The token that a workload brings to the exchange.

use federant_core::Time;
use federant_core::credential::{saml, time_claim};
use federant_core::jose::Jwt;
use federant_core::wire::sts::RunCredential;
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Map, Value, json};

use crate::Error;
use crate::error::Sent;
use crate::source::aws::SignedRequest;
use crate::source::certificate::ClientCertificate;

const REDACTED: &str = "[redacted]";

pub enum Subject {
    /// A JWT, or whatever else a file, a URL or a program gave, such as a SAML assertion.
    Token(SecretString),
    Aws(SignedRequest),
    Certificate(ClientCertificate),
    Run(RunCredential),
}

impl Subject {
    /// `origin` names where the text came from.
    pub(crate) fn new(text: &str, origin: &str) -> Result<Self, Error> {
        match text.trim() {
            "" => Err(Error::NoSubject(format!("{origin} gave an empty token"))),
            token => Ok(Self::Token(token.into())),
        }
    }

    /// The `subject_token` of an exchange.
    pub fn token(&self) -> SecretString {
        match self {
            Self::Token(token) => token.clone(),
            Self::Aws(request) => request.subject_token(),
            Self::Certificate(certificate) => certificate.token.as_str().into(),
            Self::Run(run) => json!(run).to_string().into(),
        }
    }

    pub fn expires(&self) -> Option<Time> {
        match self {
            Self::Token(token) => expiry(token.expose_secret()),
            Self::Aws(request) => Some(request.expires()),
            Self::Certificate(_) | Self::Run(_) => None,
        }
    }

    pub(crate) async fn describe(&self) -> Sent {
        let claims = match self {
            Self::Token(token) => {
                let token = token.expose_secret();
                claims(token).or_else(|| saml_claims(token)).map(|mut claims| {
                    claims.iter_mut().for_each(|(name, value)| hide_secrets(name, value));
                    claims
                })
            }
            Self::Certificate(certificate) => serde_json::from_str(&certificate.claims).ok(),
            Self::Aws(request) => request.caller_identity().await,
            Self::Run(run) => {
                Some(Map::from_iter([("terraform_run_id".to_owned(), json!(run.run_id))]))
            }
        };
        let is_complete = claims.is_some() && !matches!(self, Self::Run(_));
        Sent { token: self.token(), claims, is_complete }
    }

    /// `text` without this token, which a server may have quoted.
    pub(crate) fn removed_from(&self, text: &str) -> String {
        let secret = match self {
            Self::Run(run) => run.token.clone(),
            _ => self.token(),
        };
        text.replace(secret.expose_secret(), REDACTED)
    }
}

/// Some issuers pack other credentials into a token. The parser has bounded the depth.
fn hide_secrets(name: &str, value: &mut Value) {
    let lower = name.to_lowercase();
    let is_secret = ["token", "secret", "password", "_key"].iter().any(|end| lower.ends_with(end));
    match value {
        Value::String(text) if is_secret || Jwt::parse(text).is_ok() => *value = REDACTED.into(),
        Value::Array(items) => items.iter_mut().for_each(|item| hide_secrets(name, item)),
        Value::Object(fields) => fields.iter_mut().for_each(|(name, it)| hide_secrets(name, it)),
        _ => {}
    }
}

/// The unverified claims of a JWT.
pub(crate) fn claims(token: &str) -> Option<Map<String, Value>> {
    serde_json::from_str(Jwt::parse(token.trim()).ok()?.payload()).ok()
}

fn saml_claims(token: &str) -> Option<Map<String, Value>> {
    let xml = saml::decode(token).ok()?;
    serde_json::from_str(&saml::Message::parse(&xml).ok()?.claims().ok()?).ok()
}

pub(crate) fn expiry(token: &str) -> Option<Time> {
    time_claim(&Jwt::parse(token).ok()?.claims().ok()?, "exp")
}

/// The `aud` of a JWT, which may be one string or several.
pub(crate) fn audiences(token: &str) -> Vec<String> {
    match claims(token).and_then(|mut claims| claims.remove("aud")) {
        Some(Value::String(audience)) => vec![audience],
        Some(list) => serde_json::from_value(list).unwrap_or_default(),
        None => Vec::new(),
    }
}
