//! The tokens of a running command: fetched on demand, shared, and kept through an outage.

use std::collections::VecDeque;
use std::time::Duration;

use chrono::{TimeDelta, Utc};
use federant_client::{Error, Step, Token, Wanted};
use federant_core::Time;
use federant_core::wire::CLOUD_PLATFORM_SCOPE;
use federant_core::wire::sts::OAuthError;
use secrecy::SecretString;
use tokio::sync::Mutex;

use crate::commands::client::failure::Failure;
use crate::commands::client::identity::Session;
use crate::print;

/// Far more than the sets of scopes that one job asks for.
const MAX_KEPT: usize = 64;

/// A library with a token that is about to expire asks again before each of its calls.
const PAUSE_AFTER_FAILURE: TimeDelta = TimeDelta::seconds(1);

/// The command is not held up for long while the last token is still good.
const PATIENCE_WITH_A_SPARE: Duration = Duration::from_secs(5);

pub(super) struct Tokens {
    session: Session,
    /// If there are any, they replace what the command asks for.
    only_scopes: Vec<String>,
    lifetime: Option<u32>,
    /// Held during a refresh, so that callers who come together share one.
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// The newest first.
    issued: VecDeque<Issued>,
    last_failure: Option<Failed>,
}

struct Issued {
    scopes: Vec<String>,
    token: Token,
    renew_at: Time,
}

struct Failed {
    scopes: Vec<String>,
    time: Time,
    reply: OAuthError,
    /// Whether it had nothing to do with the scopes.
    is_general: bool,
}

impl Tokens {
    /// Gets the first token at once: a mistake shows before the command starts, and a subject token
    /// that cannot be renewed is used while it is good.
    pub(super) async fn start(
        session: Session,
        mut only_scopes: Vec<String>,
        lifetime: Option<u32>,
    ) -> Result<Self, Failure> {
        if only_scopes.is_empty() && !session.credential.takes_scopes() {
            only_scopes.push(CLOUD_PLATFORM_SCOPE.to_owned());
        }
        let mut tokens = Self { session, only_scopes, lifetime, state: Mutex::default() };
        let scopes = tokens.scopes("");
        let first = tokens.session.token(&tokens.wanted(&scopes)).await?;
        tokens.state.get_mut().keep(scopes, first);
        Ok(tokens)
    }

    pub(super) fn audience(&self) -> Option<&str> {
        self.session.credential.audience()
    }

    pub(super) fn account(&self) -> Option<&str> {
        self.session.credential.account()
    }

    pub(super) async fn has_issued(&self, is_it: impl Fn(&SecretString) -> bool) -> bool {
        self.state.lock().await.issued.iter().any(|issued| is_it(&issued.token.secret))
    }

    pub(super) async fn get(&self, asked_scopes: &str) -> Result<Token, OAuthError> {
        let scopes = self.scopes(asked_scopes);
        let mut state = self.state.lock().await;
        let now = Utc::now();
        if let Some(issued) = state.newest(&scopes).filter(|issued| now < issued.renew_at) {
            return Ok(issued.token.clone());
        }
        let is_recent = |failed: &Failed| now < failed.time + PAUSE_AFTER_FAILURE;
        let failed = match state.last_failure.take() {
            Some(failed)
                if is_recent(&failed) && (failed.is_general || failed.scopes == scopes) =>
            {
                failed
            }
            earlier => match self.renew(&scopes, state.newest(&scopes).is_some()).await {
                Ok(token) => {
                    state.keep(scopes, token.clone());
                    return Ok(token);
                }
                Err(error) => self.note(&error, scopes.clone(), earlier.is_none()),
            },
        };
        let first = self.scopes("");
        let spare = state.newest(&scopes).or(state.newest(&first).filter(|_| failed.is_general));
        let answer = spare.map(|issued| issued.token.clone()).ok_or_else(|| failed.reply.clone());
        state.last_failure = Some(failed);
        answer
    }

    async fn renew(&self, scopes: &[String], has_spare: bool) -> Result<Token, Error> {
        let (wanted, patience) = (self.wanted(scopes), PATIENCE_WITH_A_SPARE);
        let renewal = self.session.credential.token(&wanted);
        if !has_spare {
            return renewal.await;
        }
        tokio::time::timeout(patience, renewal).await.unwrap_or_else(|_| {
            let cause = format!("none came within {} s", patience.as_secs());
            Err(Error::Unavailable { service: "a new token".to_owned(), cause })
        })
    }

    /// Tells the user of the first failure in a row, since libraries show little of an error.
    fn note(&self, error: &Error, scopes: Vec<String>, is_first: bool) -> Failed {
        if is_first {
            print::status("federant: cannot renew the command's Google token");
            self.session.failure(error, &self.wanted(&scopes)).print();
        }
        let code = match error {
            Error::Unavailable { .. } => OAuthError::UNAVAILABLE,
            _ => "invalid_grant",
        };
        let is_general = match error {
            Error::Refused(refused) => {
                refused.step == Step::Exchange && !refused.answer.starts_with("invalid_scope")
            }
            _ => true,
        };
        let reply = OAuthError::new(code, error.to_string());
        Failed { scopes, time: Utc::now(), reply, is_general }
    }

    fn scopes(&self, asked: &str) -> Vec<String> {
        let mut scopes = self.only_scopes.clone();
        if scopes.is_empty() {
            let asked = if asked.trim().is_empty() { CLOUD_PLATFORM_SCOPE } else { asked };
            scopes.extend(asked.split_whitespace().map(str::to_owned));
        }
        scopes.sort_unstable();
        scopes.dedup();
        scopes
    }

    fn wanted(&self, scopes: &[String]) -> Wanted {
        Wanted::AccessToken { scopes: scopes.to_vec(), lifetime: self.lifetime }
    }
}

impl State {
    fn keep(&mut self, scopes: Vec<String>, token: Token) {
        let now = Utc::now();
        let renew_at = now + (token.expires - now) / 2;
        self.issued.push_front(Issued { scopes, token, renew_at });
        self.issued.truncate(MAX_KEPT);
    }

    /// The newest token for `scopes`, unless it has expired.
    fn newest(&self, scopes: &[String]) -> Option<&Issued> {
        let newest = self.issued.iter().find(|issued| issued.scopes == scopes);
        newest.filter(|issued| Utc::now() < issued.token.expires)
    }
}
