//! `DIR`: everything that the emulator keeps. Only its owner can read the files in it.

use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::{self, Write};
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
        let names =
            [SETUP, NOTES, ENV, AUTHORITY, BUNDLE, ADMIN_CREDENTIALS, PAGE, PORTS, GCLOUD, KEYS];
        let taken = names.into_iter().find(|name| folder.path(name).exists());
        if let Some(name) = taken.filter(|_| !lock.exists()) {
            return Err(Error::Foreign(path.join(name)));
        }

        let file = File::create(&lock).map_err(|cause| Error::file(&lock, cause))?;
        file.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => Error::InUse(path.to_owned()),
            TryLockError::Error(cause) => Error::file(&lock, cause),
        })?;
        if is_new {
            // The keys must not be committed, in whichever repository the folder lies.
            folder.write(".gitignore", "*\n")?;
        }
        Ok((folder, Lock { _file: file }))
    }

    /// A folder that an emulator has set up, and may be running in.
    pub(crate) fn visit(path: &Path) -> Result<Self, Error> {
        let folder = Self(std::path::absolute(path)?);
        folder.path(LOCK).exists().then_some(folder).ok_or_else(|| Error::NeverRan(path.into()))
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

fn create_private(path: &Path) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)
}
