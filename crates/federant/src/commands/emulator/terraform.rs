//! What the emulator's `terraform` and `tofu` scripts run.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;

use anyhow::anyhow;
use federant_emulator::Trial;

use crate::commands::Outcome;
use crate::print;

/// A shell's exit code for a program that it cannot find.
const NOT_FOUND: u8 = 127;

#[derive(clap::Args)]
pub(crate) struct Terraform {
    #[arg(long)]
    dir: PathBuf,
    #[arg(long)]
    allow_effect: Vec<String>,
    program: String,
    #[arg(last = true)]
    arguments: Vec<OsString>,
}

impl Terraform {
    pub(crate) fn run(self) -> anyhow::Result<Outcome> {
        let Self { dir, allow_effect: allowed_effects, program, arguments } = self;
        match (Trial { dir, program: program.clone(), arguments, allowed_effects }).prepare()? {
            Some(command) => take_over(command),
            None => {
                print::error(&anyhow!("`{program}` is not on the PATH"));
                Ok(Outcome::Child(NOT_FOUND))
            }
        }
    }
}

/// The real program replaces this process, so that each signal reaches it directly.
#[cfg(unix)]
fn take_over(mut command: Command) -> anyhow::Result<Outcome> {
    let error = std::os::unix::process::CommandExt::exec(&mut command);
    Err(anyhow!("cannot run {}: {error}", command.get_program().display()))
}

#[cfg(not(unix))]
fn take_over(mut command: Command) -> anyhow::Result<Outcome> {
    Ok(crate::child::Parent::new()?.run(&mut command)?)
}
