//! From a subject token to one of Google's.

use chrono::{TimeDelta, Utc};
use federant_core::Time;
use federant_core::secure_url::SecureUrl;
use federant_core::wire::CLOUD_PLATFORM_SCOPE;
use federant_core::wire::iam::{Call, Minted};
use federant_core::wire::sts::{ExchangeReply, ExchangeRequest, TOKEN_EXCHANGE, token_type};
use federant_outbound::{Method, Reply, RequestBuilder, WILL_RETRY};
use secrecy::{ExposeSecret, SecretString};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::call::{self, Address};
use crate::{Credential, Error, Federation, Refused, Route, Step, Subject, subject};

/// Google's own messages are a few hundred characters.
const MAX_ANSWER_CHARS: usize = 1000;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Wanted {
    /// No scopes mean `cloud-platform`. The lifetime is in seconds.
    AccessToken {
        scopes: Vec<String>,
        lifetime: Option<u32>,
    },
    IdToken {
        audience: String,
    },
}

#[derive(Clone, Debug)]
pub struct Token {
    pub secret: SecretString,
    pub expires: Time,
}

impl Token {
    /// At least 1, since libraries take 0 to mean that it never expires.
    pub fn seconds_left(&self) -> i64 {
        (self.expires - Utc::now()).num_seconds().max(1)
    }
}

impl Credential {
    /// Fetches a fresh subject token and exchanges it.
    pub async fn token(&self, wanted: &Wanted) -> Result<Token, Error> {
        match &self.route {
            Route::Federation(federation) => {
                if let (Wanted::IdToken { audience }, Some(url), None) =
                    (wanted, &federation.id_token_url, &federation.account)
                {
                    return id_token_from_exec(url, audience, &self.source.subject().await?).await;
                }
                let impersonation = federation.impersonation(wanted)?;
                let subject = self.source.subject().await?;
                federation.token(&subject, wanted, impersonation).await
            }
            Route::Workspace(broker) if wanted.is_plain() => {
                workspace_token(broker, &self.source.subject().await?).await
            }
            Route::Workspace(_) => Err(Error::Invalid(
                "a workspace mapping gives only a cloud-platform access token for one hour; \
                 anything else needs a provider"
                    .to_owned(),
            )),
        }
    }
}

impl Wanted {
    fn scopes(&self) -> Vec<String> {
        match self {
            Self::AccessToken { scopes, .. } if !scopes.is_empty() => scopes.clone(),
            _ => vec![CLOUD_PLATFORM_SCOPE.to_owned()],
        }
    }

    fn is_plain(&self) -> bool {
        matches!(self, Self::AccessToken { lifetime: None | Some(Call::DEFAULT_LIFETIME), .. })
            && self.scopes() == [CLOUD_PLATFORM_SCOPE]
    }
}

impl Federation {
    /// The account and the call to make on it, unless the federated token itself is wanted.
    fn impersonation(&self, wanted: &Wanted) -> Result<Option<(&str, Call)>, Error> {
        let needs_account = |what| Err(Error::Invalid(format!("{what} needs a service account")));
        let call = match (wanted, &self.account) {
            (Wanted::AccessToken { lifetime: None, .. }, None) => return Ok(None),
            (Wanted::AccessToken { .. }, None) => return needs_account("choosing a lifetime"),
            (Wanted::IdToken { .. }, None) => return needs_account("an ID token"),
            (Wanted::AccessToken { lifetime, .. }, Some(_)) => Call::AccessToken {
                scope: wanted.scopes(),
                lifetime: lifetime.or(self.lifetime).unwrap_or(Call::DEFAULT_LIFETIME),
            },
            // Identity-Aware Proxy demands the email, and Cloud Run does not mind it.
            (Wanted::IdToken { audience }, Some(_)) => Call::IdToken {
                audience: audience.clone(),
                include_email: true,
                organization_number_included: false,
                use_email_azp: true,
            },
        };
        Ok(self.account.as_deref().map(|account| (account, call)))
    }

    async fn token(
        &self,
        subject: &Subject,
        wanted: &Wanted,
        impersonation: Option<(&str, Call)>,
    ) -> Result<Token, Error> {
        let Some((account, call)) = impersonation else {
            return self.exchange(subject, &wanted.scopes().join(" ")).await;
        };
        let federated = self.exchange(subject, CLOUD_PLATFORM_SCOPE).await?;
        let url = call.method().url(&self.iam_credentials, account);
        let asking = Asking::new(url, Step::Impersonation, subject);
        let bearer = federated.secret.expose_secret();
        let body = Delegated { call, delegates: &self.delegates };
        asking.mint(|request| request.bearer_auth(bearer).json(&body)).await
    }

