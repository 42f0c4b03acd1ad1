//! What functions make of symbols, and of strings that have some.

use super::call::{Answer, Call};
use super::encoding;
use crate::terraform::eval::Evaluator;
use crate::value::{Kind, Shape, Type, Unknown, Value};

/// From a value of the owner's, these make another.
const NAMING: [&str; 25] = [
    "basename",
    "chomp",
    "coalesce",
    "csvdecode",
    "element",
    "jsondecode",
    "length",
    "lookup",
    "lower",
    "md5",
    "one",
    "regex",
    "replace",
    "sha1",
    "sha256",
    "sha512",
    "split",
    "substr",
    "title",
    "trim",
    "trimprefix",
    "trimspace",
    "trimsuffix",
    "upper",
    "yamldecode",
];

/// The result of a function that stopped at `unknown`.
pub(super) fn result(call: Call<'_>, unknown: &Unknown) -> Value {
    let Call { name, arguments, span } = call;
    let is_all_of = |value: &Value| {
        value.as_unknown().is_some_and(|it| it.is_opaque() && it.identity == unknown.identity)
    };
    let derived = match (name, arguments) {
        ("split", [slash, text]) if slash.as_str() == Some("/") && is_all_of(text) => {
            unknown.split_at_slashes()
        }
        ("element", [list, at]) if at.to_count() == Some(0) && is_all_of(list) => unknown.nth(0),
        _ if NAMING.contains(&name) => {
            unknown.derive_symbol(name, arguments, |inner| format!("{name}({inner})"))
        }
        _ => unknown.derive(name, arguments),
    };
    Value::unknown(derived, span)
}

/// Whether the call asks what its arguments are, and does not just pass them on.
pub(super) fn tests_its_arguments(call: Call<'_>, result: &Value) -> bool {
    matches!(call.name, "coalesce" | "compact" | "length")
        || result.as_unknown().is_some_and(|it| it.is_opaque() && it.name().is_none())
}

/// The functions that keep the known text around a symbol. A symbol has no space in it.
pub(super) fn call(evaluator: &mut Evaluator<'_>, call: Call<'_>) -> Answer<Option<Value>> {
    if call.arguments.iter().all(|argument| argument.first_unknown().is_none()) {
        return Ok(None);
    }
    let pieces = match (call.name, call.arguments) {
        ("jsonencode", [value]) => json(call, value),
        ("join", [separator, list]) => two_of_each(list).map(|items| {
            items.into_iter().flat_map(|item| [separator.clone(), item]).skip(1).collect()
        }),
        ("trimspace", [text]) => trimmed(call, text, str::trim_start, str::trim_end),
        ("chomp", [text]) => trimmed(call, text, |it| it, |it| it.trim_end_matches(['\r', '\n'])),
        ("replace", [text, old, new])
            if is_text(text)
                && new.as_str().is_some()
                && old.as_str().is_some_and(|it| {
                    matches!(it.trim(), "" | r"/\s+/" | r"/\n/") && !it.is_empty()
                }) =>
        {
            let pieces = text.pieces().iter().map(|piece| match piece.as_unknown() {
                Some(_) => Ok(piece.clone()),
                None => {
                    evaluator.call("replace", &[piece.clone(), old.clone(), new.clone()], call.span)
                }
            });
            Some(pieces.collect::<Result<_, _>>()?)
        }
        _ => None,
    };
    Ok(pieces.map(|pieces| evaluator.budget.joined(pieces, call.span)).transpose()?)
}

/// Whether it is a string of known text and symbols.
fn is_text(value: &Value) -> bool {
    value.as_unknown().is_some_and(|unknown| {
        !unknown.is_opaque() && unknown.holes().iter().all(|hole| hole.name().is_some())
    })
}

fn trimmed(
    call: Call<'_>,
    text: &Value,
    start: fn(&str) -> &str,
    end: fn(&str) -> &str,
) -> Option<Vec<Value>> {
    let mut pieces = is_text(text).then(|| text.pieces().to_vec())?;
    for (at, trim) in [(0, start), (pieces.len() - 1, end)] {
        let piece = pieces.get_mut(at)?;
        if let Some(text) = piece.as_str() {
            *piece = Value { sensitive: piece.sensitive, ..call.string(trim(text)) };
        }
    }
    Some(pieces)
}

/// The items of a list that is made from one symbol. There are two, since `a && b || c` is open
/// where `a && b` is not.
fn two_of_each(list: &Value) -> Option<Vec<Value>> {
    list.as_unknown()?;
    let [entry] = &list.entries()?[..] else { return None };
    let is_list = list.shape().is_none_or(|shape| !shape.is_keyed());
    (is_list && entry.maybe_absent.as_ref()?.only_repeats(&entry.value))
        .then(|| vec![entry.value.clone(); 2])
}

/// The pieces of the JSON for a string with symbols, or for a list of such strings.
fn json(call: Call<'_>, value: &Value) -> Option<Vec<Value>> {
    let items = match &value.kind {
        _ if value.first_unknown().is_none() => {
            return Some(vec![call.string(encoding::to_json(value))]);
        }
        Kind::Collection(list) if !list.shape.is_keyed() => list.values().to_vec(),
        Kind::Unknown(_)
            if value.shape().is_some() || value.type_of().shape() == Some(Shape::List) =>
        {
            two_of_each(value)?
        }
        Kind::Unknown(unknown)
            if is_text(value) || (unknown.name().is_some() && value.type_of() == Type::String) =>
        {
            let mut pieces = vec![call.string("\"")];
            for piece in value.pieces() {
                let json = encoding::to_json(piece);
                pieces.push(match piece.as_unknown() {
                    Some(_) => piece.clone(),
                    None => call.string(json.get(1..json.len() - 1)?),
                });
            }
            pieces.push(call.string("\""));
            return Some(pieces);
        }
        _ => return None,
    };
    let mut pieces = vec![call.string("[")];
    for (at, item) in items.iter().enumerate() {
        pieces.extend((at > 0).then(|| call.string(",")));
        pieces.extend(json(call, item)?);
    }
    pieces.push(call.string("]"));
    Some(pieces)
}
