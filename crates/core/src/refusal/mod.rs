//! Why a request was refused, with the evidence.
//!
//! A refusal prints as one sentence for the operator. Callers are told only Google's terse wording:
//! see [`wire`](crate::wire).

mod credential;
mod saml;
mod x509;

use std::fmt;

use serde::Serialize;

use crate::cel::Clause;
use crate::diagnostic::Diagnostic;
use crate::names::{AccountEmail, PoolName, ProviderName};
use crate::policy::MAX_SUBJECT_BYTES;
use crate::roles::Permission;
use crate::setup::UnknownValue;
pub use credential::{AwsFault, CredentialFault, FederatedTokenFault, RunFault, TimeFault};
pub use saml::SamlFault;
pub use x509::X509Fault;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    /// Whether a pipeline's job can ask at all. Only the analyser has this stage.
    Job,
    Provider,
    Credential,
    Mapping,
    Condition,
    Binding,
    /// Whether the account may then use a resource. Only the analyser has this stage.
    Resource,
}

impl Stage {
    pub const ALL: [Self; 5] =
        [Self::Provider, Self::Credential, Self::Mapping, Self::Condition, Self::Binding];

    pub fn name(self) -> &'static str {
        match self {
            Self::Job => "job",
            Self::Provider => "provider",
            Self::Credential => "credential",
            Self::Mapping => "mapping",
            Self::Condition => "condition",
            Self::Binding => "binding",
            Self::Resource => "resource",
        }
    }
}

impl fmt::Display for Stage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

