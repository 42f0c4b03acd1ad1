//! One secret, from which the admin token and every opaque token derive.
//!
//! Tokens carry their own facts, so `mint` needs no running emulator and nothing piles up.

use aws_lc_rs::{constant_time, hmac};
use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD};
use secrecy::{ExposeSecret, SecretString};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::Error;

pub(crate) struct Secret(hmac::Key);

/// Facts that travel as a token. The prefix is signed too, so one kind cannot pass for another.
pub(crate) trait Sealed: Serialize + DeserializeOwned {
    const PREFIX: &str;
}

impl Secret {
    pub(super) fn generate() -> Result<String, Error> {
        let mut bytes = [0; 32];
        getrandom::fill(&mut bytes).map_err(Error::key)?;
        Ok(const_hex::encode(bytes))
    }

    pub(super) fn parse(hex: &str) -> Option<Self> {
        let bytes: [u8; 32] = const_hex::decode_to_array(hex.trim()).ok()?;
        Some(Self(hmac::Key::new(hmac::HMAC_SHA256, &bytes)))
    }

    pub(crate) fn admin_token(&self) -> SecretString {
        format!("federant-admin-{}", const_hex::encode(self.sign("admin token"))).into()
    }

    pub(crate) fn is_admin_token(&self, token: &str) -> bool {
        let expected = self.admin_token();
        constant_time::verify_slices_are_equal(
            token.as_bytes(),
            expected.expose_secret().as_bytes(),
        )
        .is_ok()
    }

    /// 32 bytes in base64, which tell nothing about those for another purpose.
    pub(crate) fn derive(&self, purpose: &str) -> SecretString {
        BASE64_STANDARD.encode(self.sign(&format!("key for {purpose}"))).into()
    }

    pub(crate) fn seal<T: Sealed>(&self, facts: &T) -> SecretString {
        // The facts are strings and numbers under string keys, which always serialise.
        let json = serde_json::to_vec(facts).unwrap_or_default();
        let signed = format!("{}{}", T::PREFIX, BASE64_URL_SAFE_NO_PAD.encode(json));
        format!("{signed}.{}", BASE64_URL_SAFE_NO_PAD.encode(self.sign(&signed))).into()
    }

    pub(crate) fn open<T: Sealed>(&self, token: &str) -> Option<T> {
        let decode = |text| BASE64_URL_SAFE_NO_PAD.decode(text).ok();
        let (signed, tag) = token.rsplit_once('.')?;
        hmac::verify(&self.0, signed.as_bytes(), &decode(tag)?).ok()?;
        serde_json::from_slice(&decode(signed.strip_prefix(T::PREFIX)?)?).ok()
    }

    fn sign(&self, text: &str) -> hmac::Tag {
        hmac::sign(&self.0, text.as_bytes())
    }
}
