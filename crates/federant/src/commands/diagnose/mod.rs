//! `explain` and `test`: the verdict on one request, and why.

pub(crate) mod claims;
mod error;
mod explain;
mod jobs;
mod test;

use super::Outcome;

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub(crate) enum Command {
    /// Say whether a request is allowed, why, and what the narrowest fix is
    Explain(Box<explain::Explain>),
    /// Check that a list of requests is allowed or refused as it should be
    Test(Box<test::Test>),
}

impl Command {
    pub(crate) fn run(self) -> anyhow::Result<Outcome> {
        match self {
            Self::Explain(command) => command.run(),
            Self::Test(command) => command.run(),
        }
    }
}
