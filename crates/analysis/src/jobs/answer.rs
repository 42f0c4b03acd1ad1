//! The answer for one job on one trigger.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use federant_core::jobs::{Job, Login, PermissionsPlace, RefSource};
use federant_core::text::quoted_list;
use indexmap::IndexMap;
use serde::Serialize;

use super::guess::{Guess, Guessed};
use super::names::Match;
use crate::explain::{Explanation, Status};

/// The answer for one job, trigger and pattern: that of its login which fares worst.
#[derive(Clone, Serialize)]
pub struct JobAnswer<'a> {
    pub file: &'a str,
    #[serde(rename = "job")]
    pub name: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub called_job: Option<&'a str>,
    pub event: &'a str,
    #[serde(rename = "ref")]
    pub git_ref: Option<&'a str>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    pub variant: &'a [String],
    #[serde(flatten)]
    pub explanation: Explanation,
    #[serde(skip)]
    pub job: &'a Job,
    #[serde(skip)]
    pub login: &'a Login,
    /// The account that its login asks for, as its environment names it, if no other fits there.
    #[serde(skip)]
    pub(super) account: Option<String>,
    #[serde(skip)]
    pub(super) basis: Option<Match>,
    /// They are also the first of the explanation's assumptions.
    #[serde(skip)]
    pub(super) guesses: Vec<Guess>,
    /// The answers for its other steps and variants, which may be meant for other environments.
    #[serde(skip)]
    pub(super) other_logins: Vec<JobAnswer<'a>>,
    /// The made-up number of the pool's project, and the real one that the job gives.
    #[serde(skip)]
    pub(super) number: Option<(String, String)>,
}

/// A job and trigger, without its answer.
#[derive(Debug, Serialize)]
pub struct JobName {
    pub file: String,
    pub job: String,
    pub event: String,
    #[serde(rename = "ref")]
    pub git_ref: Option<String>,
    #[serde(skip)]
    pub label: String,
}

impl From<&JobAnswer<'_>> for JobName {
    fn from(answer: &JobAnswer<'_>) -> Self {
        Self {
            file: answer.file.to_owned(),
            job: answer.name.to_owned(),
            event: answer.event.to_owned(),
            git_ref: answer.git_ref.map(str::to_owned),
            label: format!("`{}` on {}", answer.full_name(), trigger_of(answer.job)),
        }
    }
}

/// What would mend a finding about jobs, as data.
#[derive(Clone, Debug)]
pub enum JobFix {
    AddIdToken(PermissionsPlace),
    /// The jobs that use the access: their events and refs are all that must stay admitted.
    AdmitOnly(Vec<Job>),
}

/// One answer from those for each login of one job and trigger.
pub(super) fn worst(mut answers: Vec<JobAnswer<'_>>) -> Option<JobAnswer<'_>> {
    let allowed = answers.iter().filter(|it| it.explanation.allowed == Some(true));
    let working: Vec<_> = allowed.map(|it| it.login).collect();
    // Where no event picks the ref, a step that works on some ref is not at fault on the others.
    if answers.first()?.job.ref_source != RefSource::Event {
        answers.retain(|it| {
            it.explanation.allowed == Some(true)
                || !working.iter().any(|login| login.is_same_step(it.login))
        });
    }
    // Refused, then unknown, then allowed.
    answers.sort_by_key(|it| {
        let rank = it.explanation.allowed.map_or(1, |allowed| 2 * u8::from(allowed));
        (rank, it.login.maybe_skipped.is_some())
    });
    let mut answers = answers.into_iter();
    let worst = answers.next()?;
    Some(JobAnswer { other_logins: answers.collect(), ..worst })
}

/// One answer for each job from those of several environments. A login names only one of them, so
/// the environment that has its names speaks; among equals, one that lets it in.
pub fn across<'a>(
    environments: impl IntoIterator<Item = Vec<JobAnswer<'a>>>,
) -> Vec<JobAnswer<'a>> {
    let mut jobs = IndexMap::<_, IndexMap<_, JobAnswer<'a>>>::new();
    for mut first in environments.into_iter().flatten() {
        let logins = jobs.entry(first.key()).or_default();
        let others = std::mem::take(&mut first.other_logins);
        // One step may have several logins for one variant, of which the first fares worst.
        let mut seen = HashSet::new();
        for answer in std::iter::once(first).chain(others) {
            let login = (answer.login.span.to_string(), answer.variant);
            if !seen.insert(login.clone()) {
                continue;
            }
            match logins.get_mut(&login) {
                Some(known) if answer.weight() == known.weight() => known.also_fit(&answer.guesses),
                Some(known) if answer.weight() < known.weight() => {}
                _ => _ = logins.insert(login, answer),
            }
        }
    }
    jobs.into_values().filter_map(|logins| worst(logins.into_values().collect())).collect()
}

