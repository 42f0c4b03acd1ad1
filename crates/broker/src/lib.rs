//! The token service: Google's protocol in front, core's decision in the middle, and a minter behind.
//!
//! Each step takes a value that only the step before can make, so a skipped check does not compile:
//!
//! ```text
//! subject token --verify--> Verified --admit--> Workload --authorize--> Grant --mint--> token
//!                                                |    ^
//!                                           seal v    | open, and admit again
//!                                            federated token
//! ```

pub mod audit;
mod caller;
mod checked;
mod credential;
mod denial;
mod endpoints;
mod grant;
pub mod metrics;
pub mod mint;
pub mod server;
mod token;
mod turns;
pub mod watch;
mod workload;

use std::net::Ipv4Addr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use arc_swap::ArcSwap;
use federant_core::credential::Certificate;
use federant_core::jose::KeySet;
use federant_core::policy::Identity;
use federant_core::{Policy, Refusal};

use audit::{AuditLog, Observer, Record};
pub use checked::{CheckedPolicy, Deployment};
pub use credential::{Upstreams, inspect};
use credential::{Verifiers, takes_certificates};
pub use endpoints::MethodBody;
use endpoints::Notices;
pub use grant::Grant;
use mint::Minter;
pub use token::{TokenKeyError, TokenKeys};
use workload::Workload;

pub struct Broker {
    /// Read once for each request, so that a request sees one set-up from start to end.
    policy: ArcSwap<CheckedPolicy>,
    /// Worked out once for each policy, since every TLS handshake asks.
    wants_certificate: AtomicBool,
    token_keys: TokenKeys,
    verifiers: Verifiers,
    minter: Box<dyn Minter>,
    audit: AuditLog,
    notices: Notices,
    observer: Option<Arc<dyn Observer>>,
    trusted_proxies: usize,
    /// Set when the process is about to end, and requests can no longer wait for anything.
    out_of_time: tokio::sync::watch::Sender<bool>,
}

pub struct Options {
    pub token_keys: TokenKeys,
    pub minter: Box<dyn Minter>,
    pub audit: AuditLog,
    pub observer: Option<Arc<dyn Observer>>,
    pub upstreams: Upstreams,
    /// How many proxies in front of the broker each add an entry to `X-Forwarded-For`.
    pub trusted_proxies: usize,
}

impl Broker {
    pub fn new(policy: CheckedPolicy, options: Options) -> Self {
        Self {
            wants_certificate: takes_certificates(policy.policy()).into(),
            policy: ArcSwap::from_pointee(policy),
            token_keys: options.token_keys,
            verifiers: Verifiers::new(options.upstreams, options.audit.clone()),
            minter: options.minter,
            notices: Notices::new(options.audit.clone()),
            audit: options.audit,
            observer: options.observer,
            trusted_proxies: options.trusted_proxies,
            out_of_time: tokio::sync::watch::Sender::new(false),
        }
    }

    /// Drops the rules by which a broker is stricter than Google: an AWS request need not sign its
    /// target, and issued tokens outlive a change to their provider. This is for the emulator alone.
    #[must_use]
    pub fn danger_be_as_lenient_as_google(mut self) -> Self {
        self.verifiers.danger_as_lenient_as_google = true;
        self
    }

    /// Lets whoever holds one of `keys` speak for every OIDC issuer. This is for the emulator alone.
    #[must_use]
    pub fn danger_trust_for_every_issuer(mut self, keys: KeySet) -> Self {
        self.verifiers.danger_trust_for_every_issuer(keys);
        self
    }

    /// Lets whoever holds the key of `certificate` speak for every certificate authority and SAML
    /// identity provider. This is for the emulator alone.
    #[must_use]
    pub fn danger_trust_for_every_x509_and_saml_provider(
        mut self,
        certificate: Certificate,
    ) -> Self {
        self.verifiers.danger_certificate = Some(certificate);
        self
    }

    /// Decides all later requests by `policy`, those with federated tokens already issued too.
    pub fn set_policy(&self, policy: CheckedPolicy) {
        self.wants_certificate.store(takes_certificates(policy.policy()), Ordering::Relaxed);
        self.policy.store(Arc::new(policy));
    }

    /// Whom a federated token stands for now, and its scope. It leaves no record.
    pub async fn identity_of(&self, token: &str) -> Result<(Identity, String), Refusal> {
        let workload = self.unrecorded_workload(token, self.policy.load_full().policy()).await?;
        Ok((workload.identity().clone(), workload.scope().to_owned()))
    }

    async fn unrecorded_workload(&self, token: &str, policy: &Policy) -> Result<Workload, Refusal> {
        self.workload(token, policy, &mut Record::new("", Ipv4Addr::UNSPECIFIED.into())).await
    }

    /// Opens a federated token, and judges it by `policy`.
    async fn workload(
        &self,
        token: &str,
        policy: &Policy,
        record: &mut Record,
    ) -> Result<Workload, Refusal> {
        let token = self.token_keys.open(token, record.time)?;
        record.provider = Some(token.provider.clone());
        if self.verifiers.danger_as_lenient_as_google {
            let workload = Workload::as_issued(token, policy)?;
            record.subject = Some(workload.identity().subject.clone());
            return Ok(workload);
        }
        Workload::readmit(token, policy, &self.verifiers, record).await
    }
}
