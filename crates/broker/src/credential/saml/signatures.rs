//! The calls to the XML signature library.

use bergshamra_dsig::verify::verify_all_document;
use bergshamra_dsig::{DsigContext, VerifyResult};
use bergshamra_keys::KeysManager;
use bergshamra_keys::loader::load_spki_der;
use federant_core::credential::Certificate;
use federant_core::credential::saml::{Message, Signature};
use federant_core::refusal::SamlFault;

/// Verifies every signature, in the very tree that the claims are read from, and gives their signers.
pub(super) fn verify<'a>(
    message: &Message<'_>,
    trusted: &[&'a Certificate],
) -> Result<Vec<&'a Certificate>, SamlFault> {
    let mut keys = KeysManager::new();
    keys.add_keys(trusted.iter().filter_map(|certificate| {
        let mut key = load_spki_der(certificate.public_key()).ok()?;
        // The library tries first the one that `KeyInfo` shows, and reports the one that signed.
        key.x509_chain = vec![certificate.der().to_vec()];
        Some(key)
    }));
    // This context never takes a key from the document.
    let results =
        verify_all_document(&DsigContext::new(keys), message.document()).unwrap_or_default();

    let signer = |signature: &Signature| {
        let signer = results.iter().find_map(|result| signer_of(signature, result));
        let signer = trusted.iter().copied().find(|one| Some(one.der()) == signer);
        let element = signature.signed_name;
        signer.ok_or_else(|| match results.iter().any(is_altered) {
            true => SamlFault::Altered { element },
            false => SamlFault::Signature {
                element,
                known: trusted.iter().map(ToString::to_string).collect(),
            },
        })
    };
    message.signatures().iter().map(signer).collect()
}

/// Takes a result only if the library digested the element that the signature was meant to cover.
fn signer_of<'r>(signature: &Signature, result: &'r VerifyResult) -> Option<&'r [u8]> {
    let VerifyResult::Valid { signature_node, references, key_info } = result else { return None };
    let covers = matches!(
        references.as_slice(),
        [only] if only.digest_verified && only.resolved_node == Some(signature.signed)
    );
    key_info
        .x509_chain
        .first()
        .map(Vec::as_slice)
        .filter(|_| covers && *signature_node == signature.node)
}

fn is_altered(result: &VerifyResult) -> bool {
    matches!(result, VerifyResult::Invalid { reason } if reason.starts_with("Reference digest failed"))
}
