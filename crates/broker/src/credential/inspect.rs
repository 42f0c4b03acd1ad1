//! Checks a credential offline, so that it can be explained. This never leads to a token.

use federant_core::Time;
use federant_core::credential::saml::Message;
use federant_core::credential::{CredentialRules, Form, Token};
use federant_core::policy::Provider;
use federant_core::refusal::CredentialFault;
use federant_core::wire::sts::token_type::{JWT, MTLS, SAML2};

use super::saml::Issuer;
use super::x509::Authorities;

/// What an exchange at `provider` would find wrong with the token's form or signature.
///
/// A TLS handshake and a JWT's signature cannot be checked offline. If whom the provider trusts is
/// unknown, only the form is judged.
pub fn inspect(token: &Token, provider: &Provider, now: Time) -> Option<CredentialFault> {
    match (&token.form, provider.credential().ok()?) {
        (Form::Jwt { key_id: Err(fault) }, _) => Some(fault.clone()),
        (Form::Jwt { key_id: Ok(key_id) }, CredentialRules::Oidc(rules)) => {
            let keys = rules.uploaded_keys()?;
            // An empty set stands for keys that are unknown.
            let is_missing = keys.ids().len() > 0 && !keys.contains(key_id);
            is_missing.then(|| CredentialFault::key_not_uploaded(key_id, keys.ids()))
        }
        (Form::Certificates(chain), CredentialRules::X509(rules)) => {
            let checked = match rules.trust_store() {
                Ok(store) => Authorities::new(provider, store, None).check(chain, now).map(drop),
                Err(_) => chain.check_leaf(now),
            };
            checked.err().map(Into::into)
        }
        (Form::Saml { xml }, CredentialRules::Saml(rules)) => {
            let checked = match rules.metadata() {
                Ok(metadata) => {
                    Issuer::new(metadata, None).verify(xml, provider.name(), now).map(drop)
                }
                Err(_) => Message::parse(xml).and_then(|message| message.claims()).map(drop),
            };
            checked.err().map(Into::into)
        }
        // The claim rules of these two already say that a JWT is out of place.
        (Form::Jwt { .. }, CredentialRules::Aws(_) | CredentialRules::TerraformRun) => None,
        (Form::Jwt { .. }, rules) => Some(rules.wrong_type(JWT)),
        (Form::Certificates(_), rules) => Some(rules.wrong_type(MTLS)),
        (Form::Saml { .. }, rules) => Some(rules.wrong_type(SAML2)),
    }
}
