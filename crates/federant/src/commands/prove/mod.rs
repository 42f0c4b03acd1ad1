//! `check`, `who`, `diff` and `report`: what holds for every request.

mod base;
mod check;
mod diff;
mod fix;
mod report;
mod who;

use super::Outcome;

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub(crate) enum Command {
    /// Find what lets strangers in, and what cannot work
    Check(Box<check::Check>),
    /// Say who can reach each service account and resource
    Who(Box<who::Who>),
    /// Prove a change to be the same, narrower or wider
    Diff(Box<diff::Diff>),
    /// Write who can get in, and the findings, as one HTML page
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
