//! Whether some program has a file open for writing, on Linux.
//!
//! `/proc` shows every such program of our own user and container. inotify sees the others too,
//! but only from their first write after the broker started.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs;
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};

pub(super) struct Writers {
    events: Option<OwnedFd>,
    files: HashMap<PathBuf, Followed>,
}

struct Followed {
    /// This watch also works for a file that is mounted into a container by itself.
    file: Option<i32>,
    /// This one also sees a new file from its first byte.
    folder: Option<i32>,
    name: OsString,
    is_written_and_not_closed: bool,
}

impl Writers {
    pub(super) fn new() -> Self {
        let events = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok();
        Self { events, files: HashMap::new() }
    }

    /// Takes in the events since the last call, and watches whatever `paths` now lead to.
    pub(super) fn follow(&mut self, paths: &[PathBuf]) {
        let Some(events) = &self.events else { return };
        let mut buffer = [MaybeUninit::uninit(); 4096];
        let mut reader = inotify::Reader::new(events, &mut buffer);
        while let Ok(event) = reader.next() {
            self.files.values_mut().for_each(|file| file.note(&event));
        }

        let writes = WatchFlags::MODIFY | WatchFlags::CLOSE_WRITE;
        for path in paths {
            let Ok(real) = fs::canonicalize(path) else { continue };
            let (Some(folder), Some(name)) = (real.parent(), real.file_name()) else { continue };
            let replacements = WatchFlags::MOVED_TO | WatchFlags::DELETE;
            let folder = inotify::add_watch(events, folder, writes | replacements).ok();
            let earlier = self.files.get(path).filter(|it| it.folder == folder && it.name == name);
            let followed = Followed {
                file: inotify::add_watch(events, &real, writes).ok(),
                folder,
                name: name.to_owned(),
                is_written_and_not_closed: earlier.is_some_and(|it| it.is_written_and_not_closed),
            };
            self.files.insert(path.clone(), followed);
        }
    }

    pub(super) fn have_open(&self, path: &Path) -> bool {
        self.files.get(path).is_some_and(|file| file.is_written_and_not_closed)
            || fs::canonicalize(path).is_ok_and(|real| real.is_file() && is_open_in_proc(&real))
    }
}

impl Followed {
    fn note(&mut self, event: &inotify::Event<'_>) {
        let name = event.file_name().map(|name| name.to_bytes());
        let is_ours = Some(event.wd()) == self.file
            || (Some(event.wd()) == self.folder && name == Some(self.name.as_bytes()));
        // After lost events, a flag that stayed set would hold every change back for ever.
        if is_ours || event.events().contains(ReadFlags::QUEUE_OVERFLOW) {
            self.is_written_and_not_closed = event.events().contains(ReadFlags::MODIFY);
        }
    }
}

fn is_open_in_proc(real_path: &Path) -> bool {
    let entries = |folder: &Path| fs::read_dir(folder).into_iter().flatten().flatten();
    let mut descriptors = entries(Path::new("/proc"))
        .filter(|process| process.file_name().as_bytes().iter().all(u8::is_ascii_digit))
        .flat_map(|process| entries(&process.path().join("fd")));
    descriptors.any(|descriptor| {
        // The link's own mode says how the file was opened.
        fs::read_link(descriptor.path()).is_ok_and(|target| target == real_path)
            && descriptor.metadata().is_ok_and(|link| link.permissions().mode() & 0o200 != 0)
    })
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    /// The test's own process shows in `/proc`, so this looks at what the events alone say.
    #[test]
    fn events_show_a_writer_of_any_user_until_it_closes_the_file() {
        let folder = tempfile::tempdir().unwrap();
        let paths = [folder.path().join("federant.yaml")];
        fs::write(&paths[0], "old").unwrap();
        let mut writers = Writers::new();
        let mut is_written = || {
            writers.follow(&paths);
            writers.files[&paths[0]].is_written_and_not_closed
        };
        assert!(!is_written());
        for removes_it_first in [false, true] {
            if removes_it_first {
                fs::remove_file(&paths[0]).unwrap();
            }
            let mut file = fs::File::create(&paths[0]).unwrap();
            file.write_all(b"half").unwrap();
            assert!(is_written() && is_written());
            drop(file);
            assert!(!is_written());
        }
    }
}
