//! The broker's own Application Default Credentials, and whose they are.

use std::env;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use arc_swap::ArcSwap;
use federant_core::gcloud;
use federant_core::names::AccountEmail;
use federant_core::text::{read_text, redacted};
use federant_outbound::{self as outbound, Method, root_cause};
use google_cloud_auth::credentials::{
    CacheableResource, Credentials, external_account, impersonated, mds, service_account,
    user_account,
};
use http::{Extensions, HeaderMap};
use percent_encoding::percent_decode_str;
use serde_json::Value;
use tokio::sync::OnceCell;

use super::MintError;

const LOGIN_TIME: Duration = Duration::from_secs(5);

#[derive(Default)]
pub(super) struct OwnCredentials(ArcSwap<OnceCell<Found>>);

struct Found {
    credentials: Credentials,
    account: Option<AccountEmail>,
}

pub(super) struct Login {
    pub(super) headers: HeaderMap,
    /// `None` for a person or for a federated identity that impersonates nobody.
    pub(super) account: Option<AccountEmail>,
}

impl OwnCredentials {
    /// The library keeps the token and refreshes it, so this seldom makes a call.
    pub(super) async fn login(&self) -> Result<Login, MintError> {
        let cell = self.0.load_full();
        let login = async {
            let Found { credentials, account } = cell.get_or_try_init(find).await?;
            match credentials
                .headers(Extensions::new())
                .await
                .map_err(|error| root_cause(&error))?
            {
                CacheableResource::New { data, .. } => {
                    Ok(Login { headers: data, account: account.clone() })
                }
                CacheableResource::NotModified => Err("they gave no token".to_owned()),
            }
        };
        let timed_out = |_| Err(format!("no token within {} s", LOGIN_TIME.as_secs()));
        tokio::time::timeout(LOGIN_TIME, login).await.unwrap_or_else(timed_out).map_err(|cause| {
            // The library would remember some failures for ever.
            self.0.compare_and_swap(&cell, Arc::default());
            let cause = redacted(&cause);
            MintError::unavailable(format!(
                "the broker's Application Default Credentials do not work: {cause}"
            ))
        })
    }

    /// Makes the next login start afresh.
    pub(super) fn forget(&self) {
        self.0.store(Arc::default());
    }
}

/// The headers of a call with Application Default Credentials, for a command that needs them once.
pub async fn default_headers() -> Result<HeaderMap, String> {
    const TIME: Duration = Duration::from_secs(30);
    let login = async {
        match find().await?.credentials.headers(Extensions::new()).await {
            Ok(CacheableResource::New { data, .. }) => Ok(data),
            Ok(CacheableResource::NotModified) => Err("they gave no token".to_owned()),
            Err(error) => Err(root_cause(&error)),
        }
    };
    let timed_out = |_| Err(format!("no token within {} s", TIME.as_secs()));
    tokio::time::timeout(TIME, login).await.unwrap_or_else(timed_out).map_err(|it| redacted(&it))
}

/// The library can do this search too, but would not say whose credentials it found.
async fn find() -> Result<Found, String> {
    match credentials_file() {
        Some(path) => from_file(&path).map_err(|cause| format!("{}: {cause}", path.display())),
        None => Ok(Found {
            account: account_of_machine().await?,
            credentials: mds::Builder::default().build().map_err(|error| root_cause(&error))?,
        }),
    }
}

/// The file of Application Default Credentials, if there is one.
pub fn credentials_file() -> Option<PathBuf> {
    let path = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    path("GOOGLE_APPLICATION_CREDENTIALS").or_else(|| {
        let usual = || gcloud::usual_folder(path("HOME"), path("APPDATA"));
        let folder = path(gcloud::FOLDER_VARIABLE).or_else(usual)?;
        Some(folder.join(gcloud::LOGIN_FILE)).filter(|file| file.exists())
    })
}

fn from_file(path: &Path) -> Result<Found, String> {
    let text = std::fs::File::open(path).and_then(|file| read_text(file, 0, 1));
    let text = text.map_err(|error| error.to_string())?;
    let file: Value = serde_json::from_str(&text).map_err(|_| "it is not JSON")?;
    let account = account_in(&file)?;
    // Each asks for the cloud-platform scope by default.
    let credentials = match file.get("type").and_then(Value::as_str) {
        Some("authorized_user") => user_account::Builder::new(file).build(),
        Some("external_account") => external_account::Builder::new(file).build(),
        Some("impersonated_service_account") => impersonated::Builder::new(file).build(),
        Some("service_account") => service_account::Builder::new(file).build(),
        _ => return Err("its `type` is not one of Application Default Credentials".to_owned()),
    };
    Ok(Found { credentials: credentials.map_err(|error| root_cause(&error))?, account })
}

fn account_in(file: &Value) -> Result<Option<AccountEmail>, &'static str> {
    let text = |name| file.get(name)?.as_str();
    let impersonated =
        text("service_account_impersonation_url").and_then(|url| url.rsplit(['/', ':']).nth(1));
    impersonated
        .or(text("client_email"))
        .map(|email| {
            AccountEmail::parse(&percent_decode_str(email).decode_utf8_lossy().to_lowercase())
        })
        .map(|email| email.ok_or("it must name its service account by email"))
        .transpose()
}

async fn account_of_machine() -> Result<Option<AccountEmail>, String> {
    let host =
        env::var("GCE_METADATA_HOST").unwrap_or_else(|_| "metadata.google.internal".to_owned());
    let url = format!("http://{host}/computeMetadata/v1/instance/service-accounts/default/email");
    let url = url.parse().map_err(|_| "GCE_METADATA_HOST is not a host".to_owned())?;
    let call = async {
        let call = outbound::local_request(Method::GET, &url)?.header("Metadata-Flavor", "Google");
        outbound::send_with_retries(call, LOGIN_TIME).await
    };
    let reply = call.await.map_err(|failure| {
        format!(
            "GOOGLE_APPLICATION_CREDENTIALS is not set, and no metadata server answers: {failure}"
        )
    })?;
    let name = String::from_utf8_lossy(reply.body.trim_ascii());
    match (reply.status.as_u16(), AccountEmail::parse(&name)) {
        (200, Some(account)) => Ok(Some(account)),
        // On GKE, a workload that impersonates nobody is told the name of its pool, or its principal.
        (200, None) if name.ends_with(".id.goog") || name.starts_with("principal://") => Ok(None),
        (404, _) => Ok(None),
        _ => Err(format!("the metadata server answered {} and named no account", reply.status)),
    }
}
