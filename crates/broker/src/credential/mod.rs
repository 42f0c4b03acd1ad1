//! Proof that a credential is genuine: one module for each kind.
//!
//! Whether a genuine credential is welcome is for core to say.

mod aws;
mod inspect;
mod issuer_keys;
mod oidc;
mod possession;
mod run;
mod saml;
mod throttle;
mod x509;

use std::net::IpAddr;

use chrono::TimeDelta;
use federant_core::credential::saml::decode;
use federant_core::credential::{CLOCK_SKEW, Certificate, CredentialRules};
use federant_core::jose::KeySet;
use federant_core::policy::Provider;
use federant_core::refusal::CredentialFault;
use federant_core::wire::sts::RunCredential;
use federant_core::{Policy, Refusal, Time};
use rustls::pki_types::CertificateDer;

use crate::Upstreams;
use crate::audit::AuditLog;

pub use inspect::inspect;
pub(crate) use possession::KeyPossession;

/// Whether an enabled provider takes X.509 credentials.
pub(crate) fn takes_certificates(policy: &Policy) -> bool {
    policy.providers().any(|provider| {
        matches!(provider.credential(), Ok(CredentialRules::X509(_)))
            && policy.provider(&provider.name().audience()).is_ok()
    })
}

/// The claims of a credential that its issuer vouches for. Only this module's verifiers make one.
pub(crate) struct Verified {
    claims: String,
    /// The longest that a federated token for it may live.
    lifetime: TimeDelta,
}

impl Verified {
    const USUAL_LIFETIME: TimeDelta = TimeDelta::hours(1);

    /// For a credential whose claims do not say when it `expires`.
    fn until(claims: String, expires: Time, now: Time) -> Self {
        // Accepted only thanks to the allowance for skew, its token would be born expired.
        let left = expires - now;
        let left = if left.num_seconds() < 1 { left + CLOCK_SKEW } else { left };
        Self { claims, lifetime: left.min(Self::USUAL_LIFETIME) }
    }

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
    /// The certificate whose key signed this connection's handshake. No header can supply one.
    pub(crate) handshake: Option<&'a CertificateDer<'static>>,
}

pub(crate) struct Verifiers {
    oidc: oidc::Verifier,
    aws: aws::Verifier,
    run: run::Verifier,
    /// Its key may sign for every X.509 and SAML provider.
    pub(crate) danger_certificate: Option<Certificate>,
}

impl Verifiers {
    pub(crate) fn new(upstreams: Upstreams, audit: AuditLog) -> Self {
        Self {
            oidc: oidc::Verifier::new(audit),
            aws: aws::Verifier::new(upstreams.aws_sts),
            run: run::Verifier::new(upstreams.terraform),
            danger_certificate: None,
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
        let Presented { token, token_type, caller, handshake } = presented;
        let rules = provider.credential()?;
        if !rules.token_types().contains(&token_type) {
            return Err(rules.wrong_type(token_type).into());
        }
        match rules {
            CredentialRules::Oidc(rules) => self.oidc.verify(rules, token).await,
            CredentialRules::Aws(rules) => {
                Ok(Box::pin(self.aws.verify(provider.name(), rules, token, caller, now)).await?)
            }
            CredentialRules::X509(rules) => {
                let authorities =
                    x509::Authorities::new(rules.trust_store()?, self.danger_certificate.as_ref());
                Ok(authorities.verify(token, handshake, now).map_err(CredentialFault::from)?)
            }
            CredentialRules::Saml(rules) => {
                let issuer = saml::Issuer::new(rules.metadata()?, self.danger_certificate.as_ref());
                let verified =
                    decode(token).and_then(|xml| issuer.verify(&xml, provider.name(), now));
                Ok(verified.map_err(CredentialFault::from)?)
            }
            CredentialRules::TerraformRun => self.verify_run(&run::parse(token)?, caller).await,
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
