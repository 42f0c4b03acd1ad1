//! The answers of `federant explain`, one for each environment.

use federant_core::reading::{Reading, Skipped};
use federant_core::text::printable;
use serde::Serialize;

use super::{BOLD, explanation, list, paragraphs};
use crate::environments::{Explained, Read};
use crate::explain::verdict;

/// What `explain --format json` prints: the worst answer, and beside it the others.
#[derive(Serialize)]
pub struct ExplainReport<'a> {
    #[serde(flatten)]
    worst: &'a Explained<'a>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    other_environments: &'a [Explained<'a>],
    read: Read,
    skipped: &'a [Skipped],
}

impl<'a> ExplainReport<'a> {
    /// `answers` start with `worst`.
    pub fn new(
        worst: &'a Explained<'a>,
        answers: &'a [Explained<'a>],
        reading: &'a Reading,
    ) -> Self {
        let other_environments = answers.get(1..).unwrap_or_default();
        Self { worst, other_environments, read: Read::of(reading), skipped: &reading.skipped }
    }
}

/// The first answer in full, and a line for each of the others.
pub fn explained(answers: &[Explained<'_>]) -> String {
    let Some((first, others)) = answers.split_first() else { return String::new() };
    let title = first.environment.map(|name| format!("{BOLD}In {}:{BOLD:#}", printable(name)));
    let line = |Explained { explanation, environment }: &Explained<'_>| {
        let name = environment.unwrap_or(&explanation.provider);
        format!("{name}: {}", verdict(explanation.allowed, explanation.stage))
    };
    let others = list("In the other environments:", &others.iter().map(line).collect::<Vec<_>>());
    paragraphs([title.unwrap_or_default(), explanation(&first.explanation), others])
}
