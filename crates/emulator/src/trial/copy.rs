//! The private copy of a configuration. Each file lies under its own absolute path, so that relative
//! paths lead from copy to copy.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io;
use std::path::{Component, Path, PathBuf};
use std::time::SystemTime;

use federant_setup::footprint::resolve;
use ignore::WalkBuilder;

use crate::Error;
use crate::fingerprint::fingerprint;
use crate::folder::{create_private, is_emulators};

/// Far more than a configuration holds. Past these, the root is likely a home or a build folder.
const MAX_FILES: usize = 50_000;
const MAX_BYTES: u64 = 2 << 30;

/// Override files apply in the order of their names, and replace a `backend` or `cloud` block.
const OVERRIDE_FILE: &str = "~federant_override.tf";
const LOCAL_BACKEND: &str = "terraform {\n  backend \"local\" {}\n}\n";

/// What `init` records of that backend. With it, a folder that was initialized needs no second `init`.
const LOCAL_BACKEND_RECORD: &str = r#"{"version": 3, "backend": {"type": "local",
  "config": {"path": null, "workspace_dir": null}, "hash": 666019178}}"#;

const WORKSPACES: &str = "terraform.tfstate.d";

/// Where release 0.1.0 kept a trial's state, beside the real one.
const EARLIER_STATE: &str = "terraform.tfstate.d/federant-emulator/terraform.tfstate";

/// The size and the time of each real file when it was last copied.
type Stamps = BTreeMap<PathBuf, (u64, SystemTime)>;

pub(super) struct PrivateCopy {
    trial: PathBuf,
    /// The real root module.
    root: PathBuf,
    /// Runs that start together take turns at copying.
    _lock: File,
}

impl PrivateCopy {
    pub(super) fn open(trial: PathBuf, root: &Path) -> Result<Self, Error> {
        let open = || {
            create_private(&trial)?;
            let lock = File::create(trial.join("lock"))?;
            lock.lock()?;
            let copy = Self { trial: trial.canonicalize()?, root: root.to_owned(), _lock: lock };
            copy.set_up_root().map(|()| copy)
        };
        open().map_err(|cause| Error::file(&trial, cause))
    }

    fn set_up_root(&self) -> io::Result<()> {
        let place = self.place_of(&self.root);
        let record = place.join(".terraform/terraform.tfstate");
        if !place.join(OVERRIDE_FILE).exists() && self.root.join(EARLIER_STATE).exists() {
            self.copy_file(&self.root.join(EARLIER_STATE), &place.join("terraform.tfstate"))?;
        }
        if !record.exists() {
            create_private(&place.join(".terraform"))?;
            fs::write(record, LOCAL_BACKEND_RECORD)?;
        }
        fs::write(place.join(OVERRIDE_FILE), LOCAL_BACKEND)
    }

    /// Where the copy of a real, absolute path lies.
    pub(super) fn place_of(&self, real: &Path) -> PathBuf {
        under(self.trial.join("files"), real)
    }

    pub(super) fn make_folder(&self, real: &Path) -> Result<PathBuf, Error> {
        let place = self.place_of(real);
        create_private(&place).map_err(|cause| Error::file(&place, cause))?;
        Ok(place)
    }

    /// What stands in for a state, plan or log that the command line names. No real file is ever
    /// copied there, so a trial cannot start from a real state.
    pub(super) fn output(&self, real: &Path) -> Result<PathBuf, Error> {
        let resolved = resolve(&self.root, real);
        let resolved =
            resolved.ok_or_else(|| Error::file(real, "it leads above the top folder"))?;
        let place = under(self.trial.join("outputs"), &resolved);
        place.parent().map_or(Ok(()), create_private).map_err(|cause| Error::file(real, cause))?;
        Ok(place)
    }

    /// The real backend may well have this workspace, so the trial's has it too.
    pub(super) fn add_workspace(&self, name: &str) -> Result<(), Error> {
        if name != "default" && Path::new(name).file_name() == Some(name.as_ref()) {
            self.make_folder(&self.root.join(WORKSPACES).join(name))?;
        }
        Ok(())
    }

    /// Copies the providers and modules that a real `init` has put into `data_folder`.
    pub(super) fn update_downloads(&self, data_folder: &OsStr) -> Result<(), Error> {
        let real = self.root.join(data_folder);
        let mut files = BTreeSet::new();
        for folder in ["providers", "modules"].map(|name| real.join(name)) {
            list(WalkBuilder::new(folder).standard_filters(false), &mut files)?;
        }
        let place = self.place_of(&self.root).join(".terraform");
        let root = fingerprint(self.root.as_os_str().as_encoded_bytes());
        self.update(&format!("downloads-{root:.12}.json"), &files, |file| {
            place.join(file.strip_prefix(&real).unwrap_or(file))
        })
    }

