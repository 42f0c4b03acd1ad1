//! Minting through Google's IAM Credentials API.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use federant_core::names::AccountEmail;
use federant_core::roles::{Permission, TOKEN_CREATOR};
use federant_core::secure_url::SecureUrl;
use federant_core::text::redacted;
use federant_core::wire::iam::{ApiError, Call, Minted};
use federant_outbound::{self as outbound, Method, Reply};

use super::own_credentials::OwnCredentials;
use super::{MintError, Minter, Minting};
use crate::Grant;
use crate::caller::Caller;

const CALL_TIME: Duration = Duration::from_secs(8);

/// Calls Google with the broker's Application Default Credentials, which it finds at first use.
pub struct GoogleMinter {
    base: SecureUrl,
    credentials: OwnCredentials,
    holds: Mutex<Holds>,
}

/// For each account and method, until when Google asked to be left alone, and its error.
type Holds = HashMap<(AccountEmail, &'static str), (Instant, MintError)>;

impl GoogleMinter {
    pub fn new(base: SecureUrl) -> Self {
        Self { base, credentials: OwnCredentials::default(), holds: Mutex::default() }
    }

    /// A `Retry-After` holds for everyone who would make the same call, not just for whoever got it.
    async fn call_unless_held(&self, grant: &Grant) -> Result<Minted, MintError> {
        let key = (grant.account().clone(), grant.call().method().name());
        if let Some((until, error)) = self.holds().get(&key)
            && let Some(left) = until.checked_duration_since(Instant::now())
        {
            let cause = format!("Google was not asked again so soon after this: {}", error.cause);
            return Err(MintError { reply: error.reply.clone(), cause, retry_after: Some(left) });
        }
        self.call(grant.account(), grant.call(), grant.caller).await.inspect_err(|error| {
            if let Some(wait) = error.retry_after {
                self.holds().insert(key, (Instant::now() + wait, error.clone()));
            }
        })
    }

    fn holds(&self) -> MutexGuard<'_, Holds> {
        self.holds.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) async fn call(
        &self,
        account: &AccountEmail,
        body: &Call,
        caller: Caller,
    ) -> Result<Minted, MintError> {
        let method = body.method();
        let url = method.url(&self.base, account.as_str());
        let login = self.credentials.login().await?;
        let call = async {
            let call = outbound::request(Method::POST, &url)?.headers(login.headers).json(body);
            caller.send(call, CALL_TIME).await
        };
        let reply = call.await.map_err(|failure| self.no_answer(&failure.to_string()))?;
        if reply.status == 200 {
            let minted = reply.json::<Minted>().filter(|minted| minted.is_answer_to(method));
            return minted.ok_or_else(|| self.no_answer("its reply holds no token"));
        }
        if reply.status == 401 {
            self.credentials.forget();
        }
        let error = self.explain(&reply, account, method.permission(), login.account.as_ref());
        Err(MintError {
            retry_after: reply.retry_after().filter(|_| reply.is_transient()),
            ..error
        })
    }

    fn explain(
        &self,
        reply: &Reply,
        account: &AccountEmail,
        permission: Permission,
        own: Option<&AccountEmail>,
    ) -> MintError {
        let error = reply.json::<ApiError>().filter(|error| error.error.code == reply.status);
        match (reply.status.as_u16(), error) {
            (403, error) => broker_refused(error, account, permission, own),
            (401, _) => self.no_answer("it does not accept the broker's own credentials"),
            (404, Some(reply)) => MintError::new(
                reply,
                format!("the set-up lists {account}, but Google has no such account"),
            ),
            (400 | 429, Some(reply)) => {
                let cause = format!("Google answered {}", redacted(&reply.to_string()));
                MintError::new(reply, cause)
            }
            _ => self.no_answer(&format!("it answered {}", reply.status)),
        }
    }

    fn no_answer(&self, cause: &str) -> MintError {
        MintError::unavailable(format!("{} gave no token: {cause}", self.base.origin()))
    }
}

/// Google's own reply would send the caller looking for a fault in a binding that is in order.
fn broker_refused(
    error: Option<ApiError>,
    account: &AccountEmail,
    permission: Permission,
    own: Option<&AccountEmail>,
) -> MintError {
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
    MintError::new(reply, cause)
}

impl Minter for GoogleMinter {
    fn own_account(&self) -> Minting<'_, Option<AccountEmail>> {
        Box::pin(async { Ok(self.credentials.login().await?.account) })
    }

    fn mint<'a>(&'a self, grant: &'a Grant) -> Minting<'a, Minted> {
        Box::pin(self.call_unless_held(grant))
    }
}
