//! Credentials that can be checked with no call and no request, for explaining them.

use federant_core::credential::saml::{self, Message};
use federant_core::credential::{Certificate, Chain, CredentialRules};
use federant_core::policy::Provider;
use federant_core::refusal::{CredentialFault, X509Fault};
use federant_core::wire::sts::token_type::{MTLS, SAML2};
use federant_core::{Refusal, Time};

use super::saml::Issuer;
use super::x509::Authorities;

/// A credential that someone has at hand. Checking one never leads to a token.
pub enum Exhibit {
    Chain(Box<Chain>),
    /// The document's XML.
    Saml(String),
}

impl Exhibit {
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

    /// Every check of an exchange at `provider`, but for that of the handshake.
    pub fn check(&self, provider: &Provider, now: Time) -> Result<(), Refusal> {
        let checked = match (self, provider.credential()?) {
            (Self::Chain(chain), CredentialRules::X509(rules)) => {
                let authorities = Authorities::new(rules.trust_store()?, None);
                authorities.check(chain, now).map(drop).map_err(CredentialFault::from)
            }
            (Self::Saml(xml), CredentialRules::Saml(rules)) => {
                let issuer = Issuer::new(rules.metadata()?, None);
                issuer.verify(xml, provider.name(), now).map(drop).map_err(CredentialFault::from)
            }
            (Self::Chain(_), rules) => Err(rules.wrong_type(MTLS)),
            (Self::Saml(_), rules) => Err(rules.wrong_type(SAML2)),
        };
        Ok(checked?)
    }
}
