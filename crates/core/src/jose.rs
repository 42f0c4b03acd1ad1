//! Signed tokens and the keys that check them.
//!
//! `jsonwebtoken` reads the keys and aws-lc checks signatures. Its own `decode` is not used: that
//! prepares the RSA key anew for each token and parses the claims twice.

use std::sync::Arc;

use aws_lc_rs::digest::{SHA256, digest};
use aws_lc_rs::signature::{
    ECDSA_P256_SHA256_FIXED, ParsedPublicKey, RSA_PKCS1_2048_8192_SHA256, RsaPublicKeyComponents,
};
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use jsonwebtoken::jwk::{AlgorithmParameters, EllipticCurve, Jwk, KeyAlgorithm, PublicKeyUse};
use jsonwebtoken::{DecodingKey, DecodingKeyKind};
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use crate::claims::Claims;
use crate::refusal::CredentialFault;
use crate::text::redacted;

/// The two algorithms that Google accepts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Algorithm {
    Rs256,
    Es256,
}

/// A token that has been taken apart but not checked.
pub struct Jwt<'a> {
    header: Header,
    payload: String,
    signed: &'a str,
    signature: Vec<u8>,
}

#[derive(Deserialize)]
struct Header {
    alg: String,
    kid: Option<String>,
    crit: Option<IgnoredAny>,
}

impl<'a> Jwt<'a> {
    pub fn parse(token: &'a str) -> Result<Self, CredentialFault> {
        let not_three_parts = || malformed("it is not three parts joined by dots");
        let (signed, signature) = token.rsplit_once('.').ok_or_else(not_three_parts)?;
        let (header, payload) = signed.split_once('.').ok_or_else(not_three_parts)?;
        let decode = |part| {
            BASE64_URL_SAFE_NO_PAD.decode(part).map_err(|_| malformed("a part is not base64url"))
        };
        let header: Header = serde_json::from_slice(&decode(header)?)
            .map_err(|_| malformed("its header is not a JSON object with `alg`"))?;
        if header.crit.is_some() {
            return Err(malformed("its header demands extensions with `crit`"));
        }
        let payload = String::from_utf8(decode(payload)?)
            .map_err(|_| malformed("its claims are not UTF-8"))?;
        Ok(Self { header, payload, signed, signature: decode(signature)? })
    }

    /// The claims as JSON text.
    pub fn payload(&self) -> &str {
        &self.payload
    }

    pub fn claims(&self) -> Result<Claims<'_>, CredentialFault> {
        read_claims(&self.payload)
    }

    pub fn into_payload(self) -> String {
        self.payload
    }

    /// The id of the key that signed the token, provided that the header is one Google accepts.
    pub fn key_id(&self) -> Result<&str, CredentialFault> {
        self.algorithm()?;
        self.header.kid.as_deref().ok_or(CredentialFault::NoKeyId)
    }

    fn algorithm(&self) -> Result<Algorithm, CredentialFault> {
        match self.header.alg.as_str() {
            "RS256" => Ok(Algorithm::Rs256),
            "ES256" => Ok(Algorithm::Es256),
            other => Err(CredentialFault::Algorithm { actual: redacted(other) }),
        }
    }
}

/// Reads a token's [payload](Jwt::payload).
pub fn read_claims(json: &str) -> Result<Claims<'_>, CredentialFault> {
    Claims::parse(json)
        .map_err(|error| malformed(&redacted(&format!("its claims cannot be read: {error}"))))
}

fn malformed(reason: &str) -> CredentialFault {
    CredentialFault::NotAJwt { reason: reason.to_owned() }
}

/// An issuer's public keys.
#[derive(Clone, Debug, Default)]
pub struct KeySet(Arc<[Key]>);

#[derive(Debug)]
struct Key {
    id: String,
    algorithm: Algorithm,
    public: ParsedPublicKey,
    thumbprint: Thumbprint,
}

/// Names a public key by what it is, where a `kid` can be given to another key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Thumbprint([u64; 2]);

impl Thumbprint {
    pub fn of(public_key: &[u8]) -> Self {
        let hash = digest(&SHA256, public_key);
        let mut words = hash.as_ref().as_chunks().0.iter().copied().map(u64::from_be_bytes);
        Self([(); 2].map(|()| words.next().unwrap_or_default()))
    }
}

