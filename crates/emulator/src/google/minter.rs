//! The four IAM Credentials methods, with the folder's keys in place of Google's.

use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use chrono::{TimeDelta, Utc};
use federant_broker::Grant;
use federant_broker::mint::{Minter, Minting};
use federant_core::names::AccountEmail;
use federant_core::wire::iam::{ApiError, Call, Minted};
use serde_json::json;

use super::oauth::{AccessToken, ID_TOKEN_ISSUER};
use crate::keys::{Keys, Signer};
use crate::store::Store;

const ID_TOKEN_SECONDS: i64 = 3600;

pub(crate) struct LocalMinter {
    pub(crate) keys: Arc<Keys>,
    pub(crate) store: Arc<Store>,
}

impl Minter for LocalMinter {
    fn own_account(&self) -> Minting<'_, Option<AccountEmail>> {
        Box::pin(async { Ok(None) })
    }

    fn mint<'a>(&'a self, grant: &'a Grant) -> Minting<'a, Minted> {
        // A first signature waits for its key to be made.
        let mint = || self.answer(grant.account().as_str(), grant.call());
        Box::pin(async move { Ok(tokio::task::block_in_place(mint)?) })
    }
}

impl LocalMinter {
    pub(super) fn answer(&self, email: &str, call: &Call) -> Result<Minted, ApiError> {
        let (now, unique_id) = (Utc::now(), self.store.current().state.unique_id(email));
        let own_key = || self.keys.signing(Signer::Account { unique_id: &unique_id });
        Ok(match call {
            Call::AccessToken { lifetime, .. } if *lifetime > Call::DEFAULT_LIFETIME => {
                return Err(ApiError::lifetime_too_long(email));
            }
            Call::AccessToken { scope, lifetime } => {
                let expires = now + TimeDelta::seconds((*lifetime).into());
                let token = AccessToken {
                    email: email.to_owned(),
                    scope: scopes(scope)?,
                    unique_id,
                    expires,
                };
                Minted::AccessToken {
                    access_token: self.keys.secret.seal(&token),
                    expire_time: expires,
                }
            }
            Call::IdToken { audience, include_email, use_email_azp, .. } => {
                let mut claims = json!({
                    "iss": ID_TOKEN_ISSUER,
                    "aud": audience,
                    "azp": if *use_email_azp { email } else { &unique_id },
                    "sub": unique_id,
                    "iat": now.timestamp(),
                    "exp": now.timestamp() + ID_TOKEN_SECONDS,
                });
                if let Some(claims) = claims.as_object_mut().filter(|_| *include_email) {
                    claims.insert("email".to_owned(), email.into());
                    claims.insert("email_verified".to_owned(), true.into());
                }
                let key = self.keys.signing(Signer::Google)?;
                Minted::IdToken { token: key.sign_jwt(&claims.to_string())? }
            }
            Call::SignJwt { payload } => {
                let key = own_key()?;
                Minted::SignedJwt { key_id: key.id.clone(), signed_jwt: key.sign_jwt(payload)? }
            }
            Call::SignBlob { payload } => {
                let bytes = (BASE64_STANDARD.decode(payload))
                    .map_err(|_| ApiError::invalid_argument("The payload is not base64."))?;
                let key = own_key()?;
                let signed_blob = BASE64_STANDARD.encode(key.sign(&bytes)?).into();
                Minted::SignedBlob { key_id: key.id.clone(), signed_blob }
            }
        })
    }
}

/// Google refuses a scope that it does not know. Its list is not public, so only the form is judged.
fn scopes(asked: &[String]) -> Result<String, ApiError> {
    let scopes: Vec<&str> = asked.iter().flat_map(|scope| scope.split_whitespace()).collect();
    let is_plausible = |scope: &str| {
        let host = scope.strip_prefix("https://").and_then(|rest| rest.split('/').next());
        matches!(scope, "openid" | "email" | "profile")
            || host
                .is_some_and(|host| crate::call::is_google(host) || host.ends_with(".google.com"))
    };
    match scopes.iter().find(|scope| !is_plausible(scope)) {
        Some(scope) => Err(ApiError::invalid_argument(format!(
            "Request contains an invalid argument. The scope {} is not one of Google's.",
            federant_core::text::redacted(scope)
        ))),
        None => Ok(scopes.join(" ")),
    }
}
