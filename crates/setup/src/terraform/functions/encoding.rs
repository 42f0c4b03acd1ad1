//! JSON, YAML, base64 and hashes.

use std::rc::Rc;
use std::sync::Arc;

use aws_lc_rs::digest::{SHA1_FOR_LEGACY_USE_ONLY, SHA256, SHA512, digest};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use federant_core::Diagnostic;
use federant_core::source::Source;
use md5::{Digest, Md5};

use super::{Answer, Call};
use crate::json::Json;
use crate::terraform::eval::{Budget, Evaluator};
use crate::value::{Kind, Shape, Value};
use crate::yaml::{self, Content, Node};

pub(super) fn call(evaluator: &mut Evaluator<'_>, call: Call<'_>) -> Answer<Option<Value>> {
    let hash = |algorithm| -> Answer<_> { Ok(digest(algorithm, call.text(0)?.as_bytes())) };
    let text = match call.name {
        "jsonencode" => to_json(call.known(0)?),
        // The `policy_data` of a `google_iam_policy` is kept decoded.
        "jsondecode" if call.any(0)?.as_collection().is_some() => {
            return Ok(Some(call.any(0)?.clone()));
        }
        "jsondecode" | "yamldecode" => return decode(evaluator, call).map(Some),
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
        "md5" => const_hex::encode(Md5::digest(call.text(0)?.as_bytes())),
        "sha1" => const_hex::encode(hash(&SHA1_FOR_LEGACY_USE_ONLY)?),
        "sha256" => const_hex::encode(hash(&SHA256)?),
        "sha512" => const_hex::encode(hash(&SHA512)?),
        "base64sha256" => STANDARD.encode(hash(&SHA256)?),
        _ => return Ok(None),
    };
    evaluator.budget.text(text.len(), call.span)?;
    Ok(Some(call.string(text)))
}

/// As Terraform writes it, which includes escaping what HTML would act on.
pub(super) fn to_json(value: &Value) -> String {
    match &value.kind {
        Kind::Null | Kind::Unknown(_) => "null".to_owned(),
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
    match yaml::parse(source) {
        Ok(node) => from_yaml(budget, call, &node).map(Ok),
        Err(problem) => Ok(Err(problem)),
    }
}

fn from_yaml(budget: &mut Budget, call: Call<'_>, node: &Node) -> Answer {
    let span = &node.span;
    budget.spend(1, call.span)?;
    Ok(match &node.content {
        Content::Null => Value::null(span),
        Content::Scalar { text, quoted: true } => Value::text(Rc::clone(text), span),
        Content::Scalar { text, quoted: false } => match &**text {
            "true" | "True" | "TRUE" | "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" => {
                Value::bool(true, span)
            }
            "false" | "False" | "FALSE" | "n" | "N" | "no" | "No" | "NO" | "off" | "Off"
            | "OFF" => Value::bool(false, span),
            _ => {
                let based =
                    |prefix, radix| u32::from_str_radix(text.strip_prefix(prefix)?, radix).ok();
                match based("0x", 16).or_else(|| based("0o", 8)) {
                    Some(number) => Value::number(number.into(), span),
                    None => Value::numeral(text, span),
                }
            }
        },
        Content::List(items) => {
            let items = items.iter().map(|item| from_yaml(budget, call, item));
            Value::sequence(Shape::Tuple, items.collect::<Answer<_>>()?, span)
        }
        Content::Map(entries) => {
            let pairs = entries.iter().map(|(key, node)| {
                Ok((Value::text(key.value.as_str(), &key.span), from_yaml(budget, call, node)?))
            });
            Value::keyed(Shape::Object, pairs.collect::<Answer<_>>()?, span)
        }
    })
}
