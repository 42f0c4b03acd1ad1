//! Why there is no token. No error holds a secret.

use std::fmt;

use federant_core::Time;
use secrecy::SecretString;
use serde_json::{Map, Value};

use crate::source::ambient::Missing;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The arguments or the credential file cannot work.
    #[error("{0}")]
    Invalid(String),
    #[error("found no identity to exchange")]
    NoIdentity(Vec<Missing>),
    /// The source is there, but gave no token.
    #[error("{0}")]
    NoSubject(String),
    /// A service gave no answer, or one that may be different next time.
    #[error("{service} is unavailable: {cause}")]
    Unavailable { service: String, cause: String },
    #[error(transparent)]
    Refused(Box<Refused>),
}

/// A no from Google or the broker, with what it was a no to.
#[derive(Debug, thiserror::Error)]
#[error("{server} refused {step}: {answer}")]
pub struct Refused {
    /// The scheme, host and port.
    pub server: String,
    pub step: Step,
    /// The server's own words.
    pub answer: String,
    /// Names the broker's audit record.
    pub request_id: Option<String>,
    pub sent: Sent,
    pub time: Time,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    Exchange,
    Impersonation,
    /// The broker's call for a mapped Terraform workspace.
    Workspace,
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Exchange => "the token exchange",
            Self::Impersonation => "to impersonate the service account",
            Self::Workspace => "the Terraform run",
        })
    }
}

/// A subject token, and what it says of its holder.
#[derive(Debug)]
pub struct Sent {
    pub token: SecretString,
    /// None of them works as a credential. `None` for a token that only the server can read.
    pub claims: Option<Map<String, Value>>,
    /// Whether these are all the claims that the server judged.
    pub is_complete: bool,
}
