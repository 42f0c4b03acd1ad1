//! The different ways in which one job can run on one trigger.
//!
//! A reader walks through the job as if it were running. Where that needs something that differs
//! between runs, such as the leg of a matrix or whether the ref is `main`, it asks for a choice.
//! The walk is then repeated until every choice has had every answer.

use std::collections::HashMap;

use federant_core::jobs::{ANY_BRANCH_OR_TAG, ClaimTest, Job, Login, Pattern, RefSource};
use regex::Regex;

/// GitHub allows a matrix 256 legs.
const MAX_RUNS: usize = 2048;

pub(super) const BRANCHES: &str = "refs/heads/";
pub(super) const TAGS: &str = "refs/tags/";
pub(super) const ANY_REF: &str = "*";

/// What is known of a run's full ref.
#[derive(Clone)]
pub(super) struct Refs {
    /// As people write it, such as `refs/tags/v*`.
    pub(super) label: String,
    /// Each pattern, with whether the ref matches it.
    pub(super) tests: Vec<(Pattern, bool)>,
}

impl Refs {
    pub(super) fn matching(label: impl Into<String>, regex: impl Into<String>) -> Self {
        Self { label: label.into(), tests: vec![(Pattern::Regex(regex.into()), true)] }
    }

    pub(super) fn under(prefix: &str) -> Self {
        Self::matching(format!("{prefix}*"), format!("{prefix}.+"))
    }

    pub(super) fn branch_or_tag() -> Self {
        Self::matching(ANY_REF, ANY_BRANCH_OR_TAG)
    }

    pub(super) fn only(&self) -> Option<&str> {
        self.tests.iter().find_map(|test| match test {
            (Pattern::Exactly(name), true) => Some(name.as_str()),
            _ => None,
        })
    }

    pub(super) fn allows(&self, name: &str) -> bool {
        self.tests.iter().all(|(pattern, wanted)| is_match(pattern, name) == *wanted)
    }

    pub(super) fn claim_tests(&self, claim: &'static str) -> impl Iterator<Item = ClaimTest> {
        let tests = match self.only() {
            Some(name) => vec![(Pattern::Exactly(name.to_owned()), true)],
            None => self.tests.clone(),
        };
        tests.into_iter().map(move |(pattern, matches)| ClaimTest { claim, pattern, matches })
    }
}

fn is_match(pattern: &Pattern, name: &str) -> bool {
    match pattern {
        Pattern::Exactly(text) => text == name,
        _ => Regex::new(&format!("^{}$", pattern.regex())).is_ok_and(|it| it.is_match(name)),
    }
}

/// One walk through a job.
pub(super) struct Run {
    /// For each choice in the order of asking, its answer and how many answers it has.
    path: Vec<(usize, usize)>,
    answers: HashMap<String, usize>,
    pub(super) refs: Refs,
    /// Whether the walk has depended on which ref it is.
    pub(super) has_tested_ref: bool,
    /// The values of the matrix and of manual inputs that the walk has read.
    pub(super) variant: Vec<String>,
}

pub(super) struct TooManyRuns;

impl Run {
    /// Walks through one job in every way that a trigger allows, and adds what it finds to `jobs`.
    pub(super) fn each(
        refs: &Refs,
        jobs: &mut Vec<Job>,
        mut walk: impl FnMut(&mut Self) -> Vec<Job>,
    ) -> Result<(), TooManyRuns> {
        let (mut path, mut found) = (Vec::new(), Vec::new());
        for _ in 0..MAX_RUNS {
            let (answers, variant) = (HashMap::new(), Vec::new());
            let mut run =
                Self { path, answers, refs: refs.clone(), has_tested_ref: false, variant };
            walk(&mut run).into_iter().for_each(|job| record(&mut found, job));
            path = run.path;
            while path.pop_if(|(answer, count)| *answer + 1 >= *count).is_some() {}
            let Some((answer, _)) = path.last_mut() else {
                under_one_pattern(found, &refs.label).into_iter().for_each(|job| record(jobs, job));
                return Ok(());
            };
            *answer += 1;
        }
        Err(TooManyRuns)
    }

    /// One of `count` answers. The same question has the same answer throughout a run.
    pub(super) fn choose(&mut self, question: &str, count: usize) -> usize {
        if let Some(answer) = self.answers.get(question) {
            return *answer;
        }
        if self.path.len() == self.answers.len() {
            self.path.push((0, count));
        }
        let answer = self.path.get(self.answers.len()).map_or(0, |(answer, _)| *answer);
        self.answers.insert(question.to_owned(), answer);
        answer
    }

