//! `check`, `who`, `diff` and `report`: what holds for every request.

use super::Outcome;

#[derive(clap::Subcommand)]
pub(crate) enum Command {}

impl Command {
    pub(crate) fn run(self) -> anyhow::Result<Outcome> {
        match self {}
    }
}
