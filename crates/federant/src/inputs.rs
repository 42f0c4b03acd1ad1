//! The arguments that name a set-up, shared by every command that reads one.

use std::path::PathBuf;

use federant_core::source::Source;
use federant_core::{Problem, Setup};
use federant_setup::{config, text};

use crate::print::Mistakes;

#[derive(clap::Args)]
pub(crate) struct SetupArgs {
    /// A federant.yaml
    #[arg(value_name = "SETUP")]
    path: PathBuf,
}

impl SetupArgs {
    /// Fails if an input cannot be read. Whether its values are valid is not judged here.
    pub(crate) fn read(&self) -> anyhow::Result<Setup> {
        let source = Source::new(self.path.display().to_string(), text::read_file(&self.path)?);
        let (setup, problems) = config::read(&source);
        if problems.iter().any(Problem::is_error) {
            return Err(Mistakes(problems).into());
        }
        Ok(setup)
    }
}
