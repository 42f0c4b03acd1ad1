//! JSON, YAML, CSV, base64 and hashes.

use std::rc::Rc;
use std::sync::Arc;

use aws_lc_rs::digest::{SHA1_FOR_LEGACY_USE_ONLY, SHA256, SHA512, digest};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use federant_core::Diagnostic;
use federant_core::source::Source;
use md5::{Digest, Md5};
use uuid::Uuid;

use super::call::{Answer, Call};
use crate::json::Json;
use crate::terraform::eval::{Budget, Evaluator};
use crate::value::{Kind, Value};
use crate::yaml;

pub(super) fn call(evaluator: &mut Evaluator<'_>, call: Call<'_>) -> Answer<Option<Value>> {
    let text = match call.name {
        "jsonencode" => to_json(call.known(0)?),
        // The `policy_data` of a `google_iam_policy` is kept decoded.
        "jsondecode" if call.any(0)?.as_collection().is_some() => {
            return Ok(Some(call.any(0)?.clone()));
        }
        "jsondecode" | "yamldecode" => return decode(evaluator, call).map(Some),
        "csvdecode" => return super::csv::decode(&mut evaluator.budget, call).map(Some),
        "uuidv5" => uuid(call)?,
        "base64encode" => STANDARD.encode(&*call.text(0)?),
        "base64decode" => {
            let bytes = STANDARD.decode(call.text(0)?.replace(['\r', '\n'], "")).ok();
            let text = bytes.and_then(|bytes| String::from_utf8(bytes).ok());
            text.ok_or_else(|| call.invalid("needs base64 of UTF-8 text"))?
        }
        "urlencode" => form_urlencoded::byte_serialize(call.text(0)?.as_bytes())
            .collect::<String>()
            .replace('*', "%2A")
            .replace("%7E", "~"),
        name if let Some(hash) = hash(name) => hash(call.text(0)?.as_bytes()),
        _ => return Ok(None),
    };
    evaluator.budget.text(text.len(), call.span)?;
    Ok(Some(call.string(text)))
}

/// The function of this name that hashes a string. Each has a twin for files.
pub(super) fn hash(name: &str) -> Option<fn(&[u8]) -> String> {
    Some(match name {
        "md5" => |bytes| const_hex::encode(Md5::digest(bytes)),
        "sha1" => |bytes| const_hex::encode(digest(&SHA1_FOR_LEGACY_USE_ONLY, bytes)),
        "sha256" => |bytes| const_hex::encode(digest(&SHA256, bytes)),
        "sha512" => |bytes| const_hex::encode(digest(&SHA512, bytes)),
        "base64sha256" => |bytes| STANDARD.encode(digest(&SHA256, bytes)),
        "base64sha512" => |bytes| STANDARD.encode(digest(&SHA512, bytes)),
        _ => return None,
    })
}

fn uuid(call: Call<'_>) -> Answer<String> {
    let namespace = match &*call.text(0)? {
        "dns" => Uuid::NAMESPACE_DNS,
        "url" => Uuid::NAMESPACE_URL,
        "oid" => Uuid::NAMESPACE_OID,
        "x500" => Uuid::NAMESPACE_X500,
        other => other.parse().map_err(|_| call.invalid("needs a namespace"))?,
    };
    let named = [namespace.as_bytes(), call.text(1)?.as_bytes()].concat();
    let hash = digest(&SHA1_FOR_LEGACY_USE_ONLY, &named);
    let bytes = hash.as_ref().first_chunk().copied().unwrap_or_default();
    Ok(uuid::Builder::from_sha1_bytes(bytes).into_uuid().to_string())
}

/// As Terraform writes it, which includes escaping what HTML would act on.
pub(super) fn to_json(value: &Value) -> String {
    match &value.kind {
        Kind::Null(_) | Kind::Unknown(_) => "null".to_owned(),
        Kind::Bool(_) | Kind::Number(_) => value.to_text().unwrap_or_default().into_owned(),
        Kind::Text(text) => ['<', '>', '&', '\u{2028}', '\u{2029}']
            .into_iter()
            .fold(serde_json::Value::from(&**text).to_string(), |json, c| {
                json.replace(c, &format!("\\u{:04x}", u32::from(c)))
            }),
        Kind::Collection(map) if map.shape.is_keyed() => {
            let pairs =
                map.pairs().map(|(key, value)| format!("{}:{}", to_json(key), to_json(value)));
            format!("{{{}}}", pairs.collect::<Vec<_>>().join(","))
        }
        Kind::Collection(list) => {
            format!("[{}]", list.values().iter().map(to_json).collect::<Vec<_>>().join(","))
        }
    }
}

/// What comes straight from `file` keeps its places in that file.
fn decode(evaluator: &mut Evaluator<'_>, call: Call<'_>) -> Answer {
    let text = call.text(0)?;
    evaluator.budget.spend(text.len() / 64, call.span)?;
    let file = match &call.any(0)?.kind {
        Kind::Text(text) => evaluator.caches.sources.get(&Rc::as_ptr(text).addr()).cloned(),
        _ => None,
    };
    let source = file.clone().unwrap_or_else(|| Source::confidential("", text));
    let value = parse(&mut evaluator.budget, call, &source)?.map_err(|problem| match file {
        Some(_) => {
            call.invalid(&format!("cannot read {}: {}", problem.span.file(), problem.message))
        }
        None => call.invalid(&format!("cannot read its argument: {}", problem.message)),
    })?;
    Ok(if file.is_some() { value } else { value.rewritten(&mut |part| part.at(call.span)) })
}

fn parse(
    budget: &mut Budget,
    call: Call<'_>,
    source: &Arc<Source>,
) -> Answer<Result<Value, Diagnostic>> {
    if call.name == "jsondecode" {
        return Ok(Json::parse(source).and_then(Json::value));
    }
    match yaml::parse_unmerged(source) {
        Ok(node) => super::yaml::value(budget, call, &node).map(Ok),
        Err(problem) => Ok(Err(problem)),
    }
}
