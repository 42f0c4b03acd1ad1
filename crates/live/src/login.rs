//! The user's own credentials.

use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use federant_broker::mint::{credentials_file, default_headers};
use federant_client::variable;
use federant_core::text::redacted;
use federant_outbound::header::{AUTHORIZATION, HeaderMap, HeaderValue};
use federant_setup::text::read_file;

use crate::error::Error;

const GCLOUD_TIME: Duration = Duration::from_secs(60);

pub(crate) struct Login {
    pub(crate) headers: HeaderMap,
    /// Where it comes from, as a noun phrase.
    pub(crate) origin: String,
}

/// The first source that is configured decides, so that a broken login never turns into another
/// identity. The metadata server comes last.
pub(crate) async fn find() -> Result<Login, Error> {
    const TOKEN: &str = "CLOUDSDK_AUTH_ACCESS_TOKEN";
    const TOKEN_FILE: &str = "CLOUDSDK_AUTH_ACCESS_TOKEN_FILE";
    let (origin, headers) = if let Some(token) = variable(TOKEN) {
        (format!("the token in `{TOKEN}`"), bearer(&token))
    } else if let Some(path) = variable(TOKEN_FILE) {
        let token = read_file(Path::new(&path)).map_err(|error| redacted(&error.to_string()));
        (format!("the token in `{TOKEN_FILE}`"), token.and_then(|token| bearer(&token)))
    } else if let Some(path) = credentials_file() {
        let origin = format!("the credentials in {}", redacted(&path.to_string_lossy()));
        (origin, default_headers().await)
    } else if let Some(token) = token_of_gcloud().await {
        ("gcloud's login".to_owned(), token.and_then(|token| bearer(&token)))
    } else {
        let headers = default_headers().await.map_err(|_| {
            Error("found no credentials for Google Cloud; run `gcloud auth login`".to_owned())
        })?;
        return Ok(Login { headers, origin: "this machine's service account".to_owned() });
    };
    match headers {
        Ok(headers) => Ok(Login { headers, origin }),
        Err(cause) => Err(Error(format!("cannot use {origin}: {cause}"))),
    }
}

fn bearer(token: &str) -> Result<HeaderMap, String> {
    let value = HeaderValue::try_from(format!("Bearer {}", token.trim())).ok();
    let mut value = value.filter(|_| !token.trim().is_empty()).ok_or("it is no access token")?;
    value.set_sensitive(true);
    Ok(HeaderMap::from_iter([(AUTHORIZATION, value)]))
}

/// `None` if there is no gcloud, or nobody has logged in to it.
async fn token_of_gcloud() -> Option<Result<String, String>> {
    let failure = match gcloud(&["auth", "print-access-token"]).await? {
        Ok(token) => return Some(Ok(token)),
        Err(failure) => failure,
    };
    let accounts = gcloud(&["auth", "list", "--format=value(account)"]).await?;
    let has_login = !accounts.is_ok_and(|accounts| accounts.trim().is_empty())
        || variable("CLOUDSDK_AUTH_CREDENTIAL_FILE_OVERRIDE").is_some();
    has_login.then(|| Err(format!("{failure}; run `gcloud auth login`")))
}

/// What it prints, or the first line of its complaint. `None` if it cannot be started.
async fn gcloud(arguments: &[&str]) -> Option<Result<String, String>> {
    let program = if cfg!(windows) { "gcloud.cmd" } else { "gcloud" };
    let mut command = tokio::process::Command::new(program);
    command.args(arguments).stdin(Stdio::null()).kill_on_drop(true);
    command.env("CLOUDSDK_CORE_CHECK_GCE_METADATA", "false");
    command.env("CLOUDSDK_CORE_DISABLE_PROMPTS", "true");
    let Ok(output) = tokio::time::timeout(GCLOUD_TIME, command.output()).await else {
        return Some(Err(format!("gcloud gave no answer within {} s", GCLOUD_TIME.as_secs())));
    };
    let output = output.ok()?;
    Some(match output.status.success() {
        true => Ok(String::from_utf8_lossy(&output.stdout).into_owned()),
        false => {
            let complaint = String::from_utf8_lossy(&output.stderr);
            Err(redacted(complaint.trim().lines().next().unwrap_or("gcloud failed")))
        }
    })
}
