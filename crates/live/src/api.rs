//! Calls to Google's APIs: where they go, how many at a time, their pages and their failures.

use std::collections::{HashMap, HashSet};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use federant_client::variable;
use federant_core::secure_url::SecureUrl;
use federant_core::text::redacted;
use federant_core::wire::iam::ApiError;
use federant_outbound::header::HeaderValue;
use federant_outbound::{self as outbound, Method};
use serde_json::{Value, json};
use tokio::sync::Semaphore;

use crate::error::Error;
use crate::login::Login;

/// At 50 ms a call this is 640 calls a second, so a burst ends well within a minute's quota of 6,000.
const CALLS_AT_ONCE: usize = 32;

/// For one call, with all its attempts. Google's quotas are counted by the minute.
const CALL_TIME: Duration = Duration::from_secs(90);

const MAX_PAGES: usize = 1000;

const QUOTA_PROJECT: &str = "x-goog-user-project";

pub(crate) const IAM: &str = "iam";
pub(crate) const RESOURCES: &str = "cloudresourcemanager";
pub(crate) const SERVICES: &str = "serviceusage";
pub(crate) const ASSETS: &str = "cloudasset";
pub(crate) const ORG_POLICIES: &str = "orgpolicy";

pub(crate) struct Google {
    pub(crate) login: Login,
    endpoints: HashMap<&'static str, SecureUrl>,
    turns: Semaphore,
    answered: AtomicUsize,
    progress: fn(usize),
}

#[derive(Clone)]
pub(crate) struct Call<'a> {
    pub(crate) api: &'static str,
    /// From the version on, as in `v3/projects/acme`.
    pub(crate) path: String,
    pub(crate) query: Vec<(&'static str, String)>,
    /// With one, the call is a `POST`. Google reads policies and ancestries so.
    pub(crate) body: Option<Value>,
    /// The project that is being read.
    pub(crate) project: &'a str,
}

#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum Failure {
    #[error("Google does not accept the credentials")]
    Unauthenticated,
    #[error("permission is denied")]
    Denied,
    #[error("the API `{api}.googleapis.com` is not enabled in the project `{project}`")]
    Disabled { api: &'static str, project: String },
    #[error("Google's rate limit was reached")]
    Throttled,
    #[error("{server} cannot be reached: {cause}")]
    Unreachable { server: String, cause: String },
    #[error("the reply is larger than 1 MiB")]
    TooLarge,
    #[error("{0}")]
    Other(String),
}

impl Call<'_> {
    #[must_use]
    pub(crate) fn with(mut self, name: &'static str, value: impl ToString) -> Self {
        self.query.push((name, value.to_string()));
        self
    }

    #[must_use]
    pub(crate) fn posting(self, body: Value) -> Self {
        Self { body: Some(body), ..self }
    }
}

impl Google {
    pub(crate) fn new(mut login: Login, progress: fn(usize)) -> Result<Self, Error> {
        let billed = variable("CLOUDSDK_BILLING_QUOTA_PROJECT");
        if let Some(project) = billed.and_then(|project| HeaderValue::try_from(project).ok()) {
            login.headers.insert(QUOTA_PROJECT, project);
        }
        let apis = [IAM, RESOURCES, SERVICES, ASSETS, ORG_POLICIES].into_iter();
        let endpoints = apis.map(|api| Ok((api, endpoint(api)?))).collect::<Result<_, Error>>()?;
        let (turns, answered) = (Semaphore::new(CALLS_AT_ONCE), AtomicUsize::new(0));
        Ok(Self { login, endpoints, turns, answered, progress })
    }

    /// All the pages of a list, whose items are under `key`. Half a list is a failure.
    pub(crate) async fn list(
        &self,
        call: Call<'_>,
        key: &str,
        mut page_size: usize,
    ) -> Result<Vec<Value>, Failure> {
        let (mut items, mut token, mut seen) = (Vec::new(), None::<String>, HashSet::new());
        while seen.len() < MAX_PAGES {
            let mut next = call.clone().with("pageSize", page_size);
            next.query.extend(token.clone().map(|token| ("pageToken", token)));
            let mut page = match self.get(next).await {
                Err(Failure::TooLarge) if page_size > 1 => {
                    page_size = page_size.div_ceil(4);
                    continue;
                }
                page => page?,
            };
            match page.get_mut(key).map(Value::take) {
                Some(Value::Array(more)) => items.extend(more),
                None => {}
                Some(_) => return Err(Failure::Other("the reply is not a list".to_owned())),
            }
            match page.get("nextPageToken").and_then(Value::as_str) {
                None | Some("") => return Ok(items),
                Some(next) if seen.insert(next.to_owned()) => token = Some(next.to_owned()),
                Some(_) => break,
            }
        }
        Err(Failure::Other("the list does not end".to_owned()))
    }

