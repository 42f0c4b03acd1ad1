//! What is known of one error. Texts name what the log or the inputs tell as `{account}` and so on.

use federant_core::Stage;
use federant_core::diagnostic::Code;

pub(super) struct KnownError {
    pub(super) id: &'static str,
    pub(super) stage: Stage,
    /// For a log without quotes or backslashes, in any case. Named groups fill the texts.
    pub(super) pattern: &'static str,
    /// Whether other errors come wrapped in the same words, so that it counts only if none is found.
    pub(super) is_vague: bool,
    /// Shown in place of the log's own line, which may hold secrets.
    pub(super) wording: &'static str,
    /// A clause, fit for a heading.
    pub(super) meaning: &'static str,
    /// Whether every refusal at its stage gives it.
    pub(super) is_whole_stage: bool,
    /// The diagnoses, at any stage, and the findings that give it.
    pub(super) codes: &'static [Code],
    /// The likeliest first.
    pub(super) causes: &'static [Cause],
}

/// What the table's rows leave unsaid.
pub(super) const USUAL: KnownError = KnownError {
    id: "",
    stage: Stage::Credential,
    pattern: "",
    is_vague: false,
    wording: "",
    meaning: "",
    is_whole_stage: false,
    codes: &[],
    causes: &[],
};

/// When it is possible, a sentence on what is wrong, and one on how to mend it.
pub(super) struct Cause(pub(super) When, pub(super) &'static str, pub(super) &'static str);

#[derive(Clone, Copy)]
pub(super) enum When {
    Always,
    /// The inputs would have shown it, had they been enough to judge the request.
    Unjudged,
    /// The inputs are files, which Google may not have.
    FromFiles,
    FetchedKeys,
    UploadedKeys,
    FromGitHub,
    FromAws,
    FromGke,
    /// The inputs bind other accounts than the one that the workload asks for.
    UnboundAccount,
    /// Neither the log nor the job spells out the account.
    UnsureAccount,
    /// Terraform's provider is set to impersonate an account.
    TerraformImpersonates,
    /// The error does not say which call it is from.
    Vague,
    WithAccount,
    WithoutAccount,
}

pub(super) const NOT_APPLIED: Cause = Cause(
    When::FromFiles,
    "Google does not have this version of the set-up.",
    "Apply it. `federant diff . gcp://{project}` shows what differs.",
);

pub(super) const TOO_SOON: Cause = Cause(
    When::Always,
    "A change is so new that it has not reached all of Google.",
    "Wait five minutes, and run the job again.",
);
