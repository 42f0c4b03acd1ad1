//! The broker's own Application Default Credentials, and whose they are.

use std::env;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use arc_swap::ArcSwap;
use federant_core::names::AccountEmail;
use federant_core::text::redacted;
use federant_core::wire::CLOUD_PLATFORM_SCOPE;
use federant_outbound::{self as outbound, Method, root_cause};
use google_cloud_auth::credentials::{Builder, CacheableResource, Credentials};
use http::{Extensions, HeaderMap};
use percent_encoding::percent_decode_str;
use serde::Deserialize;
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

async fn find() -> Result<Found, String> {
    let account = match credentials_file() {
        Some(path) => account_in_file(path)?,
        None => account_of_machine().await?,
    };
    let credentials = Builder::default().with_scopes([CLOUD_PLATFORM_SCOPE]).build();
    Ok(Found { credentials: credentials.map_err(|error| root_cause(&error))?, account })
}

/// The file that the library will read. It does not say whose credentials it found.
fn credentials_file() -> Option<PathBuf> {
    let (root, folder) =
        if cfg!(windows) { ("APPDATA", "gcloud") } else { ("HOME", ".config/gcloud") };
    env::var_os("GOOGLE_APPLICATION_CREDENTIALS").map(PathBuf::from).or_else(|| {
        let folder = PathBuf::from(env::var_os(root)?).join(folder);
        Some(folder.join("application_default_credentials.json")).filter(|path| path.exists())
    })
}

fn account_in_file(path: PathBuf) -> Result<Option<AccountEmail>, String> {
    #[derive(Deserialize)]
    struct File {
        client_email: Option<String>,
        service_account_impersonation_url: Option<String>,
    }
    let name = path.display();
    let json = std::fs::read(&path).map_err(|error| format!("cannot read {name}: {error}"))?;
    let file: File =
        serde_json::from_slice(&json).map_err(|_| format!("{name} is not a credential file"))?;
    let impersonated = file.service_account_impersonation_url.map(|url| {
        let target =
            percent_decode_str(url.rsplit('/').next().unwrap_or_default()).decode_utf8_lossy();
        target.split(':').next().unwrap_or_default().to_owned()
    });
    let unclear = || format!("{name} must name its service account by email");
    (impersonated.or(file.client_email))
        .map(|email| AccountEmail::parse(&email.to_lowercase()).ok_or_else(unclear))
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
    match reply.status.as_u16() {
        // On GKE, a workload that impersonates nobody is told the name of its pool.
        200 => Ok(AccountEmail::parse(String::from_utf8_lossy(&reply.body).trim())),
        404 => Ok(None),
        _ => Err(format!("the metadata server answered {}", reply.status)),
    }
}
