//! How gcloud, Terraform and Google's libraries are pointed at a credential file.

pub(super) use federant_client::{GCLOUD_FOLDER_VARIABLE, gcloud_folder};

pub(super) const CREDENTIALS_VARIABLE: &str = "GOOGLE_APPLICATION_CREDENTIALS";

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
