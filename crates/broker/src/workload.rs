//! A workload that has proved who it is, and the federated token that carries that proof.

use aws_lc_rs::aead::{AES_256_GCM_SIV, Aad, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD};
use chrono::serde::ts_seconds;
use federant_core::credential::{CLOCK_SKEW, time_claim};
use federant_core::policy::{Identity, Provider};
use federant_core::refusal::CredentialFault;
use federant_core::{Policy, Refusal, Time, jose};
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};

use crate::audit::Record;
use crate::credential::Verified;

/// It names the format, and lets secret scanners know these tokens.
const TOKEN_PREFIX: &str = "federant.v1.";

const KEY_BYTES: usize = 32;

/// Only [`Workload::admit`] and [`TokenKeys::open`] make one.
pub(crate) struct Workload(Facts);

#[derive(Serialize, Deserialize)]
struct Facts {
    identity: Identity,
    scope: String,
    #[serde(with = "ts_seconds")]
    issued: Time,
    #[serde(with = "ts_seconds")]
    expires: Time,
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
        let claims = jose::read_claims(record.claims.insert(credential.into_claims()))?;
        let trace = provider.trace(&claims, now);
        record.subject = Some(trace.identity.subject.clone()).filter(|subject| !subject.is_empty());
        let expires = match time_claim(&claims, "exp") {
            // Accepted only thanks to the allowance for skew, it would otherwise be born expired.
            Some(expires) if (expires - now).num_seconds() < 1 => now.max(expires + CLOCK_SKEW),
            Some(expires) => expires.min(longest),
            None => longest,
        };
        Ok(Self(Facts { identity: trace.verdict()?, scope, issued: now, expires }))
    }

    pub(crate) fn identity(&self) -> &Identity {
        &self.0.identity
    }

    pub(crate) fn scope(&self) -> &str {
        &self.0.scope
    }

    pub(crate) fn issued(&self) -> Time {
        self.0.issued
    }

    pub(crate) fn expires(&self) -> Time {
        self.0.expires
    }
}

/// The keys of federated tokens. The first seals, and all open.
///
/// The cipher is AES-256-GCM-SIV, so that replicas which share a key need not coordinate nonces.
pub struct TokenKeys {
    sealing: LessSafeKey,
    others: Vec<LessSafeKey>,
}

#[derive(Debug, thiserror::Error)]
pub enum TokenKeyError {
    #[error("key {0} is not 32 bytes in base64; `federant keygen` makes one")]
    Malformed(usize),
    #[error("the system gives no random numbers")]
    NoRandomness,
}

impl TokenKeys {
    /// Reads keys in base64, with commas between them.
    pub fn parse(list: &SecretString) -> Result<Self, TokenKeyError> {
        let mut keys = list.expose_secret().split(',').zip(1..).map(|(text, number)| {
            let bytes = BASE64_STANDARD.decode(text.trim()).ok();
            bytes
                .and_then(|bytes| UnboundKey::new(&AES_256_GCM_SIV, &bytes).ok())
                .map(LessSafeKey::new)
                .ok_or(TokenKeyError::Malformed(number))
        });
        let sealing = keys.next().ok_or(TokenKeyError::Malformed(1))??;
        Ok(Self { sealing, others: keys.collect::<Result<_, _>>()? })
    }

    /// A new key, as [`Self::parse`] reads it.
    pub fn generate() -> Result<SecretString, TokenKeyError> {
        let mut key = [0; KEY_BYTES];
        getrandom::fill(&mut key).map_err(|_| TokenKeyError::NoRandomness)?;
        Ok(BASE64_STANDARD.encode(key).into())
    }

    /// Keys whose tokens end with this process.
    pub fn ephemeral() -> Result<Self, TokenKeyError> {
        Self::parse(&Self::generate()?)
    }

    pub(crate) fn seal(&self, workload: &Workload) -> Option<SecretString> {
        let mut sealed = Vec::with_capacity(512);
        serde_json::to_writer(&mut sealed, &workload.0).ok()?;
        // The system's generator: aws-lc's own takes tens of milliseconds to seed.
        let mut nonce = [0; NONCE_LEN];
        getrandom::fill(&mut nonce).ok()?;
        let aad = Aad::from(TOKEN_PREFIX);
        self.sealing.seal_in_place_append_tag(Nonce::from(&nonce), aad, &mut sealed).ok()?;
        sealed.extend(nonce);
        let mut token = TOKEN_PREFIX.to_owned();
        BASE64_URL_SAFE_NO_PAD.encode_string(sealed, &mut token);
        Some(token.into())
    }

    /// Opens a token that has not expired and whose pool is still enabled.
    pub(crate) fn open(
        &self,
        token: &str,
        policy: &Policy,
        now: Time,
    ) -> Result<Workload, Refusal> {
        let refuse = |cause| Refusal::from(CredentialFault::FederatedToken { cause });
        let sealed = token.strip_prefix(TOKEN_PREFIX);
        let sealed = sealed.and_then(|text| BASE64_URL_SAFE_NO_PAD.decode(text).ok());
        let (sealed, nonce) =
            (sealed.as_deref().and_then(<[u8]>::split_last_chunk::<NONCE_LEN>))
                .ok_or_else(|| refuse("is missing, or is not one that a broker issued"))?;
        let facts = std::iter::once(&self.sealing).chain(&self.others).find_map(|key| {
            let mut buffer = sealed.to_vec();
            let json = key.open_in_place(Nonce::from(nonce), Aad::from(TOKEN_PREFIX), &mut buffer);
            serde_json::from_slice::<Facts>(json.ok()?).ok()
        });
        let facts = facts.ok_or_else(|| refuse("was sealed with none of this broker's keys"))?;
        if facts.expires <= now {
            return Err(refuse("has expired"));
        }
        policy.check_pool(&facts.identity.provider.pool())?;
        Ok(Workload(facts))
    }
}
