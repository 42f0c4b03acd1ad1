//! Every HTTP call that Federant makes has a time limit and a size limit, follows no redirect, and
//! goes over a pooled connection.

mod identity;

use std::error::Error;
use std::sync::LazyLock;
use std::time::Duration;

use backon::{ExponentialBuilder, Retryable};
use bytes::Bytes;
use federant_core::secure_url::SecureUrl;
use http_body_util::{BodyExt, LengthLimitError, Limited};
use reqwest::{Client, ClientBuilder, redirect};
use rustls::crypto::aws_lc_rs;
use rustls::pki_types::CertificateDer;
use rustls::{ClientConfig, RootCertStore};
use serde::de::DeserializeOwned;
use url::Url;

pub use identity::{Identity, IdentityError};
pub use reqwest::{Method, RequestBuilder, StatusCode, header};

/// The largest key sets of public issuers are some tens of KiB.
const MAX_REPLY_BYTES: usize = 1 << 20;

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
/// all the attempts together.
pub async fn send_with_retries(request: RequestBuilder, limit: Duration) -> Result<Reply, Failure> {
    within(limit, retry(request, 2, limit)).await
}

/// Like [`send_with_retries`], for a caller whose job fails with the call: up to five attempts, of
/// which one that hangs gets only a third of `limit`.
pub async fn send_patiently(request: RequestBuilder, limit: Duration) -> Result<Reply, Failure> {
    within(limit, retry(request, 4, limit / 3)).await
}

async fn retry(request: RequestBuilder, times: usize, each: Duration) -> Result<Reply, Failure> {
    let pauses = ExponentialBuilder::new()
        .with_min_delay(Duration::from_millis(100))
        .with_max_times(times)
        .with_jitter();
    let once = || async {
        let request = request.try_clone().ok_or_else(|| {
            Err(Failure::Network("the request has a header that is not valid".to_owned()))
        })?;
        match within(each, attempt(request)).await {
            Ok(reply) if !reply.is_transient() => Ok(reply),
            outcome => Err(outcome),
        }
    };
    let attempts = once.retry(pauses).when(|last| !matches!(last, Err(Failure::TooLarge)));
    attempts.await.or_else(|last| last)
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
