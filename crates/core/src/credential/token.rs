//! A real credential that someone has at hand, read without being trusted.

use serde_json::{Map, Value};

use super::saml::{self, Message};
use super::{Certificate, Chain};
use crate::claims::Claims;
use crate::jose::Jwt;
use crate::refusal::{CredentialFault, X509Fault};

pub struct Token {
    /// What it says, genuine or not. Empty if that cannot be read.
    pub claims: Map<String, Value>,
    pub form: Form,
}

pub enum Form {
    /// Its signature is not kept, so nothing here could be replayed.
    Jwt {
        key_id: Result<String, CredentialFault>,
    },
    Certificates(Box<Chain>),
    Saml {
        xml: String,
    },
}

#[derive(Debug, thiserror::Error)]
pub enum TokenError {
    #[error("only AWS can say who signed this request: describe the caller with `--as aws:role`")]
    SignedAwsRequest,
    #[error("this is JSON, not a token: give claims with `--claims`")]
    Json,
    #[error(transparent)]
    Jwt(#[from] CredentialFault),
    #[error(transparent)]
    Certificates(#[from] X509Fault),
    #[error(transparent)]
    Claims(#[from] serde_json::Error),
}

impl Token {
    /// Takes a subject token, certificates in PEM or bare XML. Also takes the JSON reply in which
    /// GitHub, Azure or an executable source hands a token over.
    pub fn parse(text: &str) -> Result<Self, TokenError> {
        let reply = serde_json::from_str::<Value>(text).unwrap_or_default();
        let fields = ["value", "id_token", "saml_response", "access_token", "token"];
        let wrapped = fields.iter().find_map(|field| reply.get(field)).unwrap_or(&reply).as_str();
        let text = wrapped.unwrap_or(text).trim();

        let decoded = saml::decode(text).unwrap_or_else(|_| text.to_owned());
        if text.starts_with('[') {
            Self::certificates(Chain::parse(text)?)
        } else if decoded.trim_start_matches('\u{feff}').trim_start().starts_with('<') {
            let claims = Message::parse(&decoded).and_then(|message| message.claims()).ok();
            let claims = claims.as_deref().map(parse_claims).transpose()?.unwrap_or_default();
            Ok(Self { claims, form: Form::Saml { xml: decoded } })
        } else if text.contains("-----BEGIN ") {
            let certificates = Certificate::all_from_pem(text)
                .map_err(|error| X509Fault::Format { detail: error.to_string() })?;
            Self::certificates(Chain::parse(&Chain::token(&certificates))?)
        } else {
            Self::jwt(text)
        }
    }

    fn certificates(chain: Chain) -> Result<Self, TokenError> {
        let claims = parse_claims(&chain.leaf.claims())?;
        Ok(Self { claims, form: Form::Certificates(Box::new(chain)) })
    }

    fn jwt(text: &str) -> Result<Self, TokenError> {
        // Terminals and editors wrap long lines.
        let text: String =
            text.strip_prefix("Bearer ").unwrap_or(text).split_whitespace().collect();
        if text.starts_with("%7B") {
            return Err(TokenError::SignedAwsRequest);
        } else if text.starts_with('{') {
            return Err(TokenError::Json);
        }
        let jwt = Jwt::parse(&text)?;
        jwt.claims()?;
        let key_id = jwt.key_id().map(str::to_owned);
        Ok(Self { claims: parse_claims(jwt.payload())?, form: Form::Jwt { key_id } })
    }
}

/// Reads a JSON object as strictly as an exchange does.
pub fn parse_claims(json: &str) -> serde_json::Result<Map<String, Value>> {
    Claims::parse(json).and_then(|_| serde_json::from_str(json))
}
