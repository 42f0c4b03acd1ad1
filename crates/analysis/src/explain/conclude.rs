//! Turns what the stages found into one answer.

use federant_core::Stage;
use federant_core::diagnostic::Code;
use federant_core::names::IAM_HOST;
use federant_core::setup::PartKind;
use federant_core::text::redacted;

use super::answer::{Diagnosis, Explanation, Kind, Status};
use super::query::{Query, Run};
use super::words::sentence;
use super::{gke, names};
use crate::Analysis;
use crate::findings::Finding;

/// `findings` are those of the whole set-up, if they are at hand.
pub(super) fn explanation(
    query: &Query<'_>,
    mut run: Run,
    findings: Option<&[Finding]>,
) -> Explanation {
    let first = |status| run.steps.iter().find(|step| step.status == status).map(|it| it.stage);
    let (allowed, stage) = match (first(Status::Refused), first(Status::Unknown)) {
        (Some(stage), _) => (Some(false), Some(stage)),
        (None, Some(stage)) => (None, Some(stage)),
        (None, None) => (Some(true), None),
    };
    let is_allowed = allowed == Some(true);
    let cautions = cautions(query, &run, is_allowed, findings).unwrap_or_default();
    if let Some(step) = run.steps.iter_mut().find(|step| step.stage == Stage::Binding) {
        step.diagnoses.extend(cautions);
    }

    let setup = query.model.setup();
    let mut assumptions = query.credential.assumptions(query.claims);
    assumptions.extend(run.assumptions);
    let of_setup = setup.assumptions.iter().filter(|it| !query.credential.settles(&it.value));
    assumptions.extend(of_setup.map(|it| sentence(&it.value.to_string())));
    let unread = setup.unknown_parts.iter().filter(|it| matches!(it.kind, PartKind::Anything));
    for part in unread.filter(|_| allowed.is_some()) {
        assumptions
            .push(sentence(&format!("{}; it is taken to remove no binding", part.unknown.value)));
    }

    let told = run.steps.iter().flat_map(|step| {
        step.diagnoses.iter().filter(|diagnosis| match allowed {
            Some(false) if diagnosis.refuses() => Some(step.stage) == stage,
            Some(_) => diagnosis.kind == Kind::Caution,
            None => diagnosis.kind == Kind::Unknown,
        })
    });
    let told: Vec<_> = told.cloned().collect();
    let mut explanation = Explanation {
        allowed,
        stage,
        intended: told.first().is_some_and(|first| first.kind == Kind::Intended),
        provider: redacted(query.audience.strip_prefix(IAM_HOST).unwrap_or(query.audience)),
        service_account: query.target.service_account.as_deref().map(redacted),
        resource: query.target.resource.as_deref().map(redacted),
        assumptions,
        outside_causes: if is_allowed { outside_causes(query) } else { Vec::new() },
        steps: run.steps,
        ..Explanation::default()
    };
    explanation.tell(if is_allowed { run.admission } else { Vec::new() }, &told);
    if explanation.fix.is_empty() {
        explanation.fix = "Nothing in the set-up needs to change.".to_owned();
    }
    explanation
}

/// The findings of `check` on the provider and on each grant that takes in the caller, unless waived.
fn cautions(
    query: &Query<'_>,
    run: &Run,
    is_allowed: bool,
    findings: Option<&[Finding]>,
) -> Option<Vec<Diagnosis>> {
    let condition = run.steps.iter().find(|step| step.stage == Stage::Condition)?;
    if condition.status != Status::Passed || gke::pool_in(query.audience).is_some() {
        return None;
    }
    let (model, provider) = (query.model, names::meant(query.model, query.audience)?.compiled);
    // Other cautions can wait, but mending a refusal must not open the way for strangers unawares.
    if !is_allowed && (run.grants.is_empty() || !provider.is_shared()) {
        return None;
    }
    let own = findings
        .is_none()
        .then(|| Analysis::of_provider(model, query.now, provider.name()).findings_on(&run.grants));
    let mut cautions: Vec<Diagnosis> = Vec::new();
    for finding in findings.or(own.as_deref())? {
        let (code, span) = (finding.diagnostic.code, &finding.diagnostic.span);
        // These two are about other tokens that are refused, and not about who gets in.
        let is_about_others = matches!(code, Code::SubjectTooLong | Code::LegacySubject);
        if (code == Code::OpenIssuer || is_allowed && !is_about_others)
            && finding.waiver.is_none()
            && finding.is_on_route(model, provider.name(), &run.grants)
            && !cautions.iter().any(|told| told.code == code && told.place.as_ref() == Some(span))
        {
            cautions.push(Diagnosis::of_finding(Kind::Caution, &finding.diagnostic));
        }
    }
    Some(cautions)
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
