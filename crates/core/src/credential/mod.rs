//! The credential stage: what a provider demands of a credential's claims.
//!
//! These rules need no signature, so the analyser shares them with the broker.

mod oidc;

pub use oidc::{CLOCK_SKEW, OidcRules, time_claim};

use crate::Time;
use crate::claims::Claims;
use crate::issuers::{self, IssuerModel};
use crate::names::ProviderName;
use crate::refusal::{AwsFault, CredentialFault, Defect, Refusal, Stage};
use crate::setup::Doubt;

#[derive(Debug)]
pub enum CredentialRules {
    Oidc(OidcRules),
    Aws(AwsRules),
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
            Self::TerraformRun => Vec::new(),
        }
    }

    /// What is known about the claims that this provider will see.
    pub fn model(&self) -> Option<&'static IssuerModel> {
        match self {
            Self::Oidc(rules) => IssuerModel::shared(rules.issuer().ok()?),
            Self::Aws(_) => Some(&issuers::AWS),
            Self::TerraformRun => Some(&issuers::TERRAFORM_RUN),
        }
    }
}

#[derive(Debug)]
pub struct AwsRules {
    pub(crate) account_id: Result<String, Doubt>,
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

fn known<T>(rule: &Result<T, Doubt>) -> Result<&T, Refusal> {
    rule.as_ref().map_err(|doubt| Defect::from(doubt.clone()).at(Stage::Credential))
}
