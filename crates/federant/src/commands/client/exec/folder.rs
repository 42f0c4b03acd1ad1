//! The files that the command is given, in a folder that only its user can enter.

use std::fs;
use std::path::{Path, PathBuf};

use federant_client::config::{CredentialSource, Endpoints, ExternalAccount};
use federant_client::private_file;
use federant_core::names::{PoolName, ProviderName};
use federant_core::secure_url::SecureUrl;
use federant_core::wire::sts::token_type;
use tempfile::TempDir;

use crate::commands::client::sdk;

/// It is removed when dropped.
pub(super) struct Folder(TempDir);

impl Folder {
    /// The file's subject token is the listener's `secret`, whatever the real source is: Python
    /// would refuse to fetch an AWS token from a URL, or to impersonate over plain HTTP.
    pub(super) fn new(url: &str, secret: &str, audience: Option<&str>) -> anyhow::Result<Self> {
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let folder = Self(builder.prefix("federant-").tempdir()?);

        let secret_file = folder.0.path().join("secret");
        private_file::write(&secret_file, secret)?;
        let provider = audience.and_then(ProviderName::parse_any_form);
        let provider = provider.unwrap_or_else(|| PoolName::new("0", "federant").provider("exec"));
        let endpoints = Endpoints::at(SecureUrl::parse_base(url)?);
        let source = CredentialSource { file: Some(secret_file), ..CredentialSource::default() };
        let file = ExternalAccount::new(&endpoints, &provider, None, token_type::JWT, source);
        private_file::write(&folder.credential_file(), &file.to_string())?;

        fs::create_dir_all(folder.gcloud().join("configurations"))?;
        if let Some(usual) = sdk::gcloud_folder() {
            copy_settings(&usual, &folder.gcloud());
        }
        Ok(folder)
    }

    pub(super) fn credential_file(&self) -> PathBuf {
        self.0.path().join("credentials.json")
    }

    /// gcloud saves every token that it gets, so it is given a folder that goes away.
    pub(super) fn gcloud(&self) -> PathBuf {
        self.0.path().join("gcloud")
    }
}

/// The user's configurations but not their logins. What cannot be read, gcloud could not use either.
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
