//! Where Google's own tools look for a project and for a login.

use std::path::PathBuf;

/// In the order in which Terraform's provider reads them.
pub const PROJECT_VARIABLES: [&str; 4] =
    ["GOOGLE_PROJECT", "GOOGLE_CLOUD_PROJECT", "GCLOUD_PROJECT", "CLOUDSDK_CORE_PROJECT"];

/// It names the folder that holds gcloud's settings and logins.
pub const FOLDER_VARIABLE: &str = "CLOUDSDK_CONFIG";

/// The file in that folder that `gcloud auth application-default login` writes.
pub const LOGIN_FILE: &str = "application_default_credentials.json";

/// That folder if no variable names it, given the user's home and Windows's `APPDATA`.
pub fn usual_folder(home: Option<PathBuf>, app_data: Option<PathBuf>) -> Option<PathBuf> {
    Some(if cfg!(windows) { app_data?.join("gcloud") } else { home?.join(".config/gcloud") })
}
