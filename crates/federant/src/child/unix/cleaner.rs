//! Removes files once this process has ended, however it ends.
//!
//! A shell outside our process group waits for the end of a pipe that only we hold open.

use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

/// Its input is the command's process id. A command that outlives us may write the files again.
const SCRIPT: &str = r#"
trap '' HUP INT QUIT TERM
read -r child; read -r _
while kill -0 "$child"; do command -p rm -rf -- "$@"; command -p sleep 1; done
command -p rm -rf -- "$@""#;

pub(super) struct Cleaner(Child);

impl Cleaner {
    pub(super) fn start(paths: &[PathBuf]) -> io::Result<Self> {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", SCRIPT, "sh"]).args(paths).process_group(0);
        shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().map(Self)
    }

    pub(super) fn follow(&mut self, command: &Child) {
        if let Some(pipe) = &mut self.0.stdin {
            let _ = writeln!(pipe, "{}", command.id());
        }
    }
}

impl Drop for Cleaner {
    /// Closes the pipe, and waits until the files are gone.
    fn drop(&mut self) {
        let _ = self.0.wait();
    }
}
