//! Credentials that can be checked with no call and no request, for explaining them.

use federant_core::Time;
use federant_core::credential::saml::{self, Message};
use federant_core::credential::{Certificate, Chain, CredentialRules};
use federant_core::policy::Provider;
use federant_core::refusal::{CredentialFault, X509Fault};
use federant_core::wire::sts::token_type::{MTLS, SAML2};

use super::saml::Issuer;
use super::x509::Authorities;

/// A credential that someone has at hand. Checking one never leads to a token.
pub enum OfflineCredential {
    Chain(Box<Chain>),
    /// The document's XML.
    Saml(String),
}

impl OfflineCredential {
    /// Takes a subject token, certificates in PEM or bare XML. Text of another kind gives `None`.
    pub fn recognize(text: &str) -> Result<Option<Self>, X509Fault> {
        let is_xml =
            |text: &String| text.trim_start_matches('\u{feff}').trim_start().starts_with('<');
        let text = text.trim();
        let chain = if text.starts_with('[') {
            Chain::parse(text)?
        } else if let Some(xml) = saml::decode(text).ok().or(Some(text.to_owned())).filter(is_xml) {
            return Ok(Some(Self::Saml(xml)));
        } else if text.contains("-----BEGIN ") {
            let all = Certificate::all_from_pem(text)
                .map_err(|error| X509Fault::Format { detail: error.to_string() })?;
            Chain::parse(&Chain::token(&all))?
        } else {
            return Ok(None);
        };
        Ok(Some(Self::Chain(Box::new(chain))))
    }

    /// What it says, genuine or not, as a JSON object.
    pub fn claims(&self) -> Option<String> {
        match self {
            Self::Chain(chain) => Some(chain.leaf.claims()),
            Self::Saml(xml) => Message::parse(xml).ok()?.claims().ok(),
        }
    }

    /// Whom it says that it is for.
    pub fn audiences(&self) -> Vec<String> {
        match self {
            Self::Chain(_) => Vec::new(),
            Self::Saml(xml) => Message::parse(xml).map(|it| it.audiences()).unwrap_or_default(),
        }
    }

    /// What an exchange at `provider` would find wrong, the handshake apart. If whom the provider
    /// trusts is unknown, only the credential's form is judged.
    pub fn fault(&self, provider: &Provider, now: Time) -> Option<CredentialFault> {
        match (self, provider.credential().ok()?) {
            (Self::Chain(chain), CredentialRules::X509(rules)) => {
                let checked = match rules.trust_store() {
                    Ok(store) => Authorities::new(store, None).check(chain, now).map(drop),
                    Err(_) => chain.check_leaf(now),
                };
                checked.err().map(Into::into)
            }
            (Self::Saml(xml), CredentialRules::Saml(rules)) => {
                let checked = match rules.metadata() {
                    Ok(metadata) => {
                        Issuer::new(metadata, None).verify(xml, provider.name(), now).map(drop)
                    }
                    Err(_) => Message::parse(xml).and_then(|message| message.claims()).map(drop),
                };
                checked.err().map(Into::into)
            }
            (Self::Chain(_), rules) => Some(rules.wrong_type(MTLS)),
            (Self::Saml(_), rules) => Some(rules.wrong_type(SAML2)),
        }
    }
}
