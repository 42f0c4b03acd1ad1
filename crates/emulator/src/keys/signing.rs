//! An RS256 key, and the two forms in which Google publishes one.

use aws_lc_rs::rand::SystemRandom;
use aws_lc_rs::signature::{KeyPair, RSA_PKCS1_SHA256, RsaKeyPair};
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use rcgen::{CertificateParams, DistinguishedName, DnType, Issuer, PKCS_RSA_SHA256};
use secrecy::SecretString;
use serde_json::{Value, json};

use crate::Error;
use crate::fingerprint::fingerprint;

pub(crate) struct SigningKey {
    pub(crate) id: String,
    pair: RsaKeyPair,
    certifiable: rcgen::KeyPair,
}

impl SigningKey {
    pub(super) fn generate() -> Result<String, Error> {
        Ok(rcgen::KeyPair::generate_for(&PKCS_RSA_SHA256).map_err(Error::key)?.serialize_pem())
    }

    pub(super) fn parse(pem: &str) -> Option<Self> {
        let certifiable =
            rcgen::KeyPair::from_pkcs8_pem_and_sign_algo(pem, &PKCS_RSA_SHA256).ok()?;
        let pair = RsaKeyPair::from_pkcs8(certifiable.serialized_der()).ok()?;
        Some(Self { id: fingerprint(pair.public_key()), pair, certifiable })
    }

    pub(crate) fn sign(&self, bytes: &[u8]) -> Result<Vec<u8>, Error> {
        let mut signature = vec![0; self.pair.public_modulus_len()];
        (self.pair.sign(&RSA_PKCS1_SHA256, &SystemRandom::new(), bytes, &mut signature))
            .map_err(Error::key)?;
        Ok(signature)
    }

    /// Takes the claims as text, since `signJwt` signs its payload byte for byte.
    pub(crate) fn sign_jwt(&self, claims: &str) -> Result<SecretString, Error> {
        let header = json!({"alg": "RS256", "kid": self.id, "typ": "JWT"}).to_string();
        let mut token = format!("{}.{}", encode(header), encode(claims));
        let signature = self.sign(token.as_bytes())?;
        token.extend([".", &encode(signature)]);
        Ok(token.into())
    }

    pub(crate) fn jwk_set(&self) -> Value {
        let public = self.pair.public_key();
        json!({"keys": [{
            "kty": "RSA",
            "alg": "RS256",
            "use": "sig",
            "kid": self.id,
            "n": encode(public.modulus().big_endian_without_leading_zero()),
            "e": encode(public.exponent().big_endian_without_leading_zero()),
        }]})
    }

    /// A self-signed certificate in PEM, under the key's id.
    pub(crate) fn certificates(&self) -> Result<Value, Error> {
        let certificate = CertificateParams::default().self_signed(&self.certifiable);
        Ok(json!({&self.id: certificate.map_err(Error::key)?.pem()}))
    }

    /// In hexadecimal DER.
    pub(super) fn certificate(&self) -> Result<String, Error> {
        let mut params = CertificateParams::default();
        params.distinguished_name.push(DnType::CommonName, "Federant's test key");
        let certificate = params.self_signed(&self.certifiable).map_err(Error::key)?;
        Ok(const_hex::encode(certificate.der()))
    }

    /// Signs a certificate for `key` in the name of `issuer`.
    pub(crate) fn certify(
        &self,
        params: &CertificateParams,
        key: &rcgen::KeyPair,
        issuer: DistinguishedName,
    ) -> Result<rcgen::Certificate, Error> {
        let mut own = CertificateParams::default();
        own.distinguished_name = issuer;
        params.signed_by(key, &Issuer::new(own, &self.certifiable)).map_err(Error::key)
    }

    pub(crate) fn public_pem(&self) -> Value {
        json!({&self.id: self.certifiable.public_key_pem()})
    }
}

fn encode(bytes: impl AsRef<[u8]>) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(bytes)
}
