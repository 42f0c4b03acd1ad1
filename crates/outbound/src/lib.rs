//! Every HTTP call that Federant makes has a time limit and a size limit, follows no redirect, and
//! goes over a pooled connection.

mod identity;

use std::error::Error;
use std::sync::LazyLock;
use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};
use bytes::Bytes;
use federant_core::secure_url::SecureUrl;
use http_body_util::{BodyExt, LengthLimitError, Limited};
use reqwest::{Client, ClientBuilder, redirect};
use rustls::crypto::aws_lc_rs;
use rustls::pki_types::CertificateDer;
use rustls::{ClientConfig, RootCertStore};
use serde::de::DeserializeOwned;
use tokio::time::{Instant, sleep};
use url::Url;

pub use identity::{Identity, IdentityError};
pub use reqwest::{Method, RequestBuilder, StatusCode, header};

/// The largest key sets of public issuers are some tens of KiB.
const MAX_REPLY_BYTES: usize = 1 << 20;

/// A server that asks for more is taken to have asked for this.
const LONGEST_WAIT: Duration = Duration::from_mins(5);

/// By this header a client tells a broker that it repeats a failed request, so that the broker
/// does not also repeat the calls behind it.
pub const WILL_RETRY: header::HeaderName = header::HeaderName::from_static("x-federant-will-retry");

/// Why a call gave no reply. It never holds a URL's path or query, which may be secret.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Failure {
    #[error("no reply within {} s", .0.as_secs_f32())]
    TimedOut(Duration),
    #[error("the reply is larger than 1 MiB")]
    TooLarge,
    #[error("{0}")]
    Network(String),
}

impl From<reqwest::Error> for Failure {
    fn from(error: reqwest::Error) -> Self {
        Self::Network(root_cause(&error.without_url()))
    }
}

