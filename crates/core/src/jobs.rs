//! A pipeline's jobs as their files describe them.
//!
//! Readers work out which tokens a job can hold and what it asks for with them. Whether that
//! succeeds is the analyser's to say.

use crate::issuers::{GITHUB, GITLAB, IssuerModel, TERRAFORM};
use crate::setup::{Setting, UnknownValue};
use crate::source::{Located, Span};

/// The pattern for the ref of a run that can be on any branch or tag.
pub const ANY_BRANCH_OR_TAG: &str = "refs/(?:heads|tags)/.+";

/// One job, on one trigger and one branch or tag pattern.
#[derive(Clone, Debug)]
pub struct Job {
    pub platform: Platform,
    /// Its key in the file that has the trigger, or a workspace's name.
    pub name: Located<String>,
    /// The job that does the work, if this one calls a reusable workflow.
    pub called: Option<Located<String>>,
    /// GitHub's event, GitLab's pipeline source or Terraform's run phase.
    pub event: Located<String>,
    /// A full ref or a pattern, such as `refs/tags/v*`. A workspace has none.
    pub git_ref: Option<String>,
    pub ref_source: RefSource,
    /// Whose file it is, where that is known.
    pub repository: Option<String>,
    /// One for each step that authenticates, and for each set of values that the step can have.
    pub logins: Vec<Login>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Platform {
    GitHub,
    GitLab,
    Terraform,
}

/// What decides the ref of a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RefSource {
    Event,
    /// Whoever starts the run picks it.
    Manual,
    /// It is the default branch, whose name no file gives.
    DefaultBranch,
    /// It is that of a workflow that is not among the inputs, perhaps in another repository.
    Caller,
}

#[derive(Clone, Debug)]
pub struct Login {
    pub tool: Tool,
    pub span: Span,
    /// The tokens that it can present: those that pass every test of one of the lists.
    pub tokens: Vec<Vec<ClaimTest>>,
    /// The values of the matrix and of manual inputs that lead to it, such as `matrix.env: prod`.
    pub variant: Vec<String>,
    /// Why it is unknown whether the step runs on this trigger.
    pub maybe_skipped: Option<UnknownValue>,
    pub id_token: IdTokenPermission,
    pub environment: Option<Setting<String>>,
    pub provider: Setting<String>,
    pub service_account: Option<Setting<String>>,
    /// The `aud` that it asks for, if not the tool's default.
    pub audience: Option<Setting<String>>,
    pub options: Options,
    /// What later steps do with its credentials.
    pub uses: Vec<Located<Use>>,
    /// Where the job fetches the code of someone who can start it without write access.
    pub outside_code: Option<Span>,
}

/// What makes the exchange.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tool {
    /// The action `google-github-actions/auth`.
    GoogleAction,
    FederantAction,
    /// A script that has one of GitLab's `id_tokens`, which may be meant for another service.
    Script,
    /// HCP Terraform's dynamic credentials.
    Terraform,
    /// The job can get a token, and the reader cannot see what it does with it.
    Unread,
    /// The job can get a token, and shows no sign of taking it to Google.
    Nothing,
}

/// Whether the platform gives the job a token at all.
#[derive(Clone, Debug)]
pub enum IdTokenPermission {
    Granted,
    /// A workflow that is not among the inputs decides.
    UpToCaller,
    /// Only a called workflow asks for it, so the repository's default permissions decide.
    UpToDefaults(Span),
    Missing(PermissionsPlace),
}

/// Where `id-token: write` belongs.
#[derive(Clone, Debug)]
pub enum PermissionsPlace {
    /// The key of a job for which no `permissions` are written.
    Job(Span),
    /// The value of the `permissions` that hold for the job: a map, or a word such as `read-all`.
    Permissions(Span),
    /// The value of an `id-token` that is not `write`.
    IdToken(Located<String>),
}

/// The inputs of an action beyond the provider, the account and the audience.
#[derive(Clone, Debug, Default)]
pub struct Options {
    pub token_format: Option<Setting<String>>,
    pub id_token_audience: Option<Setting<String>>,
    /// The user to act as, by domain-wide delegation.
    pub access_token_subject: Option<Setting<String>>,
    pub access_token_lifetime: Option<Setting<String>>,
    pub delegates: Option<Setting<String>>,
    pub credentials_json: Option<Setting<String>>,
    pub create_credentials_file: Option<Setting<String>>,
    pub universe: Option<Setting<String>>,
    pub broker: Option<Setting<String>>,
}

