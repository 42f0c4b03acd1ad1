//! gke-gcloud-auth-plugin keeps a token beside the first kubeconfig file that exists, and uses it
//! whoever it was for.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

const PLUGIN: &str = "gke-gcloud-auth-plugin";

/// Where the plugin would keep its token in this process's environment.
pub fn plugin_cache() -> Option<PathBuf> {
    let files = users_kubeconfigs();
    let file = files.iter().find(|file| file.exists()).or(files.last())?;
    Some(file.with_file_name("gke_gcloud_auth_plugin_cache"))
}

fn users_kubeconfigs() -> Vec<PathBuf> {
    match env::var_os("KUBECONFIG").filter(|list| !list.is_empty()) {
        Some(list) => env::split_paths(&list).collect(),
        None => env::home_dir().map(|home| home.join(".kube/config")).into_iter().collect(),
    }
}

/// A value for `KUBECONFIG` that puts an empty file in `folder` before the user's own.
pub fn kubeconfig_in(folder: &Path) -> io::Result<OsString> {
    let first = folder.join("kubeconfig");
    fs::write(&first, "apiVersion: v1\nkind: Config\n")?;
    env::join_paths([first].into_iter().chain(users_kubeconfigs())).map_err(io::Error::other)
}

/// If the plugin is installed, writes a script that runs it with its cache in `folder`, and leaves
/// kubectl's own files as they are. Returns the folder to put first on the `PATH`.
pub fn wrap_plugin(folder: &Path) -> io::Result<Option<PathBuf>> {
    let path = env::var_os("PATH").unwrap_or_default();
    let mut candidates = env::split_paths(&path).map(|folder| folder.join(PLUGIN));
    // Windows has no such scripts, and its plugin's name ends in `.exe`.
    let Some(plugin) = candidates.find(|file| file.is_file()) else { return Ok(None) };
    let quoted = |path: &Path| {
        shlex::try_quote(&path.to_string_lossy()).map(String::from).map_err(io::Error::other)
    };
    let (kubeconfig, plugin) =
        (quoted(&folder.join("kubeconfig"))?, quoted(&std::path::absolute(plugin)?)?);
    let scripts = folder.join("bin");
    fs::create_dir(&scripts)?;
    let script = scripts.join(PLUGIN);
    fs::write(&script, format!("#!/bin/sh\nKUBECONFIG={kubeconfig} exec {plugin} \"$@\"\n"))?;
    #[cfg(unix)]
    fs::set_permissions(&script, std::os::unix::fs::PermissionsExt::from_mode(0o700))?;
    Ok(Some(scripts))
}
