//! The tokens of a running command: fetched on demand, shared, and kept through an outage.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use chrono::{TimeDelta, Utc};
use federant_client::{Credential, Error, Step, Token, Wanted};
use federant_core::Time;
use federant_core::wire::CLOUD_PLATFORM_SCOPE;
use federant_core::wire::sts::OAuthError;
use secrecy::SecretString;
use tokio::sync::watch;
use tokio::time::{Instant, timeout_at};

/// gcloud asks for an ID token for its own client id, whether or not it needs one.
pub(crate) const GCLOUD_AUDIENCE: &str = "32555940559.apps.googleusercontent.com";

/// With it, GKE knows the account by its email and not by its number.
const EMAIL_SCOPE: &str = "https://www.googleapis.com/auth/userinfo.email";

/// A library with a token that is about to expire asks again before each of its calls.
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(1);

/// The command is not held up for long while the last token is still good.
const PATIENCE_WITH_A_SPARE: Duration = Duration::from_secs(5);

/// Go takes an ID token to last an hour from when it got it, and renews five minutes early.
const ID_TOKEN_SHARED_FOR: TimeDelta = TimeDelta::minutes(1);

/// Tells the user why a token could not be renewed.
type Report = Box<dyn Fn(&Error, &Wanted) + Send + Sync>;

pub struct Tokens {
    credential: Arc<Credential>,
    report: Report,
    /// If there are any, they replace what the command asks for.
    only_scopes: Vec<String>,
    lifetime: Option<u32>,
    /// Never held during a call, so that one which hangs holds up only those who need its token.
    entries: Mutex<HashMap<Wanted, Entry>>,
}

/// What is known of the token for one set of scopes, or for one audience.
#[derive(Default)]
struct Entry {
    issued: Option<Issued>,
    /// A renewal that is under way. Its sender is dropped when it ends.
    renewal: Option<watch::Receiver<()>>,
    /// When the renewals began that have not succeeded yet.
    overdue_since: Option<Instant>,
    failure: Option<Failed>,
    /// Whether the user has been told of that failure, or of one before it in a row.
    is_reported: bool,
}

struct Issued {
    token: Token,
    renew_at: Time,
}

#[derive(Clone)]
struct Failed {
    time: Instant,
    reply: OAuthError,
    /// Whether it had nothing to do with the scopes.
    is_general: bool,
}

impl Tokens {
    pub fn new(
        credential: Arc<Credential>,
        only_scopes: Vec<String>,
        lifetime: Option<u32>,
        report: Report,
    ) -> Self {
        Self { credential, report, only_scopes, lifetime, entries: Mutex::default() }
    }

    /// Gets the first token at once: a mistake shows before the command starts, and a subject token
    /// that cannot be renewed is used while it is good. An error comes with what was asked for.
    pub async fn start(&self) -> Result<(), (Error, Wanted)> {
        let first = self.wanted([CLOUD_PLATFORM_SCOPE].into());
        match self.credential.token(&first).await {
            Ok(token) => self.keep(first, token),
            Err(error) => return Err((error, first)),
        }
        Ok(())
    }

    pub(crate) fn audience(&self) -> Option<&str> {
        self.credential.audience()
    }

    pub(crate) fn account(&self) -> Option<&str> {
        self.credential.account()
    }

    pub(crate) fn has_issued(&self, is_it: impl Fn(&SecretString) -> bool) -> bool {
        self.entries().values().filter_map(Entry::unexpired).any(|token| is_it(&token.secret))
    }

    /// Unless the user has fixed the scopes, the token has none that were not `asked` for.
    pub(crate) async fn access_token(
        self: &Arc<Self>,
        mut asked: BTreeSet<&str>,
    ) -> Result<Token, OAuthError> {
        if asked.is_empty() {
            asked.insert(CLOUD_PLATFORM_SCOPE);
            asked.extend(self.account().map(|_| EMAIL_SCOPE));
        }
        let first = self.wanted([CLOUD_PLATFORM_SCOPE].into());
        let first_will_do =
            asked.contains(CLOUD_PLATFORM_SCOPE) && asked.iter().copied().all(adds_no_access);
        if !self.credential.takes_scopes() {
            if !first_will_do && self.only_scopes.is_empty() {
                return Err(OAuthError::new(
                    "invalid_scope",
                    "A workspace mapping gives only cloud-platform tokens. To use them whatever a \
                     program asks for, run `federant exec --scope cloud-platform`.",
                ));
            }
            return self.get(first).await.map_err(|failed| failed.reply);
        }
        self.get(self.wanted(asked)).await.or_else(|failed| {
            // The job's own token may have expired before the command's tool was first run.
            let spare = self.entries().get(&first).and_then(Entry::unexpired);
            spare.filter(|_| first_will_do && failed.is_general).ok_or(failed.reply)
        })
    }

    pub(crate) async fn id_token(self: &Arc<Self>, audience: &str) -> Result<Token, OAuthError> {
        if audience.is_empty() {
            return Err(OAuthError::invalid_request("An ID token needs an audience."));
        }
        let wanted = Wanted::IdToken { audience: audience.to_owned() };
        self.get(wanted).await.map_err(|failed| failed.reply)
    }

