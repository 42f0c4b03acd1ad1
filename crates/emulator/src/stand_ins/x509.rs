//! A certificate authority that issues under whatever name a test wants.

use std::path::PathBuf;
use std::time::SystemTime;

use federant_core::credential::{Certificate, Chain};
use rcgen::{
    CertificateParams, DistinguishedName, DnType, ExtendedKeyUsagePurpose, IsCa, KeyPair,
    KeyUsagePurpose, SanType,
};
use serde_json::{Value, json};

use super::claims::{Claims, validity};
use super::platforms::{X509_VARIABLES, no_identity};
use crate::fingerprint::fingerprint;
use crate::folder::{Folder, KEYS};
use crate::keys::SigningKey;
use crate::{Error, Variables};

pub(crate) struct ClientCertificate {
    /// The subject token, which works only in a handshake with the key.
    pub token: String,
    pub certificate_file: PathBuf,
    pub key_file: PathBuf,
    pub variables: Variables,
}

pub(super) fn issue(
    authority: &SigningKey,
    folder: &Folder,
    claims: &Claims,
) -> Result<ClientCertificate, Error> {
    let json = Value::Object(claims.clone());
    let text = |path: &str| json.pointer(path).and_then(Value::as_str);
    let name = |party: &str| {
        let mut name = DistinguishedName::new();
        let parts = [
            ("o", DnType::OrganizationName),
            ("ou", DnType::OrganizationalUnitName),
            ("cn", DnType::CommonName),
        ];
        for (part, kind) in parts {
            if let Some(value) = text(&format!("/{party}/dn/{part}")) {
                name.push(kind, value);
            }
        }
        name
    };
    let ascii = |name: &str| {
        name.try_into().map_err(|_| Error::Usage("an alternative name must be ASCII".to_owned()))
    };

    let mut params = CertificateParams::default();
    let (start, end) = validity(claims);
    (params.not_before, params.not_after) =
        (SystemTime::from(start).into(), SystemTime::from(end).into());
    params.distinguished_name = name("subject");
    params.subject_alt_names.extend(text("/san/dns").map(ascii).transpose()?.map(SanType::DnsName));
    params.subject_alt_names.extend(text("/san/uri").map(ascii).transpose()?.map(SanType::URI));
    params.serial_number = text("/serialNumberHex").map(serial_number).transpose()?;
    params.is_ca = IsCa::ExplicitNoCa;
    params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
    params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ClientAuth];
    let key = KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).map_err(Error::key)?;
    let certificate = authority.certify(&params, &key, name("issuer"))?;

    // A new certificate for the same claims replaces the last, so that files do not pile up.
    let [config, certificate_name, key_name] = ["config.json", "certificate.pem", "key.pem"]
        .map(|name| format!("{KEYS}/client-{:.12}/{name}", fingerprint(json.to_string())));
    let (certificate_file, key_file) = (folder.path(&certificate_name), folder.path(&key_name));
    let paths = json!({"cert_path": certificate_file.to_string_lossy(), "key_path": key_file.to_string_lossy()});
    folder.write(&certificate_name, certificate.pem())?;
    folder.write(&key_name, key.serialize_pem())?;
    folder.write(&config, json!({"cert_configs": {"workload": paths}}).to_string())?;

    let mut variables = no_identity();
    for (name, path) in
        X509_VARIABLES.into_iter().zip([&folder.path(&config), &certificate_file, &key_file])
    {
        variables.set(&[name], path.display());
    }
    let token = Chain::token([&Certificate::from_der(certificate.der()).map_err(Error::key)?]);
    Ok(ClientCertificate { token, certificate_file, key_file, variables })
}

fn serial_number(hex: &str) -> Result<rcgen::SerialNumber, Error> {
    let whole_bytes = format!("{hex:0>width$}", width = hex.len().next_multiple_of(2));
    let bytes = const_hex::decode(whole_bytes).ok().filter(|bytes| !bytes.is_empty());
    bytes
        .map(Into::into)
        .ok_or_else(|| Error::Usage("`serialNumberHex` must be hexadecimal".to_owned()))
}
