//! `completions` and `man`: help in the forms that shells and `man` read.

use std::path::PathBuf;

use anyhow::Context;
use clap_complete::Shell;

use super::Outcome;
use crate::print;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Print a completion script for a shell
    Completions { shell: Shell },
    /// Write the man pages into a folder
    Man { folder: PathBuf },
}

impl Command {
    pub(crate) fn run(self, mut cli: clap::Command) -> anyhow::Result<Outcome> {
        match self {
            Self::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut cli, "federant", &mut script);
                print::data(String::from_utf8(script)?.trim_end())?;
            }
            Self::Man { folder } => std::fs::create_dir_all(&folder)
                .and_then(|()| clap_mangen::generate_to(cli, &folder))
                .with_context(|| format!("cannot write into {}", folder.display()))?,
        }
        Ok(Outcome::Success)
    }
}
