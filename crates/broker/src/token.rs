//! The federated token: what it holds, and the keys that seal it.

use std::hash::{BuildHasher, RandomState};
use std::sync::atomic::{AtomicU64, Ordering};

use aws_lc_rs::aead::{AES_256_GCM_SIV, Aad, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD};
use chrono::serde::ts_seconds;
use federant_core::Time;
use federant_core::names::ProviderName;
use federant_core::policy::Identity;
use federant_core::refusal::FederatedTokenFault;
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};

use crate::credential::Proof;

/// It names the format, and lets secret scanners know these tokens.
const TOKEN_PREFIX: &str = "federant.v2.";

const KEY_BYTES: usize = 32;

/// The credential that was verified, and not the verdict on it, so that whichever set-up is current
/// can judge it again.
#[derive(Serialize, Deserialize)]
pub(crate) struct Contents {
    pub(crate) provider: ProviderName,
    pub(crate) scope: String,
    #[serde(with = "ts_seconds")]
    pub(crate) issued: Time,
    #[serde(with = "ts_seconds")]
    pub(crate) expires: Time,
    pub(crate) proof: Proof,
    /// Present when `claims` are not all there.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) mapped: Option<Mapped>,
    /// A JSON object. It follows the other fields on a line of its own, which saves escaping it.
    #[serde(skip)]
    pub(crate) claims: String,
}

/// What a provider made of the whole credential.
#[derive(Serialize, Deserialize)]
pub(crate) struct Mapped {
    pub(crate) identity: Identity,
    /// Of the provider's mapping and condition.
    pub(crate) rules_sha256: String,
}

/// The keys of federated tokens. The first seals, and all open.
///
/// The cipher is AES-256-GCM-SIV, so that replicas which share a key need not coordinate nonces.
pub struct TokenKeys {
    sealing: LessSafeKey,
    others: Vec<LessSafeKey>,
    nonce_key: RandomState,
    nonces_made: AtomicU64,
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
        Ok(Self {
            sealing: keys.next().ok_or(TokenKeyError::Malformed(1))??,
            others: keys.collect::<Result<_, _>>()?,
            nonce_key: RandomState::new(),
            nonces_made: AtomicU64::new(0),
        })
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

    /// The token has no character that JSON or a header would escape.
    pub(crate) fn seal(&self, contents: &Contents) -> Option<SecretString> {
        let mut sealed = Vec::with_capacity(512 + contents.claims.len());
        serde_json::to_writer(&mut sealed, contents).ok()?;
        sealed.push(b'\n');
        sealed.extend_from_slice(contents.claims.as_bytes());
        let (nonce, aad) = (self.new_nonce(), Aad::from(TOKEN_PREFIX));
        self.sealing.seal_in_place_append_tag(Nonce::from(&nonce), aad, &mut sealed).ok()?;
        sealed.extend(nonce);

        let length = TOKEN_PREFIX.len() + base64::encoded_len(sealed.len(), false)?;
        let mut token = vec![0; length];
        let (prefix, rest) = token.split_at_mut(TOKEN_PREFIX.len());
        prefix.copy_from_slice(TOKEN_PREFIX.as_bytes());
        BASE64_URL_SAFE_NO_PAD.encode_slice(sealed, rest).ok()?;
        Some(String::from_utf8(token).ok()?.into())
    }

    /// A keyed hash of a counter, which costs no system call. Under this cipher a nonce need not be
    /// secret, and a repeated one shows only whether two tokens are the same.
    fn new_nonce(&self) -> [u8; NONCE_LEN] {
        let count = self.nonces_made.fetch_add(1, Ordering::Relaxed);
        let mut nonce = [0; NONCE_LEN];
        let words = [0_u8, 1].map(|word| self.nonce_key.hash_one((count, word)).to_le_bytes());
        nonce.iter_mut().zip(words.as_flattened()).for_each(|(byte, hashed)| *byte = *hashed);
        nonce
    }

    /// Opens a token that has not expired.
    pub(crate) fn open(&self, token: &str, now: Time) -> Result<Contents, FederatedTokenFault> {
        let sealed = token.strip_prefix(TOKEN_PREFIX);
        let sealed = sealed.and_then(|text| BASE64_URL_SAFE_NO_PAD.decode(text).ok());
        let (sealed, nonce) = (sealed.as_deref().and_then(<[u8]>::split_last_chunk::<NONCE_LEN>))
            .ok_or(FederatedTokenFault::Malformed)?;
        let contents = std::iter::once(&self.sealing).chain(&self.others).find_map(|key| {
            let mut buffer = sealed.to_vec();
            let text = key.open_in_place(Nonce::from(nonce), Aad::from(TOKEN_PREFIX), &mut buffer);
            let (fields, claims) = str::from_utf8(text.ok()?).ok()?.split_once('\n')?;
            Some(Contents { claims: claims.to_owned(), ..serde_json::from_str(fields).ok()? })
        });
        let contents = contents.ok_or(FederatedTokenFault::OtherKey)?;
        if contents.expires <= now {
            return Err(FederatedTokenFault::Expired);
        }
        Ok(contents)
    }
}
