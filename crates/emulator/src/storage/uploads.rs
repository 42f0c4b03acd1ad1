//! The three ways to upload an object. In each, the content comes in one request.

use federant_broker::server::Response;
use federant_core::wire::iam::ApiError;
use http::HeaderValue;
use http::header::LOCATION;
use memchr::memmem;
use secrecy::ExposeSecret;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::objects::{self, Write};
use super::reply::{Reply, invalid};
use super::request::Bucket;
use crate::call::{invalid_json, not_emulated};
use crate::keys::Sealed;

/// An upload that IAM has allowed. As at Google, a resumable one's id is all the authority it needs.
#[derive(Serialize, Deserialize)]
struct Upload {
    bucket: String,
    name: String,
    settings: Map<String, Value>,
    if_generation_match: Option<String>,
}

impl Sealed for Upload {
    const PREFIX: &str = "upload.";
}

pub(super) fn route(bucket: Bucket<'_>) -> Result<Option<Response>, ApiError> {
    let call = bucket.admin.call;
    let body = call.received().body().map_err(ApiError::invalid_argument)?;
    if let Some(id) = call.query("upload_id") {
        return resume(bucket, &id, body).map(Some);
    }
    let media_type = call.header("content-type");
    Ok(Some(match (bucket.admin.action, call.query("uploadType").as_deref()) {
        ("POST", Some("media")) => Upload::begin(bucket, b"", media_type)?.finish(bucket, body)?,
        ("POST", Some("multipart")) => {
            let [settings, content] = parts(media_type.unwrap_or_default(), body)
                .ok_or_else(|| ApiError::invalid_argument("Invalid multipart request."))?;
            Upload::begin(bucket, settings.body, content.media_type)?
                .finish(bucket, content.body)?
        }
        ("POST", Some("resumable")) => {
            Upload::begin(bucket, body, call.header("x-upload-content-type"))?.session(bucket)?
        }
        _ => return Ok(None),
    }))
}

impl Upload {
    /// `settings` is the object's JSON, or nothing.
    fn begin(
        bucket: Bucket<'_>,
        settings: &[u8],
        media_type: Option<&str>,
    ) -> Result<Self, ApiError> {
        let mut settings: Map<String, Value> = match settings.trim_ascii() {
            [] => Map::new(),
            json => serde_json::from_slice(json).map_err(invalid_json)?,
        };
        if let Some(media_type) = media_type {
            settings.entry("contentType").or_insert(media_type.into());
        }
        let call = bucket.admin.call;
        let name = call.query("name").map(String::from);
        let name = name.or_else(|| Some(settings.get("name")?.as_str()?.to_owned()));
        let name = name.unwrap_or_default();
        objects::check_write(bucket, &name)?;
        let if_generation_match = call.query("ifGenerationMatch").map(String::from);
        Ok(Self { bucket: bucket.name.to_owned(), name, settings, if_generation_match })
    }

    fn session(&self, bucket: Bucket<'_>) -> Reply {
        let url = format!(
            "https://{}/upload/storage/v1/b/{}/o?uploadType=resumable&upload_id={}",
            bucket.admin.call.header("host").unwrap_or_default(),
            self.bucket,
            bucket.admin.services.keys.secret.seal(self).expose_secret()
        );
        let mut response = Response::default();
        let url = HeaderValue::try_from(url).map_err(|_| invalid("bucket name", &self.bucket))?;
        response.headers_mut().insert(LOCATION, url);
        Ok(response)
    }

    fn finish(self, bucket: Bucket<'_>, content: &[u8]) -> Reply {
        let Self { name, settings, if_generation_match, .. } = self;
        let if_generation_match = if_generation_match.as_deref();
        objects::write(bucket, Write { name: &name, settings, if_generation_match, content })
    }
}

fn resume(bucket: Bucket<'_>, id: &str, content: &[u8]) -> Reply {
    let upload: Option<Upload> = bucket.admin.services.keys.secret.open(id);
    let upload = upload.filter(|upload| upload.bucket == bucket.name);
    let upload = upload.ok_or_else(|| ApiError::not_found("No such upload."))?;
    let whole = [
        format!("bytes 0-{}/{}", content.len().saturating_sub(1), content.len()),
        "bytes 0-*/*".to_owned(),
        "bytes */0".to_owned(),
    ];
    match bucket.admin.call.header("content-range") {
        Some(range) if !whole.iter().any(|it| it == range) => {
            Err(not_emulated("an upload in several parts"))
        }
        _ => upload.finish(bucket, content),
    }
}

struct Part<'a> {
    media_type: Option<&'a str>,
    body: &'a [u8],
}

/// The two parts of a `multipart/related` body.
fn parts<'a>(media_type: &str, body: &'a [u8]) -> Option<[Part<'a>; 2]> {
    let boundary =
        media_type.split_once("boundary=")?.1.split(';').next()?.trim_matches(['"', '\'']);
    let split = |bytes: &'a [u8], at: &str| {
        let (before, rest) = bytes.split_at_checked(memmem::find(bytes, at.as_bytes())?)?;
        Some((before, rest.get(at.len()..)?))
    };
    let (_, mut rest) = split(body, &format!("--{boundary}"))?;
    // gcloud ends its lines without a carriage return.
    let line_end = if rest.starts_with(b"\r\n") { "\r\n" } else { "\n" };
    let mut next = || {
        let (part, after) = split(rest, &format!("{line_end}--{boundary}"))?;
        rest = after;
        let (head, body) = split(part, &line_end.repeat(2))?;
        let mut headers =
            str::from_utf8(head).ok()?.lines().filter_map(|line| line.split_once(':'));
        let media_type = headers.find(|(name, _)| name.eq_ignore_ascii_case("content-type"));
        Some(Part { media_type: media_type.map(|(_, value)| value.trim()), body })
    };
    Some([next()?, next()?])
}
