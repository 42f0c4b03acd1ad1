//! An organization's certificate authorities, and the clients that hold their certificates.

use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
pub use rcgen;
use rcgen::{
    BasicConstraints, CertificateParams, DistinguishedName, DnType, ExtendedKeyUsagePurpose, IsCa,
    Issuer, KeyPair, KeyUsagePurpose,
};
use reqwest::blocking::Client;
use rustls::client::ResolvesClientCert;
use rustls::crypto::aws_lc_rs;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
pub use rustls::version::{TLS12, TLS13};
use rustls::{ClientConfig, RootCertStore, SignatureScheme, SupportedProtocolVersion};
use time::{Duration, OffsetDateTime};

use crate::{now, pki};

pub const DAY: i64 = 24 * 60 * 60;

/// A certificate that is yet to be signed. It starts out valid, with a new P-256 key.
pub struct Draft {
    pub params: CertificateParams,
    pub key: KeyPair,
}

impl Draft {
    pub fn authority(name: &str) -> Self {
        Self::named(name).valid(-DAY, 3650 * DAY).with(|params| {
            params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
            params.key_usages = vec![KeyUsagePurpose::KeyCertSign];
        })
    }

    pub fn client(name: &str) -> Self {
        Self::named(name).valid(-DAY, 30 * DAY).with(|params| {
            params.is_ca = IsCa::ExplicitNoCa;
            params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
            params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ClientAuth];
        })
    }

    fn named(name: &str) -> Self {
        let mut params = CertificateParams::default();
        params.distinguished_name = DistinguishedName::new();
        params.distinguished_name.push(DnType::CommonName, name);
        Self { params, key: KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).unwrap() }
    }

    pub fn with(mut self, change: impl FnOnce(&mut CertificateParams)) -> Self {
        change(&mut self.params);
        self
    }

    pub fn with_key(self, key: KeyPair) -> Self {
        Self { key, ..self }
    }

    /// In seconds from now.
    pub fn valid(self, from: i64, to: i64) -> Self {
        let now = OffsetDateTime::from_unix_timestamp(now()).unwrap();
        self.with(|params| {
            params.not_before = now + Duration::seconds(from);
            params.not_after = now + Duration::seconds(to);
        })
    }

    pub fn self_signed(self) -> Certified {
        let certificate = self.params.self_signed(&self.key).unwrap();
        Certified { certificate, draft: Arc::new(self) }
    }

    pub fn signed_by(self, issuer: &Certified) -> Certified {
        let issuer = Issuer::from_params(&issuer.draft.params, &issuer.draft.key);
        let certificate = self.params.signed_by(&self.key, &issuer).unwrap();
        Certified { certificate, draft: Arc::new(self) }
    }
}

/// The same RSA key each time, since making one is slow.
pub fn rsa_key() -> KeyPair {
    static PEM: std::sync::LazyLock<String> = std::sync::LazyLock::new(|| {
        KeyPair::generate_for(&rcgen::PKCS_RSA_SHA256).unwrap().serialize_pem()
    });
    KeyPair::from_pem(&PEM).unwrap()
}

/// A certificate and its key.
#[derive(Clone)]
pub struct Certified {
    certificate: rcgen::Certificate,
    draft: Arc<Draft>,
}

impl Certified {
    pub fn der(&self) -> &[u8] {
        self.certificate.der()
    }

    pub fn base64(&self) -> String {
        BASE64_STANDARD.encode(self.der())
    }

    pub fn pem(&self) -> String {
        self.certificate.pem()
    }

    pub fn key(&self) -> &KeyPair {
        &self.draft.key
    }

    /// A client that shows this certificate when a server asks for one.
    pub fn client(&self) -> Client {
        self.client_with(self.key(), &TLS13)
    }

    /// The same, but it signs its handshakes with `key`, whether or not that is the right one.
    pub fn client_with(&self, key: &KeyPair, version: &'static SupportedProtocolVersion) -> Client {
        let key = PrivateKeyDer::try_from(key.serialize_der()).unwrap();
        let key = aws_lc_rs::sign::any_supported_type(&key).unwrap();
        let identity = CertifiedKey::new(vec![self.certificate.der().clone()], key);
        client(Arc::new(SingleCertAndKey::from(identity)), version)
    }
}

/// The subject token for a chain.
pub fn token(chain: &[&Certified]) -> String {
    serde_json::Value::from_iter(chain.iter().map(|certified| certified.base64())).to_string()
}

/// The `x509` block of a provider in a `federant.yaml`, on one line.
pub fn x509_block(anchors: &[&Certified], intermediates: &[&Certified]) -> String {
    let list = |all: &[&Certified]| -> Vec<_> {
        all.iter().map(|one| serde_json::json!({"pem_certificate": one.pem()})).collect()
    };
    let store = serde_json::json!({"trust_anchors": list(anchors), "intermediate_cas": list(intermediates)});
    format!("x509: {{trust_store: {store}}}")
}

/// Whether the server at `url` asks a new client for a certificate.
pub fn asks_for_certificate(url: &str) -> bool {
    #[derive(Debug, Default)]
    struct Asked(std::sync::OnceLock<()>);

    impl ResolvesClientCert for Asked {
        fn resolve(&self, _: &[&[u8]], _: &[SignatureScheme]) -> Option<Arc<CertifiedKey>> {
            self.0.get_or_init(|| ());
            None
        }

        fn has_certs(&self) -> bool {
            true
        }
    }

    let asked = Arc::new(Asked::default());
    client(asked.clone(), &TLS13).get(url).send().unwrap();
    asked.0.get().is_some()
}

fn client(
    identity: Arc<dyn ResolvesClientCert>,
    version: &'static SupportedProtocolVersion,
) -> Client {
    let mut roots = RootCertStore::empty();
    roots.add(CertificateDer::from_pem_slice(pki::authority_pem().as_bytes()).unwrap()).unwrap();
    let config = ClientConfig::builder_with_provider(aws_lc_rs::default_provider().into())
        .with_protocol_versions(&[version])
        .unwrap()
        .with_root_certificates(roots)
        .with_client_cert_resolver(identity);
    Client::builder().no_proxy().tls_backend_preconfigured(config).build().unwrap()
}
