//! What a verifier gives for a genuine credential.

use chrono::TimeDelta;
use federant_core::Time;
use federant_core::credential::CLOCK_SKEW;
use federant_core::jose::Thumbprint;
use serde::{Deserialize, Serialize};

/// The claims of a credential that its issuer vouches for. Only the verifiers make one.
pub(crate) struct Verified {
    /// A JSON object.
    pub(super) claims: String,
    pub(super) proof: Proof,
    /// The longest that a federated token for it may live.
    pub(super) lifetime: TimeDelta,
}

/// What the trust in a credential rested on, which a later set-up may take away.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Proof {
    Oidc { key_id: String, key: Thumbprint, was_uploaded: bool },
    Aws { target_is_signed: bool },
    X509 { chain: String },
    Saml { entity_id: String, signers: Vec<Thumbprint> },
    Run(RunTokenRule),
}

/// What Terraform's answers tied a run token to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RunTokenRule {
    Run,
    Workspace,
}

impl Verified {
    pub(super) const USUAL_LIFETIME: TimeDelta = TimeDelta::hours(1);

    /// For a credential whose claims do not say when it `expires`.
    pub(super) fn until(claims: String, proof: Proof, expires: Time, now: Time) -> Self {
        // Accepted only thanks to the allowance for skew, its token would be born expired.
        let left = expires - now;
        let left = if left.num_seconds() < 1 { left + CLOCK_SKEW } else { left };
        Self { claims, proof, lifetime: left.min(Self::USUAL_LIFETIME) }
    }

    pub(crate) fn lifetime(&self) -> TimeDelta {
        self.lifetime
    }

    /// The claims, as a JSON object, and the proof.
    pub(crate) fn into_parts(self) -> (String, Proof) {
        (self.claims, self.proof)
    }
}

impl Proof {
    pub(crate) fn run_token_rule(&self) -> Option<RunTokenRule> {
        match self {
            Self::Run(rule) => Some(*rule),
            _ => None,
        }
    }
}
