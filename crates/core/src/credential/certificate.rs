//! What an X.509 certificate says. Reading one proves nothing about who made it.

use std::fmt;

use aws_lc_rs::digest::{SHA256, digest};
use base64::Engine;
use base64::prelude::BASE64_STANDARD_NO_PAD;
use rustls_pki_types::CertificateDer;
use rustls_pki_types::pem::PemObject;
use serde::Serialize;
use x509_parser::asn1_rs::{BmpString, Oid, Tag};
use x509_parser::oid_registry::{OID_EC_P256, OID_NIST_EC_P384, OID_SIG_ED25519};
use x509_parser::prelude::{
    ASN1Time, AttributeTypeAndValue, FromDer, GeneralName, GeneralSubtree, SubjectPublicKeyInfo,
    X509Certificate, X509Error, X509Name, X509Version,
};
use x509_parser::public_key::PublicKey;

use crate::Time;
use crate::text::redacted;

/// It prints as its subject, for messages.
#[derive(Clone, Debug)]
pub struct Certificate {
    der: Vec<u8>,
    public_key: Vec<u8>,
    serial: Vec<u8>,
    alternative_names: AlternativeNames,
    pub(crate) subject: Name,
    pub(crate) issuer: Name,
    pub(crate) not_before: Time,
    pub(crate) not_after: Time,
    pub(crate) key: KeyKind,
    pub(crate) is_version_3: bool,
    pub(crate) is_authority: bool,
    /// How many authorities may stand below this one.
    pub(crate) path_length: Option<u32>,
    /// An absent extension restricts nothing, so it sets these.
    pub(crate) may_sign: bool,
    pub(crate) may_certify: bool,
    pub(crate) may_serve_clients: bool,
    /// The kind of name that each constraint is on.
    pub(crate) name_constraints: Vec<NameKind>,
    permitted_domains: Vec<String>,
    excluded_domains: Vec<String>,
}

/// The parts of a distinguished name that Google shows. Of a repeated part, the last counts.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Name {
    #[serde(skip)]
    der: Vec<u8>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cn: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    o: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    ou: Option<String>,
}

