//! Why a SAML assertion was not accepted.

use serde::Serialize;

use crate::Time;
use crate::text::quoted_list;

#[derive(Clone, Debug, PartialEq, Serialize, thiserror::Error)]
#[serde(tag = "reason")]
pub enum SamlFault {
    #[serde(rename = "saml_format")]
    #[error("the token is not a SAML 2.0 assertion or response: {detail}")]
    Format { detail: String },
    /// Well-formed XML in which what was signed could differ from what is read.
    #[serde(rename = "saml_structure")]
    #[error("the SAML document is refused: {detail}")]
    Structure { detail: String },
    #[serde(rename = "saml_encrypted")]
    #[error("the SAML document has an `{element}`, and Federant does not decrypt")]
    Encrypted { element: &'static str },
    #[serde(rename = "saml_status")]
    #[error("the identity provider answered with the status {}, not with `Success`", quoted_list(.status))]
    Status { status: Vec<String> },
    #[serde(rename = "saml_unsigned")]
    #[error("neither the assertion nor a response around it is signed")]
    Unsigned,
    #[serde(rename = "saml_algorithm")]
    #[error("the signature's `{element}` is `{actual}`, which is not accepted")]
    Algorithm { element: &'static str, actual: String },
    #[serde(rename = "saml_altered")]
    #[error("the `{element}` was changed after it was signed")]
    Altered { element: &'static str },
    #[serde(rename = "saml_signature")]
    #[error(
        "the `{element}` was not signed by a certificate in the provider's metadata, which has [{}]",
        quoted_list(.known)
    )]
    Signature { element: &'static str, known: Vec<String> },
    #[serde(rename = "saml_certificate_time")]
    #[error(
        "the signing certificate `{certificate}` is valid from {not_before:?} to {not_after:?}, and the time is {}",
        .now.format("%FT%TZ")
    )]
    CertificateTime { certificate: String, not_before: Time, not_after: Time, now: Time },
    #[serde(rename = "saml_issuer")]
    #[error("the SAML issuer is `{actual}`, but the provider's metadata is for `{expected}`")]
    Issuer { actual: String, expected: String },
    #[serde(rename = "saml_audience")]
    #[error("the assertion's audience is [{}], but the provider accepts only `{expected}`", quoted_list(.actual))]
    Audience { actual: Vec<String>, expected: String },
    #[serde(rename = "saml_time")]
    #[error("`{attribute}` of `{element}` is {at:?}, and the time is {}", .now.format("%FT%TZ"))]
    Time { element: &'static str, attribute: &'static str, at: Time, now: Time },
    /// It breaks one of Google's rules on what an assertion holds.
    #[serde(rename = "saml_content")]
    #[error("the assertion is refused: {detail}")]
    Content { detail: String },
    #[serde(rename = "saml_unsupported")]
    #[error("this build of Federant cannot check XML signatures")]
    Unsupported,
}

impl SamlFault {
    /// What to do about it, as an instruction.
    pub fn remedy(&self) -> &'static str {
        match self {
            Self::Format { .. } => "send the identity provider's XML in base64, not compressed",
            Self::Structure { .. } => "send one assertion, as the identity provider issued it",
            Self::Encrypted { .. } => {
                "switch off encryption for this application at the identity provider"
            }
            Self::Status { .. } => "look in the identity provider's log for why it refused",
            Self::Unsigned => "have the identity provider sign the assertion, the response or both",
            Self::Algorithm { .. } => {
                "have the identity provider sign with RSA or ECDSA over SHA-256, with exclusive \
                 canonicalization"
            }
            Self::Altered { .. } => "send the XML as it was issued, without reformatting it",
            Self::Signature { .. } | Self::CertificateTime { .. } => {
                "put the identity provider's current metadata into `idp_metadata_xml`"
            }
            Self::Issuer { .. } => "use the provider that has this issuer's metadata",
            Self::Audience { .. } => {
                "at the identity provider, set the application's audience (entity id) to that value"
            }
            Self::Time { .. } => "get a new assertion, or correct the clock that is wrong",
            Self::Content { .. } => {
                "change what the identity provider puts into this application's assertions"
            }
            Self::Unsupported => "use a build for Linux or macOS",
        }
    }
}
