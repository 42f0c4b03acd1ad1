//! Whether some program has a file open for writing, on systems other than Linux.

use std::path::{Path, PathBuf};

pub(super) struct Writers;

impl Writers {
    pub(super) fn new() -> Self {
        Self
    }

    pub(super) fn follow(&mut self, _: &[PathBuf]) {}

    /// Windows refuses to open a file for readers alone while a writer has it.
    #[cfg(windows)]
    pub(super) fn have_open(&self, path: &Path) -> bool {
        use std::os::windows::fs::OpenOptionsExt;

        const FILE_SHARE_READ: u32 = 1;
        const ERROR_SHARING_VIOLATION: i32 = 32;
        let opened = std::fs::File::options().read(true).share_mode(FILE_SHARE_READ).open(path);
        opened.is_err_and(|error| error.raw_os_error() == Some(ERROR_SHARING_VIOLATION))
    }

    /// macOS tells only through `lsof`, which it ships. Its field `a` is the mode of access.
    #[cfg(not(windows))]
    pub(super) fn have_open(&self, path: &Path) -> bool {
        let mut lsof = std::process::Command::new("/usr/sbin/lsof");
        lsof.args(["-F", "a", "--"]).arg(path).output().is_ok_and(|listed| {
            listed.stdout.split(|byte| *byte == b'\n').any(|line| matches!(line, b"aw" | b"au"))
        })
    }
}
