//! What is known about one request. It holds hashes of tokens, never a token.

use std::fmt;
use std::hash::{BuildHasher, RandomState};
use std::net::IpAddr;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use aws_lc_rs::digest::{SHA256, digest};
use federant_core::names::{AccountEmail, ProviderName};
use federant_core::policy::Allowed;
use federant_core::{Refusal, Stage, Time};
use secrecy::{ExposeSecret, SecretString};
use serde::{Serialize, Serializer};

use crate::credential::RunTokenRule;

/// Cloud Logging's levels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Severity {
    Info,
    Warning,
    Error,
}

/// It is filled in as the request passes the stages, and prints as one sentence.
#[derive(Debug, Serialize)]
pub struct Record {
    pub time: Time,
    #[serde(skip)]
    pub started: Instant,
    /// Also sent to the caller, as `X-Request-Id`.
    pub request_id: String,
    pub caller: IpAddr,
    /// `token`, `workspaceToken`, or the IAM Credentials method.
    pub call: &'static str,
    #[serde(flatten)]
    pub outcome: Outcome,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub provider: Option<ProviderName>,
    /// Set only from a credential that is genuine.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subject: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run_token_rule: Option<RunTokenRule>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub service_account: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub delegates: Vec<AccountEmail>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub member: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub role: Option<String>,
    /// Of the token that the caller showed.
    #[serde(skip_serializing_if = "Option::is_none")]
    token_sha256: Option<TokenHash>,
    /// Of the token that it was given. For an exchange, later calls show it as `token_sha256`.
    #[serde(skip_serializing_if = "Option::is_none")]
    issued_sha256: Option<TokenHash>,
    /// The JSON claims of a credential that is genuine.
    #[serde(skip)]
    pub claims: Option<String>,
    /// Kept only for an observer.
    #[serde(skip)]
    pub asked: Option<Asked>,
}

/// What an exchange says of itself, before any of it is checked.
#[derive(Debug)]
pub struct Asked {
    pub audience: String,
    pub unverified_claims: serde_json::Map<String, serde_json::Value>,
}

#[derive(Debug, Serialize)]
#[serde(tag = "outcome", rename_all = "snake_case")]
pub enum Outcome {
    Granted,
    Refused {
        stage: Stage,
        evidence: Refusal,
    },
    /// The request was malformed, so no stage ran.
    Invalid {
        cause: String,
    },
    /// The broker, or a service behind it, is at fault.
    Failed {
        cause: String,
    },
}

impl Record {
    pub(crate) fn new(call: &'static str, caller: IpAddr) -> Self {
        Self {
            time: chrono::Utc::now(),
            started: Instant::now(),
            request_id: new_request_id(),
            caller,
            call,
            outcome: Outcome::Granted,
            provider: None,
            subject: None,
            run_token_rule: None,
            service_account: None,
            delegates: Vec::new(),
            member: None,
            role: None,
            token_sha256: None,
            issued_sha256: None,
            claims: None,
            asked: None,
        }
    }

    pub(crate) fn note_presented(&mut self, token: &str) {
        self.token_sha256 = (!token.is_empty()).then(|| TokenHash::of(token));
    }

    pub(crate) fn note_issued(&mut self, token: &SecretString) {
        self.issued_sha256 = Some(TokenHash::of(token.expose_secret()));
    }

    /// The caller gets no token, even if one was made.
    pub(crate) fn note_denied(&mut self, outcome: Outcome) {
        (self.outcome, self.issued_sha256) = (outcome, None);
    }

    pub(crate) fn note_allowed(&mut self, allowed: &Allowed) {
        self.service_account = Some(allowed.account().to_string());
        self.delegates = allowed.delegates().to_vec();
        self.member = Some(allowed.member().to_owned());
        self.role = Some(allowed.role().to_owned());
    }

    pub fn severity(&self) -> Severity {
        match self.outcome {
            Outcome::Granted => Severity::Info,
            Outcome::Refused { .. } | Outcome::Invalid { .. } => Severity::Warning,
            Outcome::Failed { .. } => Severity::Error,
        }
    }
}

impl Outcome {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Granted => "granted",
            Self::Refused { .. } => "refused",
            Self::Invalid { .. } => "invalid",
            Self::Failed { .. } => "failed",
        }
    }
}

impl fmt::Display for Record {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.call, self.outcome.name())?;
        if let Some(subject) = &self.subject {
            write!(f, " for {subject}")?;
        }
        match (&self.outcome, &self.service_account) {
            (Outcome::Granted, Some(account)) => write!(f, " as {account}"),
            (Outcome::Granted, None) => Ok(()),
            (Outcome::Refused { stage, evidence }, _) => {
                write!(f, " at the {stage} stage: {evidence}")
            }
            (Outcome::Invalid { cause } | Outcome::Failed { cause }, _) => write!(f, ": {cause}"),
        }
    }
}

#[derive(Debug)]
struct TokenHash(aws_lc_rs::digest::Digest);

impl TokenHash {
    fn of(token: &str) -> Self {
        Self(digest(&SHA256, token.as_bytes()))
    }
}

impl Serialize for TokenHash {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&const_hex::encode(self.0))
    }
}

/// A keyed hash of a counter: it differs between replicas, and tells callers nothing about traffic.
fn new_request_id() -> String {
    static KEY: LazyLock<RandomState> = LazyLock::new(RandomState::new);
    static COUNT: AtomicU64 = AtomicU64::new(0);
    const_hex::encode(KEY.hash_one(COUNT.fetch_add(1, Ordering::Relaxed)).to_be_bytes())
}