/// The innermost error, such as "connection refused": the ones around it say little.
pub fn root_cause(error: &(dyn Error + 'static)) -> String {
    std::iter::successors(Some(error), |&error| error.source()).last().unwrap_or(error).to_string()
}

/// It may hold a token, so it has no `Debug`.
pub struct Reply {
    pub status: StatusCode,
    pub headers: header::HeaderMap,
    pub body: Bytes,
}

impl Reply {
    /// The body, if it is JSON of the right shape. The parser's error would quote it.
    pub fn json<T: DeserializeOwned>(&self) -> Option<T> {
        serde_json::from_slice(&self.body).ok()
    }

    /// Whether the same request may fare better later.
    pub fn is_transient(&self) -> bool {
        matches!(self.status.as_u16(), 429 | 500 | 502 | 503 | 504)
    }

    /// How long the server asks to be left alone.
    pub fn retry_after(&self) -> Option<Duration> {
        let header = |name| Some(self.headers.get(name)?.to_str().ok()?.trim());
        let seconds = |text: &str| Duration::try_from_secs_f64(text.parse().ok()?).ok();
        let until = |date| {
            let left =
                chrono::DateTime::parse_from_rfc2822(date).ok()?.to_utc() - chrono::Utc::now();
            Some(left.to_std().unwrap_or_default())
        };
        match header("retry-after") {
            Some(wait) => seconds(wait).or_else(|| until(wait)).map(|wait| wait.min(LONGEST_WAIT)),
            // Terraform gives the seconds to wait here. Other servers give a time since 1970.
            None if self.status == 429 => {
                seconds(header("x-ratelimit-reset")?).filter(|wait| *wait <= LONGEST_WAIT)
            }
            None => None,
        }
    }
}

/// Starts a request that may carry a credential. Over `https` it honours `HTTPS_PROXY`.
pub fn request(method: Method, url: &SecureUrl) -> Result<RequestBuilder, Failure> {
    static TLS: LazyLock<Result<Client, Failure>> = LazyLock::new(|| {
        client(Client::builder(), tls(rustls_native_certs::load_native_certs().certs)?)
    });
    match url.as_url().scheme() {
        "https" => Ok(TLS.clone()?.request(method, url.as_url().clone())),
        _ => local_request(method, url.as_url()),
    }
}

/// Starts a plain `http` request to this machine or to its metadata server, never through a proxy.
pub fn local_request(method: Method, url: &Url) -> Result<RequestBuilder, Failure> {
    static PLAIN: LazyLock<Result<Client, Failure>> =
        LazyLock::new(|| client(Client::builder().no_proxy(), tls(Vec::new())?));
    Ok(PLAIN.clone()?.request(method, url.clone()))
}

/// The roots are given here because reqwest's own choice ignores `SSL_CERT_FILE` outside Linux.
fn tls(certificates: Vec<CertificateDer<'static>>) -> Result<ClientConfig, Failure> {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(certificates);
    Ok(ClientConfig::builder_with_provider(aws_lc_rs::default_provider().into())
        .with_safe_default_protocol_versions()
        .map_err(|error| Failure::Network(error.to_string()))?
        .with_root_certificates(roots)
        .with_no_client_auth())
}

fn client(builder: ClientBuilder, tls: ClientConfig) -> Result<Client, Failure> {
    Ok(builder
        .tls_backend_preconfigured(tls)
        .redirect(redirect::Policy::none())
        .user_agent(concat!("federant/", env!("CARGO_PKG_VERSION")))
        .build()?)
}

/// Sends `request` once.
pub async fn send(request: RequestBuilder, limit: Duration) -> Result<Reply, Failure> {
    within(limit, attempt(request)).await
}

/// Sends `request` up to three times, for as long as it fails in a way that may pass. `limit` covers
/// all the attempts together. No attempt comes sooner than the server asked; if that is past the
/// limit, its reply is given at once.
pub async fn send_with_retries(request: RequestBuilder, limit: Duration) -> Result<Reply, Failure> {
    retry(request, 3, limit, limit).await
}

/// Like [`send_with_retries`], for a caller whose job fails with the call: up to five attempts, of
/// which one that hangs gets only a third of `limit`.
pub async fn send_patiently(request: RequestBuilder, limit: Duration) -> Result<Reply, Failure> {
    retry(request, 5, limit, limit / 3).await
}

/// The pauses between attempts: they grow from 0.1 s to 1 s, and each is up to twice that, so that
/// callers who failed together do not come back together.
pub fn pauses() -> impl Iterator<Item = Duration> + Send {
    ExponentialBuilder::new()
        .with_min_delay(Duration::from_millis(100))
        .with_max_delay(Duration::from_secs(1))
        .without_max_times()
        .with_jitter()
        .build()
}

async fn retry(
    request: RequestBuilder,
    attempts: usize,
    limit: Duration,
    each: Duration,
) -> Result<Reply, Failure> {
    let start = Instant::now();
    let mut pauses = pauses().take(attempts - 1);
    loop {
        let request = request.try_clone().ok_or_else(|| {
            Failure::Network("the request has a header that is not valid".to_owned())
        })?;
        let outcome = tokio::time::timeout_at(start + limit, within(each, attempt(request))).await;
        let outcome = outcome.unwrap_or(Err(Failure::TimedOut(limit)));
        let asked = match &outcome {
            Ok(reply) if reply.is_transient() => reply.retry_after().unwrap_or_default(),
            Err(Failure::TimedOut(_) | Failure::Network(_)) => Duration::ZERO,
            Ok(_) | Err(Failure::TooLarge) => return outcome,
        };
        match pauses.next().map(|pause| asked + pause) {
            Some(pause) if start.elapsed() + pause < limit => sleep(pause).await,
            _ => return outcome,
        }
    }
}

async fn within(
    limit: Duration,
    call: impl Future<Output = Result<Reply, Failure>>,
) -> Result<Reply, Failure> {
    tokio::time::timeout(limit, call).await.unwrap_or(Err(Failure::TimedOut(limit)))
}

async fn attempt(request: RequestBuilder) -> Result<Reply, Failure> {
    let response = request.send().await?;
    let (status, headers) = (response.status(), response.headers().clone());
    match Limited::new(reqwest::Body::from(response), MAX_REPLY_BYTES).collect().await {
        Ok(body) => Ok(Reply { status, headers, body: body.to_bytes() }),
        Err(error) if error.is::<LengthLimitError>() => Err(Failure::TooLarge),
        Err(error) => Err(Failure::Network(root_cause(&*error))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wait_is_read_in_each_form_that_servers_write() {
        let seconds = |status, name: &'static str, value: &str| {
            let headers = [(name.try_into().unwrap(), value.try_into().unwrap())];
            let status = StatusCode::from_u16(status).unwrap();
            let reply =
                Reply { status, headers: headers.into_iter().collect(), body: Bytes::new() };
            reply.retry_after().map(|wait| wait.as_secs_f64())
        };
        assert_eq!(seconds(503, "retry-after", "20"), Some(20.0));
        assert_eq!(seconds(503, "retry-after", "Sun, 06 Nov 1994 08:49:37 GMT"), Some(0.0));
        assert_eq!(seconds(503, "retry-after", "Fri, 31 Dec 2100 23:59:59 GMT"), Some(300.0));
        assert_eq!(seconds(429, "x-ratelimit-reset", "0.25"), Some(0.25));
        assert_eq!(seconds(429, "x-ratelimit-reset", "1800000000"), None);
        assert_eq!(seconds(500, "x-ratelimit-reset", "1"), None);
        for nonsense in ["-1", "NaN", "1e99", "soon"] {
            assert_eq!(seconds(429, "retry-after", nonsense), None);
        }
    }
}
