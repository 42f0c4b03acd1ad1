//! The workload's side: `token`, `exec`, `subject-token` and `credential-config`.

use super::Outcome;

#[derive(clap::Subcommand)]
pub(crate) enum Command {}

impl Command {
    pub(crate) fn run(self) -> anyhow::Result<Outcome> {
        match self {}
    }
}
