//! Turns what the stages found into one answer.

use federant_core::diagnostic::{Addition, Code, Fix};
use federant_core::issuers::Role;
use federant_core::names::IAM_HOST;
use federant_core::setup::{Assumption, Basis, PartKind};
use federant_core::text::redacted;
use federant_core::{Diagnostic, Setup, Stage};

use super::answer::{Diagnosis, Explanation, Kind, Status, Step, condense, fit};
use super::made_up::with_placeholders;
use super::query::Query;
use super::stages::Run;
use super::words::{mentions, sentence};
use crate::{Analysis, Redactor};

pub(super) fn explanation(query: &Query<'_>, mut run: Run<'_>, redactor: &Redactor) -> Explanation {
    let first = |status| run.steps.iter().find(|step| step.status == status).map(|it| it.stage);
    let (allowed, stage) = match (first(Status::Refused), first(Status::Unknown)) {
        (Some(stage), _) => (Some(false), Some(stage)),
        (None, Some(stage)) => (None, Some(stage)),
        (None, None) => (Some(true), None),
    };
    // Other cautions can wait, but mending a refusal must not open the way for strangers unawares.
    let mut cautions = cautions(query, &run, allowed == Some(true));
    cautions.retain(|caution| allowed == Some(true) || caution.code == Code::OpenIssuer);
    if let Some(step) = run.steps.iter_mut().find(|step| step.stage == Stage::Binding) {
        step.diagnoses.extend(cautions);
    }

    let setup = query.model.setup();
    let shown = |text: &str| redactor.prose(&without_made_up_numbers(setup, text));
    for step in &mut run.steps {
        step.values.iter_mut().for_each(|fact| fact.value = redactor.value(&fact.value));
        for diagnosis in &mut step.diagnoses {
            let ids = query.made_up.iter().filter(|(part, _)| part.role == Role::TenantId);
            diagnosis.fix.text = with_placeholders(ids, &diagnosis.fix.text);
            diagnosis.place = diagnosis.place.as_ref().map(|place| redactor.place(place));
            if !is_usable(&diagnosis.fix, |new| shown(new) == new && !is_made_up(query, new)) {
                diagnosis.fix = Fix::from(std::mem::take(&mut diagnosis.fix.text));
            }
        }
        step.texts_mut().for_each(|text| *text = shown(text));
    }

    let told: Vec<_> = told(&run.steps, allowed, stage).collect();
    let opening = if allowed == Some(true) { shown(&run.admission) } else { String::new() };
    let (mut cause, mut fix) = condense(opening, told.iter().copied());
    if fix.is_empty() {
        fix = "Nothing in the set-up needs to change.".to_owned();
    }
    fit(&mut cause, &mut fix);

    let mut assumptions = query.credential.assumptions(query.claims);
    assumptions.extend(run.assumptions);
    assumptions.extend(setup.assumptions.iter().map(|it| sentence(&it.value.to_string())));
    let unread = setup.unknown_parts.iter().filter(|it| matches!(it.kind, PartKind::Anything));
    for part in unread.filter(|_| allowed.is_some()) {
        assumptions
            .push(sentence(&format!("{}; it is taken to remove no binding", part.unknown.value)));
    }
    let name = |name: &str| redactor.value(&redacted(name));
    Explanation {
        allowed,
        stage,
        cause,
        fix,
        intended: told.first().is_some_and(|first| first.kind == Kind::Intended),
        provider: name(query.audience.strip_prefix(IAM_HOST).unwrap_or(query.audience)),
        service_account: query.target.service_account.as_deref().map(name),
        resource: query.target.resource.as_deref().map(name),
        assumptions: assumptions.iter().map(|text| redactor.prose(text)).collect(),
        outside_causes: if allowed == Some(true) { outside_causes(query) } else { Vec::new() },
        steps: run.steps,
        ..Explanation::default()
    }
}

/// The diagnoses that go into `cause` and `fix`.
fn told(
    steps: &[Step],
    allowed: Option<bool>,
    stage: Option<Stage>,
) -> impl Iterator<Item = &Diagnosis> {
    steps.iter().flat_map(move |step| {
        step.diagnoses.iter().filter(move |diagnosis| match allowed {
            Some(false) if diagnosis.refuses() => Some(step.stage) == stage,
            Some(_) => diagnosis.kind == Kind::Caution,
            None => diagnosis.kind == Kind::Unknown,
        })
    })
}

