//! Google's rules for the claims of an OIDC token.

use chrono::TimeDelta;
use serde_json::Value;

use super::unknown::known;
use crate::Time;
use crate::claims::Claims;
use crate::issuers::without_final_slash;
use crate::jose::KeySet;
use crate::names::ProviderName;
use crate::refusal::{CredentialFault, Refusal, TimeFault};
use crate::setup::UnknownValue;
use crate::text::redacted;

/// How far an issuer's clock may be from ours.
pub const CLOCK_SKEW: TimeDelta = TimeDelta::seconds(60);

const MAX_AGE: TimeDelta = TimeDelta::hours(24);

#[derive(Debug)]
pub struct OidcRules {
    pub(crate) issuer_uri: Result<String, UnknownValue>,
    /// If empty, the audience must be the provider's own name.
    pub(crate) allowed_audiences: Result<Vec<String>, UnknownValue>,
    pub(crate) uploaded_keys: Option<KeySet>,
}

impl OidcRules {
    /// The issuer as its tokens name it.
    pub fn issuer(&self) -> Result<&str, Refusal> {
        known(&self.issuer_uri).map(|uri| without_final_slash(uri))
    }

    /// An `aud` that the provider accepts.
    pub fn usual_audience(&self, provider: &ProviderName) -> String {
        let allowed = self.allowed_audiences.as_ref().ok().and_then(|allowed| allowed.first());
        allowed.cloned().unwrap_or_else(|| provider.token_audience())
    }

    /// The keys of `jwks_json`, which replace discovery.
    pub fn uploaded_keys(&self) -> Option<&KeySet> {
        self.uploaded_keys.as_ref()
    }

    pub(super) fn check(
        &self,
        provider: &ProviderName,
        claims: &Claims<'_>,
        now: Time,
    ) -> Vec<Refusal> {
        let checks = [
            self.check_issuer(claims),
            self.check_audience(provider, claims),
            check_times(claims, now).map_err(|fault| {
                let issued_at = time_claim(claims, "iat").map(|time| time.timestamp());
                CredentialFault::Time { issued_at, fault }.into()
            }),
            claims
                .text("sub")
                .filter(|sub| !sub.is_empty())
                .map(drop)
                .ok_or(CredentialFault::NoSubject.into()),
        ];
        checks.into_iter().filter_map(Result::err).collect()
    }

    /// Public so that the broker can turn away another issuer's token before it looks for a key.
    pub fn check_issuer(&self, claims: &Claims<'_>) -> Result<(), Refusal> {
        let actual = claims.text("iss");
        if actual.as_deref().map(without_final_slash) == Some(self.issuer()?) {
            return Ok(());
        }
        let actual = actual.map(|actual| redacted(without_final_slash(&actual)));
        Err(CredentialFault::Issuer { actual, expected: known(&self.issuer_uri)?.clone() }.into())
    }

    fn check_audience(&self, provider: &ProviderName, claims: &Claims<'_>) -> Result<(), Refusal> {
        let allowed = known(&self.allowed_audiences)?;
        let actual: Vec<String> = match claims.value("aud") {
            Some(Value::String(one)) => vec![one],
            Some(Value::Array(many)) => {
                many.iter().filter_map(Value::as_str).map(str::to_owned).collect()
            }
            _ => Vec::new(),
        };
        let accepted = |audience: &String| match allowed.is_empty() {
            true => provider.is_named_by(audience),
            false => allowed.contains(audience),
        };
        if actual.iter().any(accepted) {
            return Ok(());
        }
        let expected = match allowed.is_empty() {
            true => vec![provider.token_audience(), provider.audience()],
            false => allowed.clone(),
        };
        Err(CredentialFault::Audience { actual, expected }.into())
    }
}

fn check_times(claims: &Claims<'_>, now: Time) -> Result<(), TimeFault> {
    let required = |name| time_claim(claims, name).ok_or(TimeFault::Missing(name));
    let (expires, issued) = (required("exp")?, required("iat")?);
    let starts = match claims.value("nbf") {
        None | Some(Value::Null) => issued,
        Some(_) => required("nbf")?.max(issued),
    };
    if now - expires >= CLOCK_SKEW {
        Err(TimeFault::Expired { at: expires, now })
    } else if starts - now > CLOCK_SKEW {
        Err(TimeFault::NotYetValid { at: starts, now })
    } else if now - issued > MAX_AGE {
        Err(TimeFault::TooOld { at: issued, now })
    } else {
        Ok(())
    }
}

/// A claim that counts seconds since 1970, such as `exp`.
pub fn time_claim(claims: &Claims<'_>, name: &str) -> Option<Time> {
    Time::from_timestamp_secs(claims.value(name)?.as_f64()? as i64)
}
