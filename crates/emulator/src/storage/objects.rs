//! Objects. The state holds what is known of each, and its content is a file named after its digest.

use std::collections::BTreeMap;
use std::fs;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use chrono::Utc;
use federant_broker::server::Response;
use federant_core::text::redacted;
use federant_core::wire::iam::ApiError;
use http::header::{CONTENT_RANGE, CONTENT_TYPE, X_CONTENT_TYPE_OPTIONS};
use http::{HeaderName, HeaderValue, StatusCode};
use md5::{Digest, Md5};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Map, Value, json};

use super::reply::{HOST, Reply, invalid, no_content, reply};
use super::request::Bucket;
use crate::Error;
use crate::admin::{List, fields};
use crate::fingerprint::fingerprint;
use crate::folder::OBJECTS;
use crate::store::{State, StoredObject};

const LIST: List = List { key: "items", usual: 1000, most: 1000 };
const USUAL_TYPE: &str = "application/octet-stream";

fn find<'a>(state: &'a State, bucket: &str, name: &str) -> Option<&'a StoredObject> {
    state.notes.buckets.get(bucket)?.objects.get(name)
}

fn no_such_object(bucket: &str, name: &str) -> ApiError {
    ApiError::not_found(redacted(&format!("No such object: {bucket}/{name}")))
}

fn show(bucket: &str, name: &str, object: &StoredObject) -> Value {
    let (generation, time) = (object.generation().to_string(), fields::timestamp(object.created));
    let path = format!("storage/v1/b/{bucket}/o/{}", utf8_percent_encode(name, NON_ALPHANUMERIC));
    let own = json!({
        "kind": "storage#object",
        "id": format!("{bucket}/{name}/{generation}"),
        "selfLink": format!("https://www.googleapis.com/{path}"),
        "mediaLink": format!("https://{HOST}/download/{path}?generation={generation}&alt=media"),
        "name": name,
        "bucket": bucket,
        "generation": generation,
        "metageneration": "1",
        "size": object.size.to_string(),
        "md5Hash": object.md5,
        "crc32c": object.crc32c,
        "etag": object.md5,
        "timeCreated": time,
        "updated": time,
    });
    let usual = json!({"contentType": USUAL_TYPE, "storageClass": "STANDARD"});
    fields::message([usual, fields::message([object.settings.clone().into()]), own])
}

pub(super) fn list(bucket: Bucket<'_>) -> Reply {
    bucket.require("storage.objects.list")?;
    let parameter = |name| bucket.admin.call.query(name).unwrap_or_default();
    let (prefix, delimiter) = (parameter("prefix"), parameter("delimiter"));
    let snapshot = bucket.admin.current();
    let objects = snapshot.state.notes.buckets.get(bucket.name).map(|saved| &saved.objects);

    // Objects below the delimiter give way to their common prefix, which is paged along with them.
    let mut entries = BTreeMap::new();
    for (name, object) in objects.into_iter().flatten() {
        let Some(rest) = name.strip_prefix(&*prefix) else { continue };
        match rest.split_once(&*delimiter).filter(|_| !delimiter.is_empty()) {
            Some((folder, _)) => {
                let common = format!("{prefix}{folder}{delimiter}");
                entries.insert(common.clone(), Value::from(common))
            }
            None => entries.insert(name.clone(), show(bucket.name, name, object)),
        };
    }
    let page = LIST.page(bucket.admin, &entries, Value::clone)?;
    let listed = page.get(LIST.key).and_then(Value::as_array).into_iter().flatten();
    let (prefixes, items): (Vec<_>, Vec<_>) = listed.partition(|entry| entry.is_string());
    Ok(reply(&fields::message([json!({
        "kind": "storage#objects",
        "nextPageToken": page.get("nextPageToken"),
        "prefixes": prefixes,
        "items": items,
    })])))
}

fn readable(bucket: Bucket<'_>, name: &str) -> Result<StoredObject, ApiError> {
    bucket.require_on(name, "storage.objects.get")?;
    let object = find(&bucket.admin.current().state, bucket.name, name).cloned();
    let generation = bucket.admin.call.query("generation");
    let object = object
        .filter(|object| generation.is_none_or(|asked| asked == object.generation().to_string()));
    object.ok_or_else(|| no_such_object(bucket.name, name))
}

pub(super) fn get(bucket: Bucket<'_>, name: &str) -> Reply {
    Ok(reply(&show(bucket.name, name, &readable(bucket, name)?)))
}

