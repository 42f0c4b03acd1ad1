//! In place of the signature library, where that does not build.

use federant_core::credential::Certificate;
use federant_core::credential::saml::Message;
use federant_core::refusal::SamlFault;

pub(super) fn verify<'a>(
    _: &Message<'_>,
    _: &[&'a Certificate],
) -> Result<Vec<&'a Certificate>, SamlFault> {
    Err(SamlFault::Unsupported)
}
