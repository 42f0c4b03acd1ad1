//! Where Google's own tools look for a project and for a login.

use std::path::PathBuf;

/// In the order in which Terraform's provider reads them.
pub const PROJECT_VARIABLES: [&str; 4] =
    ["GOOGLE_PROJECT", "GOOGLE_CLOUD_PROJECT", "GCLOUD_PROJECT", "CLOUDSDK_CORE_PROJECT"];

/// Names the credential file for Terraform and Google's libraries.
pub const CREDENTIALS_VARIABLE: &str = "GOOGLE_APPLICATION_CREDENTIALS";

/// Names the credential file for gcloud.
pub const GCLOUD_CREDENTIALS_VARIABLE: &str = "CLOUDSDK_AUTH_CREDENTIAL_FILE_OVERRIDE";

/// The accounts that gcloud and gsutil impersonate on top of their credentials, with commas between.
pub const GCLOUD_IMPERSONATION_VARIABLE: &str = "CLOUDSDK_AUTH_IMPERSONATE_SERVICE_ACCOUNT";

/// Terraform or gcloud would prefer any of these to the identity that it is given.
pub const OUTRANKING: [&str; 6] = [
    "GOOGLE_CREDENTIALS",
    "GOOGLE_CLOUD_KEYFILE_JSON",
    "GCLOUD_KEYFILE_JSON",
    "GOOGLE_OAUTH_ACCESS_TOKEN",
    "CLOUDSDK_AUTH_ACCESS_TOKEN",
    "CLOUDSDK_AUTH_ACCESS_TOKEN_FILE",
];

/// It names the folder that holds gcloud's settings and logins.
pub const FOLDER_VARIABLE: &str = "CLOUDSDK_CONFIG";

/// The file in that folder that `gcloud auth application-default login` writes.
pub const LOGIN_FILE: &str = "application_default_credentials.json";

/// That folder if no variable names it, given the user's home and Windows's `APPDATA`.
pub fn usual_folder(home: Option<PathBuf>, app_data: Option<PathBuf>) -> Option<PathBuf> {
    Some(if cfg!(windows) { app_data?.join("gcloud") } else { home?.join(".config/gcloud") })
}
