//! Asks a question of every environment of a reading, and gives each answer once.

mod check;
mod diff;
mod explain;
mod jobs;
mod who;

use std::collections::HashSet;
use std::ops::Deref;

use federant_core::Model;
use federant_core::jobs::Job;
use federant_core::model::ResolvedProvider;
use federant_core::reading::{Environment, Reading};
use indexmap::{IndexMap, IndexSet};
use serde::Serialize;

pub use check::{Checked, Found, Wording, check};
pub(crate) use check::{findings_of_each, join_findings};
pub use diff::{Changes, compare};
pub(crate) use explain::is_misaddressed;
pub use explain::{Explained, Explainers};
pub(crate) use jobs::verdicts;
pub use jobs::{broken_jobs, jobs};
pub use who::{unread, who, who_reaches};

/// An answer, and where it holds.
#[derive(Debug, Serialize)]
pub struct Held<T> {
    #[serde(flatten)]
    pub answer: T,
    /// Empty if it comes from roots that can be read in only one way.
    pub environments: Vec<String>,
}

impl<T> Deref for Held<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.answer
    }
}

/// How much was read. Whatever several environments share is counted once.
#[derive(Debug, Serialize)]
pub struct Read {
    pub roots: Vec<String>,
    pub environments: Vec<String>,
    pub providers: usize,
    pub accounts: usize,
    pub jobs: usize,
    /// Whether there is any pool, federated member or Terraform workspace.
    pub federation: bool,
}

impl Read {
    pub fn of(reading: &Reading) -> Self {
        let models = || reading.environments.iter().map(|environment| &environment.model);
        let providers =
            models().flat_map(Model::providers).map(|it| it.compiled.name().to_string());
        let accounts = models().flat_map(|model| &model.setup().service_accounts);
        Self {
            roots: reading.roots.clone(),
            environments: reading.environments.iter().filter_map(|it| it.name.clone()).collect(),
            providers: providers.collect::<HashSet<_>>().len(),
            accounts: accounts.map(|it| &it.email.value).collect::<HashSet<_>>().len(),
            jobs: models().map(|model| Job::count(&model.setup().jobs)).max().unwrap_or_default(),
            federation: reading.has_federation,
        }
    }
}

/// What the readers took for granted.
pub fn assumptions(reading: &Reading) -> Vec<String> {
    distinct(reading, |model| {
        // The unset variables of two roots are different symbols, which may have one name.
        let named = |text: String| model.setup().symbols.named(&text).into_owned();
        let of_readers = model.setup().assumptions.iter().map(|it| named(it.value.to_string()));
        of_readers.chain(model.providers().filter_map(|it| private_issuer(&it))).collect()
    })
}

/// Nothing says who else can get tokens from an issuer that has no table, or is self-hosted.
fn private_issuer(provider: &ResolvedProvider<'_>) -> Option<String> {
    let (uri, compiled) = (provider.issuer_uri()?, provider.compiled);
    let is_assumed = compiled
        .issuer()
        .is_none_or(|table| !table.shared_uris.is_empty() && compiled.condition().is_none());
    (is_assumed && !compiled.is_shared()).then(|| {
        format!("`{uri}` gives tokens only to you; if it serves others too, make the condition test a claim that only yours have")
    })
}

/// For an answer that has no findings to show the mistakes that it rests on.
pub fn assumptions_and_mistakes(reading: &Reading) -> Vec<String> {
    let mistakes = distinct(reading, |model| {
        let errors = model.problems().iter().filter(|problem| problem.is_error());
        errors
            .map(|it| {
                format!("{} is applied as written, though it is invalid: {}", it.span, it.message)
            })
            .collect()
    });
    [assumptions(reading), mistakes].concat()
}

fn distinct(reading: &Reading, of: impl Fn(&Model) -> Vec<String>) -> Vec<String> {
    let all: IndexSet<_> = reading.environments.iter().flat_map(|it| of(&it.model)).collect();
    all.into_iter().collect()
}

/// One answer for each environment, by its position, worked out on all cores.
pub(crate) fn in_each<'r, T: Send>(
    reading: &'r Reading,
    ask: impl Fn(usize, &'r Environment) -> T + Sync,
) -> Vec<T> {
    let all = Vec::from_iter(reading.environments.iter().enumerate());
    crate::cores::map(&all, |&(at, environment)| ask(at, environment))
}

/// Joins the answers of different environments that have the same key.
fn merged<T>(reading: &Reading, answers: Vec<Vec<T>>, key: impl Fn(&T) -> String) -> Vec<Held<T>> {
    if let [Environment { name, .. }] = reading.environments.as_slice() {
        let held = |answer| Held { answer, environments: Vec::from_iter(name.clone()) };
        return answers.into_iter().flatten().map(held).collect();
    }
    let mut all = IndexMap::new();
    for (Environment { name, .. }, answers) in reading.environments.iter().zip(answers) {
        for answer in answers {
            let held = all
                .entry((key(&answer), name.is_some()))
                .or_insert(Held { answer, environments: Vec::new() });
            if held.environments.last() != name.as_ref() {
                held.environments.extend(name.clone());
            }
        }
    }
    all.into_values().collect()
}
