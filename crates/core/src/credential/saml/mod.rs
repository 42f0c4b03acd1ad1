//! Google's rules for SAML 2.0. Checking a signature's mathematics is the broker's part.

mod assertion;
mod message;
mod metadata;
mod signature;
mod xml;

use super::Certificate;
use super::unknown::known;
use crate::Time;
use crate::diagnostic::Diagnostic;
use crate::refusal::{Refusal, SamlFault};
use crate::setup::UnknownValue;
use crate::source::Span;
pub use message::Message;
pub use metadata::Metadata;
pub use signature::Signature;
use xml::from_base64;

#[derive(Debug)]
pub struct SamlRules {
    /// Metadata that cannot be read has no certificates.
    pub(crate) metadata: Result<Metadata, UnknownValue>,
    pub(crate) span: Span,
}

impl SamlRules {
    pub fn metadata(&self) -> Result<&Metadata, Refusal> {
        known(&self.metadata)
    }

    /// Whether every assertion that this provider accepts is one that `other` accepts, if that is known.
    pub fn trusts_no_more_than(&self, other: &Self) -> Option<bool> {
        let (ours, theirs) = (self.metadata().ok()?, other.metadata().ok()?);
        let all_theirs = ours.certificates.iter().all(|one| theirs.certificates.contains(one));
        Some(all_theirs && ours.entity_id == theirs.entity_id)
    }

    /// What only time brings about is a warning, so that no set-up comes to stop a broker by itself.
    pub(crate) fn date_problems(&self, now: Time) -> Vec<Diagnostic> {
        let Ok(metadata) = &self.metadata else { return Vec::new() };
        let help = "download the identity provider's current metadata";
        let lapse =
            metadata.lapse(now).map(|it| Diagnostic::warning(&self.span, it).help(help.to_owned()));
        metadata
            .too_far_ahead(now)
            .map(|it| Diagnostic::error(&self.span, it))
            .chain(lapse)
            .collect()
    }
}

/// Checks that the key that made a signature is in force. A renewed certificate may keep its key.
pub fn check_signer(
    signer: &Certificate,
    trusted: &[&Certificate],
    now: Time,
) -> Result<(), SamlFault> {
    if trusted.iter().any(|one| one.public_key() == signer.public_key() && one.is_valid_at(now)) {
        return Ok(());
    }
    let Certificate { not_before, not_after, .. } = *signer;
    Err(SamlFault::CertificateTime { certificate: signer.to_string(), not_before, not_after, now })
}

/// The XML of a subject token.
pub fn decode(token: &str) -> Result<String, SamlFault> {
    let malformed = |detail: &str| SamlFault::Format { detail: detail.to_owned() };
    let bytes = from_base64(token).ok_or_else(|| match token.starts_with('<') {
        true => malformed("it is bare XML, not base64"),
        false => malformed("it is not base64"),
    })?;
    String::from_utf8(bytes).map_err(|_| malformed("it is not text in UTF-8"))
}
