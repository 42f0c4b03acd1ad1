//! Proof that a credential is genuine: one module for each kind.
//!
//! Whether a genuine credential is welcome is for core to say.

mod aws;
mod issuer_keys;
mod oidc;
#[allow(dead_code)]
mod possession;
mod run;
mod throttle;

use std::net::IpAddr;

use chrono::TimeDelta;
use federant_core::credential::CredentialRules;
use federant_core::jose::KeySet;
use federant_core::policy::Provider;
use federant_core::refusal::CredentialFault;
use federant_core::text::redacted;
use federant_core::wire::sts::{RunCredential, token_type};
use federant_core::{Refusal, Time};

use crate::Upstreams;
use crate::audit::AuditLog;

#[allow(unused_imports)]
pub(crate) use possession::KeyPossession;

/// Whether any provider takes a certificate.
#[allow(dead_code)]
pub(crate) fn wants_certificate(_: &federant_core::Policy) -> bool {
    false
}

/// The claims of a credential that its issuer vouches for. Only this module's verifiers make one.
pub(crate) struct Verified {
    claims: String,
    /// The longest that a federated token for it may live.
    lifetime: TimeDelta,
}

impl Verified {
    const USUAL_LIFETIME: TimeDelta = TimeDelta::hours(1);

    pub(crate) fn lifetime(&self) -> TimeDelta {
        self.lifetime
    }

    /// A JSON object.
    pub(crate) fn into_claims(self) -> String {
        self.claims
    }
}

/// A subject token as it arrived.
pub(crate) struct Presented<'a> {
    pub(crate) token: &'a str,
    pub(crate) token_type: &'a str,
    pub(crate) caller: IpAddr,
}

pub(crate) struct Verifiers {
    oidc: oidc::Verifier,
    aws: aws::Verifier,
    run: run::Verifier,
}

impl Verifiers {
    pub(crate) fn new(upstreams: Upstreams, audit: AuditLog) -> Self {
        Self {
            oidc: oidc::Verifier::new(audit),
            aws: aws::Verifier::new(upstreams.aws_sts),
            run: run::Verifier::new(upstreams.terraform),
        }
    }

    pub(crate) fn danger_trust_for_every_issuer(&mut self, keys: KeySet) {
        self.oidc.danger_keys_for_every_issuer = Some(keys);
    }

    pub(crate) async fn verify(
        &self,
        provider: &Provider,
        presented: Presented<'_>,
        now: Time,
    ) -> Result<Verified, Refusal> {
        use token_type::{ACCESS_TOKEN, AWS, ID_TOKEN, JWT};
        let Presented { token, token_type, caller } = presented;
        let expect = |usual: &'static str, others: &[&str]| {
            (token_type == usual || others.contains(&token_type)).then_some(()).ok_or_else(|| {
                CredentialFault::TokenType { actual: redacted(token_type), expected: usual }
            })
        };
        match provider.credential()? {
            CredentialRules::Oidc(rules) => {
                expect(JWT, &[ID_TOKEN])?;
                self.oidc.verify(rules, token).await
            }
            CredentialRules::Aws(rules) => {
                expect(AWS, &[])?;
                Ok(Box::pin(self.aws.verify(provider.name(), rules, token, caller, now)).await?)
            }
            CredentialRules::TerraformRun => {
                // Google's libraries let an executable name only these types.
                expect(JWT, &[ID_TOKEN, ACCESS_TOKEN])?;
                self.verify_run(&run::parse(token)?, caller).await
            }
        }
    }

    pub(crate) async fn verify_run(
        &self,
        credential: &RunCredential,
        caller: IpAddr,
    ) -> Result<Verified, Refusal> {
        Ok(Box::pin(self.run.verify(credential, caller)).await?)
    }
}
