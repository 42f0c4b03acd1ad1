//! `emulate` and `mint`.

mod emulate;
mod folder;
mod mint;
mod terraform;

use federant_emulator::Error;

use super::Outcome;
use crate::print::Mistakes;

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub(crate) enum Command {
    /// Stand in for Google's token and admin APIs on this machine, with no cloud account
    Emulate(Box<emulate::Emulate>),
    /// Print a made-up credential that the emulator accepts
    Mint(Box<mint::Mint>),
    #[command(hide = true)]
    EmulateTerraform(terraform::Terraform),
}

impl Command {
    pub(crate) fn run(self) -> anyhow::Result<Outcome> {
        let outcome = match self {
            Self::Emulate(command) => command.run(),
            Self::Mint(command) => command.run(),
            Self::EmulateTerraform(command) => command.run(),
        };
        outcome.map_err(|error| match error.downcast() {
            Ok(Error::Mistakes(problems)) => Mistakes(problems).into(),
            Ok(other) => other.into(),
            Err(other) => other,
        })
    }
}
