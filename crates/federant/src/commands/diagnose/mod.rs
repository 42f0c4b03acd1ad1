//! `explain` and `test`: the verdict on one request, and why.

use super::Outcome;

#[derive(clap::Subcommand)]
pub(crate) enum Command {}

impl Command {
    pub(crate) fn run(self) -> anyhow::Result<Outcome> {
        match self {}
    }
}
