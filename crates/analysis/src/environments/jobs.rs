//! The jobs of a repository, each put to the environment that it is meant for.

use federant_core::Time;
use federant_core::jobs::Job;
use federant_core::reading::{Environment, Reading};

use super::in_each;
use crate::Analysis;
use crate::jobs::{self, Given, JobAnswer, Jobs};

/// Each answer tells the findings on its route.
pub fn jobs<'a>(reading: &'a Reading, given: &Given, now: Time) -> Vec<JobAnswer<'a>> {
    across(reading, now, |analysis, jobs| {
        Jobs::new(analysis, given.clone()).with_cautions(analysis).answers(jobs)
    })
}

/// Like [`jobs`], without the search for findings.
pub(crate) fn verdicts(reading: &Reading, now: Time) -> Vec<JobAnswer<'_>> {
    across(reading, now, |analysis, jobs| Jobs::new(analysis, Given::default()).answers(jobs))
}

fn across<'a>(
    reading: &'a Reading,
    now: Time,
    answers: impl Fn(&Analysis<'a>, &'a [Job]) -> Vec<JobAnswer<'a>> + Sync,
) -> Vec<JobAnswer<'a>> {
    jobs::across(in_each(reading, |_, Environment { model, .. }| match &model.setup().jobs[..] {
        [] => Vec::new(),
        jobs => answers(&Analysis::new(model, now), jobs),
    }))
}

/// The jobs that are refused in `new`, and were not in `old`.
pub fn broken_jobs<'a>(old: &Reading, new: &'a Reading, now: Time) -> Vec<JobAnswer<'a>> {
    let mut refused = verdicts(new, now);
    refused.retain(JobAnswer::is_refused);
    if !refused.is_empty() {
        let before = verdicts(old, now);
        refused
            .retain(|answer| !before.iter().any(|it| it.is_refused() && it.key() == answer.key()));
    }
    refused
}