    fn wanted(&self, asked: BTreeSet<&str>) -> Wanted {
        let mut scopes = self.only_scopes.clone();
        if scopes.is_empty() {
            scopes.extend(asked.into_iter().map(str::to_owned));
        }
        Wanted::AccessToken { scopes, lifetime: self.lifetime }
    }

    async fn get(self: &Arc<Self>, wanted: Wanted) -> Result<Token, Failed> {
        if let Some((mut renewal, deadline)) = self.renewal_if_due(&wanted) {
            let has_spare = || self.entries().get(&wanted).and_then(Entry::unexpired).is_some();
            if timeout_at(deadline, renewal.changed()).await.is_err() {
                if has_spare() {
                    let cause = format!("none came within {} s", PATIENCE_WITH_A_SPARE.as_secs());
                    self.report(
                        &wanted,
                        &Error::Unavailable { service: "a new token".to_owned(), cause },
                    );
                } else {
                    let _ = renewal.changed().await;
                }
            }
        }
        let mut entries = self.entries();
        let entry = entries.entry(wanted).or_default();
        entry.unexpired().ok_or_else(|| {
            let cause = "it had expired when it came; check this machine's clock".to_owned();
            let expired = Error::Unavailable { service: "a new token".to_owned(), cause };
            entry.failure.clone().unwrap_or_else(|| Failed::of(&expired))
        })
    }

    /// Starts a renewal or joins one. Returns it, and until when to wait for it if there is a spare.
    fn renewal_if_due(self: &Arc<Self>, wanted: &Wanted) -> Option<(watch::Receiver<()>, Instant)> {
        let mut entries = self.entries();
        let entry = entries.entry(wanted.clone()).or_default();
        let is_fresh = entry.issued.as_ref().is_some_and(|issued| Utc::now() < issued.renew_at);
        let has_just_failed = entry
            .failure
            .as_ref()
            .is_some_and(|failed| failed.time.elapsed() < PAUSE_AFTER_FAILURE);
        if is_fresh || has_just_failed {
            return None;
        }
        let renewal = entry.renewal.get_or_insert_with(|| {
            let (under_way, renewal) = watch::channel(());
            let (tokens, wanted) = (Arc::clone(self), wanted.clone());
            tokio::spawn(async move {
                tokens.renew(wanted).await;
                drop(under_way);
            });
            renewal
        });
        let since = *entry.overdue_since.get_or_insert_with(Instant::now);
        Some((renewal.clone(), since + PATIENCE_WITH_A_SPARE))
    }

    async fn renew(&self, wanted: Wanted) {
        match self.credential.token(&wanted).await {
            Ok(token) => self.keep(wanted, token),
            Err(error) => {
                self.report(&wanted, &error);
                let mut entries = self.entries();
                let entry = entries.entry(wanted).or_default();
                (entry.failure, entry.renewal) = (Some(Failed::of(&error)), None);
            }
        }
    }

    fn keep(&self, wanted: Wanted, token: Token) {
        let now = Utc::now();
        let half_life = (token.expires - now) / 2;
        let shared_for = match wanted {
            Wanted::AccessToken { .. } => half_life,
            Wanted::IdToken { .. } => half_life.min(ID_TOKEN_SHARED_FOR),
        };
        let issued = Some(Issued { token, renew_at: now + shared_for });
        self.entries().insert(wanted, Entry { issued, ..Entry::default() });
    }

    /// Tells the user of the first failure in a row, since libraries show little of an error.
    fn report(&self, wanted: &Wanted, error: &Error) {
        let was_reported = std::mem::replace(
            &mut self.entries().entry(wanted.clone()).or_default().is_reported,
            true,
        );
        let is_gclouds =
            matches!(wanted, Wanted::IdToken { audience } if audience == GCLOUD_AUDIENCE);
        if !was_reported && !is_gclouds {
            (self.report)(error, wanted);
        }
    }

    fn entries(&self) -> MutexGuard<'_, HashMap<Wanted, Entry>> {
        self.entries.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Entry {
    fn unexpired(&self) -> Option<Token> {
        let token = &self.issued.as_ref()?.token;
        (Utc::now() < token.expires).then(|| token.clone())
    }
}

impl Failed {
    fn of(error: &Error) -> Self {
        let code = match error {
            Error::Unavailable { .. } => OAuthError::UNAVAILABLE,
            _ => "invalid_grant",
        };
        let is_general = match error {
            Error::Refused(refused) => refused.step == Step::Exchange,
            _ => true,
        };
        Self { time: Instant::now(), reply: OAuthError::new(code, error.to_string()), is_general }
    }
}

/// Whether `cloud-platform` alone reaches all that it would together with `scope`. These are the
/// scopes that Terraform, gcloud, gsutil and the libraries ask for beside it.
fn adds_no_access(scope: &str) -> bool {
    const COVERED: [&str; 11] = [
        "openid",
        "userinfo.email",
        "cloud-platform",
        "cloud-platform.read-only",
        "appengine.admin",
        "bigquery",
        "compute",
        "devstorage.full_control",
        "devstorage.read_only",
        "devstorage.read_write",
        "sqlservice.login",
    ];
    COVERED.contains(&scope.strip_prefix("https://www.googleapis.com/auth/").unwrap_or(scope))
}
