//! Requests and replies, whole and in memory.

use std::net::{IpAddr, Ipv4Addr};
use std::sync::LazyLock;
use std::time::Duration;

use bytes::Bytes;
use federant_core::wire::iam::ApiError;
use http::header::{AUTHORIZATION, CACHE_CONTROL, CONTENT_TYPE};
use http::request::Parts;
use http::{HeaderValue, StatusCode};
use http_body_util::{BodyExt, Full};
use hyper::body::{Body, Incoming};
use memchr::memchr2;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use tokio::time::timeout;

use crate::turns::Turns;

pub type Request = http::Request<Incoming>;
pub type Response = http::Response<Full<Bytes>>;

const MAX_BODY_BYTES: usize = 256 << 10;
const MAX_FORM_FIELDS: usize = 64;
const BODY_TIME: Duration = Duration::from_secs(10);

/// Usual bodies are far smaller than this. Larger ones take turns, which bounds their memory.
const SMALL_BODY_BYTES: usize = 32 << 10;
static LARGE_BODIES: LazyLock<Turns> = LazyLock::new(|| Turns::new(128, 32));

/// A request whose body has been read, or given up on.
pub struct Received {
    pub head: Parts,
    body: Result<Vec<u8>, &'static str>,
}

impl Received {
    pub async fn read(request: Request) -> Self {
        Self::read_for(request, Ipv4Addr::UNSPECIFIED.into()).await
    }

    pub(super) async fn read_for(request: Request, caller: IpAddr) -> Self {
        let (head, body) = request.into_parts();
        let body = timeout(BODY_TIME, read_body(body, caller)).await;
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
            (form(self.body()?).and_then(|fields| serde_json::from_value(fields).ok()))
                .ok_or("Invalid form received. It must be UTF-8, with each field at most once.")
        }
    }

    pub fn bearer_token(&self) -> Option<&str> {
        let (scheme, token) = self.header(AUTHORIZATION)?.split_once(' ')?;
        scheme.eq_ignore_ascii_case("Bearer").then(|| token.trim())
    }

    fn header(&self, name: http::HeaderName) -> Option<&str> {
        self.head.headers.get(name)?.to_str().ok()
    }
}

/// `None` if it is not UTF-8, repeats a field or has too many.
fn form(body: &[u8]) -> Option<Value> {
    let mut fields = Map::new();
    for pair in str::from_utf8(body).ok()?.split('&').filter(|pair| !pair.is_empty()) {
        let (name, value) = match pair.split_once('=') {
            // Most of a form is a token with nothing to decode, on which the decoder would spend a
            // twelfth of an exchange.
            Some((name, value)) if memchr2(b'%', b'+', pair.as_bytes()).is_none() => {
                (name.into(), value.into())
            }
            _ => form_urlencoded::parse(pair.as_bytes()).next()?,
        };
        if fields.insert(name.into_owned(), value.into()).is_some()
            || fields.len() > MAX_FORM_FIELDS
        {
            return None;
        }
    }
    Some(fields.into())
}

async fn read_body(mut body: Incoming, caller: IpAddr) -> Result<Vec<u8>, &'static str> {
    let (mut bytes, mut turn) = (Vec::new(), None);
    // A chunked body declares no length, so for that one this is what has come so far.
    let least_length = |body: &Incoming, read: &[u8]| {
        usize::try_from(body.size_hint().lower()).ok()?.checked_add(read.len())
    };
    while let Some(length @ ..=MAX_BODY_BYTES) = least_length(&body, &bytes) {
        if length > SMALL_BODY_BYTES && turn.is_none() {
            turn = Some(Box::pin(LARGE_BODIES.take(caller)).await);
        }
        // Growing by doubling would take up to twice the room.
        bytes.reserve_exact(length - bytes.len());
        let Some(frame) = body.frame().await else { return Ok(bytes) };
        let frame = frame.map_err(|_| "The request body is cut short.")?;
        bytes.extend_from_slice(&frame.into_data().unwrap_or_default());
    }
    drop((bytes, turn));
    // A client that is still sending when the connection closes sees a reset, not the reply.
    let discard = async { while let Some(Ok(_)) = body.frame().await {} };
    let _ = timeout(Duration::from_millis(500), discard).await;
    Err("Request payload size exceeds the limit: 262144 bytes.")
}

pub fn json(status: u16, body: &impl Serialize) -> Response {
    let mut bytes = Vec::with_capacity(1024);
    let status =
        serde_json::to_writer(&mut bytes, body).ok().and(StatusCode::from_u16(status).ok());
    json_bytes(status.unwrap_or(StatusCode::INTERNAL_SERVER_ERROR), bytes)
}

pub(crate) fn json_bytes(status: StatusCode, bytes: Vec<u8>) -> Response {
    let mut response = Response::new(bytes.into());
    *response.status_mut() = status;
    let headers = response.headers_mut();
    headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json; charset=utf-8"));
    headers.insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
    response
}

pub fn api_error(error: &ApiError) -> Response {
    json(error.error.code, error)
}
