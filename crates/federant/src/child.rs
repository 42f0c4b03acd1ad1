//! Runs a command as if it stood in our place: it gets our signals, and we end with its exit code.

use std::io;
use std::process::Command;

use anyhow::anyhow;

use crate::commands::Outcome;
use crate::print;

/// Holds the signals that would end this process, from its creation until a child can take them.
/// Create it before anything that must be cleaned up.
pub(crate) struct Parent(platform::Signals);

impl Parent {
    pub(crate) fn new() -> io::Result<Self> {
        platform::listen().map(Self)
    }

    /// Blocks until `command` has ended. The exit codes are a shell's: 128 plus the number of a
    /// fatal signal, 127 if there is no such program, and 126 if it cannot be run.
    ///
    /// As PID 1 this reaps every child there is, so nothing else may wait for one meanwhile.
    pub(crate) fn run(mut self, command: &mut Command) -> io::Result<Outcome> {
        let code = match command.spawn() {
            Ok(child) => platform::wait(child, &mut self.0)?,
            Err(error) => {
                let code = if error.kind() == io::ErrorKind::NotFound { 127 } else { 126 };
                print::error(&anyhow!("cannot run {}: {error}", command.get_program().display()));
                code
            }
        };
        Ok(Outcome::Child(u8::try_from(code).unwrap_or(u8::MAX)))
    }
}

#[cfg(unix)]
mod platform {
    use std::io;
    use std::process::Child;

    use rustix::process::{self, Pid, Signal, WaitOptions};
    use signal_hook::consts::{
        SIGALRM, SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2,
    };
    use signal_hook::iterator::SignalsInfo;
    use signal_hook::iterator::exfiltrator::WithOrigin;

    pub(super) type Signals = SignalsInfo<WithOrigin>;

    pub(super) fn listen() -> io::Result<Signals> {
        let ignored = ignored_signals().unwrap_or_default();
        let passed_on = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM]
            .into_iter()
            .filter(|signal| ignored & (1 << (signal - 1)) == 0);
        Signals::new(passed_on.chain([SIGCHLD]))
    }

    /// The child inherits these, as `nohup` intends, provided that we set no handler for them.
    fn ignored_signals() -> Option<u64> {
        let status = std::fs::read_to_string("/proc/self/status").ok()?;
        let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"))?;
        u64::from_str_radix(mask.trim(), 16).ok()
    }

    pub(super) fn wait(child: Child, signals: &mut Signals) -> io::Result<i32> {
        let child = Pid::from_child(&child);
        loop {
            for origin in signals.wait() {
                // The terminal has told the child itself, and Terraform takes a second Ctrl-C as
                // the order to quit without saving its state.
                let from_keyboard =
                    matches!(origin.signal, SIGINT | SIGQUIT) && origin.process.is_none();
                if origin.signal == SIGCHLD {
                    if let Some(code) = reap(child)? {
                        return Ok(code);
                    }
                } else if !from_keyboard && let Some(signal) = Signal::from_named_raw(origin.signal)
                {
                    // A child that has changed its user may be out of our reach.
                    let _ = process::kill_process(child, signal);
                }
            }
        }
    }

    /// The exit code of `child`, if it has ended.
    fn reap(child: Pid) -> io::Result<Option<i32>> {
        let next_ended = || match process::getpid() {
            Pid::INIT => process::wait(WaitOptions::NOHANG),
            _ => process::waitpid(Some(child), WaitOptions::NOHANG),
        };
        while let Some((ended, status)) = next_ended()? {
            if ended == child {
                return Ok(status.exit_status().or(status.terminating_signal().map(|n| 128 + n)));
            }
        }
        Ok(None)
    }
}

#[cfg(windows)]
mod platform {
    use std::io;
    use std::process::Child;
    use std::sync::Arc;

    use signal_hook::SigId;
    use signal_hook::consts::SIGINT;

    pub(super) type Signals = SigId;

    /// The console sends Ctrl-C to the child as well, so we need only outlive it.
    pub(super) fn listen() -> io::Result<Signals> {
        signal_hook::flag::register(SIGINT, Arc::default())
    }

    pub(super) fn wait(mut child: Child, _: &mut Signals) -> io::Result<i32> {
        Ok(child.wait()?.code().unwrap_or(1))
    }
}
