//! Runs a command as if it stood in our place: it gets our signals, and we end with its exit code.

#[cfg_attr(unix, path = "unix/mod.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod platform;

use std::io;
use std::path::PathBuf;
use std::process::Command;

use anyhow::anyhow;

use crate::commands::Outcome;
use crate::print;

/// Holds the signals that would end this process, from its creation until a child can take them.
/// Create it before anything that must be cleaned up.
pub(crate) struct Parent(platform::Parent);

impl Parent {
    pub(crate) fn new() -> io::Result<Self> {
        platform::Parent::new().map(Self)
    }

    /// Has `paths` removed even if this process is killed, so that no destructor runs.
    pub(crate) fn remove_afterwards(&mut self, paths: &[PathBuf]) {
        self.0.remove_afterwards(paths);
    }

    /// Blocks until `command` has ended. The exit codes are a shell's: 128 plus the number of a
    /// fatal signal, 127 if there is no such program, and 126 if it cannot be run.
    ///
    /// As PID 1 this reaps every child there is, so nothing else may wait for one meanwhile.
    pub(crate) fn run(mut self, command: &mut Command) -> io::Result<Outcome> {
        let code = match self.0.spawn(command) {
            Ok(child) => self.0.wait(child)?,
            Err(error) => {
                let code = if error.kind() == io::ErrorKind::NotFound { 127 } else { 126 };
                print::error(&anyhow!("cannot run {}: {error}", command.get_program().display()));
                code
            }
        };
        Ok(Outcome::Child(u8::try_from(code).unwrap_or(u8::MAX)))
    }
}