/// The first of each kind.
#[derive(Clone, Debug, Serialize)]
struct AlternativeNames {
    #[serde(skip_serializing_if = "Option::is_none")]
    dns: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    uri: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum KeyKind {
    Rsa { bits: usize },
    P256,
    P384,
    Other(&'static str),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum NameKind {
    DnsOrAddress,
    Other(&'static str),
}

#[derive(Debug, thiserror::Error)]
pub enum CertificateError {
    #[error("it is not in PEM, from `-----BEGIN CERTIFICATE-----` to `-----END CERTIFICATE-----`")]
    Pem,
    #[error("it is not an X.509 certificate")]
    Der,
    #[error("one of its extensions is malformed or repeated")]
    Extension,
    #[error("one of its names is not text")]
    Name,
}

impl From<X509Error> for CertificateError {
    fn from(_: X509Error) -> Self {
        Self::Extension
    }
}

impl Certificate {
    /// Every certificate in the text, of which there is at least one.
    pub fn all_from_pem(pem: &str) -> Result<Vec<Self>, CertificateError> {
        // A Terraform heredoc leaves its indentation in the text.
        let pem = pem.trim_start_matches('\u{feff}').lines().map(str::trim).collect::<Vec<_>>();
        let all = CertificateDer::pem_slice_iter(pem.join("\n").as_bytes())
            .map(|der| Self::from_der(&der.map_err(|_| CertificateError::Pem)?))
            .collect::<Result<Vec<_>, _>>()?;
        Some(all).filter(|all| !all.is_empty()).ok_or(CertificateError::Pem)
    }

    pub fn from_der(der: &[u8]) -> Result<Self, CertificateError> {
        let Ok(([], parsed)) = X509Certificate::from_der(der) else {
            return Err(CertificateError::Der);
        };
        let time = |time: ASN1Time| {
            Time::from_timestamp_secs(time.timestamp()).ok_or(CertificateError::Der)
        };
        let basic = parsed.basic_constraints()?.map(|extension| extension.value);
        let usage = parsed.key_usage()?.map(|extension| extension.value);
        let purposes = parsed.extended_key_usage()?.map(|extension| extension.value);
        let constraints = parsed.name_constraints()?.map(|extension| extension.value);
        let subtrees = constraints.iter().flat_map(|constraints| {
            constraints.permitted_subtrees.iter().chain(&constraints.excluded_subtrees).flatten()
        });
        Ok(Self {
            der: der.to_vec(),
            public_key: parsed.public_key().raw.to_vec(),
            serial: without_leading_zeros(parsed.raw_serial()).to_vec(),
            alternative_names: AlternativeNames::of(&parsed)?,
            subject: Name::of(parsed.subject())?,
            issuer: Name::of(parsed.issuer())?,
            not_before: time(parsed.validity().not_before)?,
            not_after: time(parsed.validity().not_after)?,
            key: KeyKind::of(parsed.public_key()),
            is_version_3: parsed.version() == X509Version::V3,
            is_authority: basic.is_some_and(|basic| basic.ca),
            path_length: basic.and_then(|basic| basic.path_len_constraint),
            may_sign: usage.is_none_or(|usage| usage.digital_signature()),
            may_certify: usage.is_none_or(|usage| usage.key_cert_sign()),
            may_serve_clients: purposes.is_none_or(|purposes| purposes.client_auth || purposes.any),
            name_constraints: subtrees.map(|subtree| NameKind::of(&subtree.base)).collect(),
            permitted_domains: domains(constraints.and_then(|it| it.permitted_subtrees.as_deref())),
            excluded_domains: domains(constraints.and_then(|it| it.excluded_subtrees.as_deref())),
        })
    }

    pub fn der(&self) -> &[u8] {
        &self.der
    }

    /// The `SubjectPublicKeyInfo`, in DER.
    pub fn public_key(&self) -> &[u8] {
        &self.public_key
    }

    pub fn not_after(&self) -> Time {
        self.not_after
    }

    pub fn is_valid_at(&self, now: Time) -> bool {
        (self.not_before.timestamp()..=self.not_after.timestamp()).contains(&now.timestamp())
    }

    /// Whether `other` has the name that this certificate gives for its issuer.
    pub(crate) fn names_as_issuer(&self, other: &Self) -> bool {
        self.issuer.der == other.subject.der
    }

    pub(crate) fn common_name(&self) -> Option<&str> {
        self.subject.cn.as_deref()
    }

    /// Whether this authority's constraints on DNS names let it issue `name`.
    pub(crate) fn permits_name(&self, name: &str) -> bool {
        let name = name.trim_end_matches('.').to_ascii_lowercase();
        // `.example` takes in the names below it, and `example` also itself.
        let takes_in = |domain: &String| {
            name.strip_suffix(domain.as_str()).is_some_and(|rest| {
                rest.is_empty()
                    || rest.ends_with('.')
                    || domain.is_empty()
                    || domain.starts_with('.')
            })
        };
        (self.permitted_domains.is_empty() || self.permitted_domains.iter().any(takes_in))
            && !self.excluded_domains.iter().any(takes_in)
    }

    /// The JSON object that mappings and conditions see as `assertion`.
    pub fn claims(&self) -> String {
        #[derive(Serialize)]
        #[serde(rename_all = "camelCase")]
        struct Fields<'a> {
            serial_number_hex: String,
            subject: Party<'a>,
            issuer: Party<'a>,
            san: &'a AlternativeNames,
            sha256_fingerprint: String,
        }
        #[derive(Serialize)]
        struct Party<'a> {
            dn: &'a Name,
        }
        let fields = Fields {
            serial_number_hex: const_hex::encode_upper(&self.serial),
            subject: Party { dn: &self.subject },
            issuer: Party { dn: &self.issuer },
            san: &self.alternative_names,
            sha256_fingerprint: BASE64_STANDARD_NO_PAD.encode(digest(&SHA256, &self.der)),
        };
        serde_json::to_string(&fields).unwrap_or_default()
    }
}

impl PartialEq for Certificate {
    fn eq(&self, other: &Self) -> bool {
        self.der == other.der
    }
}

impl fmt::Display for Certificate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let AlternativeNames { dns, uri } = &self.alternative_names;
        match uri.as_ref().or(dns.as_ref()).filter(|_| self.subject.cn.is_none()) {
            Some(name) => f.write_str(&redacted(name)),
            None => self.subject.fmt(f),
        }
    }
}

