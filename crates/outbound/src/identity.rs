//! A client certificate to show in TLS handshakes.

use std::sync::Arc;

use federant_core::secure_url::SecureUrl;
use reqwest::{Client, Method, RequestBuilder};
use rustls::crypto::aws_lc_rs;
use rustls::pki_types::PrivateKeyDer;
use rustls::pki_types::pem::PemObject;
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use secrecy::{ExposeSecret, SecretString};

use crate::Failure;

#[derive(Clone)]
pub struct Identity(Client);

#[derive(Debug, thiserror::Error)]
pub enum IdentityError {
    #[error("it holds no unencrypted PEM private key that TLS can use")]
    Key,
    #[error("it is not the key that the certificate is for")]
    Mismatch,
    #[error(transparent)]
    Client(#[from] Failure),
}

impl Identity {
    /// Takes the certificates in DER, the leaf first, and the leaf's key in PEM.
    pub fn new<'a>(
        chain: impl Iterator<Item = &'a [u8]>,
        key: &SecretString,
    ) -> Result<Self, IdentityError> {
        let key = PrivateKeyDer::from_pem_slice(key.expose_secret().as_bytes()).ok();
        let key = key.and_then(|key| aws_lc_rs::sign::any_supported_type(&key).ok());
        let chain = chain.map(|der| der.to_vec().into()).collect();
        let certified = CertifiedKey::new(chain, key.ok_or(IdentityError::Key)?);
        // Any other fault of the certificate is for the server to judge.
        if let Err(rustls::Error::InconsistentKeys(_)) = certified.keys_match() {
            return Err(IdentityError::Mismatch);
        }
        let mut tls = crate::tls(rustls_native_certs::load_native_certs().certs)?;
        tls.client_auth_cert_resolver = Arc::new(SingleCertAndKey::from(certified));
        Ok(Self(crate::client(Client::builder(), tls)?))
    }

    /// Like [`request`](crate::request), which cannot show a certificate over plain `http`.
    pub fn request(&self, method: Method, url: &SecureUrl) -> Result<RequestBuilder, Failure> {
        match url.as_url().scheme() {
            "https" => Ok(self.0.request(method, url.as_url().clone())),
            _ => crate::request(method, url),
        }
    }
}
