//! The console sends Ctrl-C to the child as well, so we need only outlive it.

use std::io;
use std::path::PathBuf;
use std::process::{Child, Command};
use std::sync::Arc;

use signal_hook::consts::SIGINT;

pub(super) struct Parent;

impl Parent {
    pub(super) fn new() -> io::Result<Self> {
        signal_hook::flag::register(SIGINT, Arc::default()).map(|_| Self)
    }

    /// Windows ends a job's processes together, so none of ours would be left to do it.
    pub(super) fn remove_afterwards(&mut self, _: &[PathBuf]) {}

    pub(super) fn spawn(&mut self, command: &mut Command) -> io::Result<Child> {
        command.spawn()
    }

    pub(super) fn wait(&mut self, mut child: Child) -> io::Result<i32> {
        Ok(child.wait()?.code().unwrap_or(1))
    }
}
