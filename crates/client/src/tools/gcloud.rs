//! gcloud's folder, which holds its settings, its logins and every token that it gets.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

use federant_core::gcloud::{self, FOLDER_VARIABLE};

use crate::variable;

/// Where gcloud keeps its settings.
pub fn gcloud_folder() -> Option<PathBuf> {
    variable(FOLDER_VARIABLE).map(PathBuf::from).or_else(usual_folder)
}

fn usual_folder() -> Option<PathBuf> {
    gcloud::usual_folder(env::home_dir(), variable("APPDATA").map(PathBuf::from))
}

/// The file from `gcloud auth application-default login`, if the user has one. Go's libraries find
/// it whatever `CLOUDSDK_CONFIG` says, and prefer it to a metadata server.
pub fn own_login() -> Option<PathBuf> {
    Some(usual_folder()?.join(gcloud::LOGIN_FILE)).filter(|file| file.exists())
}

/// Makes a folder for gcloud in `parent`, with the user's configurations.
pub(super) fn configure(parent: &Path) -> io::Result<PathBuf> {
    let folder = parent.join("gcloud");
    fs::create_dir_all(folder.join("configurations"))?;
    if let Some(usual) = gcloud_folder() {
        copy_settings(&usual, &folder);
    }
    Ok(folder)
}

/// What cannot be read, gcloud could not use either.
fn copy_settings(from: &Path, to: &Path) {
    let configurations = fs::read_dir(from.join("configurations")).into_iter().flatten().flatten();
    let names = configurations.map(|entry| Path::new("configurations").join(entry.file_name()));
    for name in names.chain(["active_config".into(), "certificate_config.json".into()]) {
        let _ = fs::copy(from.join(&name), to.join(&name));
    }
    // On macOS, gcloud's installer puts its Python here.
    #[cfg(unix)]
    if let Ok(python) = from.join("virtenv").canonicalize() {
        let _ = std::os::unix::fs::symlink(python, to.join("virtenv"));
    }
}
