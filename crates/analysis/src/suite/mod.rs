//! `federant test`: requests that must be allowed or refused.

mod file;

use std::path::Path;

use federant_core::source::Source;
use federant_core::{Diagnostic, Time};
use indexmap::IndexSet;
use serde::Serialize;

use crate::environments::{Explained, Explainers, is_misaddressed};
use crate::explain::{Explanation, Step, verdict};
use file::{Expectation, Test};

pub struct Suite(Vec<Test>);

#[derive(Serialize)]
pub struct Report {
    pub passed: usize,
    pub failed: usize,
    pub unknown: usize,
    pub tests: Vec<TestResult>,
}

#[derive(Serialize)]
pub struct TestResult {
    pub name: String,
    pub file: String,
    pub line: usize,
    pub status: Status,
    /// What was expected and what came of it, in one clause.
    pub message: String,
    pub explanation: Explanation,
    /// The environment that the explanation is for. A test must pass in all that it can be meant for.
    pub environment: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Passed,
    Failed,
    Unknown,
}

impl Suite {
    /// Reads `text`, the content of the file at `path`. A test that names no time runs at `now`.
    pub fn parse(path: &Path, text: String, now: Time) -> Result<Self, Vec<Diagnostic>> {
        let source = Source::new(path.display().to_string(), text);
        file::read(&source, path.parent().unwrap_or(path), now).map(Self)
    }

    /// The names from which a reader can take a project's number or id.
    pub fn mentioned(&self) -> Vec<String> {
        let names: IndexSet<_> = self.0.iter().flat_map(|test| test.request.mentioned()).collect();
        names.into_iter().collect()
    }

    /// Fails if a test leaves out something that cannot be told from the set-up.
    pub fn run(&self, explainers: &Explainers<'_>) -> Result<Report, Vec<Diagnostic>> {
        let (mut tests, mut problems) = (Vec::new(), Vec::new());
        for Test { name, request, expectation } in &self.0 {
            let answers = explainers.explain(request).unwrap_or_else(|error| {
                problems.push(Diagnostic::error(&name.span, error.to_string()));
                Vec::new()
            });
            let results = answers.into_iter().map(|Explained { explanation, environment }| {
                let (status, mut message) = judge(*expectation, &explanation);
                if let Some(environment) = environment.filter(|_| status != Status::Passed) {
                    message = format!("in {environment}, {message}");
                }
                let (file, line) = (name.span.file().to_owned(), name.span.line());
                let (name, environment) = (name.value.clone(), environment.map(str::to_owned));
                TestResult { name, file, line, status, message, explanation, environment }
            });
            tests.extend(
                results.min_by_key(|it| (it.status != Status::Failed, it.status == Status::Passed)),
            );
        }
        if !problems.is_empty() {
            return Err(problems);
        }
        let count = |status| tests.iter().filter(|test| test.status == status).count();
        let [passed, failed, unknown] =
            [Status::Passed, Status::Failed, Status::Unknown].map(count);
        Ok(Report { passed, failed, unknown, tests })
    }
}

fn judge(expectation: Expectation, explanation: &Explanation) -> (Status, String) {
    let Explanation { allowed, stage, steps, .. } = explanation;
    let mut got = verdict(*allowed, *stage);
    if let Some(step) = steps.iter().find(|step| Some(step.stage) == *stage) {
        got = format!("{got}: {}", step.summary);
    }
    let Some(allowed) = *allowed else { return (Status::Unknown, got) };
    let (is_met, expected) = match expectation {
        Expectation::Allowed => (allowed, verdict(Some(true), None)),
        Expectation::Refused(at) => {
            (!allowed && (at.is_none() || at == *stage), verdict(Some(false), at))
        }
    };
    if !is_met {
        return (Status::Failed, format!("should be {expected}, but is {got}"));
    }
    if let Expectation::Refused(None) = expectation
        && let Some(Step { summary, .. }) = steps.iter().find(|step| is_misaddressed(step))
    {
        let message =
            format!("this proves nothing, as {summary}; if that is the point, say so with `stage`");
        return (Status::Failed, message);
    }
    (Status::Passed, got)
}
