//! YAML as `yamldecode` reads it: with YAML 1.1's booleans and dates, and keys that are values too.

use chrono::NaiveDate;
use federant_core::source::{Located, Span};

use super::call::{Answer, Call};
use crate::terraform::eval::Budget;
use crate::terraform::types::Type;
use crate::value::{Shape, Value};
use crate::yaml::{Content, Node};

/// `node` must have its merge keys still in place.
pub(super) fn value(budget: &mut Budget, call: Call<'_>, node: &Node) -> Answer {
    let span = &node.span;
    budget.spend(1, call.span)?;
    Ok(match &node.content {
        Content::Null => Value::null(span),
        Content::Scalar { text, quoted: true } => Value::text(text.clone(), span),
        Content::Scalar { text, quoted: false } => scalar(call, text, span)?,
        Content::List(items) => {
            let items = items.iter().map(|item| value(budget, call, item));
            Value::sequence(Shape::Tuple, items.collect::<Answer<_>>()?, span)
        }
        Content::Map(entries) => {
            let mut pairs = Vec::with_capacity(entries.len());
            for (Located { value: key, span }, node) in entries.iter() {
                let (item, is_quoted) =
                    (value(budget, call, node)?, span.range().len() != key.len());
                match key.as_str() {
                    _ if is_quoted => pairs.push((Value::text(key.as_str(), span), item)),
                    // Unlike in YAML itself, a merge overrides the keys before it.
                    "<<" => pairs.extend(merged(call, &item)?),
                    _ => pairs.push((Type::String.convert(&scalar(call, key, span)?)?, item)),
                }
            }
            if pairs.iter().any(|(key, _)| key.as_str().is_none()) {
                return Err(call.unsupported("this key in"));
            }
            Value::keyed(Shape::Object, pairs, span)
        }
    })
}

fn merged(call: Call<'_>, maps: &Value) -> Answer<Vec<(Value, Value)>> {
    let map = maps.as_collection().filter(|map| map.shape.is_keyed());
    let map = map.ok_or_else(|| call.unsupported("this merge in"))?;
    Ok(map.pairs().map(|(key, value)| (key.clone(), value.clone())).collect())
}

fn scalar(call: Call<'_>, text: &str, span: &Span) -> Answer {
    let based = |prefix, radix| u64::from_str_radix(text.strip_prefix(prefix)?, radix).ok();
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let date = text.split(['T', 't', ' ']).next().unwrap_or_default();
    Ok(match text {
        "true" | "True" | "TRUE" | "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" => {
            Value::bool(true, span)
        }
        "false" | "False" | "FALSE" | "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" => {
            Value::bool(false, span)
        }
        _ if [".inf", ".nan"].contains(&unsigned.to_lowercase().as_str()) => {
            return Err(call.unsupported("this number in"));
        }
        _ if !unsigned.starts_with(|c: char| c.is_ascii_digit() || c == '.') => {
            Value::text(text, span)
        }
        _ if let Some(number) = based("0x", 16).or_else(|| based("0o", 8)) => {
            Value::number(number, span)
        }
        _ if text.parse::<f64>().is_ok() => Value::numeral(text, span),
        _ => match NaiveDate::parse_from_str(date, "%Y-%m-%d")
            .ok()
            .filter(|_| date.find('-') == Some(4))
        {
            Some(day) if date == text => Value::text(format!("{day}T00:00:00Z"), span),
            Some(_) => return Err(call.unsupported("this time in")),
            None => Value::text(text, span),
        },
    })
}
