//! The jobs of a repository, each put to the environment that it is meant for.

use federant_core::Time;
use federant_core::reading::{Environment, Reading};

use super::in_each;
use crate::Analysis;
use crate::jobs::{self, Given, JobAnswer};

pub fn jobs<'a>(reading: &'a Reading, given: &Given, now: Time) -> Vec<JobAnswer<'a>> {
    jobs::across(in_each(reading, |_, Environment { model, .. }| {
        if model.setup().jobs.is_empty() {
            return Vec::new();
        }
        jobs::answers_with_cautions(&Analysis::new(model, now), given.clone())
    }))
}

/// The jobs that are refused in `new`, and were not in `old`.
pub fn broken_jobs<'a>(old: &Reading, new: &'a Reading, now: Time) -> Vec<JobAnswer<'a>> {
    let mut refused = jobs(new, &Given::default(), now);
    refused.retain(JobAnswer::is_refused);
    if !refused.is_empty() {
        let before = jobs(old, &Given::default(), now);
        refused
            .retain(|answer| !before.iter().any(|it| it.is_refused() && it.key() == answer.key()));
    }
    refused
}
