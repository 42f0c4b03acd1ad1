//! The variables and files that lead each of the command's tools to the listener.
//!
//! A metadata server is the one source from which every library takes ID tokens and the account's
//! name, and the only one on loopback that Java accepts. Libraries try it last, so they get no
//! credential file unless they would otherwise find another identity.

use std::env;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::process::Command;

use federant_client::config::{CredentialSource, Endpoints, ExternalAccount};
use federant_client::{private_file, tools, variable};
use federant_core::gcloud::{self, CREDENTIALS_VARIABLE};
use federant_core::names::{PoolName, ProviderName};
use federant_core::secure_url::SecureUrl;
use federant_core::wire::sts::token_type;

use crate::socket_owner;

/// Names the credential file that leads back to the listener.
pub const EXEC_CREDENTIALS_VARIABLE: &str = "FEDERANT_CREDENTIALS";

/// Only Node's library reads this spelling.
const NODE_CREDENTIALS_VARIABLE: &str = "google_application_credentials";

type Cause = Box<dyn std::error::Error + Send + Sync>;

pub(crate) struct Environment<'a> {
    /// Only this user can enter it.
    pub(crate) folder: &'a Path,
    pub(crate) address: SocketAddr,
    pub(crate) secret: &'a str,
    pub(crate) audience: Option<&'a str>,
    pub(crate) account: &'a str,
    pub(crate) project: Option<&'a str>,
    pub(crate) export_file: bool,
}

impl Environment<'_> {
    pub(crate) fn apply_to(&self, command: &mut Command) -> Result<(), Cause> {
        for name in gcloud::OUTRANKING.into_iter().chain([
            CREDENTIALS_VARIABLE,
            NODE_CREDENTIALS_VARIABLE,
            "NO_GCE_CHECK",
        ]) {
            command.env_remove(name);
        }
        // The action sets this for its delegates, which we have already followed.
        let chain = variable(gcloud::GCLOUD_IMPERSONATION_VARIABLE).unwrap_or_default();
        if chain.ends_with(&format!(",{}", self.account)) {
            command.env_remove(gcloud::GCLOUD_IMPERSONATION_VARIABLE);
        }
        let file = self.write_credential_file()?;
        command.envs(tools::configure(self.folder, &file, self.project)?);
        command.env(EXEC_CREDENTIALS_VARIABLE, &file).envs(proxy_exemption());
        if self.export_file {
            command.env(CREDENTIALS_VARIABLE, &file);
        }
        if let Some(scripts) = tools::wrap_plugin(self.folder)? {
            let path = env::var_os("PATH").unwrap_or_default();
            command.env(
                "PATH",
                env::join_paths([scripts].into_iter().chain(env::split_paths(&path)))?,
            );
        }

        let mut host = self.address.to_string();
        command.env("GCE_METADATA_IP", &host);
        if !socket_owner::can_be_known() {
            // Node drops a path from the host, so it alone cannot show the secret there.
            host = format!("{host}/{}", self.secret);
            command.env(NODE_CREDENTIALS_VARIABLE, &file);
        }
        // A tool that missed its own variable would call the real metadata address.
        command.envs([
            ("GCE_METADATA_HOST", host.as_str()),
            ("GCE_METADATA_ROOT", &host),
            ("GCE_METADATA_MTLS_MODE", "none"),
            ("METADATA_SERVER_DETECTION", "assume-present"),
            ("CLOUDSDK_CORE_CHECK_GCE_METADATA", "true"),
            ("CLOUDSDK_CORE_ACCOUNT", self.account),
            (gcloud::GCLOUD_CREDENTIALS_VARIABLE, ""),
        ]);
        Ok(())
    }

    /// Its subject token is the listener's secret, whatever the real source is: Python would refuse
    /// to fetch an AWS token from a URL, or to impersonate over plain HTTP.
    fn write_credential_file(&self) -> Result<PathBuf, Cause> {
        let secret_file = self.folder.join("secret");
        private_file::write(&secret_file, self.secret)?;
        let provider = self.audience.and_then(ProviderName::parse_any_form);
        let provider = provider.unwrap_or_else(|| PoolName::new("0", "federant").provider("exec"));
        let base = SecureUrl::parse_base(&format!("http://{}", self.address))?;
        let id_token_url = base.with_path(["v1", "id-token"]);
        let source = CredentialSource { file: Some(secret_file), ..CredentialSource::default() };
        let mut file =
            ExternalAccount::new(&Endpoints::at(base), &provider, None, token_type::JWT, source);
        file.federant_id_token_url = Some(id_token_url.to_string());

        let path = self.folder.join("credentials.json");
        private_file::write(&path, &file.to_string())?;
        Ok(path)
    }
}

/// Python and Node send even loopback calls to a proxy, which would then see the secret.
fn proxy_exemption() -> Vec<(&'static str, String)> {
    let proxies = ["http_proxy", "https_proxy", "all_proxy"];
    if proxies.iter().all(|name| variable(name).or(variable(&name.to_uppercase())).is_none()) {
        return Vec::new();
    }
    let extended = |name, other| match variable(name).or(variable(other)) {
        Some(all) if all == "*" => (name, all),
        Some(hosts) => (name, format!("{hosts},{}", Ipv4Addr::LOCALHOST)),
        None => (name, Ipv4Addr::LOCALHOST.to_string()),
    };
    vec![extended("NO_PROXY", "no_proxy"), extended("no_proxy", "NO_PROXY")]
}
