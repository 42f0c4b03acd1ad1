//! The certificate authority that the emulator's clients trust, and nothing else does.

use std::collections::HashMap;
use std::net::Ipv4Addr;
use std::sync::{Mutex, PoisonError};
use std::time::SystemTime;

use chrono::{TimeDelta, Utc};
use federant_broker::server::Tls;
use federant_core::Time;
use rcgen::{
    BasicConstraints, CertificateParams, CidrSubnet, DnType, ExtendedKeyUsagePurpose,
    GeneralSubtree, IsCa, Issuer, KeyPair, KeyUsagePurpose, NameConstraints,
    PKCS_ECDSA_P256_SHA256,
};
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::call::GOOGLE_DOMAIN;
use crate::folder::{AUTHORITY, Folder, KEYS};

/// Apple's systems refuse a server certificate that lasts more than 825 days.
const LIFETIME: TimeDelta = TimeDelta::days(397);
const RENEW_AFTER: TimeDelta = TimeDelta::days(300);

/// Far more than the Google APIs that one command calls.
const MAX_CACHED_HOSTS: usize = 256;

pub(crate) struct Authority {
    saved: Saved,
    by_host: Mutex<HashMap<String, Tls>>,
}

/// All in PEM. The loopback certificate is kept so that a warm start signs nothing.
#[derive(Serialize, Deserialize)]
struct Saved {
    created: Time,
    key: String,
    certificate: String,
    loopback: Server,
}

#[derive(Serialize, Deserialize)]
struct Server {
    key: String,
    certificate: String,
}

impl Authority {
    pub(crate) fn open(folder: &Folder) -> Result<Self, Error> {
        let name = format!("{KEYS}/tls.json");
        let is_fresh = |saved: &Saved| {
            (TimeDelta::zero()..RENEW_AFTER).contains(&(Utc::now() - saved.created))
        };
        let saved = match folder.read_json(&name)?.filter(is_fresh) {
            Some(saved) => saved,
            None => Saved::generate().map_err(Error::key)?,
        };
        folder.write(&name, serde_json::to_string(&saved).map_err(Error::key)?)?;
        folder.write(AUTHORITY, &saved.certificate)?;
        Ok(Self { saved, by_host: Mutex::default() })
    }

    pub(crate) fn certificate(&self) -> &str {
        &self.saved.certificate
    }

    pub(crate) fn loopback(&self) -> Result<Tls, Error> {
        self.saved.loopback.tls()
    }

    /// Each host gets its own certificate, since a wildcard covers only one label.
    pub(crate) fn for_host(&self, host: &str) -> Result<Tls, Error> {
        let mut cache = self.by_host.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(tls) = cache.get(host) {
            return Ok(tls.clone());
        }
        let Saved { created, key, .. } = &self.saved;
        let server = KeyPair::from_pem(key).and_then(|key| Server::issue(&[host], key, *created));
        let tls = server.map_err(Error::key)?.tls()?;
        if cache.len() < MAX_CACHED_HOSTS {
            cache.insert(host.to_owned(), tls.clone());
        }
        Ok(tls)
    }
}

impl Saved {
    fn generate() -> Result<Self, rcgen::Error> {
        let (created, key) = (Utc::now(), KeyPair::generate_for(&PKCS_ECDSA_P256_SHA256)?);
        Ok(Self {
            created,
            key: key.serialize_pem(),
            certificate: authority(created).self_signed(&key)?.pem(),
            loopback: Server::issue(&["localhost", "127.0.0.1"], key, created)?,
        })
    }
}

impl Server {
    fn issue(names: &[&str], authority_key: KeyPair, created: Time) -> Result<Self, rcgen::Error> {
        let mut params = dated("Federant emulator", created);
        params.subject_alt_names =
            CertificateParams::new(names.iter().map(ToString::to_string).collect::<Vec<_>>())?
                .subject_alt_names;
        params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        // Python 3.13 and later demand it.
        params.use_authority_key_identifier_extension = true;
        let key = KeyPair::generate_for(&PKCS_ECDSA_P256_SHA256)?;
        let certificate =
            params.signed_by(&key, &Issuer::new(authority(created), authority_key))?;
        Ok(Self { key: key.serialize_pem(), certificate: certificate.pem() })
    }

    fn tls(&self) -> Result<Tls, Error> {
        Tls::new(&self.certificate, &self.key.as_str().into()).map_err(Error::key)
    }
}

/// Even if its key leaks, it can vouch only for the names that the emulator answers to.
fn authority(created: Time) -> CertificateParams {
    let mut params = dated("Federant emulator authority", created);
    params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
    params.key_usages = vec![KeyUsagePurpose::KeyCertSign];
    params.name_constraints = Some(NameConstraints {
        permitted_subtrees: vec![
            GeneralSubtree::DnsName(GOOGLE_DOMAIN.to_owned()),
            GeneralSubtree::DnsName("localhost".to_owned()),
            GeneralSubtree::IpAddress(CidrSubnet::from_v4_prefix(Ipv4Addr::LOCALHOST.octets(), 32)),
        ],
        excluded_subtrees: Vec::new(),
    });
    params
}

fn dated(name: &str, created: Time) -> CertificateParams {
    let mut params = CertificateParams::default();
    params.distinguished_name.push(DnType::CommonName, name);
    params.not_before = SystemTime::from(created - TimeDelta::days(1)).into();
    params.not_after = SystemTime::from(created + LIFETIME - TimeDelta::days(1)).into();
    params
}
