//! How gcloud, Terraform and Google's libraries are pointed at a credential file.

use std::env;
use std::path::PathBuf;

use federant_client::variable;

pub(super) const CREDENTIALS_VARIABLE: &str = "GOOGLE_APPLICATION_CREDENTIALS";
pub(super) const GCLOUD_FOLDER_VARIABLE: &str = "CLOUDSDK_CONFIG";

/// Terraform or gcloud would take any of these over the file.
pub(super) const OUTRANKING: [&str; 6] = [
    "GOOGLE_CREDENTIALS",
    "GOOGLE_CLOUD_KEYFILE_JSON",
    "GCLOUD_KEYFILE_JSON",
    "GOOGLE_OAUTH_ACCESS_TOKEN",
    "CLOUDSDK_AUTH_ACCESS_TOKEN",
    "CLOUDSDK_AUTH_ACCESS_TOKEN_FILE",
];

const PROJECT_VARIABLES: [&str; 4] =
    ["GOOGLE_CLOUD_PROJECT", "GOOGLE_PROJECT", "GCLOUD_PROJECT", "CLOUDSDK_CORE_PROJECT"];

pub(super) fn variables<'a>(
    file: &'a str,
    project: Option<&'a str>,
) -> impl Iterator<Item = (&'a str, &'a str)> {
    let files = [CREDENTIALS_VARIABLE, "CLOUDSDK_AUTH_CREDENTIAL_FILE_OVERRIDE"];
    let projects = project.into_iter().flat_map(|id| PROJECT_VARIABLES.map(|name| (name, id)));
    files.map(|name| (name, file)).into_iter().chain(projects)
}

/// Where gcloud keeps its settings.
pub(super) fn gcloud_folder() -> Option<PathBuf> {
    let usual = || match cfg!(windows) {
        true => Some(PathBuf::from(variable("APPDATA")?).join("gcloud")),
        false => Some(env::home_dir()?.join(".config/gcloud")),
    };
    variable(GCLOUD_FOLDER_VARIABLE).map(PathBuf::from).or_else(usual)
}