    /// A person's token counts against gcloud's own project, in which some of these APIs are off.
    /// Naming another project takes a further permission, so it is tried only then.
    pub(crate) async fn get(&self, call: Call<'_>) -> Result<Value, Failure> {
        match self.send(&call, None).await {
            Err(first @ Failure::Disabled { .. })
                if !self.login.headers.contains_key(QUOTA_PROJECT) =>
            {
                let second = self.send(&call, Some(call.project)).await;
                second.map_err(|it| if matches!(it, Failure::Denied) { first } else { it })
            }
            outcome => outcome,
        }
    }

    async fn send(&self, call: &Call<'_>, billed: Option<&str>) -> Result<Value, Failure> {
        let url = self.url(call).ok_or_else(|| Failure::Other("its name is not valid".into()))?;
        let failed = |failure| match failure {
            outbound::Failure::TooLarge => Failure::TooLarge,
            other => Failure::Unreachable { server: url.origin(), cause: other.to_string() },
        };
        let method = if call.body.is_some() { Method::POST } else { Method::GET };
        let mut request =
            outbound::request(method, &url).map_err(failed)?.headers(self.login.headers.clone());
        if let Some(body) = &call.body {
            request = request.json(body);
        }
        if let Some(project) = billed {
            request = request.header(QUOTA_PROJECT, project);
        }
        let _turn = self.turns.acquire().await;
        let reply = outbound::send_patiently(request, CALL_TIME).await.map_err(failed)?;
        (self.progress)(self.answered.fetch_add(1, Ordering::Relaxed) + 1);
        if reply.status.is_success() {
            let body = reply.json().filter(Value::is_object);
            return body.ok_or_else(|| Failure::Other("the reply is not JSON".to_owned()));
        }
        let error = reply.json::<ApiError>();
        Err(match (reply.status.as_u16(), error.as_ref().and_then(ApiError::reason)) {
            (401, _) => Failure::Unauthenticated,
            (403, Some("SERVICE_DISABLED")) => {
                let project = error.as_ref().and_then(consumer).unwrap_or(call.project);
                Failure::Disabled { api: call.api, project: redacted(project) }
            }
            (403, None | Some("IAM_PERMISSION_DENIED")) => Failure::Denied,
            (429, _) => Failure::Throttled,
            _ => {
                let words = error.map(|it| format!(": {}", redacted(&it.error.message)));
                let words = words.unwrap_or_default();
                let words = words.trim_end_matches('.');
                Failure::Other(format!("Google answered {}{words}", reply.status))
            }
        })
    }

    /// Names come from earlier replies, so none may lead out of the path that it is put in.
    fn url(&self, call: &Call<'_>) -> Option<SecureUrl> {
        let is_plain = !call.path.contains(['?', '#', '\\']) && !call.path.contains("..");
        let base = self.endpoints.get(call.api).filter(|_| is_plain)?.as_url().as_str();
        let url = format!("{}/{}", base.trim_end_matches('/'), call.path).parse().ok()?;
        Some(call.query.iter().fold(url, |url: SecureUrl, (name, it)| url.with_query(name, it)))
    }
}

/// The request for a policy with its conditions, which older versions leave out.
pub(crate) fn with_conditions() -> Value {
    json!({"options": {"requestedPolicyVersion": 3}})
}

/// The project in which an API is off. It may be the caller's, and not the one that is read.
fn consumer(error: &ApiError) -> Option<&str> {
    let mut details = error.error.details.iter();
    details.find_map(|it| it.pointer("/metadata/consumer")?.as_str()?.strip_prefix("projects/"))
}

/// As in gcloud, an override may end with a version.
fn endpoint(api: &str) -> Result<SecureUrl, Error> {
    let name = format!("CLOUDSDK_API_ENDPOINT_OVERRIDES_{}", api.to_uppercase());
    let given = variable(&name).unwrap_or_else(|| format!("https://{api}.googleapis.com"));
    let given = given.trim().trim_end_matches('/');
    let base = ["/v1", "/v2", "/v3"].into_iter().find_map(|version| given.strip_suffix(version));
    base.unwrap_or(given).parse().map_err(|error| Error(format!("{name}: {error}")))
}
