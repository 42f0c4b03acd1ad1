//! The jobs of a repository, each put to the environment that it is meant for.

use federant_core::Time;
use federant_core::reading::Reading;

use super::in_each;
use crate::Analysis;
use crate::jobs::{self, Given, JobAnswer, Jobs};

pub fn jobs<'a>(reading: &'a Reading, given: &Given, now: Time) -> Vec<JobAnswer<'a>> {
    jobs::across(in_each(reading, |at, _| {
        let model = reading.environments.get(at).map(|environment| &environment.model);
        let Some(model) = model.filter(|model| !model.setup().jobs.is_empty()) else {
            return Vec::new();
        };
        let analysis = Analysis::new(model, now);
        Jobs::new(&analysis, given.clone()).with_cautions(&analysis).answers(&model.setup().jobs)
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
