//! `DIR`: everything that the emulator keeps. Only its owner can read the files in it.

use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use tempfile::NamedTempFile;

use crate::Error;

/// It also marks the folder as an emulator's.
const LOCK: &str = "emulator.lock";

pub(crate) const SETUP: &str = "federant.yaml";
pub(crate) const NOTES: &str = "state.json";
pub(crate) const ENV: &str = "env";
pub(crate) const AUTHORITY: &str = "ca.pem";
pub(crate) const BUNDLE: &str = "ca-bundle.pem";
pub(crate) const ADMIN_CREDENTIALS: &str = "admin-credentials.json";
pub(crate) const PAGE: &str = "page.html";
pub(crate) const PORTS: &str = "ports.json";
pub(crate) const GCLOUD: &str = "gcloud";
pub(crate) const KEYS: &str = "keys";
pub(crate) const OBJECTS: &str = "storage-objects";
pub(crate) const TRIAL: &str = "terraform-trial";

const OWN_NAMES: [&str; 12] = [
    SETUP,
    NOTES,
    ENV,
    AUTHORITY,
    BUNDLE,
    ADMIN_CREDENTIALS,
    PAGE,
    PORTS,
    GCLOUD,
    KEYS,
    OBJECTS,
    TRIAL,
];

const GIT_IGNORE: &str = ".gitignore";

#[derive(Clone)]
pub(crate) struct Folder(PathBuf);

/// Keeps other emulators out until the process ends, however it ends.
pub(crate) struct Lock {
    _file: File,
}

impl Folder {
    /// Takes the folder for this process, and creates it if need be.
    pub(crate) fn claim(path: &Path) -> Result<(Self, Lock), Error> {
        let is_new = !path.exists();
        create_private(path).map_err(|cause| Error::file(path, cause))?;
        let folder = Self(std::path::absolute(path)?);
        let lock = folder.path(LOCK);
        let taken = OWN_NAMES.into_iter().find(|name| folder.path(name).exists());
        if let Some(name) = taken.filter(|_| !lock.exists()) {
            return Err(Error::Foreign(path.join(name)));
        }

        let file = File::create(&lock).map_err(|cause| Error::file(&lock, cause))?;
        file.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => Error::InUse(path.to_owned()),
            TryLockError::Error(cause) => Error::file(&lock, cause),
        })?;
        if is_new {
            folder.write(GIT_IGNORE, "*\n")?;
        }
        folder.hide_from_git().map_err(|cause| Error::file(&folder.path(GIT_IGNORE), cause))?;
        Ok((folder, Lock { _file: file }))
    }

    /// The keys must not be committed, in whichever repository the folder lies. Other files that were
    /// in the folder stay in Git's view, and an ignore file that was there only gains lines.
    fn hide_from_git(&self) -> io::Result<()> {
        let mut file =
            File::options().read(true).append(true).create(true).open(self.path(GIT_IGNORE))?;
        let mut earlier = Vec::new();
        file.read_to_end(&mut earlier)?;
        let earlier = String::from_utf8_lossy(&earlier);
        if earlier.trim() == "*" {
            return Ok(());
        }
        let backups = [SETUP, NOTES].map(|name| format!("/{name}.bak*"));
        let own_file = earlier.is_empty().then_some(GIT_IGNORE);
        let names = OWN_NAMES.into_iter().chain([LOCK]).chain(own_file);
        let missing: String = (names.map(|name| format!("/{name}")).chain(backups))
            .filter(|pattern| !earlier.lines().any(|line| line == pattern))
            .map(|pattern| pattern + "\n")
            .collect();
        let is_mid_line = !earlier.is_empty() && !earlier.ends_with('\n') && !missing.is_empty();
        write!(file, "{}{missing}", if is_mid_line { "\n" } else { "" })
    }

    /// Copies the state and its notes to names that no earlier backup has, and returns the state's.
    pub(crate) fn back_up(&self) -> Result<PathBuf, Error> {
        let mut suffix = ".bak".to_owned();
        for number in 2.. {
            if [SETUP, NOTES].iter().all(|name| !self.path(&format!("{name}{suffix}")).exists()) {
                break;
            }
            suffix = format!(".bak.{number}");
        }
        for name in [SETUP, NOTES] {
            if let Some(text) = self.read(name)? {
                self.write(&format!("{name}{suffix}"), text)?;
            }
        }
        Ok(self.path(&format!("{SETUP}{suffix}")))
    }

    /// A folder that an emulator has set up, and may be running in.
    pub(crate) fn visit(path: &Path) -> Result<Self, Error> {
        let folder = Self(std::path::absolute(path)?);
        is_emulators(folder.root()).then_some(folder).ok_or_else(|| Error::NeverRan(path.into()))
    }

    pub(crate) fn root(&self) -> &Path {
        &self.0
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.join(name)
    }

    pub(crate) fn read(&self, name: &str) -> Result<Option<String>, Error> {
        let path = self.path(name);
        let text = path.exists().then(|| federant_setup::text::read_file(&path));
        text.transpose().map_err(|error| io::Error::other(error).into())
    }

    pub(crate) fn read_json<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>, Error> {
        let json = self.read(name)?.map(|text| serde_json::from_str(&text)).transpose();
        // The parser's own words might quote a key.
        json.map_err(|error| {
            let cause = format!("line {} is damaged, or from another release", error.line());
            Error::file(&self.path(name), cause)
        })
    }

    /// Replaces a file whole, and returns once that would outlast a power cut.
    pub(crate) fn write(&self, name: &str, content: impl AsRef<[u8]>) -> Result<(), Error> {
        let (path, content) = (self.path(name), content.as_ref());
        if fs::read(&path).is_ok_and(|old| old == content) {
            return Ok(());
        }
        let parent = path.parent().unwrap_or(&self.0);
        let write = || {
            create_private(parent)?;
            let mut file = NamedTempFile::new_in(parent)?;
            file.write_all(content)?;
            file.as_file().sync_all()?;
            file.persist(&path)?;
            #[cfg(unix)]
            File::open(parent)?.sync_all()?;
            io::Result::Ok(())
        };
        write().map_err(|cause| Error::file(&path, cause))
    }

    /// Like [`Self::write`], for a file that its owner can run.
    pub(crate) fn write_program(&self, name: &str, script: String) -> Result<(), Error> {
        self.write(name, script)?;
        #[cfg(unix)]
        fs::set_permissions(self.path(name), std::os::unix::fs::PermissionsExt::from_mode(0o700))
            .map_err(|cause| Error::file(&self.path(name), cause))?;
        Ok(())
    }

    /// The text of a file that is made once, when first needed.
    pub(crate) fn keep(
        &self,
        name: &str,
        make: impl FnOnce() -> Result<String, Error>,
    ) -> Result<String, Error> {
        match self.read(name)? {
            Some(text) => Ok(text),
            None => make().and_then(|text| self.write(name, &text).map(|()| text)),
        }
    }
}

pub(crate) fn is_emulators(path: &Path) -> bool {
    path.join(LOCK).exists()
}

pub(crate) fn create_private(path: &Path) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)
}
