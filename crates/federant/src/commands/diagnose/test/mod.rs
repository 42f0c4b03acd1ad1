//! `federant test`: requests that must be allowed or refused.

mod file;
mod junit;

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::Context;
use federant_analysis::explain::{Explainer, Explanation};
use federant_core::text::printable;
use federant_core::{Diagnostic, Policy, Stage};
use serde::Serialize;

use super::render::{self, BAD, BOLD, DIM, GOOD, UNSURE};
use crate::commands::Outcome;
use crate::inputs::ReadOptions;
use crate::print::{self, Mistakes};
use file::{Expectation, TestCase};

#[derive(clap::Args)]
#[command(
    after_help = "Exit codes: 0 all passed, 1 some failed, 2 bad usage or unreadable input, \
                        3 none failed but some are unknown."
)]
pub(crate) struct Test {
    /// A federant.yaml, a Terraform folder or file, the output of `terraform show -json`, or
    /// gcloud's JSON exports. Several are combined
    #[arg(value_name = "SETUP", required = true, num_args = 1..)]
    setup: Vec<PathBuf>,
    /// A YAML file of requests, each with the verdict that it must get
    #[arg(value_name = "TESTS")]
    tests: PathBuf,
    /// How to print the results
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// Also write a JUnit report to this file
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    #[command(flatten)]
    options: ReadOptions,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
    Junit,
}

#[derive(Serialize)]
struct Report {
    passed: usize,
    failed: usize,
    unknown: usize,
    tests: Vec<TestResult>,
}

#[derive(Serialize)]
struct TestResult {
    name: String,
    file: String,
    line: usize,
    status: Status,
    /// What was expected and what came of it, in one clause.
    message: String,
    explanation: Explanation,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Status {
    Passed,
    Failed,
    Unknown,
}

impl Test {
    pub(super) fn run(self) -> anyhow::Result<Outcome> {
        let cases = file::read(&self.tests)?;
        let mut mentioned: Vec<_> =
            cases.iter().flat_map(|case| case.question.mentioned()).collect();
        let mut seen = HashSet::new();
        mentioned.retain(|name| seen.insert(name.clone()));
        let mentioned: Vec<_> = mentioned.iter().map(String::as_str).collect();
        let setup = self.options.read_for(&self.setup, &mentioned)?;
        let (policy, _) = Policy::compile(&setup);
        let report = Report::of(cases, &Explainer::new(&setup, &policy))?;

        if let Some(path) = &self.junit {
            std::fs::write(path, junit::document(&report) + "\n")
                .with_context(|| format!("cannot write {}", path.display()))?;
        }
        match self.format {
            Format::Text => print::data(report.text())?,
            Format::Json => print::json(&report)?,
            Format::Junit => print::data_verbatim(junit::document(&report))?,
        }
        Ok(match report {
            Report { failed: 1.., .. } => Outcome::Failure,
            Report { unknown: 1.., .. } => Outcome::Unknown,
            _ => Outcome::Success,
        })
    }
}

impl Report {
    fn of(cases: Vec<TestCase>, explainer: &Explainer<'_>) -> Result<Self, Mistakes> {
        let (mut tests, mut problems) = (Vec::new(), Vec::new());
        for TestCase { name, question, expectation } in cases {
            match question.ask(explainer) {
                Ok(explanation) => {
                    let (status, message) = judge(expectation, &explanation);
                    let (file, line) = (name.span.file().to_owned(), name.span.line());
                    tests.push(TestResult {
                        name: name.value,
                        file,
                        line,
                        status,
                        message,
                        explanation,
                    });
                }
                Err(error) => problems.push(Diagnostic::error(&name.span, error.to_string())),
            }
        }
        if !problems.is_empty() {
            return Err(Mistakes(problems));
        }
        let count = |status| tests.iter().filter(|test| test.status == status).count();
        let [passed, failed, unknown] =
            [Status::Passed, Status::Failed, Status::Unknown].map(count);
        Ok(Self { passed, failed, unknown, tests })
    }

    fn text(&self) -> String {
        let width = self.tests.iter().map(|test| test.name.chars().count()).max();
        let width = width.unwrap_or_default().min(48);
        let lines: Vec<_> = self.tests.iter().map(|test| test.line(width)).collect();
        let troubled = self.tests.iter().filter(|test| test.status != Status::Passed);
        let details = troubled.map(|test| {
            let title = printable(&format!("---- {} ({}:{})", test.name, test.file, test.line));
            format!("{BOLD}{title}{BOLD:#}\n\n{}", test.diagnosis())
        });
        let mut assumptions: Vec<_> =
            self.tests.iter().flat_map(|test| &test.explanation.assumptions).collect();
        assumptions.sort();
        assumptions.dedup();
        let assumptions: Vec<_> = assumptions.into_iter().cloned().collect();
        let Self { passed, failed, unknown, .. } = self;
        let totals = format!("{BOLD}{passed} passed, {failed} failed, {unknown} unknown{BOLD:#}");
        let closing = [render::list("Assumed:", &assumptions), totals];
        render::paragraphs(std::iter::once(lines.join("\n")).chain(details).chain(closing))
    }
}

impl TestResult {
    fn line(&self, width: usize) -> String {
        let (style, status) = match self.status {
            Status::Passed => (GOOD, "ok"),
            Status::Failed => (BAD, "FAILED"),
            Status::Unknown => (UNSURE, "unknown"),
        };
        let (name, message) = (printable(&self.name), printable(&self.message));
        format!("{style}{status:<7}{style:#}  {name:width$}  {DIM}{message}{DIM:#}")
    }

    /// As `explain` gives it, less what would be the same for every test.
    fn diagnosis(&self) -> String {
        let (assumptions, outside_causes) = (Vec::new(), Vec::new());
        render::explanation(&Explanation {
            assumptions,
            outside_causes,
            ..self.explanation.clone()
        })
    }
}

fn judge(expectation: Expectation, explanation: &Explanation) -> (Status, String) {
    let got = render::verdict(explanation.allowed, explanation.stage);
    let step = |stage| explanation.steps.iter().filter(move |step| Some(step.stage) == stage);
    let why = step(explanation.stage).map(|step| format!(": {}", step.summary)).collect::<String>();
    // Any caller is refused by a provider or an account that is not there.
    let misaddressed = explanation.steps.iter().find(|step| {
        step.diagnoses.iter().any(|diagnosis| match step.stage {
            Stage::Provider => {
                diagnosis.reason != "disabled" && diagnosis.reason != "unknown-value"
            }
            _ => matches!(
                diagnosis.reason,
                "no-such-account" | "undeclared-account" | "undeclared-resource"
            ),
        })
    });
    let unexpected =
        |expected| (Status::Failed, format!("should be {expected}, but is {got}{why}"));
    match (expectation, explanation.allowed, misaddressed) {
        (_, None, _) => (Status::Unknown, format!("{got}{why}")),
        (Expectation::Allowed, Some(true), _) => (Status::Passed, got),
        (Expectation::Allowed, Some(false), _) => unexpected("allowed".to_owned()),
        (Expectation::Refused(stage), Some(allowed), _)
            if allowed || stage.is_some_and(|stage| Some(stage) != explanation.stage) =>
        {
            unexpected(render::verdict(Some(false), stage))
        }
        (Expectation::Refused(None), _, Some(step)) => (
            Status::Failed,
            format!(
                "this proves nothing, as {}; if that is the point, say so with `stage`",
                step.summary
            ),
        ),
        (Expectation::Refused(_), ..) => (Status::Passed, format!("{got}{why}")),
    }
}
