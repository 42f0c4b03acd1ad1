//! Leads Google's tools to one identity. Each gets a private folder for the tokens that it saves, in
//! which it finds the user's settings but none of the user's logins.

mod gcloud;
mod gke;
mod gsutil;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use federant_core::gcloud::{FOLDER_VARIABLE, PROJECT_VARIABLES};

use crate::variable;
pub use gcloud::{gcloud_folder, own_login};
pub use gke::{kubeconfig_in, plugin_cache, wrap_plugin};

pub type Variables = BTreeMap<&'static str, OsString>;

/// The project that this process's environment names.
pub fn project() -> Option<String> {
    PROJECT_VARIABLES.into_iter().find_map(variable)
}

/// Creates a folder in `parent` that only this user can enter.
pub fn private_folder(parent: &Path) -> io::Result<tempfile::TempDir> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    builder.prefix("federant-").tempdir_in(parent)
}

/// Writes the tools' settings into `folder`, and returns the variables that name them.
pub fn configure(
    folder: &Path,
    credential_file: &Path,
    project: Option<&str>,
) -> io::Result<Variables> {
    let paths: [(_, PathBuf); 3] = [
        (FOLDER_VARIABLE, gcloud::configure(folder)?),
        (gsutil::FILE_VARIABLE, gsutil::configure(folder, credential_file)?),
        // docker-credential-gcr prefers the login that it has stored.
        ("DOCKER_CREDENTIAL_GCR_STORE", folder.join("docker_credentials.json")),
    ];
    let mut variables: Variables =
        paths.into_iter().map(|(name, path)| (name, path.into())).collect();
    // An empty variable overrides the same setting in gcloud's configuration.
    variables.insert("CLOUDSDK_AUTH_ACCESS_TOKEN_FILE", OsString::new());
    variables.insert("CLOUDSDK_CORE_PASS_CREDENTIALS_TO_GSUTIL", "false".into());
    if let Some(project) = project {
        variables.extend(PROJECT_VARIABLES.map(|name| (name, project.into())));
    }
    Ok(variables)
}
