//! Tells which signals were sent to our whole process group.
//!
//! No system says so to the receiver. So an idle shell in the group reports each signal that it
//! gets. It is not a copy of this program, which `pkill federant` would signal too.

use std::io::{self, BufRead, BufReader, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

/// It takes this long only if the shell has been stopped.
const ANSWER_TIME: Duration = Duration::from_secs(5);

/// Prints each signal's number, and answers each line with an empty one. `read` fails both when a
/// signal interrupts it and at the end of its input.
const SCRIPT: &str = r#"
for signal; do trap "echo $signal; interrupted=1" "$signal"; done
while interrupted=; read -r _ && echo || [ "$interrupted" ]; do :; done"#;

pub(super) struct GroupSignals {
    shell: Child,
    socket: BufReader<UnixStream>,
}

impl GroupSignals {
    pub(super) fn watch(signals: &[i32]) -> io::Result<Self> {
        let (ours, theirs) = UnixStream::pair()?;
        ours.set_read_timeout(Some(ANSWER_TIME))?;
        let shell = Command::new("/bin/sh")
            .args(["-c", SCRIPT, "sh"])
            .args(signals.iter().map(i32::to_string))
            .env_clear()
            .stdin(OwnedFd::from(theirs.try_clone()?))
            .stdout(OwnedFd::from(theirs))
            .stderr(Stdio::null())
            .spawn()?;
        Ok(Self { shell, socket: BufReader::new(ours) })
    }

    /// The signals since the last call.
    pub(super) fn take(&mut self) -> io::Result<Vec<i32>> {
        self.socket.get_mut().write_all(b"\n")?;
        let mut signals = Vec::new();
        for line in (&mut self.socket).lines() {
            match line?.parse() {
                Ok(signal) => signals.push(signal),
                Err(_) => return Ok(signals),
            }
        }
        Err(io::ErrorKind::UnexpectedEof.into())
    }
}

impl Drop for GroupSignals {
    fn drop(&mut self) {
        let _ = self.shell.kill();
        let _ = self.shell.wait();
    }
}
