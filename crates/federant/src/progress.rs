//! A sign of life on the terminal while a large set-up is being worked on.

use std::io::{self, IsTerminal, Write};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

/// Back to the start of the line, and clear it.
const ERASE: &str = "\r\x1b[K";

struct Progress {
    activity: String,
    seconds: u32,
}

static CURRENT: Mutex<Option<Progress>> = Mutex::new(None);

/// Names what is going on. It shows after a second, and until the next thing is printed.
pub(crate) fn now(activity: impl Into<String>) {
    let activity = activity.into();
    match &mut *current() {
        Some(progress) => progress.activity = activity,
        idle if io::stderr().is_terminal() => {
            let ticking = thread::Builder::new().spawn(|| while tick() {});
            *idle = ticking.ok().map(|_| Progress { activity, seconds: 0 });
        }
        None => {}
    }
}

pub(crate) fn end() {
    if current().take().is_some_and(|progress| progress.seconds > 0) {
        let _ = write!(io::stderr(), "{ERASE}");
    }
}

/// Whether to go on.
fn tick() -> bool {
    thread::sleep(Duration::from_secs(1));
    let mut current = current();
    let Some(Progress { activity, seconds }) = current.as_mut() else { return false };
    *seconds += 1;
    write!(io::stderr(), "{ERASE}{activity}, {seconds} s").is_ok()
}

fn current() -> MutexGuard<'static, Option<Progress>> {
    CURRENT.lock().unwrap_or_else(PoisonError::into_inner)
}
