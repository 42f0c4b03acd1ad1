//! The variables that point a command at the emulator, and away from all that is real.

mod gcloud;

use std::env;
use std::path::Path;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use federant_core::gcloud::OUTRANKING;
use secrecy::ExposeSecret;
use serde_json::json;

use crate::folder::{ADMIN_CREDENTIALS, AUTHORITY, BUNDLE, ENV, Folder, GCLOUD};
use crate::services::Services;
use crate::trial::shims;
use crate::{Error, Variables};

/// Each of these would put a real credential to use, or lead a client past the proxy.
const REMOVED: [&str; 13] = [
    "ALL_PROXY",
    "all_proxy",
    "BOTO_PATH",
    "CLOUDSDK_ACTIVE_CONFIG_NAME",
    "CLOUDSDK_AUTH_CREDENTIAL_FILE_OVERRIDE",
    "CLOUDSDK_AUTH_IMPERSONATE_SERVICE_ACCOUNT",
    "CLOUDSDK_CORE_ACCOUNT",
    "CLOUDSDK_PROXY_ADDRESS",
    "CLOUDSDK_PROXY_PORT",
    "CLOUDSDK_PROXY_TYPE",
    "GOOGLE_BACKEND_CREDENTIALS",
    "GOOGLE_BACKEND_IMPERSONATE_SERVICE_ACCOUNT",
    "GOOGLE_IMPERSONATE_SERVICE_ACCOUNT",
];

/// Writes `DIR/env` and the files that it names.
pub(crate) fn prepare(
    services: &Services,
    folder: &Folder,
    project: Option<&str>,
    allowed_effects: &[String],
) -> Result<Variables, Error> {
    let Services { keys, ports, .. } = services;
    let path = |name: &str| {
        let path = folder.path(name);
        path.to_str().map(str::to_owned).ok_or_else(|| Error::file(&path, "its name is not UTF-8"))
    };
    let admin_token = keys.secret.admin_token();

    // A credential file, not a token in a variable: those would outrank the user's own file.
    let admin = json!({
        "type": "authorized_user",
        "client_id": "federant-emulator",
        "client_secret": "unused",
        "refresh_token": admin_token.expose_secret(),
    });
    folder.write(ADMIN_CREDENTIALS, admin.to_string())?;
    let project = gcloud::prepare(folder, &admin, project)?;

    let mut all = crate::stand_ins::usual_runner(&keys.secret, ports);
    all.remove(OUTRANKING);
    all.remove(REMOVED);
    all.remove(inherited_redirections());
    all.set(&["FEDERANT_DIR"], path("")?.trim_end_matches(std::path::MAIN_SEPARATOR));
    all.set(
        &[
            "FEDERANT_URL",
            "FEDERANT_STS_URL",
            "FEDERANT_IAM_CREDENTIALS_URL",
            "FEDERANT_AWS_STS_URL",
            "FEDERANT_TERRAFORM_URL",
        ],
        ports.url(),
    );
    all.set(&["FEDERANT_ADMIN_TOKEN"], admin_token.expose_secret());
    all.set(&["FEDERANT_PAGE"], crate::page::address(services).expose_secret());
    all.set(&["HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy"], ports.plain_url());
    all.set(&["NO_PROXY", "no_proxy"], "127.0.0.1,localhost,::1");
    all.set(
        &[
            "SSL_CERT_FILE",
            "CURL_CA_BUNDLE",
            "REQUESTS_CA_BUNDLE",
            "NODE_EXTRA_CA_CERTS",
            "CLOUDSDK_CORE_CUSTOM_CA_CERTS_FILE",
            "HTTPLIB2_CA_CERTS",
            "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH",
        ],
        path(trusted(services, folder)?)?,
    );
    all.set(&["GOOGLE_APPLICATION_CREDENTIALS"], path(ADMIN_CREDENTIALS)?);
    all.set(&["GOOGLE_CLOUD_PROJECT"], project);
    all.set(&["CLOUDSDK_CONFIG"], path(GCLOUD)?);
    // Otherwise gsutil also reads `~/.boto`, which may hold credentials.
    all.set(&["BOTO_CONFIG"], path(&format!("{GCLOUD}/boto"))?);
    all.prepend("PATH", programs(folder, allowed_effects)?, if cfg!(windows) { ';' } else { ':' });
    all.prepend("TF_CLI_ARGS", shims::GUARD_FLAG.to_owned(), ' ');

    // On a cloud machine, the metadata server holds real credentials.
    all.set(
        &["GCE_METADATA_HOST", "GCE_METADATA_IP", "GCE_METADATA_ROOT"],
        format_args!("127.0.0.1:{}", ports.plain),
    );
    all.set(&["METADATA_SERVER_DETECTION"], "none");
    all.set(&["CLOUDSDK_CORE_CHECK_GCE_METADATA"], false);
    all.set(
        &[
            "NO_GCE_CHECK",
            "AWS_EC2_METADATA_DISABLED",
            "CHECKPOINT_DISABLE",
            "CLOUDSDK_CORE_DISABLE_USAGE_REPORTING",
            "CLOUDSDK_COMPONENT_MANAGER_DISABLE_UPDATE_CHECK",
        ],
        true,
    );
    folder.write(ENV, format!("{all}\n"))?;
    Ok(all)
}

/// The start of the `PATH`: the trial's `terraform` and `tofu`, and then this program, so that the
/// command finds it even if it is not installed.
fn programs(folder: &Folder, allowed_effects: &[String]) -> Result<String, Error> {
    let federant = env::current_exe()?;
    let scripts = shims::write(folder, &federant, allowed_effects)?;
    let is_found =
        |own: &Path| env::split_paths(&env::var_os("PATH").unwrap_or_default()).any(|it| it == own);
    let own = federant.parent().filter(|own| !is_found(own));
    let joined = env::join_paths([scripts.as_path()].into_iter().chain(own));
    Ok(joined.map_err(|cause| Error::file(folder.root(), cause))?.display().to_string())
}

/// Endpoints of the user's own.
fn inherited_redirections() -> impl Iterator<Item = String> {
    env::vars_os().filter_map(|(name, _)| {
        let name = name.into_string().ok()?;
        let redirects = name.starts_with("CLOUDSDK_API_ENDPOINT_OVERRIDES_")
            || (name.starts_with("GOOGLE_") && name.ends_with("_CUSTOM_ENDPOINT"));
        let is_plain = name.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_');
        (redirects && is_plain).then_some(name)
    })
}

/// With no host allowed, the command trusts no public authority: so a client that ignores the proxy
/// still cannot talk to Google.
fn trusted(services: &Services, folder: &Folder) -> Result<&'static str, Error> {
    if services.allowed_hosts.is_empty() {
        return Ok(AUTHORITY);
    }
    let mut bundle = services.authority.certificate().to_owned();
    for certificate in rustls_native_certs::load_native_certs().certs {
        let lines = certificate.chunks(48).map(|line| BASE64_STANDARD.encode(line) + "\n");
        let lines: String = lines.collect();
        bundle.extend(["-----BEGIN CERTIFICATE-----\n", &lines, "-----END CERTIFICATE-----\n"]);
    }
    folder.write(BUNDLE, bundle).map(|()| BUNDLE)
}
