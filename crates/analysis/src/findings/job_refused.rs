//! `job-refused`: a job cannot authenticate on one of its triggers.

use federant_core::Stage;
use federant_core::diagnostic::{Code, Fix, Severity};
use federant_core::jobs::IdTokenPermission;
use federant_core::source::Span;
use federant_core::text::and_list;
use indexmap::IndexMap;

use super::check::Check;
use super::finding::Finding;
use crate::explain::Diagnosis;
use crate::jobs::{JobAnswer, JobFix};

pub(super) fn check(check: &mut Check<'_, '_>, answers: &[JobAnswer<'_>]) {
    // One finding for each job and fault, however many triggers it spoils.
    let mut alike = IndexMap::<_, Vec<_>>::new();
    for answer in answers.iter().filter(|answer| answer.is_refused()) {
        let fault = fault(answer).map(|it| (it.code, it.place.as_ref().map(Span::to_string)));
        alike.entry((answer.file, answer.name, answer.called_job, fault)).or_default().push(answer);
    }
    check.findings.extend(alike.values().filter_map(|answers| finding(answers)));
}

fn fault<'a>(answer: &'a JobAnswer<'_>) -> Option<&'a Diagnosis> {
    answer.explanation.steps.iter().flat_map(|step| &step.diagnoses).find(|it| it.refuses())
}

fn finding(answers: &[&JobAnswer<'_>]) -> Option<Finding> {
    let (first, fault) = (answers.first()?, fault(answers.first()?)?);
    let (login, stage) = (first.login, first.explanation.stage?);
    let triggers = and_list(answers.iter().map(|answer| answer.trigger()));
    let mut message = format!("the job `{}` is refused on {triggers}: ", first.full_name());
    // Ids are taken to be what the set-up expects, so only the name can make it another repository.
    let is_name_at_fault = matches!(fault.code, Code::OtherOwner | Code::OtherWorkload);
    let refused_name = first.job.repository.as_ref().filter(|_| is_name_at_fault);
    message += &match (refused_name, &fault.compared) {
        (Some(name), Some(compared)) => format!(
            "the set-up expects {}, but Git's remote or `--repository` says that this repository is `{name}`, so it may have been renamed or copied",
            compared.expected
        ),
        (_, Some(compared)) => format!(
            "{}; {}, where {} is expected",
            fault.headline, compared.actual, compared.expected
        ),
        (_, None) => fault.headline.clone(),
    };
    // A fault of the set-up is shown at the job, which is what a waiver is about.
    let (span, fix) = match (&fault.place, stage) {
        (Some(place), Stage::Job) => (place, fault.fix.clone()),
        _ => {
            let command = format!("federant explain --job {}", first.name);
            let text = match first.explanation.intended {
                true if refused_name.is_some() => format!(
                    "if this is a copy, pass `--repository OWNER/NAME` with the name of the repository that runs the job; otherwise `{command}` shows how to admit this name"
                ),
                true => format!(
                    "run `{command}` to see how to admit the job, or do not run the step on that trigger"
                ),
                false => format!("{} `{command}` shows every stage.", fault.fix.text),
            };
            (&login.span, Fix::from(text))
        }
    };
    let cause = format!("{} {} {triggers}", first.full_name(), fault.code);
    let job_fix = match &login.id_token {
        IdTokenPermission::Missing(place) => Some(JobFix::AddIdToken(place.clone())),
        _ => None,
    };
    let finding = Finding::new(Code::JobRefused, Severity::Error, span, message, fix);
    Some(Finding { cause: Some(cause), job: Some(first.job.clone().into()), job_fix, ..finding })
}
