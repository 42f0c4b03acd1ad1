//! `emulate` and `mint`.

mod emulate;
mod mint;
mod terraform;

use std::path::Path;

use federant_core::source::Source;
use federant_emulator::{Emulator, Error};
use federant_setup::{config, text};

use super::Outcome;
use crate::print::{self, Mistakes};

const USUAL_DIR: &str = ".federant";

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

/// Keeps what the state in `dir` marks as sensitive out of all that is printed, its mistakes included.
fn conceal_saved_values(dir: &Path) {
    if let Ok(text) = text::read_file(&Emulator::state_file(dir)) {
        let (setup, _) = config::read(&Source::new("the saved state", text));
        print::conceal(&setup);
    }
}
