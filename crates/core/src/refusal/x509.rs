//! Why a client certificate was not accepted.

use serde::Serialize;

use crate::Time;
use crate::text::quoted_list;

#[derive(Clone, Debug, PartialEq, Serialize, thiserror::Error)]
#[serde(tag = "reason")]
pub enum X509Fault {
    #[serde(rename = "x509_format")]
    #[error("the token is not a certificate chain: {detail}")]
    Format { detail: String },
    #[serde(rename = "x509_no_handshake")]
    #[error("the client showed no certificate in a TLS handshake with this server")]
    NoHandshake,
    #[serde(rename = "x509_other_certificate")]
    #[error("the token's first certificate, `{certificate}`, is not the one of the TLS handshake")]
    OtherCertificate { certificate: String },
    #[serde(rename = "x509_untrusted")]
    #[error(
        "the certificate `{certificate}` was issued by `{issuer}`, which leads to no trust anchor; \
         the provider trusts [{}]", quoted_list(.anchors)
    )]
    Untrusted { certificate: String, issuer: String, anchors: Vec<String> },
    #[serde(rename = "x509_signature")]
    #[error("in the chain {}, a certificate was not signed by the key of the next", quoted_list(.path))]
    Signature { path: Vec<String> },
    #[serde(rename = "x509_algorithm")]
    #[error(
        "in the chain {}, a certificate is not signed with RSA or ECDSA over SHA-256, SHA-384 or SHA-512",
        quoted_list(.path)
    )]
    Algorithm { path: Vec<String> },
    #[serde(rename = "x509_name_constraint")]
    #[error("in the chain {}, a name is not within an authority's name constraints", quoted_list(.path))]
    NameConstraint { path: Vec<String> },
    #[serde(rename = "x509_name_constraint")]
    #[error(
        "the provider reads the certificate's subject, and the common name of `{certificate}` is not \
         within the name constraints of `{authority}`"
    )]
    CommonName { certificate: String, authority: String },
    #[serde(rename = "x509_invalid")]
    #[error("in the chain {}, {detail}", quoted_list(.path))]
    Invalid { path: Vec<String>, detail: String },
    #[serde(rename = "x509_depth")]
    #[error(
        "the chain has {depth} certificates, and the limit is 5, counting the leaf and the root"
    )]
    Depth { depth: usize },
    #[serde(rename = "x509_time")]
    #[error(
        "the certificate `{certificate}` is valid from {not_before:?} to {not_after:?}, and the time is {}",
        .now.format("%FT%TZ")
    )]
    Time { certificate: String, not_before: Time, not_after: Time, now: Time },
    #[serde(rename = "x509_lifetime")]
    #[error("the certificate `{certificate}` is valid for {days} days, and the limit is 390")]
    Lifetime { certificate: String, days: i64 },
    #[serde(rename = "x509_version")]
    #[error("the certificate `{certificate}` is not of X.509 version 3")]
    Version { certificate: String },
    #[serde(rename = "x509_key")]
    #[error(
        "the key of `{certificate}` is {key}, and only P-256, P-384 and RSA of 2048 to 4096 bits are accepted"
    )]
    Key { certificate: String, key: String },
    #[serde(rename = "x509_usage")]
    #[error("the key usage of `{certificate}` lacks `{lacks}`")]
    Usage { certificate: String, lacks: &'static str },
    #[serde(rename = "x509_leaf_is_authority")]
    #[error("the client's certificate `{certificate}` is an authority's (`CA:TRUE`)")]
    LeafIsAuthority { certificate: String },
    #[serde(rename = "x509_not_an_authority")]
    #[error("the certificate `{certificate}` is not an authority's (`CA:TRUE`)")]
    NotAnAuthority { certificate: String },
    #[serde(rename = "x509_path_length")]
    #[error("the authority `{certificate}` allows only {allowed} authorities below it")]
    PathLength { certificate: String, allowed: u32 },
    #[serde(rename = "x509_too_many_name_constraints")]
    #[error("the authority `{certificate}` has {count} name constraints, and the limit is 10")]
    TooManyNameConstraints { certificate: String, count: usize },
}

impl X509Fault {
    /// What to do about it, as an instruction.
    pub fn remedy(&self) -> &'static str {
        match self {
            Self::Format { .. } => "send a JSON list of base64 DER certificates, the leaf first",
            Self::NoHandshake => {
                "connect with the certificate and its key, and let no proxy end TLS on the way"
            }
            Self::OtherCertificate { .. } => "put the handshake's certificate first in the token",
            Self::Untrusted { .. } => {
                "send the missing intermediate or add it to `intermediate_cas`; if the issuer is a \
                 root that you trust, add it to `trust_anchors`"
            }
            Self::Signature { .. } => {
                "compare the trust store with the real issuer: an authority of the same name has \
                 another key"
            }
            Self::Algorithm { .. } => "issue the certificate again, signed over SHA-256",
            Self::NameConstraint { .. } => {
                "issue the certificate for permitted names; only constraints on DNS names and IP \
                 addresses can be met"
            }
            Self::CommonName { .. } => {
                "issue the certificate with a permitted DNS name as its common name, or have the \
                 provider read `assertion.san.dns` in place of `assertion.subject`"
            }
            Self::Invalid { .. } => "issue the certificate again without that fault",
            Self::Depth { .. } => {
                "send fewer certificates, or make an intermediate the trust anchor"
            }
            Self::Time { .. } => "renew the certificate, or correct the clock that is wrong",
            Self::Lifetime { .. } => "issue the certificate for at most 390 days",
            Self::Version { .. } => {
                "issue the certificate with extensions, as `openssl x509 -req -extfile FILE` does"
            }
            Self::Key { .. } => "issue the certificate for a new key, such as one on P-256",
            Self::Usage { .. } => "issue the certificate with that usage",
            Self::LeafIsAuthority { .. } => "issue the workload a certificate with `CA:FALSE`",
            Self::NotAnAuthority { .. } => {
                "use the certificate of an authority, which has `basicConstraints = CA:TRUE`"
            }
            Self::PathLength { .. } => "have an authority higher up issue the certificate",
            Self::TooManyNameConstraints { .. } => {
                "issue the authority with fewer, wider constraints"
            }
        }
    }
}
