//! Requests and replies, whole and in memory.

use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use bytes::Bytes;
use federant_core::wire::iam::ApiError;
use http::header::{AUTHORIZATION, CACHE_CONTROL, CONTENT_TYPE};
use http::request::Parts;
use http::{HeaderValue, StatusCode};
use http_body_util::{BodyExt, Full, LengthLimitError, Limited};
use hyper::body::{Body, Incoming};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::sync::Semaphore;
use tokio::time::timeout;

use super::Peer;

pub type Request = http::Request<Incoming>;
pub type Response = http::Response<Full<Bytes>>;

const MAX_BODY_BYTES: usize = 256 << 10;
const BODY_TIME: Duration = Duration::from_secs(10);

/// Usual bodies are far smaller than this. Larger ones take turns, which bounds their memory.
const SMALL_BODY_BYTES: u64 = 16 << 10;
static LARGE_BODIES: Semaphore = Semaphore::const_new(128);

/// A request whose body has been read, or given up on.
pub struct Received {
    pub head: Parts,
    body: Result<Bytes, &'static str>,
}

impl Received {
    pub async fn read(request: Request) -> Self {
        let (head, body) = request.into_parts();
        let body = timeout(BODY_TIME, read_body(body)).await;
        Self {
            head,
            body: body.unwrap_or(Err("The request body did not arrive within 10 seconds.")),
        }
    }

    /// The error is a sentence for the caller.
    pub fn body(&self) -> Result<&[u8], &'static str> {
        self.body.as_deref().map_err(|message| *message)
    }

    pub fn is_json(&self) -> bool {
        let media_type = self.header(CONTENT_TYPE).and_then(|value| value.split(';').next());
        media_type
            .is_some_and(|media_type| media_type.trim().eq_ignore_ascii_case("application/json"))
    }

    /// The parser's own error is not passed on, since it would quote a token.
    pub fn form_or_json<T: DeserializeOwned>(&self) -> Result<T, &'static str> {
        if self.is_json() {
            serde_json::from_slice(self.body()?).map_err(|_| "Invalid JSON payload received.")
        } else {
            serde_urlencoded::from_bytes(self.body()?)
                .map_err(|_| "A field of the form is repeated.")
        }
    }

    pub fn bearer_token(&self) -> Option<&str> {
        let (scheme, token) = self.header(AUTHORIZATION)?.split_once(' ')?;
        scheme.eq_ignore_ascii_case("Bearer").then(|| token.trim())
    }

    /// The address that the outermost trusted proxy saw. Entries before that one are hearsay.
    pub(crate) fn caller(&self, peer: &Peer, trusted_proxies: usize) -> IpAddr {
        let forwarded = trusted_proxies.checked_sub(1).and_then(|from_last| {
            let headers = self.head.headers.get_all("x-forwarded-for").into_iter();
            let entries = headers.flat_map(|value| value.as_bytes().split(|byte| *byte == b','));
            let entry = str::from_utf8(entries.rev().nth(from_last)?).ok()?.trim();
            entry.parse().ok().or_else(|| Some(entry.parse::<SocketAddr>().ok()?.ip()))
        });
        forwarded.unwrap_or(peer.address).to_canonical()
    }

    fn header(&self, name: http::HeaderName) -> Option<&str> {
        self.head.headers.get(name)?.to_str().ok()
    }
}

async fn read_body(mut body: Incoming) -> Result<Bytes, &'static str> {
    let size = body.size_hint();
    if size.lower() <= MAX_BODY_BYTES as u64 {
        let _turn = match size.upper() {
            Some(..=SMALL_BODY_BYTES) => None,
            _ => LARGE_BODIES.acquire().await.ok(),
        };
        match Limited::new(&mut body, MAX_BODY_BYTES).collect().await {
            Ok(whole) => return Ok(whole.to_bytes()),
            Err(error) if error.is::<LengthLimitError>() => {}
            Err(_) => return Err("The request body is cut short."),
        }
    }
    // A client that is still sending when the connection closes sees a reset, not the reply.
    let discard = async { while let Some(Ok(_)) = body.frame().await {} };
    let _ = timeout(Duration::from_millis(500), discard).await;
    Err("Request payload size exceeds the limit: 262144 bytes.")
}

pub fn json(status: u16, body: &impl Serialize) -> Response {
    let mut bytes = Vec::with_capacity(1024);
    let status =
        serde_json::to_writer(&mut bytes, body).ok().and(StatusCode::from_u16(status).ok());
    let mut response = Response::new(bytes.into());
    *response.status_mut() = status.unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
    let headers = response.headers_mut();
    headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json; charset=utf-8"));
    headers.insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
    response
}

pub fn api_error(error: &ApiError) -> Response {
    json(error.error.code, error)
}