/// By its email, the jobs that are known to get each account.
pub(crate) fn by_account<'s, 'a>(
    answers: &'s [JobAnswer<'a>],
) -> HashMap<&'s str, Vec<&'s JobAnswer<'a>>> {
    let mut all = HashMap::<_, Vec<_>>::new();
    for answer in answers {
        let logins = std::iter::once(answer).chain(&answer.other_logins);
        let allowed = logins.filter(|it| it.explanation.allowed == Some(true));
        for email in HashSet::<_>::from_iter(allowed.filter_map(|it| it.account.as_deref())) {
            all.entry(email).or_default().push(answer);
        }
    }
    all
}

impl<'a> JobAnswer<'a> {
    /// The same in two environments, or two versions, for the same job and trigger.
    pub(crate) fn key(&self) -> (&'a str, &'a str, Option<&'a str>, &'a str, Option<&'a str>) {
        let file = self.file.rsplit(['/', '\\']).next().unwrap_or(self.file);
        (file, self.name, self.called_job, self.event, self.git_ref)
    }

    fn weight(&self) -> impl Ord + use<> {
        let Explanation { allowed, steps, .. } = &self.explanation;
        let passed = steps.iter().filter(|step| step.status == Status::Passed).count();
        (allowed.is_some(), self.basis.map(Reverse), *allowed, passed)
    }

    /// Takes in the names for which another environment gives the same answer.
    fn also_fit(&mut self, others: &[Guess]) {
        for (own, told) in self.guesses.iter_mut().zip(&mut self.explanation.assumptions) {
            let others = others.iter().filter(|other| other.of == own.of);
            own.fitting.extend(others.flat_map(|other| other.fitting.iter().cloned()));
            *told = own.to_string();
        }
        self.withhold_open_account();
    }

    /// Of several accounts that fit, the first is no likelier than the others.
    pub(super) fn withhold_open_account(&mut self) {
        if let Some(guess) = self.open_guess() {
            self.explanation.service_account = Some(guess.written.clone());
        }
    }

    fn open_guess(&self) -> Option<&Guess> {
        self.guesses.iter().find(|it| it.of == Guessed::Account && it.fitting.len() > 1)
    }

    /// Such as "one of 3 accounts", if the inputs leave open which it acts as.
    pub fn open_account(&self) -> Option<String> {
        Some(format!("one of {} accounts", self.open_guess()?.fitting.len()))
    }

    /// Such as "`deploy` on `push` (`refs/heads/main`)".
    pub fn label(&self) -> String {
        format!("`{}` on {}", self.full_name(), self.trigger())
    }

    /// With the job that it calls, as GitHub shows it.
    pub fn full_name(&self) -> String {
        self.called_job.map_or(self.name.to_owned(), |called| format!("{} / {called}", self.name))
    }

    pub(crate) fn trigger(&self) -> String {
        match self.variant {
            [] => trigger_of(self.job),
            values => format!("{} with {}", trigger_of(self.job), quoted_list(values)),
        }
    }

    pub fn is_refused(&self) -> bool {
        self.explanation.allowed == Some(false)
    }

    /// Whether `name` is its own, that of the job that it calls, or either after its file's name.
    pub fn is_named(&self, name: &str) -> bool {
        let (file, name) =
            name.rsplit_once(':').filter(|(file, _)| file.contains(".y")).unwrap_or(("", name));
        self.file.ends_with(file) && (self.name == name || self.called_job == Some(name))
    }
}

/// Such as "`push` (`refs/heads/main`)".
pub(crate) fn trigger_of(job: &Job) -> String {
    let git_ref =
        job.git_ref.as_ref().filter(|it| *it != "*" && job.ref_source == RefSource::Event);
    git_ref.map_or(format!("`{}`", job.event.value), |it| format!("`{}` (`{it}`)", job.event.value))
}
