//! The findings of all environments.

use std::collections::HashMap;

use federant_core::Time;
use federant_core::jobs::Job;
use federant_core::reading::Reading;
use serde::Serialize;

use super::in_each;
use crate::Analysis;
use crate::findings::{Finding, split_off_known};
use crate::jobs::{JobAnswer, across};

#[derive(Debug)]
pub struct Checked {
    /// The gravest first, with those that are waived.
    pub findings: Vec<Found>,
    /// How many were left out because the earlier version had them.
    pub known: usize,
}

/// One finding at one place, however many environments it holds in.
#[derive(Debug)]
pub struct Found {
    /// As it is in the first of them.
    pub finding: Finding,
    /// Empty if it comes from roots that can be read in only one way.
    pub environments: Vec<String>,
    /// The environments in which it names other accounts or values.
    pub elsewhere: Vec<Wording>,
}

impl From<Finding> for Found {
    fn from(finding: Finding) -> Self {
        Self { finding, environments: Vec::new(), elsewhere: Vec::new() }
    }
}

#[derive(Debug, Serialize)]
pub struct Wording {
    pub environment: String,
    pub message: String,
}

/// `earlier` is another version of the inputs, from `read_both`. What it has too is left out.
pub fn check(reading: &Reading, earlier: Option<&Reading>, now: Time) -> Checked {
    let (new, known): (Vec<_>, Vec<_>) = in_each(reading, |at, environment| {
        let (found, jobs) = Analysis::new(&environment.model, now).findings_and_jobs();
        let (new, known) = match earlier.and_then(|earlier| earlier.environments.get(at)) {
            Some(earlier) => split_off_known(found, &Analysis::new(&earlier.model, now).check()),
            None => (found, Vec::new()),
        };
        ((new, jobs), known)
    })
    .into_iter()
    .unzip();
    let (new, jobs): (_, Vec<_>) = new.into_iter().unzip();
    let new = without_misdirected_jobs(new, &across(jobs));
    Checked { findings: merged(reading, new), known: merged(reading, known).len() }
}

/// The findings of each environment, before those that are alike are joined.
pub(crate) fn findings_of_each(reading: &Reading, now: Time) -> Vec<Vec<Finding>> {
    let all = in_each(reading, |_, it| Analysis::new(&it.model, now).findings_and_jobs());
    let (findings, jobs): (_, Vec<_>) = all.into_iter().unzip();
    without_misdirected_jobs(findings, &across(jobs))
}

/// One list, for a caller that already has the findings of each environment and the jobs' answers.
pub(crate) fn join_findings(
    reading: &Reading,
    all: Vec<Vec<Finding>>,
    answers: &[JobAnswer<'_>],
) -> Vec<Found> {
    merged(reading, without_misdirected_jobs(all, answers))
}

/// An environment's refusal of a job counts only if the job is not meant for another.
fn without_misdirected_jobs(
    mut all: Vec<Vec<Finding>>,
    answers: &[JobAnswer<'_>],
) -> Vec<Vec<Finding>> {
    if all.len() > 1 {
        let is_refused = |job: &Job| {
            answers
                .iter()
                .any(|it| it.is_refused() && it.job.is_same_job(job) && it.event == job.event.value)
        };
        all.iter_mut().for_each(|own| own.retain(|it| it.job.as_deref().is_none_or(is_refused)));
    }
    all
}

/// A finding is the same in two environments if it is of the same kind, at the same place, and the
/// same in order among such. Its message may differ, since it names each environment's accounts.
fn merged(reading: &Reading, by_environment: Vec<Vec<Finding>>) -> Vec<Found> {
    let (mut all, mut places) = (Vec::<Found>::new(), HashMap::new());
    for (environment, findings) in reading.environments.iter().zip(by_environment) {
        let mut counts = HashMap::<_, usize>::new();
        for finding in findings {
            let kind = (
                finding.diagnostic.code,
                finding.diagnostic.severity,
                finding.is_unknown,
                finding.waiver.is_some(),
            );
            let key = (kind, finding.diagnostic.span.to_string(), environment.name.is_some());
            let order = *counts.entry(key.clone()).and_modify(|count| *count += 1).or_default();
            let place = *places.entry((key, order)).or_insert(all.len());
            let environments = Vec::from_iter(environment.name.clone());
            let Some(found) = all.get_mut(place) else {
                all.push(Found { finding, environments, elsewhere: Vec::new() });
                continue;
            };
            found.environments.extend(environments);
            if let Some(name) = environment
                .name
                .clone()
                .filter(|_| finding.diagnostic.message != found.finding.diagnostic.message)
            {
                found
                    .elsewhere
                    .push(Wording { environment: name, message: finding.diagnostic.message });
            }
        }
    }
    all.sort_by_cached_key(|Found { finding, .. }| finding.rank());
    all
}
