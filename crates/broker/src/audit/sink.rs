//! Where the audit log goes, and the thread's work of writing there.

use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use tokio::sync::{OwnedSemaphorePermit, oneshot};

/// After a write, records gather for this long, so that a busy broker makes few system calls.
const GATHER_TIME: Duration = Duration::from_millis(1);

/// Between attempts on a sink that is full or failing.
const PAUSE: Duration = Duration::from_millis(20);

/// What a sink says of itself without being written to.
#[derive(Clone, Copy, PartialEq, Eq)]
#[cfg_attr(not(unix), expect(dead_code))]
pub(super) enum SinkState {
    Writable,
    Full,
    Broken,
}

pub(super) struct Queued {
    pub(super) line: Vec<u8>,
    pub(super) _room: OwnedSemaphorePermit,
    /// Told once the line is written. If the receiver has gone before that, the line is left out.
    pub(super) written: Option<oneshot::Sender<()>>,
}

pub(super) struct Sink<W> {
    pub(super) output: W,
    pub(super) state: fn() -> SinkState,
    /// Set while writes fail, as on a full disk. They are tried until they succeed.
    pub(super) failing: Arc<AtomicBool>,
}

impl<W: Write> Sink<W> {
    pub(super) fn write_out(mut self, lines: &mpsc::Receiver<Queued>) {
        let mut bytes = Vec::new();
        while let Ok(first) = lines.recv() {
            let mut batch: Vec<Queued> = std::iter::once(first).chain(lines.try_iter()).collect();
            for queued in &mut batch {
                match queued.written.take() {
                    None => bytes.extend_from_slice(&queued.line),
                    Some(written) => {
                        self.write_all(&bytes);
                        bytes.clear();
                        self.write_unless_withdrawn(&queued.line, written);
                    }
                }
            }
            self.write_all(&bytes);
            bytes.clear();
            drop(batch);
            thread::sleep(GATHER_TIME);
        }
    }

    /// A write that blocks cannot be taken back, so it begins only once the sink has room.
    fn write_unless_withdrawn(&mut self, line: &[u8], written: oneshot::Sender<()>) {
        while !written.is_closed() {
            if (self.state)() != SinkState::Writable {
                thread::sleep(PAUSE);
            } else if let Some(rest) = self.write_some(line) {
                self.write_all(rest);
                let _ = written.send(());
                return;
            }
        }
    }

    fn write_all(&mut self, mut bytes: &[u8]) {
        while !bytes.is_empty() {
            bytes = self.write_some(bytes).unwrap_or(bytes);
        }
        while self.output.flush().is_err() {
            self.note_failure();
        }
        self.failing.store(false, Ordering::Relaxed);
    }

    /// What is left to write, or `None` if nothing could be written.
    fn write_some<'a>(&mut self, bytes: &'a [u8]) -> Option<&'a [u8]> {
        match self.output.write(bytes) {
            Ok(count) if count > 0 || bytes.is_empty() => return bytes.get(count..),
            // An output that does not block is only full.
            Err(error) if error.kind() == std::io::ErrorKind::WouldBlock => thread::sleep(PAUSE),
            Ok(_) | Err(_) => self.note_failure(),
        }
        None
    }

    fn note_failure(&self) {
        self.failing.store(true, Ordering::Relaxed);
        thread::sleep(PAUSE);
    }
}

#[cfg(unix)]
pub(super) fn state_of_stdout() -> SinkState {
    use rustix::event::{PollFd, PollFlags, Timespec, poll};

    let mut polled = [PollFd::from_borrowed_fd(rustix::stdio::stdout(), PollFlags::OUT)];
    let answered = poll(&mut polled, Some(&Timespec::default())).is_ok();
    let [events] = polled.map(|polled| polled.revents());
    if events.intersects(PollFlags::ERR | PollFlags::HUP) {
        SinkState::Broken
    } else if answered && events.is_empty() {
        SinkState::Full
    } else {
        SinkState::Writable
    }
}

/// Rust's runtime replaces a closed stdout with `/dev/null`, open for reading and writing. A shell's
/// `>/dev/null`, which somebody chose, is open for writing alone.
#[cfg(unix)]
pub(super) fn stdout_is_closed() -> bool {
    use rustix::fs::{FileType, OFlags, fcntl_getfl, fstat, stat};

    let stdout = rustix::stdio::stdout();
    let is_null = fstat(stdout).ok().zip(stat("/dev/null").ok()).is_some_and(|(ours, null)| {
        FileType::from_raw_mode(ours.st_mode).is_char_device() && ours.st_rdev == null.st_rdev
    });
    match fcntl_getfl(stdout).map(|flags| flags & OFlags::RWMODE) {
        Ok(OFlags::WRONLY) => false,
        Ok(OFlags::RDWR) => is_null,
        _ => true,
    }
}

#[cfg(not(unix))]
pub(super) fn state_of_stdout() -> SinkState {
    SinkState::Writable
}

#[cfg(not(unix))]
pub(super) fn stdout_is_closed() -> bool {
    false
}
