//! The server's certificate, which can be replaced while it runs.

use std::sync::Arc;

use arc_swap::ArcSwap;
use rustls::ServerConfig;
use rustls::crypto::aws_lc_rs;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::NoClientAuth;
use rustls::server::danger::ClientCertVerifier;
use secrecy::{ExposeSecret, SecretString};
use tokio_rustls::TlsAcceptor;

use crate::credential::KeyPossession;

#[derive(Clone)]
pub struct Tls(Arc<ArcSwap<Configs>>);

struct Configs {
    plain: Arc<ServerConfig>,
    /// Also asks the client for a certificate, which it need not have.
    mutual: Arc<ServerConfig>,
}

#[derive(Debug, thiserror::Error)]
pub enum TlsError {
    #[error("the certificate file holds no PEM certificate")]
    Certificate,
    #[error("the key file holds no unencrypted PEM private key")]
    Key,
    #[error("the key is not the one that the first certificate is for")]
    Mismatch,
    #[error("the certificate and key cannot be used: {0}")]
    Unusable(rustls::Error),
}

impl Tls {
    /// Takes the chain, leaf first, and its key, both in PEM.
    pub fn new(chain: &str, key: &SecretString) -> Result<Self, TlsError> {
        let plain = config(chain, key, Arc::new(NoClientAuth))?.into();
        let mutual = config(chain, key, Arc::new(KeyPossession))?.into();
        Ok(Self(Arc::new(ArcSwap::from_pointee(Configs { plain, mutual }))))
    }

    /// Serves new connections as `other` would.
    pub fn replace(&self, other: &Self) {
        self.0.store(other.0.load_full());
    }

    pub(super) fn acceptor(&self, wants_certificate: bool) -> TlsAcceptor {
        let configs = self.0.load();
        Arc::clone(if wants_certificate { &configs.mutual } else { &configs.plain }).into()
    }
}

fn config(
    chain: &str,
    key: &SecretString,
    clients: Arc<dyn ClientCertVerifier>,
) -> Result<ServerConfig, TlsError> {
    let chain = CertificateDer::pem_slice_iter(chain.as_bytes()).collect::<Result<Vec<_>, _>>();
    let chain = chain.ok().filter(|chain| !chain.is_empty()).ok_or(TlsError::Certificate)?;
    let key =
        PrivateKeyDer::from_pem_slice(key.expose_secret().as_bytes()).map_err(|_| TlsError::Key)?;
    let config = ServerConfig::builder_with_provider(aws_lc_rs::default_provider().into())
        .with_safe_default_protocol_versions()
        .and_then(|builder| {
            builder.with_client_cert_verifier(clients).with_single_cert(chain, key)
        });
    let mut config = config.map_err(|error| match error {
        rustls::Error::InconsistentKeys(_) => TlsError::Mismatch,
        other => TlsError::Unusable(other),
    })?;
    config.alpn_protocols = vec![b"http/1.1".to_vec()];
    Ok(config)
}
