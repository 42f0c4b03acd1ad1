//! The credential stage: what a provider demands of a credential's claims.
//!
//! These rules need no signature, so the analyser shares them with the broker.

mod certificate;
mod oidc;
pub mod saml;
mod token;
mod unknown;
mod x509;

use crate::Time;
use crate::cel::Reads;
use crate::claims::Claims;
use crate::issuers::{self, IssuerModel};
use crate::names::ProviderName;
use crate::refusal::{AwsFault, CredentialFault, Refusal};
use crate::setup::UnknownValue;
use crate::text::redacted;
use crate::wire::sts::token_type;
pub(crate) use certificate::NameKind;
pub use certificate::{Certificate, CertificateError};
pub use oidc::{CLOCK_SKEW, OidcRules, time_claim};
pub use saml::SamlRules;
pub use token::{Form, Token, TokenError, parse_claims};
use unknown::known;
pub(crate) use x509::check_authority;
pub use x509::{Chain, TrustStore, X509Rules};

#[derive(Debug)]
pub enum CredentialRules {
    Oidc(OidcRules),
    Aws(AwsRules),
    /// The rules of these two concern the certificates and the XML, which claims do not show.
    X509(X509Rules),
    Saml(SamlRules),
    /// All the rules for run tokens concern Terraform's answers, and so belong to the broker.
    TerraformRun,
}

impl CredentialRules {
    pub(crate) fn check(
        &self,
        provider: &ProviderName,
        claims: &Claims<'_>,
        now: Time,
    ) -> Vec<Refusal> {
        match self {
            Self::Oidc(rules) => rules.check(provider, claims, now),
            Self::Aws(rules) => rules.check(claims).err().into_iter().collect(),
            Self::X509(_) | Self::Saml(_) | Self::TerraformRun => Vec::new(),
        }
    }

    /// The claims that [`Self::check`] reads.
    pub(crate) fn claims(&self) -> &'static [&'static str] {
        match self {
            Self::Oidc(_) => issuers::REGISTERED_CLAIMS,
            Self::Aws(_) => &["account"],
            Self::X509(_) | Self::Saml(_) | Self::TerraformRun => &[],
        }
    }

    /// Each `subject_token_type` that it takes, the usual one first.
    pub fn token_types(&self) -> &'static [&'static str] {
        use token_type::{ACCESS_TOKEN, AWS, ID_TOKEN, JWT, MTLS, SAML2};
        match self {
            Self::Oidc(_) => &[JWT, ID_TOKEN],
            Self::Aws(_) => &[AWS],
            Self::X509(_) => &[MTLS],
            Self::Saml(_) => &[SAML2],
            // Google's libraries let an executable name only these types.
            Self::TerraformRun => &[JWT, ID_TOKEN, ACCESS_TOKEN],
        }
    }

    /// The fault of a credential whose type is none of those.
    pub fn wrong_type(&self, actual: &str) -> CredentialFault {
        let expected = self.token_types().first().copied().unwrap_or_default();
        CredentialFault::TokenType { actual: redacted(actual), expected }
    }

    /// The table of the issuer, for a provider that `reads` some claims.
    pub(crate) fn issuer(&self, reads: &Reads) -> Option<&'static IssuerModel> {
        let reads = |claim: &str| reads.fields("assertion").any(|read| read == claim);
        match self {
            Self::Oidc(rules) => IssuerModel::recognize(rules.issuer().ok()?, reads),
            Self::Aws(_) => Some(&issuers::AWS),
            Self::X509(_) => Some(&issuers::X509),
            Self::Saml(_) => Some(&issuers::SAML),
            Self::TerraformRun => Some(&issuers::TERRAFORM_RUN),
        }
    }
}

#[derive(Debug)]
pub struct AwsRules {
    pub(crate) account_id: Result<String, UnknownValue>,
    pub require_signed_target: bool,
}

impl AwsRules {
    fn check(&self, claims: &Claims<'_>) -> Result<(), Refusal> {
        let expected = known(&self.account_id)?;
        let actual = claims.text("account").unwrap_or_default();
        if actual == *expected {
            return Ok(());
        }
        Err(CredentialFault::from(AwsFault::Account {
            actual: actual.into_owned(),
            expected: expected.clone(),
        })
        .into())
    }
}