impl KeySet {
    /// Reads a JWK set. Keys that cannot be used are left out, and the reasons returned beside it.
    pub fn parse(json: &[u8]) -> serde_json::Result<(Self, Vec<String>)> {
        #[derive(Deserialize)]
        #[serde(expecting = "an object with a list of `keys`")]
        struct Document {
            keys: Vec<serde_json::Value>,
        }
        let (mut keys, mut unusable) = (Vec::new(), Vec::new());
        for (jwk, number) in serde_json::from_slice::<Document>(json)?.keys.into_iter().zip(1..) {
            match Key::from_jwk(jwk) {
                Ok(key) => keys.push(key),
                Err(reason) => unusable.push(format!("key {number} {reason}")),
            }
        }
        Ok((Self(keys.into()), unusable))
    }

    pub fn ids(&self) -> impl ExactSizeIterator<Item = &str> {
        self.0.iter().map(|key| key.id.as_str())
    }

    pub fn contains(&self, id: &str) -> bool {
        self.ids().any(|known| known == id)
    }

    pub fn holds(&self, thumbprint: Thumbprint) -> bool {
        self.0.iter().any(|key| key.thumbprint == thumbprint)
    }

    /// Finds which of these keys signed `token`. The key, not the token, sets the algorithm.
    pub fn verify(&self, token: &Jwt<'_>) -> Result<Thumbprint, CredentialFault> {
        let (id, algorithm) = (token.key_id()?, token.algorithm()?);
        let mut candidates = self.0.iter().filter(|key| key.id == id && key.algorithm == algorithm);
        if let Some(key) = candidates
            .find(|key| key.public.verify_sig(token.signed.as_bytes(), &token.signature).is_ok())
        {
            Ok(key.thumbprint)
        } else if self.contains(id) {
            Err(CredentialFault::BadSignature { key_id: id.to_owned() })
        } else {
            let known = self.ids().take(8).map(str::to_owned).collect();
            Err(CredentialFault::UnknownKey { key_id: redacted(id), known })
        }
    }
}

impl Key {
    fn from_jwk(json: serde_json::Value) -> Result<Self, &'static str> {
        const UNSUPPORTED: &str = "is neither an RSA key for RS256 nor a P-256 key for ES256";
        const INVALID: &str = "is not a valid public key";
        if json.get("d").is_some() {
            return Err("is a private key");
        }
        let jwk: Jwk = serde_json::from_value(json).map_err(|_| INVALID)?;
        let id = jwk.common.key_id.clone().ok_or("has no `kid`")?;
        if !matches!(jwk.common.public_key_use, None | Some(PublicKeyUse::Signature)) {
            return Err("is not for signatures");
        }
        let algorithm = match (&jwk.algorithm, jwk.common.key_algorithm) {
            (AlgorithmParameters::RSA(_), None | Some(KeyAlgorithm::RS256)) => Algorithm::Rs256,
            (AlgorithmParameters::EllipticCurve(key), None | Some(KeyAlgorithm::ES256))
                if key.curve == EllipticCurve::P256 =>
            {
                Algorithm::Es256
            }
            _ => return Err(UNSUPPORTED),
        };
        let public = match DecodingKey::from_jwk(&jwk).map_err(|_| INVALID)?.kind() {
            DecodingKeyKind::RsaModulusExponent { n, e } => {
                // Some issuers encode the modulus as a signed integer, with a leading zero.
                let n = n.strip_prefix(&[0]).unwrap_or(n);
                if n.len() < 256 {
                    return Err("is shorter than 2048 bits");
                }
                RsaPublicKeyComponents { n, e: e.as_slice() }
                    .to_parsed_public_key(&RSA_PKCS1_2048_8192_SHA256)
            }
            DecodingKeyKind::SecretOrDer(point) => {
                ParsedPublicKey::new(&ECDSA_P256_SHA256_FIXED, point)
            }
        };
        let public = public.map_err(|_| INVALID)?;
        Ok(Self { id, algorithm, thumbprint: Thumbprint::of(public.as_ref()), public })
    }
}
