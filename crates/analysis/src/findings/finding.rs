//! A diagnostic of `check`, with the evidence for it.

use std::collections::HashMap;
use std::sync::Arc;

use federant_core::Diagnostic;
use federant_core::diagnostic::{Code, Fix, Severity};
use federant_core::jobs::Job;
use federant_core::model::{Grant, ResolvedProvider, Target};
use federant_core::names::ProviderName;
use federant_core::setup::Unknown;
use federant_core::source::Span;

use crate::access::{Cause, UnknownAnswer, Witness};
use crate::jobs::JobFix;
use crate::spread::Reach;

#[derive(Clone, Debug)]
pub struct Finding {
    pub diagnostic: Diagnostic,
    /// A token that gets in.
    pub witness: Option<Witness>,
    /// A token that shows the point, but reaches no account or resource.
    pub example: Option<Witness>,
    /// Whether it stands for a question without an answer, so that the set-up is not clean.
    pub is_unknown: bool,
    /// The reason that a comment in the source gives for accepting it.
    pub waiver: Option<String>,
    /// Whether that comment names all that it reaches.
    pub(super) is_waived_by_name: bool,
    pub provider: Option<ProviderName>,
    /// The ids of the grants that it is about.
    pub grants: Vec<usize>,
    /// What those grants are written on.
    pub targets: Vec<Target>,
    /// For a finding about who gets in, all that they reach.
    pub reach: Reach,
    /// The job that is refused, on the first of its triggers.
    pub job: Option<Box<Job>>,
    pub job_fix: Option<JobFix>,
    /// What it is about, whatever that reaches. Without it, the message says so.
    pub(super) cause: Option<String>,
    /// The unknown values behind it, which the message does not spell out.
    pub(super) unknowns: Vec<Arc<Unknown>>,
}

impl From<Diagnostic> for Finding {
    fn from(diagnostic: Diagnostic) -> Self {
        Self {
            diagnostic,
            witness: None,
            example: None,
            is_unknown: false,
            waiver: None,
            is_waived_by_name: false,
            provider: None,
            grants: Vec::new(),
            targets: Vec::new(),
            reach: Reach::default(),
            job: None,
            job_fix: None,
            cause: None,
            unknowns: Vec::new(),
        }
    }
}

impl Finding {
    pub(crate) fn new(
        code: Code,
        severity: Severity,
        span: &Span,
        message: String,
        fix: impl Into<Fix>,
    ) -> Self {
        Diagnostic {
            fix: Some(Box::new(fix.into())),
            ..Diagnostic::new(code, severity, span, message)
        }
        .into()
    }

    /// `question` follows "cannot tell".
    pub(crate) fn unknown(span: &Span, question: &str, why: UnknownAnswer) -> Self {
        let message = format!("cannot tell {question}: {}", why.reason);
        let (span, unknown) = match &why.cause {
            Cause::Value(unknown) => (&unknown.span, Arc::clone(&unknown.value)),
            // What the solver cannot follow is the same only while it is written the same.
            _ => (span, Unknown::new(span.excerpt().map_or("", |excerpt| excerpt.lines), "")),
        };
        let finding = Self::new(Code::Unknown, Severity::Warning, span, message, why.remedy);
        Self { is_unknown: true, unknowns: vec![unknown], ..finding }
    }

    pub(crate) fn of(self, provider: &ResolvedProvider<'_>) -> Self {
        Self { provider: Some(provider.compiled.name().clone()), ..self }
    }

    pub(crate) fn on(mut self, grants: &[&Grant]) -> Self {
        self.grants = grants.iter().map(|grant| grant.id).collect();
        self.targets = grants.iter().map(|grant| grant.target.clone()).collect();
        self.targets.sort();
        self.targets.dedup();
        self
    }

    /// `cause` tells it from the other findings of its kind, however much it comes to reach.
    pub(crate) fn reaching(self, cause: impl ToString, reach: Reach) -> Self {
        Self { cause: Some(cause.to_string()), reach, ..self }
    }

    pub(crate) fn shown_by(self, token: impl Into<Option<Witness>>) -> Self {
        match token.into() {
            Some(token) if token.service_account.is_some() || token.resource.is_some() => {
                Self { witness: Some(token), ..self }
            }
            example => Self { example, ..self },
        }
    }

    pub fn fix(&self) -> &str {
        self.diagnostic.advice().unwrap_or_default()
    }

    /// Sorts the findings with the most at stake first.
    pub fn rank(&self) -> impl Ord + use<> {
        let Self { diagnostic: Diagnostic { severity, span, code, .. }, reach, .. } = self;
        (
            *severity,
            reach.stake,
            reach.targets.is_empty(),
            span.file().to_owned(),
            span.range().start,
            *code,
        )
    }

    /// Equal for the same finding in another version of the set-up, wherever it has moved to.
    pub(crate) fn identity(&self) -> (Code, String, Vec<Arc<Unknown>>) {
        let Diagnostic { code, message, .. } = &self.diagnostic;
        (*code, self.cause.as_ref().unwrap_or(message).clone(), self.unknowns.clone())
    }
}

/// The new findings, and those that an earlier version of the set-up had. Each old one cancels one,
/// unless that is graver, reaches more or has lost its waiver.
pub fn split_off_known(
    findings: Vec<Finding>,
    earlier: &[Finding],
) -> (Vec<Finding>, Vec<Finding>) {
    let mut unused = HashMap::<_, Vec<&Finding>>::new();
    earlier.iter().for_each(|old| unused.entry(old.identity()).or_default().push(old));
    let (mut new, mut known) = (Vec::new(), Vec::new());
    for mut finding in findings {
        let alike = unused.entry(finding.identity()).or_default();
        let covers = |old: &&Finding| {
            old.diagnostic.severity <= finding.diagnostic.severity
                && old.reach.includes(&finding.reach)
                && (old.waiver.is_none() || finding.waiver.is_some())
        };
        if let Some(position) = alike.iter().position(covers) {
            alike.swap_remove(position);
            known.push(finding);
            continue;
        }
        // The waiver was written for less, unless it names all that is reached now.
        if alike.iter().any(|old| old.waiver.is_some()) && !finding.is_waived_by_name {
            finding.waiver = None;
        }
        new.push(finding);
    }
    (new, known)
}
