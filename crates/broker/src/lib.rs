//! The token service: Google's protocol in front, core's decision in the middle, and a minter behind.
//!
//! Each step takes a value that only the step before can make, so a skipped check does not compile:
//!
//! ```text
//! subject token --verify--> Verified --admit--> Workload --authorize--> Grant --mint--> token
//!                                                |    ^
//!                                           seal v    | open
//!                                            federated token
//! ```

pub mod audit;
mod credential;
mod endpoints;
mod grant;
pub mod metrics;
pub mod mint;
pub mod server;
mod workload;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use arc_swap::ArcSwap;
use federant_core::Policy;
use federant_core::credential::Certificate;
use federant_core::jose::KeySet;
use federant_core::secure_url::SecureUrl;

pub use credential::inspect;
pub use grant::Grant;
pub use workload::{TokenKeyError, TokenKeys};

use audit::{AuditLog, Observer};
use credential::{Verifiers, takes_certificates};
use mint::Minter;

pub struct Broker {
    /// Read once for each request, so that a request sees one set-up from start to end.
    policy: ArcSwap<Policy>,
    /// Worked out once for each policy, since every TLS handshake asks.
    wants_certificate: AtomicBool,
    token_keys: TokenKeys,
    verifiers: Verifiers,
    minter: Box<dyn Minter>,
    audit: AuditLog,
    observer: Option<Arc<dyn Observer>>,
    trusted_proxies: usize,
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

/// Where credentials are checked, if not at the vendors' public addresses.
#[derive(Clone, Debug, Default)]
pub struct Upstreams {
    pub terraform: Option<SecureUrl>,
    pub aws_sts: Option<SecureUrl>,
}

impl Broker {
    pub fn new(policy: Arc<Policy>, options: Options) -> Self {
        Self {
            wants_certificate: takes_certificates(&policy).into(),
            policy: ArcSwap::new(policy),
            token_keys: options.token_keys,
            verifiers: Verifiers::new(options.upstreams, options.audit.clone()),
            minter: options.minter,
            audit: options.audit,
            observer: options.observer,
            trusted_proxies: options.trusted_proxies,
        }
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
    pub fn set_policy(&self, policy: Arc<Policy>) {
        self.wants_certificate.store(takes_certificates(&policy), Ordering::Relaxed);
        self.policy.store(policy);
    }
}
