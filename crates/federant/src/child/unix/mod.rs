//! The command stays in our process group, so that the terminal and job control treat it as if we
//! were not there. A signal for the group then reaches it directly, and only the others are passed
//! on: Terraform takes a second signal as the order to quit without saving its state.

mod cleaner;
mod group_signals;

use std::collections::BTreeSet;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command};
use std::time::Duration;
use std::{fs, io, thread};

use rustix::process::{self, Pid, Signal, WaitOptions};
use signal_hook::consts::signal::*;
use signal_hook::iterator::SignalsInfo;
use signal_hook::iterator::exfiltrator::WithOrigin;
use signal_hook::low_level::siginfo::Origin;

use cleaner::Cleaner;
use group_signals::GroupSignals;

const PASSED_ON: [i32; 15] = [
    SIGHUP, SIGINT, SIGQUIT, SIGABRT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGVTALRM, SIGPROF,
    SIGXCPU, SIGXFSZ, SIGWINCH, SIGTSTP, SIGCONT,
];

/// `timeout` and systemd signal their own child first, and the rest of its group a moment later.
const TIME_TO_REACH_THE_GROUP: Duration = Duration::from_millis(50);

pub(super) struct Parent {
    signals: SignalsInfo<WithOrigin>,
    /// `None` on a system without a shell.
    group: Option<GroupSignals>,
    cleaner: Option<Cleaner>,
}

impl Parent {
    pub(super) fn new() -> io::Result<Self> {
        let ignored = ignored_signals().unwrap_or_default();
        let mut passed_on = PASSED_ON.to_vec();
        passed_on.retain(|signal| ignored & (1 << (signal - 1)) == 0);
        let signals = SignalsInfo::new(passed_on.iter().chain(&[SIGCHLD]))?;
        Ok(Self { signals, group: GroupSignals::watch(&passed_on).ok(), cleaner: None })
    }

    pub(super) fn remove_afterwards(&mut self, paths: &[PathBuf]) {
        self.cleaner = Cleaner::start(paths).ok();
    }

    pub(super) fn spawn(&mut self, command: &mut Command) -> io::Result<Child> {
        // What the group has had so far did not reach the command, so it must be passed on.
        if self.group_signals().is_none() && fs::File::open("/dev/tty").is_err() {
            // We cannot tell whom a signal was for, so all must go through us.
            command.process_group(0);
        }
        let child = command.spawn()?;
        if let Some(cleaner) = &mut self.cleaner {
            cleaner.follow(&child);
        }
        Ok(child)
    }

    pub(super) fn wait(&mut self, child: Child) -> io::Result<i32> {
        let child = Pid::from_child(&child);
        loop {
            let received: Vec<Origin> = self.signals.wait().filter(is_passed_on).collect();
            if !received.is_empty() {
                self.pass_on(received, child);
            }
            if let Some(code) = reap(child)? {
                return Ok(code);
            }
        }
    }

    fn pass_on(&mut self, mut received: Vec<Origin>, child: Pid) {
        thread::sleep(TIME_TO_REACH_THE_GROUP);
        let mut for_group = BTreeSet::new();
        // More may come while we ask, and the two lists must cover the same time.
        loop {
            for_group.extend(self.group_signals().unwrap_or_else(|| sent_by_terminal(&received)));
            let known = received.len();
            received.extend(self.signals.pending().filter(is_passed_on));
            if received.len() == known {
                break;
            }
        }
        let mut missed: BTreeSet<i32> = received.iter().map(|origin| origin.signal).collect();
        // Their order is not known, and the wrong one would leave the command stopped.
        if missed.contains(&SIGCONT) {
            missed.remove(&SIGTSTP);
        }
        if is_in_our_group(child) {
            missed.retain(|signal| !for_group.contains(signal));
        }
        for signal in missed.into_iter().filter_map(Signal::from_named_raw) {
            // A child that has changed its user may be out of our reach.
            let _ = process::kill_process(child, signal);
        }
    }

    /// The signals that the whole group has had since the last call, if that can be known.
    fn group_signals(&mut self) -> Option<Vec<i32>> {
        let signals = self.group.as_mut()?.take().ok();
        if signals.is_none() {
            self.group = None;
        }
        signals
    }
}

fn is_passed_on(origin: &Origin) -> bool {
    origin.signal != SIGCHLD
}

/// A group that began outside our PID namespace has the number 0, at which rustix's calls panic.
fn is_in_our_group(child: Pid) -> bool {
    use nix::unistd::{Pid, getpgid};
    getpgid(Some(Pid::from_raw(child.as_raw_pid()))) == getpgid(None)
}

/// A terminal always signals the whole group.
fn sent_by_terminal(received: &[Origin]) -> Vec<i32> {
    let by_kernel = received.iter().filter(|origin| origin.process.is_none());
    let signals = by_kernel.map(|origin| origin.signal);
    signals.filter(|signal| [SIGINT, SIGQUIT, SIGTSTP, SIGWINCH].contains(signal)).collect()
}

/// The child inherits these, as `nohup` intends, provided that we set no handler for them.
fn ignored_signals() -> Option<u64> {
    let status = fs::read_to_string("/proc/self/status").ok()?;
    let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"))?;
    u64::from_str_radix(mask.trim(), 16).ok()
}

/// The exit code of `child`, if it has ended. If it is suspended, we stop too, since that is what
/// the user's shell waits for.
fn reap(child: Pid) -> io::Result<Option<i32>> {
    let options = WaitOptions::NOHANG | WaitOptions::UNTRACED;
    let next_changed = || match process::getpid() {
        Pid::INIT => process::wait(options),
        _ => process::waitpid(Some(child), options),
    };
    while let Some((changed, status)) = next_changed()? {
        if changed != child {
            continue;
        }
        match status.stopping_signal() {
            Some(SIGTSTP) => signal_hook::low_level::raise(SIGSTOP)?,
            Some(_) => {}
            None => {
                return Ok(status.exit_status().or(status.terminating_signal().map(|n| 128 + n)));
            }
        }
    }
    Ok(None)
}
