//! `federant explain` without a credential: the jobs of a repository.

use anyhow::bail;
use federant_analysis::environments::{self, Read};
use federant_analysis::jobs::{Given, JobAnswer};
use federant_analysis::render;
use federant_core::Time;
use federant_core::reading::Reading;
use federant_core::text::quoted_list;
use serde_json::json;

use crate::commands::Outcome;
use crate::print::{self, Format};

/// Of all the jobs, or of those with this name.
pub(super) fn answers<'a>(
    reading: &'a Reading,
    name: Option<&str>,
    given: &Given,
    now: Time,
) -> anyhow::Result<Vec<JobAnswer<'a>>> {
    let mut answers = environments::jobs(reading, given, now);
    if let Some(name) = name.filter(|_| !answers.is_empty()) {
        let mut names: Vec<_> = answers.iter().map(|answer| answer.name).collect();
        names.dedup();
        answers.retain(|answer| answer.is_named(name));
        if answers.is_empty() {
            bail!("no job that authenticates is named `{name}`; there are {}", quoted_list(names));
        }
    }
    Ok(answers)
}

pub(super) fn explain(
    reading: &Reading,
    answers: &[JobAnswer<'_>],
    in_full: bool,
    format: Format,
) -> anyhow::Result<Outcome> {
    if answers.is_empty() && reading.has_federation && reading.pipelines.is_empty() {
        bail!(
            "the inputs hold no pipeline file; add one, or describe a credential with `--as`, \
             `--claims` or `--token`"
        );
    }
    let is_sure = !answers.is_empty() && answers.iter().all(|it| it.explanation.allowed.is_some());
    let allowed = match answers.iter().any(|answer| answer.is_refused()) {
        true => Some(false),
        false => is_sure.then_some(true),
    };
    match format {
        Format::Json => print::json(&json!({
            "allowed": allowed,
            "jobs": answers,
            "read": Read::of(reading),
            "skipped": reading.skipped,
        }))?,
        Format::Text => {
            match answers.is_empty() {
                true => print::status("found no job that authenticates by federation"),
                false => print::data(render::jobs(answers, in_full))?,
            }
            print::status(render::reading(reading, &[]));
        }
    }
    Ok(match allowed {
        Some(true) => Outcome::Success,
        Some(false) => Outcome::Failure,
        None => Outcome::Unknown,
    })
}
