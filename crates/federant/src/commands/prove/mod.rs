//! `check`, `who`, `diff` and `report`: what holds for every request.

mod base;
mod check;
mod diff;
mod report;
mod who;

use std::path::Path;

use federant_analysis::Analysis;
use federant_analysis::findings::{Finding, apply_waivers};
use federant_core::text::printable;
use federant_core::{Diagnostic, Policy, Setup};

use super::Outcome;
use crate::print;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Find what lets strangers in, and what cannot work
    Check(Box<check::Check>),
    /// Say who can reach each service account and resource
    Who(Box<who::Who>),
    /// Prove a change to be the same, narrower or wider
    Diff(Box<diff::Diff>),
    /// Write the trust graph and the findings as one HTML page
    Report(Box<report::Report>),
}

impl Command {
    pub(crate) fn run(self) -> anyhow::Result<Outcome> {
        match self {
            Self::Check(command) => command.run(),
            Self::Who(command) => command.run(),
            Self::Diff(command) => command.run(),
            Self::Report(command) => command.run(),
        }
    }
}

/// A set-up with what compiling it gives.
struct Compiled {
    setup: Setup,
    policy: Policy,
    problems: Vec<Diagnostic>,
}

impl Compiled {
    fn new(setup: Setup) -> Self {
        let (policy, problems) = Policy::compile(&setup);
        Self { setup, policy, problems }
    }

    fn analysis(&self) -> Analysis<'_> {
        Analysis::new(&self.setup, &self.policy, chrono::Utc::now())
    }

    /// With those that a comment waives marked as such.
    fn findings(&self, analysis: &Analysis<'_>) -> Vec<Finding> {
        let mut findings = analysis.check(&self.problems);
        apply_waivers(&mut findings, |name| {
            let file = Some(Path::new(name)).filter(|path| path.is_file())?;
            federant_setup::text::read_file(file).ok()
        });
        findings
    }

    fn assumptions(&self) -> Vec<String> {
        self.setup.assumptions.iter().map(|assumption| assumption.value.to_string()).collect()
    }

    /// For an answer that has no findings to show the mistakes that it rests on.
    fn assumptions_and_mistakes(&self) -> Vec<String> {
        let mistakes = self.problems.iter().filter(|problem| problem.is_error()).map(|problem| {
            format!(
                "{} is applied as written, though it is invalid: {}",
                problem.span, problem.message
            )
        });
        self.assumptions().into_iter().chain(mistakes).collect()
    }
}

/// For output that has no place of its own for them.
fn tell_assumptions(assumptions: &[String]) {
    for assumption in assumptions {
        print::status(format_args!("assumed: {}", printable(assumption)));
    }
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
