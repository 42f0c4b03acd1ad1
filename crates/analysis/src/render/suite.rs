//! The results of `federant test` as text.

use std::collections::BTreeSet;

use federant_core::text::printable;

use super::{BAD, BOLD, DIM, GOOD, UNSURE, explanation, list, paragraphs};
use crate::explain::Explanation;
use crate::suite::{Report, Status, TestResult};

/// A line for each test, then the diagnosis of each that did not pass.
pub fn suite(Report { passed, failed, unknown, tests }: &Report) -> String {
    let width = tests.iter().map(|test| test.name.chars().count()).max();
    let width = width.unwrap_or_default().min(48);
    let lines: Vec<_> = tests.iter().map(|test| line(test, width)).collect();
    let details = tests.iter().filter(|test| test.status != Status::Passed).map(|test| {
        let title = printable(&format!("---- {} ({}:{})", test.name, test.file, test.line));
        format!("{BOLD}{title}{BOLD:#}\n\n{}", diagnosis(test))
    });
    let assumptions: BTreeSet<_> =
        tests.iter().flat_map(|test| test.explanation.assumptions.clone()).collect();
    let totals = format!("{BOLD}{passed} passed, {failed} failed, {unknown} unknown{BOLD:#}");
    let closing = [list("Assumed:", &Vec::from_iter(assumptions)), totals];
    paragraphs(std::iter::once(lines.join("\n")).chain(details).chain(closing))
}

fn line(test: &TestResult, width: usize) -> String {
    let (style, status) = match test.status {
        Status::Passed => (GOOD, "ok"),
        Status::Failed => (BAD, "FAILED"),
        Status::Unknown => (UNSURE, "unknown"),
    };
    let (name, message) = (printable(&test.name), printable(&test.message));
    format!("{style}{status:<7}{style:#}  {name:width$}  {DIM}{message}{DIM:#}")
}

/// As `explain` gives it, less what would be the same for every test.
pub(super) fn diagnosis(test: &TestResult) -> String {
    let (assumptions, outside_causes) = (Vec::new(), Vec::new());
    explanation(&Explanation { assumptions, outside_causes, ..test.explanation.clone() })
}