    async fn exchange(&self, subject: &Subject, scope: &str) -> Result<Token, Error> {
        let form = ExchangeRequest {
            grant_type: Some(TOKEN_EXCHANGE.to_owned()),
            audience: Some(self.audience.clone()),
            scope: Some(scope.to_owned()),
            requested_token_type: Some(token_type::ACCESS_TOKEN.to_owned()),
            subject_token: Some(subject.token().expose_secret().to_owned()),
            subject_token_type: Some(self.subject_token_type.clone()),
            actor_token: None,
            options: self.user_project.as_ref().map(|id| json!({"userProject": id}).to_string()),
        };
        let asking = Asking::new(self.token_url.clone(), Step::Exchange, subject);
        let asked = Utc::now();
        let reply: ExchangeReply = asking.post(|request| request.form(&form)).await?;
        let lifetime = TimeDelta::try_seconds(reply.expires_in);
        asking.accept(reply.access_token, lifetime.and_then(|time| asked.checked_add_signed(time)))
    }
}

#[derive(Serialize)]
struct Delegated<'a> {
    #[serde(flatten)]
    call: Call,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    delegates: &'a [String],
}

async fn id_token_from_exec(
    url: &SecureUrl,
    audience: &str,
    subject: &Subject,
) -> Result<Token, Error> {
    let secret = subject.token();
    let form = [("subject_token", secret.expose_secret()), ("audience", audience)];
    Asking::new(url.clone(), Step::Impersonation, subject).mint(|request| request.form(&form)).await
}

async fn workspace_token(broker: &SecureUrl, subject: &Subject) -> Result<Token, Error> {
    #[derive(Deserialize)]
    struct Granted {
        token: SecretString,
    }
    let Subject::Run(run) = subject else {
        return Err(Error::Invalid("a workspace mapping takes only a run's token".to_owned()));
    };
    let asking = Asking::new(broker.with_path(["generate_token"]), Step::Workspace, subject);
    let granted: Granted = asking.post(|request| request.json(run)).await?;
    asking.accept(granted.token, None)
}

/// One call that should end in a token.
struct Asking<'a> {
    url: Address,
    step: Step,
    subject: &'a Subject,
}

impl<'a> Asking<'a> {
    fn new(url: SecureUrl, step: Step, subject: &'a Subject) -> Self {
        let url = match subject {
            // Google's `mtls` hosts want it at every step.
            Subject::Certificate(certificate) => Address::Mutual(url, certificate.identity.clone()),
            _ => url.into(),
        };
        Self { url, step, subject }
    }

    async fn post<T: DeserializeOwned>(
        &self,
        complete: impl FnOnce(RequestBuilder) -> RequestBuilder,
    ) -> Result<T, Error> {
        let complete = |request| complete(request).header(WILL_RETRY, "1");
        let reply = self.url.call(Method::POST, complete).await?;
        if reply.status.is_success() {
            return reply.json().ok_or_else(|| self.no_token());
        }
        Err(Error::Refused(Box::new(self.refused(&reply).await)))
    }

    async fn mint(
        &self,
        complete: impl FnOnce(RequestBuilder) -> RequestBuilder,
    ) -> Result<Token, Error> {
        match self.post(complete).await? {
            Minted::AccessToken { access_token, expire_time } => {
                self.accept(access_token, Some(expire_time))
            }
            Minted::IdToken { token } => {
                let expires = subject::expiry(token.expose_secret());
                self.accept(token, expires)
            }
            Minted::SignedJwt { .. } | Minted::SignedBlob { .. } => Err(self.no_token()),
        }
    }

    async fn refused(&self, reply: &Reply) -> Refused {
        let answer = call::explanation(reply).unwrap_or_else(|| reply.status.to_string());
        Refused {
            server: self.url.origin(),
            step: self.step,
            answer: self.subject.removed_from(&answer).chars().take(MAX_ANSWER_CHARS).collect(),
            request_id: call::request_id(reply),
            time: Utc::now(),
            sent: self.subject.describe().await,
        }
    }

    /// Tokens go into headers and onto lines of their own, so each must be a single word.
    fn accept(&self, secret: SecretString, expires: Option<Time>) -> Result<Token, Error> {
        let text = secret.expose_secret();
        if text.is_empty() || !text.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(self.no_token());
        }
        let usual = || Utc::now() + TimeDelta::seconds(Call::DEFAULT_LIFETIME.into());
        Ok(Token { secret, expires: expires.unwrap_or_else(usual) })
    }

    fn no_token(&self) -> Error {
        let cause = "its reply holds no token".to_owned();
        Error::Unavailable { service: self.url.origin(), cause }
    }
}