/// The findings of `check` on the provider and on each grant that takes in the caller, unless waived.
fn cautions(query: &Query<'_>, run: &Run<'_>, is_allowed: bool) -> Vec<Diagnosis> {
    let is_wanted = query.gives_cautions && (is_allowed || !run.grants.is_empty());
    let Some(provider) = run.provider.filter(|_| is_wanted) else {
        return Vec::new();
    };
    let name = provider.compiled.name();
    let analysis = Analysis::of_provider(query.model, query.now, name);
    let mut grants: Vec<_> = run.grants.iter().map(|grant| Some(*grant)).collect();
    grants.extend(grants.is_empty().then_some(None));
    let mut cautions: Vec<Diagnosis> = Vec::new();
    for finding in grants.into_iter().flat_map(|grant| analysis.findings_on(name, grant)) {
        let Diagnostic { code, message, span, fix, .. } = finding.diagnostic;
        // These two are about other tokens that are refused, and not about who gets in.
        let is_about_others = matches!(code, Code::SubjectTooLong | Code::LegacySubject);
        let is_told =
            cautions.iter().any(|told| told.code == code && told.place.as_ref() == Some(&span));
        if finding.waiver.is_none() && !is_about_others && !is_told {
            let fix = *fix.unwrap_or_default();
            let fix = Fix { text: sentence(&fix.text), ..fix };
            cautions.push(Diagnosis::new(Kind::Caution, code, message).fix(fix).at(&span));
        }
    }
    cautions
}

/// Whether each new value of the fix is fit to be written into a file.
fn is_usable(fix: &Fix, is_fit: impl Fn(&str) -> bool) -> bool {
    let added = fix.additions.iter().map(|addition| match addition {
        Addition::Mapping { expression, .. } => expression,
        Addition::Grant { member, .. } => member,
    });
    fix.edits.iter().map(|edit| &edit.new).chain(added).all(|new| is_fit(new))
}

fn is_made_up(query: &Query<'_>, text: &str) -> bool {
    query.made_up.iter().any(|(part, value)| part.role != Role::Chosen && mentions(text, value))
}

/// Names and members get copied, so a project number that was made up must not look real in them.
pub(crate) fn without_made_up_numbers(setup: &Setup, text: &str) -> String {
    let mut text = text.to_owned();
    for assumption in &setup.assumptions {
        if let Assumption::Number { number, basis: Basis::StandIn, .. } = &assumption.value {
            text = text.replace(&format!("projects/{number}"), "projects/PROJECT_NUMBER");
        }
    }
    text
}

/// Adds the variations to `cause`, since "allowed" alone would promise too much.
pub(super) fn mention_variations(explanation: &mut Explanation) {
    let options = explanation.refused_variations.iter().map(|variation| &variation.options);
    let options = federant_core::text::quoted_list(options);
    if !options.is_empty() {
        explanation.cause += &format!(
            " This token is made up. Real ones that differ as in {options} would be refused."
        );
        fit(&mut explanation.cause, &mut explanation.fix);
    }
}

fn outside_causes(query: &Query<'_>) -> Vec<String> {
    let (apis, rights) = match (&query.target.service_account, &query.target.resource) {
        (None, _) => (
            "The API `sts.googleapis.com` is disabled.",
            "No role holds the permission in question, or the API does not take federated tokens.",
        ),
        (Some(_), resource) => (
            "An API is disabled: `sts.googleapis.com` or `iamcredentials.googleapis.com`.",
            match resource {
                None => "The service account lacks a role on whatever the workload then calls.",
                Some(_) => "The call needs another permission, or the token lacks the API's scope.",
            },
        ),
    };
    let causes = [
        apis,
        "A change has not been applied, or has not yet propagated, which can take several minutes.",
        rights,
        "Google cannot reach the issuer's keys, or does not find the token's among them.",
        "A deny policy, an organization policy or a VPC Service Controls perimeter is in the way.",
    ];
    causes.map(str::to_owned).into()
}
