//! SAML assertions: a signature by one of the certificates in the provider's metadata.

// The signature library is optional, and builds only for some systems; `Cargo.toml` has the same condition.
#[cfg_attr(
    not(all(
        feature = "saml",
        any(target_os = "linux", target_os = "macos"),
        any(target_arch = "x86_64", target_arch = "aarch64"),
    )),
    path = "unsupported.rs"
)]
mod signatures;

use federant_core::Time;
use federant_core::credential::Certificate;
use federant_core::credential::saml::{self, Message, Metadata};
use federant_core::jose::Thumbprint;
use federant_core::names::ProviderName;
use federant_core::refusal::SamlFault;

use super::verified::{Proof, Verified};

/// Whose assertions a provider takes.
pub(super) struct Issuer<'a> {
    entity_id: &'a str,
    certificates: Vec<&'a Certificate>,
}

impl<'a> Issuer<'a> {
    pub(super) fn new(metadata: &'a Metadata, danger_signer: Option<&'a Certificate>) -> Self {
        let certificates = metadata.certificates.iter().chain(danger_signer).collect();
        Self { entity_id: &metadata.entity_id, certificates }
    }

    pub(super) fn verify(
        &self,
        xml: &str,
        provider: &ProviderName,
        now: Time,
    ) -> Result<Verified, SamlFault> {
        let message = Message::parse(xml)?;
        // Another issuer's assertion is best told so.
        message.check_issuer(self.entity_id)?;
        if message.signatures().is_empty() {
            return Err(SamlFault::Unsigned);
        }
        let mut signers = Vec::new();
        for signer in signatures::verify(&message, &self.certificates)? {
            saml::check_signer(signer, &self.certificates, now)?;
            signers.push(Thumbprint::of(signer.public_key()));
        }
        let expires = message.check(self.entity_id, provider, now)?;
        let proof = Proof::Saml { entity_id: self.entity_id.to_owned(), signers };
        Ok(Verified::until(message.claims()?, proof, expires, now))
    }

    /// Whether this is the issuer called `entity_id`, and had each of `signers` as a key at `time`.
    pub(super) fn is(&self, entity_id: &str, signers: &[Thumbprint], time: Time) -> bool {
        let valid = self.certificates.iter().filter(|certificate| certificate.is_valid_at(time));
        let keys: Vec<_> =
            valid.map(|certificate| Thumbprint::of(certificate.public_key())).collect();
        self.entity_id == entity_id && signers.iter().all(|signer| keys.contains(signer))
    }
}
