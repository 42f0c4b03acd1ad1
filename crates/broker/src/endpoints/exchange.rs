//! `POST /v1/token`: a subject token in, a federated token out.

use federant_core::credential::Token;
use federant_core::wire::sts::{ExchangeRequest, OAuthError, TOKEN_EXCHANGE, token_type};
use http::StatusCode;
use percent_encoding::percent_decode_str;
use secrecy::ExposeSecret;
use serde_json::{Map, Value};

use super::call::{Call, Endpoint};
use crate::audit::{Asked, Record};
use crate::credential::Presented;
use crate::denial::{Denial, Malformed, MintError};
use crate::server::{self, Peer, Response};
use crate::workload::Workload;

/// A token with 400 groups, or a SAML assertion, is some tens of KiB at most.
const MAX_SUBJECT_TOKEN_BYTES: usize = 64 << 10;

/// The scopes travel inside the federated token, and that in a header.
const MAX_SCOPE_BYTES: usize = 4 << 10;

pub(super) struct Exchange<'a> {
    pub(super) peer: &'a Peer,
}

impl Endpoint for Exchange<'_> {
    const MINTS: bool = false;

    fn name(&self) -> &'static str {
        "token"
    }

    async fn decide(&self, call: Call<'_>, record: &mut Record) -> Result<Response, Denial> {
        let Call { broker, policy, request, caller } = call;
        let fields: ExchangeRequest = request.form_or_json().map_err(Denial::invalid)?;
        // Clients send a token file's final newline.
        let token = fields.subject_token.as_deref().unwrap_or_default().trim();
        record.note_presented(token);
        if fields.grant_type.as_deref() != Some(TOKEN_EXCHANGE) {
            return Err(Malformed::GrantType.into());
        }
        check(&fields, token).map_err(Denial::invalid)?;

        let audience = fields.audience.unwrap_or_default();
        record.asked = broker.observer.is_some().then(|| Asked {
            audience: audience.clone(),
            unverified_claims: Token::parse(token).map(|token| token.claims).unwrap_or_default(),
        });
        let provider = policy.provider(&audience)?;
        record.provider = Some(provider.name().clone());
        let token_type = &fields.subject_token_type.unwrap_or_default();
        let handshake = self.peer.certificate.as_ref();
        let presented = Presented { token, token_type, caller, handshake };
        let credential = broker.verifiers.verify(provider, presented, record.time).await?;
        let scope = fields.scope.unwrap_or_default();
        let workload = Workload::admit(credential, provider, scope, record)?;

        let expires_in = (workload.expires() - record.time).num_seconds().max(1);
        let contents = if broker.verifiers.danger_as_lenient_as_google {
            workload.into_token_with_identity(provider)
        } else {
            workload.into_token(provider)
        };
        let access_token = (broker.token_keys.seal(&contents))
            .ok_or_else(|| MintError::unavailable("the token could not be sealed".to_owned()))?;
        record.note_issued(&access_token);
        // A serializer would look through the whole token for characters to escape, and it has none.
        let reply = [
            r#"{"access_token":""#,
            access_token.expose_secret(),
            r#"","issued_token_type":""#,
            token_type::ACCESS_TOKEN,
            r#"","token_type":"Bearer","expires_in":"#,
            &expires_in.to_string(),
            "}",
        ];
        Ok(server::json_bytes(StatusCode::OK, reply.concat().into_bytes()))
    }

    fn deny(&self, denial: &Denial) -> Response {
        let error = match denial {
            Denial::Invalid(malformed @ Malformed::GrantType) => {
                OAuthError::new("unsupported_grant_type", malformed.to_string())
            }
            Denial::Invalid(malformed) => OAuthError::invalid_request(malformed.to_string()),
            Denial::Refused(refusal) => refusal.into(),
            Denial::Failed(error) => {
                OAuthError::new(OAuthError::UNAVAILABLE, &error.reply.error.message)
            }
        };
        server::json(error.http_status(), &error)
    }
}

fn check(fields: &ExchangeRequest, token: &str) -> Result<(), &'static str> {
    let given = |field: &Option<String>| field.as_ref().is_some_and(|text| !text.trim().is_empty());
    if fields.requested_token_type.as_deref() != Some(token_type::ACCESS_TOKEN) {
        Err("Invalid value of requested_token_type in request.")
    } else if given(&fields.actor_token) {
        Err("This broker does not take an actor_token.")
    } else if given(&fields.options) && !fields.options.as_deref().is_some_and(can_be_ignored) {
        Err("Invalid value of options in request. This broker knows only userProject.")
    } else if !given(&fields.scope) {
        Err("Scope(s) must be provided.")
    } else if fields.scope.as_ref().is_some_and(|scope| scope.len() > MAX_SCOPE_BYTES) {
        Err("The scope exceeds the limit of 4096 bytes.")
    } else if token.is_empty() {
        Err("subject_token must be nonempty.")
    } else if token.len() > MAX_SUBJECT_TOKEN_BYTES {
        Err("The subject_token exceeds the limit of 65536 bytes.")
    } else {
        Ok(())
    }
}

/// The other options narrow a token, so to ignore one would give more than was asked for.
fn can_be_ignored(options: &str) -> bool {
    // Python's library percent-encodes them a second time.
    let json = percent_decode_str(options).decode_utf8_lossy();
    serde_json::from_str::<Map<String, Value>>(&json)
        .is_ok_and(|options| options.keys().all(|name| name == "userProject"))
}
