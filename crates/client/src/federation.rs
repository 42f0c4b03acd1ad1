//! The addresses and the account of one exchange.

use federant_core::secure_url::SecureUrl;
use federant_core::wire::iam;
use percent_encoding::percent_decode_str;

use crate::Error;
use crate::config::ExternalAccount;

/// An exchange at a provider, and then perhaps an impersonation.
pub struct Federation {
    pub(crate) audience: String,
    pub(crate) subject_token_type: String,
    pub(crate) token_url: SecureUrl,
    pub(crate) iam_credentials: SecureUrl,
    /// An address, or in a file perhaps the account's numeric id.
    pub(crate) account: Option<String>,
    /// The accounts through which `account` is reached, in order.
    pub(crate) delegates: Vec<String>,
    pub(crate) id_token_url: Option<SecureUrl>,
    pub(crate) lifetime: Option<u32>,
    pub(crate) user_project: Option<String>,
}

impl Federation {
    pub(super) fn of(file: &ExternalAccount, delegates: Vec<String>) -> Result<Self, Error> {
        let secure = |name: &str, text: &str| {
            text.parse::<SecureUrl>().map_err(|error| Error::Invalid(format!("{name}: {error}")))
        };
        const IMPERSONATION: &str = "service_account_impersonation_url";
        let token_url = secure("token_url", &file.token_url)?;
        let impersonation = file.service_account_impersonation_url.as_deref();
        let (base, account) = match impersonation.filter(|url| !url.is_empty()) {
            None => (iam_credentials_beside(&token_url), None),
            Some(url) => {
                let (base, account) = split_impersonation_url(url).ok_or_else(|| {
                    let shape = "/v1/projects/-/serviceAccounts/EMAIL:generateAccessToken";
                    Error::Invalid(format!("{IMPERSONATION} must end in {shape}"))
                })?;
                (base.to_owned(), Some(account))
            }
        };
        let id_token_url = file.federant_id_token_url.as_deref();
        Ok(Self {
            audience: file.audience.clone(),
            subject_token_type: file.subject_token_type.clone(),
            token_url,
            iam_credentials: secure(IMPERSONATION, &base)?,
            account,
            delegates,
            id_token_url: id_token_url
                .map(|url| secure("federant_id_token_url", url))
                .transpose()?,
            lifetime: file.service_account_impersonation.and_then(|it| it.token_lifetime_seconds),
            user_project: file.workforce_pool_user_project.clone(),
        })
    }
}

pub(super) fn split_impersonation_url(url: &str) -> Option<(&str, String)> {
    let (base, rest) = url.split_once("/v1/projects/-/serviceAccounts/")?;
    let account = rest.strip_suffix(":generateAccessToken")?;
    Some((base, percent_decode_str(account).decode_utf8().ok()?.into_owned()))
}

/// A federated token is good only where it came from: at Google, or at the same broker.
pub(super) fn iam_credentials_beside(token_url: &SecureUrl) -> String {
    match token_url.as_url().domain() {
        Some(host) if host.ends_with(".googleapis.com") => iam::GOOGLE_URL.to_owned(),
        _ => token_url.origin(),
    }
}
