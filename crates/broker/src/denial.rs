//! Why a call gave no token.

use std::time::Duration;

use federant_core::Refusal;
use federant_core::refusal::CredentialFault;
use federant_core::wire::iam::ApiError;
use federant_core::wire::sts::TOKEN_EXCHANGE;

use crate::audit::{Outcome, Stalled};

pub(crate) enum Denial {
    Invalid(Malformed),
    Refused(Refusal),
    Failed(MintError),
}

/// What is wrong with a request's form. The text goes to the caller, so it quotes nothing.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Malformed {
    #[error("Invalid value of grant_type in request. It must be {TOKEN_EXCHANGE}.")]
    GrantType,
    #[error("invalid or missing JSON request body")]
    NotJson,
    #[error("Invalid JSON schema in request body from client: {0}")]
    RunCredential(String),
    #[error("{0}")]
    Other(&'static str),
}

/// A request that got no token through no fault of its caller's.
#[derive(Clone, Debug)]
pub struct MintError {
    /// What the caller is told.
    pub reply: ApiError,
    /// What the operator is told.
    pub cause: String,
    /// How long the service at fault asked to be left alone.
    pub retry_after: Option<Duration>,
}

impl Denial {
    pub(crate) fn invalid(message: &'static str) -> Self {
        Self::Invalid(Malformed::Other(message))
    }

    pub(crate) fn retry_after(&self) -> Option<Duration> {
        match self {
            Self::Failed(error) => error.retry_after,
            Self::Refused(Refusal::Credential(CredentialFault::Throttled { .. })) => {
                Some(Duration::from_secs(1))
            }
            Self::Invalid(_) | Self::Refused(_) => None,
        }
    }

    pub(crate) fn into_outcome(self) -> Outcome {
        match self {
            Self::Invalid(cause) => Outcome::Invalid { cause: cause.to_string() },
            Self::Refused(evidence) => Outcome::Refused { stage: evidence.stage(), evidence },
            Self::Failed(error) => Outcome::Failed { cause: error.cause },
        }
    }
}

impl From<Malformed> for Denial {
    fn from(malformed: Malformed) -> Self {
        Self::Invalid(malformed)
    }
}

impl From<Refusal> for Denial {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            // An outage says nothing about the credential.
            Refusal::Credential(ref fault @ CredentialFault::Unreachable { retry_after, .. }) => {
                Self::Failed(MintError { retry_after, ..MintError::unavailable(fault.to_string()) })
            }
            refusal => Self::Refused(refusal),
        }
    }
}

impl From<MintError> for Denial {
    fn from(error: MintError) -> Self {
        Self::Failed(error)
    }
}

impl From<Stalled> for Denial {
    fn from(stalled: Stalled) -> Self {
        Self::Failed(MintError::unavailable(stalled.to_string()))
    }
}

impl MintError {
    pub fn new(reply: ApiError, cause: String) -> Self {
        Self { reply, cause, retry_after: None }
    }

    pub fn unavailable(cause: String) -> Self {
        Self::new(ApiError::unavailable(), cause)
    }
}

impl From<ApiError> for MintError {
    fn from(reply: ApiError) -> Self {
        let cause = federant_core::text::redacted(&reply.error.message);
        Self::new(reply, cause)
    }
}
