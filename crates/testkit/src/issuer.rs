//! An OIDC issuer, and keys that sign whatever a test likes.

use std::sync::{Arc, LazyLock, Mutex};

use aws_lc_rs::encoding::{AsDer, PublicKeyX509Der};
use aws_lc_rs::rand::SystemRandom;
use aws_lc_rs::rsa::KeySize;
use aws_lc_rs::signature::{
    ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair, KeyPair, RSA_PKCS1_SHA256, RsaKeyPair,
    RsaPublicKeyComponents,
};
use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD};
use serde_json::{Value, json};

use crate::fake::{Answer, Fake};
use crate::now;

#[derive(Clone)]
pub struct Key {
    pub id: String,
    pair: Arc<Pair>,
}

enum Pair {
    Rsa(RsaKeyPair),
    Ec(EcdsaKeyPair),
}

impl Key {
    /// The same RSA key each time, since making one is slow.
    pub fn rsa() -> Self {
        static PAIR: LazyLock<Arc<Pair>> =
            LazyLock::new(|| Arc::new(Pair::Rsa(RsaKeyPair::generate(KeySize::Rsa2048).unwrap())));
        Self { id: "rsa".to_owned(), pair: Arc::clone(&PAIR) }
    }

    /// A new P-256 key.
    pub fn ec(id: &str) -> Self {
        let pair = EcdsaKeyPair::generate(&ECDSA_P256_SHA256_FIXED_SIGNING).unwrap();
        Self { id: id.to_owned(), pair: Arc::new(Pair::Ec(pair)) }
    }

    pub fn jwk(&self) -> Value {
        match &*self.pair {
            Pair::Rsa(pair) => {
                let RsaPublicKeyComponents::<Vec<u8>> { n, e } = pair.public_key().into();
                json!({"kty": "RSA", "alg": "RS256", "use": "sig", "kid": self.id, "n": encode(n), "e": encode(e)})
            }
            Pair::Ec(pair) => {
                let (x, y) = pair.public_key().as_ref()[1..].split_at(32);
                json!({"kty": "EC", "crv": "P-256", "kid": self.id, "x": encode(x), "y": encode(y)})
            }
        }
    }

    /// An RSA key's public half.
    pub fn public_pem(&self) -> String {
        let Pair::Rsa(pair) = &*self.pair else { panic!("not an RSA key") };
        let der: PublicKeyX509Der<'_> = pair.public_key().as_der().unwrap();
        format!(
            "-----BEGIN PUBLIC KEY-----\n{}\n-----END PUBLIC KEY-----\n",
            BASE64_STANDARD.encode(der.as_ref())
        )
    }

    /// A value for `jwks_json`.
    pub fn jwks(&self) -> Value {
        json!({"keys": [self.jwk()]})
    }

    pub fn sign(&self, claims: &Value) -> String {
        let algorithm = if matches!(*self.pair, Pair::Rsa(_)) { "RS256" } else { "ES256" };
        self.sign_text(
            &json!({"alg": algorithm, "kid": self.id, "typ": "JWT"}),
            &claims.to_string(),
        )
    }

    /// Signs by the key's own algorithm, whatever `header` says.
    pub fn sign_text(&self, header: &Value, payload: &str) -> String {
        let signed = format!("{}.{}", encode(header.to_string()), encode(payload));
        let signature = match &*self.pair {
            Pair::Rsa(pair) => {
                let mut signature = vec![0; pair.public_modulus_len()];
                pair.sign(
                    &RSA_PKCS1_SHA256,
                    &SystemRandom::new(),
                    signed.as_bytes(),
                    &mut signature,
                )
                .unwrap();
                encode(signature)
            }
            Pair::Ec(pair) => encode(pair.sign(&SystemRandom::new(), signed.as_bytes()).unwrap()),
        };
        format!("{signed}.{signature}")
    }
}

/// An issuer whose keys are found by discovery. It starts with one P-256 key.
pub struct Issuer {
    pub fake: Fake,
    keys: Arc<Mutex<Vec<Key>>>,
}

impl Issuer {
    pub fn start() -> Self {
        let keys = Arc::new(Mutex::new(vec![Key::ec("first")]));
        let published = Arc::clone(&keys);
        let fake = Fake::https(move |call| {
            let url = format!("https://{}", call.header("host"));
            match call.path.as_str() {
                "/.well-known/openid-configuration" => {
                    Answer::json(200, json!({"issuer": url, "jwks_uri": format!("{url}/keys")}))
                }
                "/keys" => {
                    let keys: Vec<Value> = published.lock().unwrap().iter().map(Key::jwk).collect();
                    Answer::json(200, json!({"keys": keys}))
                }
                _ => Answer::text(404, ""),
            }
        });
        Self { fake, keys }
    }

    /// Publishes `key` beside the others, and signs with it from now on.
    pub fn rotate_to(&self, key: Key) {
        self.keys.lock().unwrap().push(key);
    }

    pub fn key(&self) -> Key {
        self.keys.lock().unwrap().last().unwrap().clone()
    }

    /// A token with `claims`, and with a valid `iss`, `iat` and `exp` unless those give others.
    pub fn token(&self, claims: Value) -> String {
        self.key().sign(&valid_claims(&self.fake.url, claims))
    }
}

/// Claims that are valid for five minutes, with `changes` applied.
pub fn valid_claims(issuer: &str, changes: Value) -> Value {
    merged(json!({"iss": issuer, "iat": now(), "exp": now() + 300}), changes)
}

/// `base` with the fields of `changes`, of which a `null` removes one.
pub fn merged(mut base: Value, changes: Value) -> Value {
    let fields = base.as_object_mut().unwrap();
    fields.extend(changes.as_object().unwrap().clone());
    fields.retain(|_, value| !value.is_null());
    base
}

pub fn encode(bytes: impl AsRef<[u8]>) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(bytes)
}