#[derive(Clone, Debug)]
pub enum Use {
    /// A script or a registry login reads this output of the step.
    Output(String),
    /// A login to this registry of Google's, with no password.
    RegistryWithoutPassword(String),
    /// This program or action calls Google as whoever the step logged in.
    Call(String),
    /// Terraform or gcloud goes on to act as the account that a setting names.
    Impersonation { setting: &'static str, account: Setting<String> },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ClaimTest {
    pub claim: &'static str,
    pub pattern: Pattern,
    /// Whether the claim matches, or must not.
    pub matches: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Pattern {
    Exactly(String),
    /// A regular expression for the whole value.
    Regex(String),
    /// Any value at all.
    Present,
}

/// What Terraform's files say about the pipelines that use them.
#[derive(Clone, Debug, Default)]
pub struct PipelineSettings {
    pub values: Vec<StoredValue>,
    /// The environments whose jobs wait for a reviewer.
    pub reviewed_environments: Vec<String>,
    /// Each root module's `impersonate_service_account`, with the file that sets it.
    pub impersonations: Vec<(String, Setting<String>)>,
    /// Whether there may be jobs that authenticate beyond those that were read.
    pub has_unread_files: bool,
}

/// One of GitHub's secrets or variables.
#[derive(Clone, Debug)]
pub struct StoredValue {
    pub is_secret: bool,
    pub name: String,
    /// `None` for one of the whole organization.
    pub repository: Option<Setting<String>>,
    pub environment: Option<Setting<String>>,
    pub value: Setting<String>,
}

impl Job {
    pub fn file(&self) -> &str {
        self.name.span.file()
    }

    /// Whether `other` is the same job, on whatever trigger.
    pub fn is_same_job(&self, other: &Self) -> bool {
        let called = |job: &Self| job.called.as_ref().map(|called| called.value.clone());
        (self.file(), &self.name.value) == (other.file(), &other.name.value)
            && called(self) == called(other)
    }

    /// Whether the reader saw it authenticate.
    pub fn is_read(&self) -> bool {
        self.logins.iter().any(Login::is_read)
    }

    /// How many jobs authenticate, each counted once however many triggers it has.
    pub fn count(jobs: &[Self]) -> usize {
        let read: Vec<_> = jobs.iter().filter(|job| job.is_read()).collect();
        read.chunk_by(|a, b| a.is_same_job(b)).count()
    }
}

impl Platform {
    pub fn issuer(self) -> &'static IssuerModel {
        match self {
            Self::GitHub => &GITHUB,
            Self::GitLab => &GITLAB,
            Self::Terraform => &TERRAFORM,
        }
    }
}

impl Login {
    /// Whether the reader saw it authenticate.
    pub fn is_read(&self) -> bool {
        !matches!(self.tool, Tool::Unread | Tool::Nothing)
    }

    /// An expression on the ref can give one step several logins for one variant.
    pub fn is_same_step(&self, other: &Self) -> bool {
        self.span == other.span && self.variant == other.variant
    }

    /// A login of which only the provider is known so far.
    pub fn new(tool: Tool, span: &Span, provider: Setting<String>) -> Self {
        Self {
            tool,
            span: span.clone(),
            tokens: Vec::new(),
            variant: Vec::new(),
            maybe_skipped: None,
            id_token: IdTokenPermission::Granted,
            environment: None,
            provider,
            service_account: None,
            audience: None,
            options: Options::default(),
            uses: Vec::new(),
            outside_code: None,
        }
    }
}

impl PermissionsPlace {
    pub fn span(&self) -> &Span {
        match self {
            Self::Job(span) | Self::Permissions(span) => span,
            Self::IdToken(value) => &value.span,
        }
    }
}

impl ClaimTest {
    pub fn is(claim: &'static str, value: impl Into<String>) -> Self {
        Self { claim, pattern: Pattern::Exactly(value.into()), matches: true }
    }

    pub fn matching(claim: &'static str, regex: impl Into<String>) -> Self {
        Self { claim, pattern: Pattern::Regex(regex.into()), matches: true }
    }

    /// The tests for a claim that is absent without a setting, and otherwise has its value.
    pub fn of_setting(claim: &'static str, setting: Option<&Setting<String>>) -> Self {
        match setting.map(|setting| &setting.value) {
            None => Self { claim, pattern: Pattern::Present, matches: false },
            Some(Ok(value)) => Self::is(claim, value),
            Some(Err(unknown)) if unknown.fragments.concat().is_empty() => {
                Self { claim, pattern: Pattern::Present, matches: true }
            }
            Some(Err(unknown)) => {
                let known: Vec<_> = unknown.fragments.iter().map(|it| regex::escape(it)).collect();
                Self::matching(claim, known.join(".*"))
            }
        }
    }
}

impl Pattern {
    pub fn regex(&self) -> String {
        match self {
            Self::Exactly(text) => regex::escape(text),
            Self::Regex(regex) => format!("(?:{regex})"),
            Self::Present => "(?s:.*)".to_owned(),
        }
    }
}