pub(super) fn download(bucket: Bucket<'_>, name: &str) -> Reply {
    let object = readable(bucket, name)?;
    let file = bucket.admin.services.folder.path(&format!("{OBJECTS}/{}", object.file));
    let content = fs::read(&file).map_err(|cause| Error::file(&file, cause))?;

    let media_type = object.settings.get("contentType").and_then(Value::as_str);
    let mut headers = vec![
        (CONTENT_TYPE, media_type.unwrap_or(USUAL_TYPE).to_owned()),
        // An object must not run as a page beside the live page.
        (X_CONTENT_TYPE_OPTIONS, "nosniff".to_owned()),
        (http::header::CONTENT_SECURITY_POLICY, "sandbox".to_owned()),
        (HeaderName::from_static("x-goog-generation"), object.generation().to_string()),
        (HeaderName::from_static("x-goog-stored-content-encoding"), "identity".to_owned()),
        (
            HeaderName::from_static("x-goog-hash"),
            format!("crc32c={},md5={}", object.crc32c, object.md5),
        ),
    ];
    let mut response = match bucket.admin.call.header("range").filter(|_| !content.is_empty()) {
        None => Response::new(content.into()),
        Some(range) => {
            let (first, part) = part_of(&content, range).ok_or_else(|| {
                ApiError::new(416, "OUT_OF_RANGE", "The requested range cannot be satisfied.")
            })?;
            let last = first + part.len() - 1;
            headers.push((CONTENT_RANGE, format!("bytes {first}-{last}/{}", content.len())));
            let mut response = Response::new(part.to_vec().into());
            *response.status_mut() = StatusCode::PARTIAL_CONTENT;
            response
        }
    };
    for (name, value) in headers {
        response.headers_mut().extend(HeaderValue::try_from(value).map(|value| (name, value)));
    }
    Ok(response)
}

/// The bytes that a `Range` header names, which are never none, and the offset of the first.
fn part_of<'a>(content: &'a [u8], range: &str) -> Option<(usize, &'a [u8])> {
    let (first, end) = match range.strip_prefix("bytes=")?.split_once('-')? {
        ("", count) => (content.len().saturating_sub(count.parse().ok()?), content.len()),
        (first, "") => (first.parse().ok()?, content.len()),
        (first, last) => (first.parse().ok()?, last.parse::<usize>().ok()?.saturating_add(1)),
    };
    let part = content.get(first..end.min(content.len()))?;
    (!part.is_empty()).then_some((first, part))
}

/// Whether the caller may write the object now. Replacing one takes the right to delete it too.
pub(super) fn check_write(bucket: Bucket<'_>, name: &str) -> Result<(), ApiError> {
    if !(1..=1024).contains(&name.len()) || name.contains(['\r', '\n']) {
        return Err(invalid("object name", name));
    }
    bucket.require_on(name, "storage.objects.create")?;
    if find(&bucket.admin.current().state, bucket.name, name).is_some() {
        bucket.require_on(name, "storage.objects.delete")?;
    }
    Ok(())
}

/// An object that the caller may write.
pub(super) struct Write<'a> {
    pub(super) name: &'a str,
    pub(super) settings: Map<String, Value>,
    pub(super) if_generation_match: Option<&'a str>,
    pub(super) content: &'a [u8],
}

pub(super) fn write(bucket: Bucket<'_>, write: Write<'_>) -> Reply {
    let Write { name, settings, if_generation_match, content } = write;
    let object = StoredObject {
        file: fingerprint(content),
        size: content.len(),
        md5: BASE64_STANDARD.encode(Md5::digest(content)),
        crc32c: BASE64_STANDARD.encode(crc32c::crc32c(content).to_be_bytes()),
        created: Utc::now(),
        settings,
    };
    bucket.admin.services.folder.write(&format!("{OBJECTS}/{}", object.file), content)?;
    bucket.admin.change(|state, _| {
        check_generation(find(state, bucket.name, name), if_generation_match)?;
        let shown = show(bucket.name, name, &object);
        let saved = state.notes.buckets.entry(bucket.name.to_owned()).or_default();
        saved.objects.insert(name.to_owned(), object);
        Ok(reply(&shown))
    })
}

pub(super) fn delete(bucket: Bucket<'_>, name: &str) -> Reply {
    bucket.require_on(name, "storage.objects.delete")?;
    bucket.admin.change(|state, _| {
        let saved = state.notes.buckets.get_mut(bucket.name);
        let object = saved.and_then(|saved| saved.objects.remove(name));
        let object = object.ok_or_else(|| no_such_object(bucket.name, name))?;
        check_generation(Some(&object), bucket.admin.call.query("ifGenerationMatch").as_deref())?;
        Ok(no_content())
    })
}

/// The generation 0 stands for an object that does not exist.
fn check_generation(object: Option<&StoredObject>, wanted: Option<&str>) -> Result<(), ApiError> {
    if wanted.is_some_and(|it| it != object.map_or(0, StoredObject::generation).to_string()) {
        let message = "At least one of the pre-conditions you specified did not hold.";
        return Err(ApiError::new(412, "FAILED_PRECONDITION", message));
    }
    Ok(())
}
