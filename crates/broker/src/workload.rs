//! A workload that has proved who it is, at an exchange or again with its federated token.

use std::collections::BTreeMap;

use aws_lc_rs::digest::{SHA256, digest};
use federant_core::cel::Expression;
use federant_core::claims::Claims;
use federant_core::credential::{CLOCK_SKEW, time_claim};
use federant_core::issuers::REGISTERED_CLAIMS;
use federant_core::policy::{Identity, Provider};
use federant_core::refusal::FederatedTokenFault;
use federant_core::{Policy, Refusal, Stage, Time, jose};
use serde_json::value::RawValue;

use crate::audit::Record;
use crate::credential::{Verified, Verifiers};
use crate::token::{Contents, Mapped};

/// How much more than its identity a token carries. With this much it still fits the 8 KiB that
/// nginx allows a header.
const SPARE_CLAIM_BYTES: usize = 4 << 10;

/// Only [`Workload::admit`], [`Workload::readmit`] and, in the emulator, [`Workload::as_issued`]
/// make one.
pub(crate) struct Workload {
    identity: Identity,
    token: Contents,
}

impl Workload {
    /// Runs the provider's stages on a genuine credential.
    pub(crate) fn admit(
        credential: Verified,
        provider: &Provider,
        scope: String,
        record: &mut Record,
    ) -> Result<Self, Refusal> {
        let now = record.time;
        let longest = now + credential.lifetime();
        let (json, proof) = credential.into_parts();
        record.run_token_rule = proof.run_token_rule();
        let claims = jose::read_claims(record.claims.insert(json.clone()))?;
        let trace = provider.trace(&claims, now);
        record.subject = Some(trace.identity.subject.clone()).filter(|subject| !subject.is_empty());
        let expires = match time_claim(&claims, "exp") {
            // Accepted only thanks to the allowance for skew, it would otherwise be born expired.
            Some(expires) if (expires - now).num_seconds() < 1 => now.max(expires + CLOCK_SKEW),
            Some(expires) => expires.min(longest),
            None => longest,
        };
        let (identity, provider) = (trace.verdict()?, provider.name().clone());
        let token =
            Contents { provider, scope, issued: now, expires, proof, mapped: None, claims: json };
        Ok(Self { identity, token })
    }

    /// Judges a token's credential as `policy` would have when the token was issued. So a new
    /// set-up ends exactly the tokens that it would not have given.
    pub(crate) async fn readmit(
        mut token: Contents,
        policy: &Policy,
        verifiers: &Verifiers,
        record: &mut Record,
    ) -> Result<Self, Refusal> {
        let provider = policy.provider(&token.provider.audience())?;
        verifiers.check_still_trusted(provider, &token.proof, token.issued).await?;
        let claims = jose::read_claims(&token.claims)?;
        let mut trace = provider.trace(&claims, token.issued);
        if let Some(mapped) =
            token.mapped.take().filter(|_| !has_all_that_is_read(&claims, provider))
        {
            if mapped.rules_sha256 != rules_sha256(provider) {
                return Err(FederatedTokenFault::ClaimsLeftOut.into());
            }
            trace.identity = mapped.identity;
            trace.refusals.retain(|refusal| refusal.stage() == Stage::Credential);
        }
        record.subject = Some(trace.identity.subject.clone()).filter(|subject| !subject.is_empty());
        Ok(Self { identity: trace.verdict()?, token })
    }

    /// Google's rule: a token keeps its identity for as long as its pool is enabled.
    pub(crate) fn as_issued(mut token: Contents, policy: &Policy) -> Result<Self, Refusal> {
        policy.check_pool(&token.provider.pool())?;
        let mapped = token.mapped.take().ok_or(FederatedTokenFault::Malformed)?;
        Ok(Self { identity: mapped.identity, token })
    }

    /// What its federated token holds. Claims too large for a header are left out.
    pub(crate) fn into_token(self, provider: &Provider) -> Contents {
        let identity_bytes = || serde_json::to_vec(&self.identity).map_or(0, |json| json.len());
        let size = self.token.claims.len();
        if size <= SPARE_CLAIM_BYTES || size <= SPARE_CLAIM_BYTES + identity_bytes() {
            return self.token;
        }
        self.into_token_with_identity(provider)
    }

    pub(crate) fn into_token_with_identity(self, provider: &Provider) -> Contents {
        let mapped = Mapped { identity: self.identity, rules_sha256: rules_sha256(provider) };
        Contents { claims: smallest_claims(&self.token.claims), mapped: Some(mapped), ..self.token }
    }

    pub(crate) fn identity(&self) -> &Identity {
        &self.identity
    }

    pub(crate) fn scope(&self) -> &str {
        &self.token.scope
    }

    pub(crate) fn issued(&self) -> Time {
        self.token.issued
    }

    pub(crate) fn expires(&self) -> Time {
        self.token.expires
    }
}

/// The claims that say who issued a token, for whom and when, and as many others as fit.
fn smallest_claims(json: &str) -> String {
    let all: BTreeMap<String, &RawValue> = serde_json::from_str(json).unwrap_or_default();
    let size = |name: &str, value: &RawValue| name.len() + value.get().len() + r#""":,"#.len();
    let mut by_size = Vec::from_iter(all);
    by_size.sort_by_key(|(name, value)| size(name, value));
    let (mut kept, mut bytes) = (BTreeMap::new(), 0);
    for (name, value) in by_size {
        bytes += size(&name, value);
        if bytes <= SPARE_CLAIM_BYTES || REGISTERED_CLAIMS.contains(&name.as_str()) {
            kept.insert(name, value);
        }
    }
    serde_json::to_string(&kept).unwrap_or_default()
}

/// A claim that is missing here may have been left out, so its absence proves nothing.
fn has_all_that_is_read(claims: &Claims<'_>, provider: &Provider) -> bool {
    let reads = provider.reads();
    !reads.whole("assertion")
        && reads.fields("assertion").all(|read| claims.names().any(|name| name == read))
}

fn rules_sha256(provider: &Provider) -> String {
    let mapping: BTreeMap<_, _> =
        provider.mappings().map(|(key, rule)| (key, rule.map(Expression::text))).collect();
    let condition = provider.condition().map(|condition| condition.ok().map(Expression::text));
    let rules = serde_json::json!([mapping, condition]).to_string();
    const_hex::encode(digest(&SHA256, rules.as_bytes()))
}
