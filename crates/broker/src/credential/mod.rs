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
mod upstream;
mod verified;
mod x509;

use federant_core::credential::saml::decode;
use federant_core::credential::{Certificate, Chain, CredentialRules};
use federant_core::jose::KeySet;
use federant_core::policy::Provider;
use federant_core::refusal::{AwsFault, CredentialFault, FederatedTokenFault};
use federant_core::wire::sts::RunCredential;
use federant_core::{Policy, Refusal, Time};
use rustls::pki_types::CertificateDer;

use crate::audit::AuditLog;
use crate::caller::Caller;
pub use inspect::inspect;
pub(crate) use possession::KeyPossession;
pub use upstream::Upstreams;
pub use verified::RunTokenRule;
pub(crate) use verified::{Proof, Verified};

/// Whether an enabled provider takes X.509 credentials.
pub(crate) fn takes_certificates(policy: &Policy) -> bool {
    policy.providers().any(|provider| {
        matches!(provider.credential(), Ok(CredentialRules::X509(_)))
            && policy.provider(&provider.name().audience()).is_ok()
    })
}

/// A subject token as it arrived.
pub(crate) struct Presented<'a> {
    pub(crate) token: &'a str,
    pub(crate) token_type: &'a str,
    pub(crate) caller: Caller,
    /// The certificate whose key signed this connection's handshake. No header can supply one.
    pub(crate) handshake: Option<&'a CertificateDer<'static>>,
}

pub(crate) struct Verifiers {
    oidc: oidc::Verifier,
    aws: aws::Verifier,
    run: run::Verifier,
    /// Its key may sign for every X.509 and SAML provider.
    pub(crate) danger_certificate: Option<Certificate>,
    pub(crate) danger_as_lenient_as_google: bool,
}

impl Verifiers {
    pub(crate) fn new(upstreams: Upstreams, audit: AuditLog) -> Self {
        Self {
            oidc: oidc::Verifier::new(audit),
            aws: aws::Verifier::new(upstreams.aws_sts),
            run: run::Verifier::new(upstreams.terraform),
            danger_certificate: None,
            danger_as_lenient_as_google: false,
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
            CredentialRules::Oidc(rules) => {
                self.oidc.verify(rules, token).await.map_err(|refusal| self.as_outage(refusal))
            }
            CredentialRules::Aws(rules) => {
                let must_sign_target =
                    rules.require_signed_target && !self.danger_as_lenient_as_google;
                let verifying =
                    self.aws.verify(provider.name(), must_sign_target, token, caller, now);
                Ok(Box::pin(verifying).await?)
            }
            CredentialRules::X509(rules) => {
                let danger_issuer = self.danger_certificate.as_ref();
                let authorities =
                    x509::Authorities::new(provider, rules.trust_store()?, danger_issuer);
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
        caller: Caller,
    ) -> Result<Verified, Refusal> {
        Ok(Box::pin(self.run.verify(credential, caller)).await?)
    }

    /// Checks that `provider` would still have taken, when it was `verified`, the credential that
    /// `proof` is of. The rules for claims are not this function's.
    pub(crate) async fn check_still_trusted(
        &self,
        provider: &Provider,
        proof: &Proof,
        verified: Time,
    ) -> Result<(), Refusal> {
        let is_trusted = match (provider.credential()?, proof) {
            (CredentialRules::Oidc(rules), Proof::Oidc { key_id, key, was_uploaded }) => {
                match rules.uploaded_keys() {
                    Some(keys) => keys.holds(*key),
                    None if *was_uploaded => {
                        let published = self.oidc.published_keys(rules, key_id).await;
                        published.map_err(|refusal| self.as_outage(refusal))?.holds(*key)
                    }
                    None => true,
                }
            }
            (CredentialRules::Aws(rules), Proof::Aws { target_is_signed }) => {
                if rules.require_signed_target && !target_is_signed {
                    return Err(CredentialFault::from(AwsFault::UnsignedTarget).into());
                }
                true
            }
            (CredentialRules::X509(rules), Proof::X509 { chain }) => {
                let authorities = x509::Authorities::new(provider, rules.trust_store()?, None);
                let checked =
                    Chain::parse(chain).and_then(|chain| authorities.check(&chain, verified));
                checked.map_err(CredentialFault::from)?;
                true
            }
            (CredentialRules::Saml(rules), Proof::Saml { entity_id, signers }) => {
                saml::Issuer::new(rules.metadata()?, None).is(entity_id, signers, verified)
            }
            (CredentialRules::TerraformRun, Proof::Run(_)) => true,
            _ => false,
        };
        if is_trusted { Ok(()) } else { Err(FederatedTokenFault::NoLongerTrusted.into()) }
    }

    /// Google takes an issuer's outage for the token's fault, and clients do not retry that.
    fn as_outage(&self, refusal: Refusal) -> Refusal {
        match refusal {
            Refusal::Credential(CredentialFault::KeysUnavailable { cause })
                if !self.danger_as_lenient_as_google =>
            {
                CredentialFault::Unreachable { service: "the issuer", cause, retry_after: None }
                    .into()
            }
            refusal => refusal,
        }
    }
}