    /// Copies each of `reads`: the files directly in a folder, and below it those that Git would list.
    pub(super) fn update_files(&self, reads: &BTreeSet<PathBuf>) -> Result<(), Error> {
        let mut files = BTreeSet::new();
        for path in reads.iter().filter(|path| path.file_name().is_none_or(|it| !is_state(it))) {
            list(WalkBuilder::new(path).standard_filters(false).max_depth(Some(1)), &mut files)?;
            list(WalkBuilder::new(path).hidden(false).ignore(false), &mut files)?;
        }
        files.retain(|file| !file.starts_with(self.root.join(".terraform")));
        // Roots share their modules, so they share one record too.
        self.update("files.json", &files, |file| self.place_of(file))
    }

    /// Copies only what has really changed, so that what the trial did to a copy lasts.
    fn update(
        &self,
        record: &str,
        files: &BTreeSet<PathBuf>,
        place_of: impl Fn(&Path) -> PathBuf,
    ) -> Result<(), Error> {
        let record = self.trial.join(record);
        let earlier = fs::read(&record).ok().and_then(|json| serde_json::from_slice(&json).ok());
        let earlier: Stamps = earlier.unwrap_or_default();

        let mut stamps = Stamps::new();
        for file in files {
            let stamp = fs::metadata(file).and_then(|it| Ok((it.len(), it.modified()?)));
            stamps.insert(file.clone(), stamp.map_err(|cause| Error::file(file, cause))?);
        }
        if stamps.values().map(|(bytes, _)| bytes).sum::<u64>() > MAX_BYTES {
            return Err(too_large(&self.root));
        }
        for gone in earlier.keys().filter(|file| !file.exists()) {
            let place = place_of(gone);
            self.remove(&place).map_err(|cause| Error::file(&place, cause))?;
        }
        for (file, _) in stamps.iter().filter(|(file, stamp)| earlier.get(*file) != Some(stamp)) {
            self.copy_file(file, &place_of(file)).map_err(|cause| Error::file(file, cause))?;
        }
        let others = earlier.into_iter().filter(|(file, _)| !files.contains(file) && file.exists());
        stamps.extend(others);
        let json = serde_json::to_vec(&stamps).map_err(|cause| Error::file(&self.root, cause))?;
        fs::write(&record, json).map_err(|cause| Error::file(&record, cause))
    }

    fn copy_file(&self, real: &Path, place: &Path) -> io::Result<()> {
        self.remove(place)?;
        place.parent().map_or(Ok(()), create_private)?;
        fs::copy(real, place).map(drop)
    }

    /// `init` makes links to mirrors and modules. Such a link goes itself, and never what it leads to.
    fn remove(&self, place: &Path) -> io::Result<()> {
        let inside = place.ancestors().take_while(|above| *above != self.trial);
        match fs::remove_file(inside.filter(|above| above.is_symlink()).last().unwrap_or(place)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            other => other,
        }
    }
}

fn under(mut top: PathBuf, real: &Path) -> PathBuf {
    top.extend(real.components().filter(|part| matches!(part, Component::Normal(_))));
    top
}

/// Links are followed, so that the copy holds none that lead back out.
fn list(walk: &mut WalkBuilder, files: &mut BTreeSet<PathBuf>) -> Result<(), Error> {
    walk.follow_links(true).filter_entry(|entry| {
        let name = entry.file_name();
        name != ".git" && name != ".terraform" && !is_state(name) && !is_emulators(entry.path())
    });
    // What cannot be listed is missing from the copy, and Terraform says so if it needs it.
    for entry in walk.build().flatten().filter(|it| it.file_type().is_some_and(|it| it.is_file())) {
        if files.len() >= MAX_FILES {
            return Err(too_large(entry.path().parent().unwrap_or(entry.path())));
        }
        files.insert(entry.into_path());
    }
    Ok(())
}

/// States, their backups and locks, and the folder of workspaces.
fn is_state(name: &OsStr) -> bool {
    name.to_string_lossy().split('.').skip(1).any(|extension| extension == "tfstate")
}

fn too_large(path: &Path) -> Error {
    let cause = format!(
        "a trial copies at most {MAX_FILES} files and {} GiB; have Git ignore what Terraform does \
         not need",
        MAX_BYTES >> 30
    );
    Error::file(path, cause)
}