#[derive(Clone, Debug, Serialize, thiserror::Error)]
#[serde(untagged)]
pub enum Refusal {
    #[error(transparent)]
    Provider(#[from] ProviderFault),
    #[error(transparent)]
    Credential(#[from] CredentialFault),
    #[error(transparent)]
    Mapping(#[from] MappingFault),
    #[error(transparent)]
    Condition(#[from] ConditionFault),
    #[error(transparent)]
    Binding(#[from] BindingFault),
    /// The stage cannot run. A broker never meets this, since it does not start on such a set-up.
    #[error("{defect}")]
    Defect {
        stage: Stage,
        #[serde(skip)]
        defect: Defect,
    },
}

impl Refusal {
    pub fn stage(&self) -> Stage {
        match self {
            Self::Provider(_) => Stage::Provider,
            Self::Credential(_) => Stage::Credential,
            Self::Mapping(_) => Stage::Mapping,
            Self::Condition(_) => Stage::Condition,
            Self::Binding(_) => Stage::Binding,
            Self::Defect { stage, .. } => *stage,
        }
    }

    /// The unknown value, if that is all that stands in the way.
    pub fn unknown(&self) -> Option<&UnknownValue> {
        match self {
            Self::Defect { defect: Defect::Unknown(unknown), .. } => Some(unknown),
            _ => None,
        }
    }
}

impl From<FederatedTokenFault> for Refusal {
    fn from(cause: FederatedTokenFault) -> Self {
        CredentialFault::FederatedToken { cause }.into()
    }
}

/// What keeps a part of a set-up from being used.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Defect {
    #[error("{}", .0.message)]
    Invalid(Diagnostic),
    #[error("{}", .0.value)]
    Unknown(UnknownValue),
}

impl Defect {
    pub(crate) fn at(&self, stage: Stage) -> Refusal {
        Refusal::Defect { stage, defect: self.clone() }
    }
}

impl From<UnknownValue> for Defect {
    fn from(unknown: UnknownValue) -> Self {
        Self::Unknown(unknown)
    }
}

#[derive(Clone, Debug, Serialize, thiserror::Error)]
#[serde(tag = "reason", rename_all = "snake_case")]
pub enum ProviderFault {
    #[error(
        "the audience `{audience}` is not of the form \
         `//iam.googleapis.com/projects/NUMBER/locations/global/workloadIdentityPools/POOL/providers/PROVIDER`"
    )]
    MalformedAudience { audience: String },
    #[error("there is no pool `{pool}`")]
    UnknownPool { pool: PoolName },
    #[error("the pool `{}` has no provider `{}`", .provider.pool().id(), .provider.id())]
    UnknownProvider { provider: ProviderName },
    #[error("the pool `{}` is disabled", .pool.id())]
    PoolDisabled { pool: PoolName },
    #[error("the provider `{}` is disabled", .provider.id())]
    ProviderDisabled { provider: ProviderName },
}

#[derive(Clone, Debug, Serialize, thiserror::Error)]
#[serde(tag = "reason", rename_all = "snake_case")]
pub enum MappingFault {
    #[error("{key} gets no value from `{expression}`: {cause}")]
    NoValue { key: String, expression: String, cause: String },
    #[error("{key} must be {expected}, but `{expression}` gives {actual}")]
    WrongType { key: String, expression: String, expected: String, actual: String },
    #[error("google.subject is {} bytes long and the limit is {MAX_SUBJECT_BYTES}: `{subject}`", .subject.len())]
    SubjectTooLong { subject: String },
    #[error("google.groups has {count} groups and the limit is 400")]
    TooManyGroups { count: usize },
    #[error("the mapped attributes are {bytes} bytes long together and the limit is 8192")]
    TooLarge { bytes: usize },
}

impl MappingFault {
    /// The mapped attribute at fault, unless it is all of them.
    pub fn key(&self) -> Option<&str> {
        match self {
            Self::NoValue { key, .. } | Self::WrongType { key, .. } => Some(key),
            Self::SubjectTooLong { .. } => Some(crate::policy::SUBJECT),
            Self::TooManyGroups { .. } => Some(crate::policy::GROUPS),
            Self::TooLarge { .. } => None,
        }
    }
}

#[derive(Clone, Debug, Serialize, thiserror::Error)]
#[serde(tag = "reason", rename = "condition_not_met")]
#[error("in the attribute condition, {}", join(.clauses, "; "))]
pub struct ConditionFault {
    pub clauses: Vec<Clause>,
}

#[derive(Clone, Debug, Serialize, thiserror::Error)]
#[serde(tag = "reason", rename_all = "snake_case")]
pub enum BindingFault {
    #[error("the set-up lists no service account `{account}`")]
    UnknownAccount { account: String },
    #[error("the service account {account} is disabled")]
    AccountDisabled { account: AccountEmail },
    #[error("{account} is the broker's own account, which it never acts for")]
    OwnAccount { account: AccountEmail },
    #[error("no binding gives {permission} on {account} to {caller}{}", prefixed("; ", .passed_over))]
    NoBinding {
        account: AccountEmail,
        permission: Permission,
        /// The caller's subject and attributes, or the delegate that the chain had reached.
        caller: String,
        passed_over: Vec<PassedOver>,
    },
    #[error("no account is mapped to the {phase} phase of the workspace {workspace}")]
    UnmappedWorkspace { workspace: String, phase: String },
}

/// A binding whose member takes in the caller, but which does not allow the request.
#[derive(Clone, Debug, Serialize)]
pub struct PassedOver {
    pub member: String,
    pub role: String,
    /// The clauses of its condition that do not hold. With none, it is the role that falls short.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub clauses: Vec<Clause>,
}

impl fmt::Display for PassedOver {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}` holds {}", self.member, self.role)?;
        match self.clauses.as_slice() {
            [] => f.write_str(", which lacks that permission"),
            clauses => write!(f, ", but in its condition {}", join(clauses, " and ")),
        }
    }
}

fn join(items: &[impl fmt::Display], separator: &str) -> String {
    items.iter().map(ToString::to_string).collect::<Vec<_>>().join(separator)
}

fn prefixed(prefix: &str, items: &[impl fmt::Display]) -> String {
    items.iter().map(|item| format!("{prefix}{item}")).collect()
}
