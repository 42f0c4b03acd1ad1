//! Files that are loaded again when they change, and never while they are being written: half of a
//! set-up can be valid and yet lack a condition.
//!
//! It polls, because file events do not cross Kubernetes' symlink swaps or Cloud Run's volumes.

#[cfg_attr(not(target_os = "linux"), path = "writers_elsewhere.rs")]
mod writers;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};
use std::{fs, thread};

use aws_lc_rs::digest::{SHA256, digest};

use writers::Writers;

/// How often to call [`WatchedFiles::load_if_changed`].
pub const POLL: Duration = Duration::from_millis(400);

/// How long a start waits for a writer to finish.
const PATIENCE: Duration = Duration::from_secs(10);

/// For this long after a change, contents are compared too: a second change may get the same
/// timestamps, which some file systems round to 2 s. To read at every poll would cost a call to
/// Secret Manager on Cloud Run.
const TIMESTAMP_RESOLUTION: Duration = Duration::from_secs(3);

pub struct WatchedFiles {
    paths: Vec<PathBuf>,
    writers: Writers,
    seen: Vec<Option<Version>>,
    last_change: Instant,
    loaded: Vec<Option<Version>>,
}

#[derive(Debug, thiserror::Error)]
#[error("another program still has {} open for writing", .0.display())]
pub struct BeingWritten(PathBuf);

#[derive(Clone, PartialEq)]
struct Version {
    stamp: Stamp,
    /// `None` if it cannot be read.
    sha256: Option<Vec<u8>>,
}

#[derive(Clone, PartialEq)]
struct Stamp {
    real_path: PathBuf,
    length: u64,
    modified: Option<SystemTime>,
    /// The inode and its time of change, which unlike `modified` no writer can set.
    #[cfg(unix)]
    inode: (u64, i64, i64),
}

impl WatchedFiles {
    pub fn new(paths: Vec<PathBuf>) -> Self {
        let (seen, loaded) = (Vec::new(), Vec::new());
        Self { paths, writers: Writers::new(), seen, last_change: Instant::now(), loaded }
    }

    /// The first load, which waits a while for any writer.
    pub fn load<T>(&mut self, load: impl Fn() -> T) -> Result<T, BeingWritten> {
        let start = Instant::now();
        loop {
            self.look();
            match self.load_whole(&load) {
                Ok(Some(loaded)) => return Ok(loaded),
                Err(busy) if start.elapsed() > PATIENCE => return Err(busy),
                Ok(None) | Err(_) => thread::sleep(POLL),
            }
        }
    }

    /// Loads if the files differ from those last loaded, and have been left alone for one poll.
    pub fn load_if_changed<T>(&mut self, load: impl Fn() -> T) -> Result<Option<T>, BeingWritten> {
        if self.look() || self.seen == self.loaded {
            return Ok(None);
        }
        self.load_whole(load)
    }

    /// Gives `None` if a file changed while it was being read.
    fn load_whole<T>(&mut self, load: impl Fn() -> T) -> Result<Option<T>, BeingWritten> {
        if let Some(path) = self.paths.iter().find(|path| self.writers.have_open(path)) {
            return Err(BeingWritten(path.clone()));
        }
        let loaded = load();
        if self.look() {
            return Ok(None);
        }
        self.loaded.clone_from(&self.seen);
        Ok(Some(loaded))
    }

    /// Looks at the files, and tells whether they have changed since the last look.
    fn look(&mut self) -> bool {
        let trusts_stamps = cfg!(unix) && self.last_change.elapsed() > TIMESTAMP_RESOLUTION;
        let version = |path: &PathBuf| {
            let stamp = Stamp::of(path)?;
            let same = self.seen.iter().flatten().find(|seen| trusts_stamps && seen.stamp == stamp);
            let sha256 = same.and_then(|same| same.sha256.clone()).or_else(|| {
                fs::read(path).ok().map(|bytes| digest(&SHA256, &bytes).as_ref().to_vec())
            });
            Some(Version { stamp, sha256 })
        };
        let versions: Vec<_> = self.paths.iter().map(version).collect();
        self.writers.follow(&self.paths);
        let has_changed = versions != self.seen;
        if has_changed {
            (self.seen, self.last_change) = (versions, Instant::now());
        }
        has_changed
    }
}

impl Stamp {
    fn of(path: &Path) -> Option<Self> {
        #[cfg(unix)]
        use std::os::unix::fs::MetadataExt;

        // A pipe cannot be read twice.
        let metadata = fs::metadata(path).ok().filter(fs::Metadata::is_file)?;
        Some(Self {
            real_path: fs::canonicalize(path).ok()?,
            length: metadata.len(),
            modified: metadata.modified().ok(),
            #[cfg(unix)]
            inode: (metadata.ino(), metadata.ctime(), metadata.ctime_nsec()),
        })
    }
}
