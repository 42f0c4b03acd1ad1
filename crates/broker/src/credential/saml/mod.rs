//! SAML assertions: a signature by one of the certificates in the provider's metadata.

// The signature library builds only for some systems; `Cargo.toml` has the same condition.
#[cfg_attr(
    not(all(
        any(target_os = "linux", target_os = "macos"),
        any(target_arch = "x86_64", target_arch = "aarch64"),
    )),
    path = "unsupported.rs"
)]
mod signatures;

use federant_core::Time;
use federant_core::credential::Certificate;
use federant_core::credential::saml::{self, Message, Metadata};
use federant_core::names::ProviderName;
use federant_core::refusal::SamlFault;

use super::Verified;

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
        for signer in signatures::verify(&message, &self.certificates)? {
            saml::check_signer(signer, &self.certificates, now)?;
        }
        let expires = message.check(self.entity_id, provider, now)?;
        Ok(Verified::until(message.claims()?, expires, now))
    }
}
