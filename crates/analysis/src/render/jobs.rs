//! The answers for a repository's jobs as text.

use annotate_snippets::Level;
use federant_core::text::printable;
use indexmap::{IndexMap, IndexSet};

use super::{
    BAD, BOLD, DIM, GOOD, UNSURE, diagnoses, explanation, hanging, lay_out, list, paragraphs, place,
};
use crate::explain::{Kind, verdict};
use crate::jobs::JobAnswer;

/// A line for each job and trigger, and then each thing that is wrong, once. With `in_full`, every
/// stage of every answer.
pub fn jobs(answers: &[JobAnswer<'_>], in_full: bool) -> String {
    let mut sections = vec![table(answers)];
    let mut alike = IndexMap::<_, Vec<_>>::new();
    for answer in answers.iter().filter(|it| in_full || it.explanation.allowed != Some(true)) {
        alike.entry(&answer.explanation.cause).or_default().push(answer);
    }
    for answers in alike.values() {
        let Some(first) = answers.first() else { continue };
        sections.push(heading(answers));
        sections.push(match in_full || first.is_refused() {
            true => explanation(&first.explanation),
            false => format!(
                "  {}\n  {}",
                hanging(&first.explanation.cause, 2),
                hanging(&first.explanation.fix, 2)
            ),
        });
    }
    if !in_full {
        let allowed = || answers.iter().filter(|it| it.explanation.allowed == Some(true));
        let cautions = allowed().map(|answer| {
            let mut own = answer.explanation.clone();
            own.steps.truncate(1);
            own.steps.iter_mut().for_each(|it| it.diagnoses.retain(|it| it.kind == Kind::Caution));
            diagnoses(&own)
        });
        sections.extend(cautions.collect::<IndexSet<_>>());
        sections.push(list(
            "Assumed for the jobs that are allowed:",
            &assumptions(&Vec::from_iter(allowed())),
        ));
    }
    paragraphs(sections)
}

/// A line for each job and trigger.
pub fn table(answers: &[JobAnswer<'_>]) -> String {
    let columns = |answer: &JobAnswer<'_>| {
        [&answer.full_name(), answer.event, answer.git_ref.unwrap_or_default()].map(printable)
    };
    let width = |at: usize| {
        answers
            .iter()
            .filter_map(|it| Some(columns(it).get(at)?.chars().count()))
            .max()
            .unwrap_or_default()
    };
    let [job_width, event_width, ref_width] = [0, 1, 2].map(width);
    let mut lines = Vec::new();
    for in_file in answers.chunk_by(|a, b| a.file == b.file) {
        lines.extend(in_file.first().map(|it| format!("{BOLD}{}{BOLD:#}", printable(it.file))));
        for answer in in_file {
            let ([job, event, git_ref], found) = (columns(answer), &answer.explanation);
            let (style, word, rest) = match found.allowed {
                Some(true) => {
                    let account = found.service_account.as_ref().map(|it| format!("`{it}`"));
                    (
                        GOOD,
                        "allowed",
                        answer.open_account().or(account).map(|it| format!("as {it}")),
                    )
                }
                Some(false) => {
                    (BAD, "refused", found.stage.map(|stage| format!("at the {stage} stage")))
                }
                None => (UNSURE, "unknown", None),
            };
            let rest =
                rest.map(|rest| format!("  {DIM}{}{DIM:#}", printable(&rest))).unwrap_or_default();
            let line = format!(
                "  {style}{word}{style:#}  {job:job_width$}  {event:event_width$}  {git_ref:ref_width$}{rest}"
            );
            lines.push(line.trim_end().to_owned());
        }
    }
    lines.join("\n")
}

/// Names the jobs that share an answer, and shows where the first authenticates.
fn heading(answers: &[&JobAnswer<'_>]) -> String {
    let Some((first, others)) = answers.split_first() else { return String::new() };
    let level = match first.explanation.allowed {
        Some(false) => Level::ERROR,
        _ => Level::NOTE,
    };
    let title = format!("{} is {}", first.label(), verdict(first.explanation.allowed, None));
    let others =
        others.iter().map(|it| Level::NOTE.with_name("also").message(printable(&it.label())));
    let group = level.with_name("job").primary_title(printable(&title));
    lay_out(&[group.element(place(&first.login.span, None)).elements(others)])
}

/// Each assumption once, with the jobs that it is about unless it is about all.
fn assumptions(answers: &[&JobAnswer<'_>]) -> Vec<String> {
    const NAMED: usize = 3;
    let mut all = IndexMap::<&str, IndexSet<String>>::new();
    let label = |answer: &JobAnswer<'_>| format!("`{}` on `{}`", answer.name, answer.event);
    for answer in answers {
        for assumption in &answer.explanation.assumptions {
            all.entry(assumption).or_default().insert(label(answer));
        }
    }
    let count = answers.iter().map(|it| label(it)).collect::<IndexSet<_>>().len();
    let told = all.into_iter().map(|(assumption, jobs)| match jobs.len() {
        own if own == count => assumption.to_owned(),
        own if own > NAMED => format!("For {own} jobs and triggers: {assumption}"),
        _ => format!("For {}: {assumption}", Vec::from_iter(jobs).join(", ")),
    });
    told.collect()
}
