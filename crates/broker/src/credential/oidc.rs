//! OIDC tokens: a signature by one of the issuer's keys.

use std::collections::HashMap;
use std::sync::{PoisonError, RwLock};
use std::time::Duration;

use federant_core::Refusal;
use federant_core::credential::OidcRules;
use federant_core::issuers::without_final_slash;
use federant_core::jose::{Jwt, KeySet};
use federant_core::refusal::CredentialFault;
use federant_core::secure_url::SecureUrl;
use federant_core::text::redacted;
use federant_outbound::{self as outbound, Method, Reply};
use serde::Deserialize;

use super::issuer_keys::IssuerKeys;
use super::verified::{Proof, Verified};
use crate::audit::{AuditLog, Severity};

/// For each of the two documents.
const FETCH_TIME: Duration = Duration::from_secs(4);

pub(super) struct Verifier {
    /// Only a set-up names issuers, so callers cannot make this grow.
    issuers: RwLock<HashMap<String, IssuerKeys>>,
    audit: AuditLog,
    pub(super) danger_keys_for_every_issuer: Option<KeySet>,
}

impl Verifier {
    pub(super) fn new(audit: AuditLog) -> Self {
        Self { issuers: RwLock::default(), audit, danger_keys_for_every_issuer: None }
    }

    pub(super) async fn verify(&self, rules: &OidcRules, token: &str) -> Result<Verified, Refusal> {
        let token = Jwt::parse(token)?;
        let keys = match self.keys_at_hand(rules, token.key_id()?) {
            Some(keys) => keys,
            None => Box::pin(self.look_for_key(rules, &token)).await?,
        };
        let proof = Proof::Oidc {
            key: keys.verify(&token)?,
            key_id: token.key_id()?.to_owned(),
            was_uploaded: rules.uploaded_keys().is_some(),
        };
        Ok(Verified { claims: token.into_payload(), proof, lifetime: Verified::USUAL_LIFETIME })
    }

    fn keys_at_hand(&self, rules: &OidcRules, key_id: &str) -> Option<KeySet> {
        let has_key = |keys: &KeySet| keys.contains(key_id);
        self.danger_keys_for_every_issuer.clone().filter(has_key).or_else(|| {
            let fetched = || {
                let issuers = self.issuers.read().unwrap_or_else(PoisonError::into_inner);
                issuers.get(rules.issuer().ok()?)?.fresh()
            };
            rules.uploaded_keys().cloned().or_else(fetched).filter(has_key)
        })
    }

    async fn look_for_key(&self, rules: &OidcRules, token: &Jwt<'_>) -> Result<KeySet, Refusal> {
        // Another issuer's token is best told so, and is no reason to fetch.
        rules.check_issuer(&token.claims()?)?;
        let key_id = token.key_id()?;
        if let Some(uploaded) = rules.uploaded_keys() {
            return Err(CredentialFault::key_not_uploaded(key_id, uploaded.ids()).into());
        }
        self.published_keys(rules, key_id).await
    }

    /// The issuer's own keys, fetched anew if `key_id` is not among them.
    pub(super) async fn published_keys(
        &self,
        rules: &OidcRules,
        key_id: &str,
    ) -> Result<KeySet, Refusal> {
        let (issuer, audit) = (rules.issuer()?.to_owned(), self.audit.clone());
        let keys = {
            let mut issuers = self.issuers.write().unwrap_or_else(PoisonError::into_inner);
            issuers.entry(issuer.clone()).or_default().clone()
        };
        let fetch = async move {
            discover(&issuer).await.inspect_err(|cause| {
                audit.notice(
                    Severity::Warning,
                    &format!("cannot fetch the keys of {issuer}: {cause}"),
                )
            })
        };
        let keys = keys.refreshed_for(key_id, fetch).await;
        Ok(keys.map_err(|cause| CredentialFault::KeysUnavailable { cause })?)
    }
}

async fn discover(issuer: &str) -> Result<KeySet, String> {
    #[derive(Deserialize)]
    struct Discovery {
        issuer: Option<String>,
        jwks_uri: String,
    }
    let url = format!("{issuer}/.well-known/openid-configuration");
    let discovery: Discovery =
        get(&url).await?.json().ok_or_else(|| format!("{url} is not JSON with a `jwks_uri`"))?;
    if let Some(other) = discovery.issuer.filter(|named| without_final_slash(named) != issuer) {
        return Err(format!("{url} describes another issuer, `{}`", redacted(&other)));
    }
    let (keys, _unusable) = KeySet::parse(&get(&discovery.jwks_uri).await?.body)
        .map_err(|_| format!("{} is not a JWK set", redacted(&discovery.jwks_uri)))?;
    Ok(keys)
}

async fn get(url: &str) -> Result<Reply, String> {
    let shown = redacted(url);
    // Loopback gets no exception: an issuer must not aim the broker at a local service.
    let url = url.parse::<SecureUrl>().ok().filter(|url| url.as_url().scheme() == "https");
    let url = url.ok_or_else(|| format!("{shown} is not an https URL"))?;
    match async {
        outbound::send_with_retries(outbound::request(Method::GET, &url)?, FETCH_TIME).await
    }
    .await
    {
        Ok(reply) if reply.status == 200 => Ok(reply),
        Ok(reply) => Err(format!("{shown} answered {}", reply.status)),
        Err(failure) => Err(format!("{shown}: {failure}")),
    }
}
