//! The variables through which platforms hand a job its identity.

use std::env;
use std::path::PathBuf;

pub const GCLOUD_FOLDER_VARIABLE: &str = "CLOUDSDK_CONFIG";

/// A variable without the white space around it. An empty one counts as not set.
pub fn variable(name: &str) -> Option<String> {
    env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

pub(crate) fn is_set(name: &str) -> bool {
    variable(name).is_some()
}

/// The names of all the variables that are set, in order.
pub(crate) fn names() -> Vec<String> {
    let names = env::vars_os().filter_map(|(name, _)| name.into_string().ok());
    let mut names: Vec<String> = names.filter(|name| is_set(name)).collect();
    names.sort_unstable();
    names
}

/// Where gcloud keeps its settings.
pub fn gcloud_folder() -> Option<PathBuf> {
    let usual = || match cfg!(windows) {
        true => Some(PathBuf::from(variable("APPDATA")?).join("gcloud")),
        false => Some(env::home_dir()?.join(".config/gcloud")),
    };
    variable(GCLOUD_FOLDER_VARIABLE).map(PathBuf::from).or_else(usual)
}