    pub(super) fn whether(&mut self, question: &str) -> bool {
        self.choose(question, 2) == 0
    }

    /// Whether the ref is one of those that `label` describes.
    pub(super) fn ref_matches(&mut self, label: &str, pattern: Pattern) -> bool {
        if let Some(name) = self.refs.only() {
            return is_match(&pattern, name);
        }
        if let Some((_, matches)) = self.refs.tests.iter().find(|(known, _)| *known == pattern) {
            return *matches;
        }
        if matches!(&pattern, Pattern::Exactly(name) if !self.refs.allows(name)) {
            return false;
        }
        self.has_tested_ref = true;
        let matches = self.whether(&pattern.regex());
        let is_narrower = label.starts_with(self.refs.label.trim_end_matches('*'));
        if matches && (is_narrower || matches!(pattern, Pattern::Exactly(_))) {
            label.clone_into(&mut self.refs.label);
        }
        self.refs.tests.push((pattern, matches));
        matches
    }

    pub(super) fn note(&mut self, name: &str, value: &str) {
        let note = format!("{name}: {value}");
        if !self.variant.contains(&note) {
            self.variant.push(note);
        }
    }

    /// The pattern under which this run is listed. Only an event's own refs are told apart.
    pub(super) fn label<'a>(&'a self, trigger: &'a Refs, source: RefSource) -> &'a str {
        if source == RefSource::Event { &self.refs.label } else { &trigger.label }
    }
}

/// A test of the ref is no reason to list some refs apart, if they ask for the same as all others.
fn under_one_pattern(mut jobs: Vec<Job>, label: &str) -> Vec<Job> {
    let general: Vec<_> =
        jobs.iter().filter(|it| it.git_ref.as_deref() == Some(label)).cloned().collect();
    for job in &mut jobs {
        let asks_as = |other: &Job| {
            let is_shared = |login| other.logins.iter().any(|it| asks_the_same(it, login));
            other.is_same_job(job) && job.logins.iter().all(is_shared)
        };
        if let Some(other) = general.iter().find(|other| asks_as(other)) {
            (job.git_ref, job.ref_source) = (other.git_ref.clone(), other.ref_source);
        }
    }
    jobs
}

/// Adds the logins of one run to the jobs found so far. Runs that ask for the same are joined.
fn record(jobs: &mut Vec<Job>, mut job: Job) {
    let logins = std::mem::take(&mut job.logins);
    let position = jobs.iter().position(|known| {
        known.is_same_job(&job)
            && (&known.event.value, &known.git_ref) == (&job.event.value, &job.git_ref)
    });
    let position = position.unwrap_or_else(|| {
        let after_its_kin = jobs.iter().rposition(|known| known.is_same_job(&job));
        let position = after_its_kin.map_or(jobs.len(), |at| at + 1);
        jobs.insert(position, job);
        position
    });
    let Some(job) = jobs.get_mut(position) else { return };
    for login in logins {
        match job.logins.iter_mut().find(|known| asks_the_same(known, &login)) {
            Some(known) => join(known, login),
            None => job.logins.push(login),
        }
    }
}

fn asks_the_same(a: &Login, b: &Login) -> bool {
    let request = |it: &Login| format!("{:?}", (&it.audience, &it.options, &it.id_token));
    let names = |it: &Login| {
        [Some(&it.provider), it.service_account.as_ref(), it.environment.as_ref()]
            .map(|setting| setting.map(|setting| setting.value.clone()))
    };
    (a.span.file(), a.span.range()) == (b.span.file(), b.span.range())
        && names(a) == names(b)
        && request(a) == request(b)
}

fn join(known: &mut Login, other: Login) {
    for tests in other.tokens {
        if !known.tokens.contains(&tests) {
            known.tokens.push(tests);
        }
    }
    for used in other.uses {
        if !known.uses.iter().any(|known| format!("{known:?}") == format!("{used:?}")) {
            known.uses.push(used);
        }
    }
    known.variant.retain(|value| other.variant.contains(value));
    known.maybe_skipped = known.maybe_skipped.take().and(other.maybe_skipped);
    known.outside_code = known.outside_code.take().or(other.outside_code);
}
