//! Minting through Google's IAM Credentials API.

use std::time::Duration;

use federant_core::names::AccountEmail;
use federant_core::roles::TOKEN_CREATOR;
use federant_core::secure_url::SecureUrl;
use federant_core::text::redacted;
use federant_core::wire::iam::{ApiError, Minted};
use federant_outbound::{self as outbound, Method, Reply};

use super::own_credentials::OwnCredentials;
use super::{MintError, Minter, Minting};
use crate::Grant;

const CALL_TIME: Duration = Duration::from_secs(8);

/// Calls Google with the broker's Application Default Credentials, which it finds at first use.
pub struct GoogleMinter {
    base: SecureUrl,
    credentials: OwnCredentials,
}

impl GoogleMinter {
    pub fn new(base: SecureUrl) -> Self {
        Self { base, credentials: OwnCredentials::default() }
    }

    async fn call(&self, grant: &Grant) -> Result<Minted, MintError> {
        let method = grant.call().method();
        let url = method.url(&self.base, grant.account().as_str());
        let login = self.credentials.login().await?;
        let call = async {
            let call =
                outbound::request(Method::POST, &url)?.headers(login.headers).json(grant.call());
            outbound::send_with_retries(call, CALL_TIME).await
        };
        let reply = call.await.map_err(|failure| self.no_answer(&failure.to_string()))?;
        if reply.status == 200 {
            let minted = reply.json::<Minted>().filter(|minted| minted.is_answer_to(method));
            return minted.ok_or_else(|| self.no_answer("its reply holds no token"));
        }
        if reply.status == 401 {
            self.credentials.forget();
        }
        Err(self.explain(&reply, grant, login.account.as_ref()))
    }

    fn explain(&self, reply: &Reply, grant: &Grant, own: Option<&AccountEmail>) -> MintError {
        let account = grant.account();
        let error = reply.json::<ApiError>().filter(|error| error.error.code == reply.status);
        match (reply.status.as_u16(), error) {
            (403, error) => broker_refused(error, grant, own),
            (401, _) => self.no_answer("it does not accept the broker's own credentials"),
            (404, Some(reply)) => MintError {
                reply,
                cause: format!("the set-up lists {account}, but Google has no such account"),
            },
            (400 | 429, Some(reply)) => MintError {
                cause: format!("Google answered {}", redacted(&reply.to_string())),
                reply,
            },
            _ => self.no_answer(&format!("it answered {}", reply.status)),
        }
    }

    fn no_answer(&self, cause: &str) -> MintError {
        MintError::unavailable(format!("{} gave no token: {cause}", self.base.origin()))
    }
}

/// Google's own reply would send the caller looking for a fault in a binding that is in order.
fn broker_refused(error: Option<ApiError>, grant: &Grant, own: Option<&AccountEmail>) -> MintError {
    let (account, permission) = (grant.account(), grant.call().method().permission());
    let broker =
        own.map_or("the broker's identity".to_owned(), |own| format!("the broker's account {own}"));
    let roles = match permission.narrowest_role() {
        TOKEN_CREATOR => TOKEN_CREATOR.to_owned(),
        narrowest => format!("{narrowest} (the least that serves) or {TOKEN_CREATOR}"),
    };
    let cause = match error.as_ref().map(|error| (error.reason(), &error.error.message)) {
        Some((Some("SERVICE_DISABLED"), _)) => {
            "Google refused the broker itself: enable iamcredentials.googleapis.com in its project"
                .to_owned()
        }
        Some((Some(reason), message)) if reason != "IAM_PERMISSION_DENIED" => {
            format!(
                "Google refused the broker itself: {}",
                redacted(&format!("{reason}: {message}"))
            )
        }
        _ => format!("Google refused the broker itself: {broker} needs {roles} on {account}"),
    };
    let mut reply = ApiError::permission_denied(permission);
    reply.error.message +=
        " The broker allows the caller, but Google refused the broker: see its log.";
    MintError { reply, cause }
}

impl Minter for GoogleMinter {
    fn own_account(&self) -> Minting<'_, Option<AccountEmail>> {
        Box::pin(async { Ok(self.credentials.login().await?.account) })
    }

    fn mint<'a>(&'a self, grant: &'a Grant) -> Minting<'a, Minted> {
        Box::pin(self.call(grant))
    }
}