impl Name {
    fn of(name: &X509Name<'_>) -> Result<Self, CertificateError> {
        Ok(Self {
            der: name.as_raw().to_vec(),
            cn: name.iter_common_name().last().map(text).transpose()?,
            o: name.iter_organization().last().map(text).transpose()?,
            ou: name.iter_organizational_unit().last().map(text).transpose()?,
        })
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts = [("CN", &self.cn), ("OU", &self.ou), ("O", &self.o)].into_iter();
        let parts = parts.filter_map(|(label, value)| Some(format!("{label}={}", value.as_ref()?)));
        f.write_str(&redacted(&parts.collect::<Vec<_>>().join(", ")))
    }
}

fn text(part: &AttributeTypeAndValue<'_>) -> Result<String, CertificateError> {
    let value = part.attr_value();
    let text = match value.tag() {
        // Active Directory and older OpenSSL use these two for names that are not plain ASCII.
        Tag::BmpString => BmpString::try_from(value.clone()).ok().map(|text| text.string()),
        Tag::TeletexString => Some(value.data.iter().copied().map(char::from).collect()),
        _ => part.as_str().ok().map(str::to_owned),
    };
    text.ok_or(CertificateError::Name)
}

impl AlternativeNames {
    fn of(certificate: &X509Certificate<'_>) -> Result<Self, CertificateError> {
        let mut first = Self { dns: None, uri: None };
        let extension = certificate.subject_alternative_name()?;
        for name in extension.iter().flat_map(|extension| &extension.value.general_names) {
            match *name {
                GeneralName::DNSName(dns) => drop(first.dns.get_or_insert_with(|| dns.into())),
                GeneralName::URI(uri) => drop(first.uri.get_or_insert_with(|| uri.into())),
                // To skip it would make the second name pass for the first.
                GeneralName::Invalid(..) => return Err(CertificateError::Name),
                _ => {}
            }
        }
        Ok(first)
    }
}

impl KeyKind {
    fn of(key: &SubjectPublicKeyInfo<'_>) -> Self {
        let curve = key.algorithm.parameters.as_ref().and_then(|curve| Oid::try_from(curve).ok());
        match key.parsed() {
            // The parser's own `key_size` is right only for whole bytes.
            Ok(PublicKey::RSA(rsa)) => {
                let modulus = without_leading_zeros(rsa.modulus);
                let unused = modulus.first().map_or(0, |first| first.leading_zeros() as usize);
                Self::Rsa { bits: modulus.len() * 8 - unused }
            }
            Ok(PublicKey::EC(_)) if curve == Some(OID_EC_P256) => Self::P256,
            Ok(PublicKey::EC(_)) if curve == Some(OID_NIST_EC_P384) => Self::P384,
            Ok(PublicKey::EC(_)) => Self::Other("ECDSA on another curve"),
            _ if key.algorithm.algorithm == OID_SIG_ED25519 => Self::Other("Ed25519"),
            _ => Self::Other("of another kind"),
        }
    }

    /// Whether it is on one of the two curves, or RSA of 2048 to `most_bits` bits.
    pub(crate) fn is_accepted(self, most_bits: usize) -> bool {
        match self {
            Self::Rsa { bits } => (2048..=most_bits).contains(&bits),
            Self::P256 | Self::P384 => true,
            Self::Other(_) => false,
        }
    }
}

impl fmt::Display for KeyKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Rsa { bits } => write!(f, "RSA of {bits} bits"),
            Self::P256 => f.write_str("P-256"),
            Self::P384 => f.write_str("P-384"),
            Self::Other(kind) => f.write_str(kind),
        }
    }
}

impl NameKind {
    fn of(name: &GeneralName<'_>) -> Self {
        match name {
            GeneralName::DNSName(_) | GeneralName::IPAddress(_) => Self::DnsOrAddress,
            GeneralName::URI(_) => Self::Other("URI"),
            GeneralName::RFC822Name(_) => Self::Other("email address"),
            GeneralName::DirectoryName(_) => Self::Other("distinguished name"),
            _ => Self::Other("name of another kind"),
        }
    }
}

fn domains(subtrees: Option<&[GeneralSubtree<'_>]>) -> Vec<String> {
    let domain = |subtree: &GeneralSubtree<'_>| match subtree.base {
        GeneralName::DNSName(domain) => Some(domain.to_ascii_lowercase()),
        _ => None,
    };
    subtrees.unwrap_or_default().iter().filter_map(domain).collect()
}

/// Zero itself keeps one byte.
fn without_leading_zeros(mut number: &[u8]) -> &[u8] {
    while let [0, rest @ ..] = number
        && !rest.is_empty()
    {
        number = rest;
    }
    number
}
