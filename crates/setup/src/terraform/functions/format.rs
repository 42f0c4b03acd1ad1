//! `format` and `formatlist`.

use std::sync::LazyLock;

use bigdecimal::{RoundingMode, Signed, Zero};
use regex::{Captures, Regex};
use unicode_segmentation::UnicodeSegmentation;

use super::call::{Answer, Call};
use super::encoding;
use crate::terraform::eval::Evaluator;
use crate::value::{Entry, Kind, Number, Shape, Type, Value, is_binary};

#[expect(clippy::expect_used, reason = "a constant pattern")]
static VERB: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(concat!(
        r"%(?<flags>[-+#0 ]*)(?<width>[0-9]*)(?:\.(?<precision>[0-9]*))?",
        r"(?:\[(?<index>[0-9]+)\])?(?<verb>[a-zA-Z%]?)"
    ))
    .expect("valid pattern")
});

pub(super) fn call(evaluator: &mut Evaluator<'_>, call: Call<'_>) -> Answer<Option<Value>> {
    let values = call.arguments.get(1..).unwrap_or_default();
    Ok(Some(match call.name {
        "format" => format(evaluator, call, values)?,
        "formatlist" => format_list(evaluator, call, values)?,
        _ => return Ok(None),
    }))
}

fn format_list(evaluator: &mut Evaluator<'_>, call: Call<'_>, values: &[Value]) -> Answer {
    let is_list = |value: &Value| value.shape().is_some_and(|shape| !shape.is_keyed());
    if let [only] = values
        && let Some(entries) = only.entries().filter(|_| only.as_unknown().is_some())
    {
        let entries = entries
            .into_iter()
            .map(|entry| Ok(Entry { value: format(evaluator, call, &[entry.value])?, ..entry }));
        return Ok(Value::collect(Shape::List, entries.collect::<Answer<_>>()?, call.span));
    }
    let mut length = None;
    for (at, value) in values.iter().enumerate() {
        // An unknown of no known form may be a list.
        if is_list(value) || value.as_unknown().is_some_and(|unknown| unknown.is_opaque()) {
            let own = call.items(at + 1)?.len();
            if *length.get_or_insert(own) != own {
                return Err(call.invalid("needs lists of one length"));
            }
        }
    }
    let rows = (0..length.unwrap_or(1)).map(|at| {
        let row = values.iter().map(|value| {
            let items = value.as_collection().filter(|_| is_list(value));
            items.and_then(|items| items.values().get(at)).unwrap_or(value).clone()
        });
        format(evaluator, call, &row.collect::<Vec<_>>())
    });
    Ok(call.list(rows.collect::<Answer<Vec<_>>>()?).with_elements_of(Type::String))
}

fn format(evaluator: &mut Evaluator<'_>, call: Call<'_>, values: &[Value]) -> Answer {
    let pattern = call.text(0)?;
    let (mut pieces, mut done, mut next, mut used) = (Vec::new(), 0, 0, 0);
    for verb in VERB.captures_iter(&pattern) {
        let whole = verb.get_match();
        pieces.push(call.string(pattern.get(done..whole.start()).unwrap_or_default()));
        done = whole.end();
        if whole.as_str() == "%%" {
            pieces.push(call.string("%"));
            continue;
        }
        let at = number(&verb, "index").map_or(next, |index| index.wrapping_sub(1));
        let value = values.get(at).ok_or_else(|| call.invalid("has more verbs than arguments"))?;
        next = at + 1;
        used = next.max(used);
        let room = number(&verb, "width").max(number(&verb, "precision")).unwrap_or_default();
        evaluator.budget.text(room.saturating_add(value.size().weight), call.span)?;
        pieces.push(match value.first_unknown() {
            Some(_)
                if value.as_unknown().is_some()
                    && value.near().is_none()
                    && matches!(whole.as_str(), "%s" | "%v" | "%d") =>
            {
                value.clone()
            }
            Some(unknown)
                if whole.as_str() == "%q"
                    && value.shape().is_none()
                    && unknown.name().is_some() =>
            {
                Value::formatted("\"{}\"", &[value], call.span)
            }
            Some(unknown) => Value::unknown(unknown.derive(whole.as_str(), [value]), call.span),
            None => Value { sensitive: value.sensitive, ..call.string(apply(call, &verb, value)?) },
        });
    }
    if used < values.len() {
        return Err(call.invalid("has more arguments than verbs"));
    }
    pieces.push(call.string(pattern.get(done..).unwrap_or_default()));
    evaluator.placeholders.joined(&pieces);
    Ok(evaluator.budget.joined(pieces, call.span)?)
}

fn number(verb: &Captures<'_>, part: &str) -> Option<usize> {
    let digits = verb.name(part)?.as_str();
    (!digits.is_empty()).then(|| digits.parse().unwrap_or(usize::MAX))
}

fn apply(call: Call<'_>, verb: &Captures<'_>, value: &Value) -> Answer<String> {
    let part = |name| verb.name(name).map_or("", |part| part.as_str());
    let (flags, precision) = (part("flags"), number(verb, "precision"));
    let clipped = || -> Answer<String> {
        let length = precision.filter(|length| *length > 0).unwrap_or(usize::MAX);
        Ok(call.text_of(value)?.graphemes(true).take(length).collect())
    };
    let digits = |radix| match call.number_of(value)? {
        _ if precision.is_some() => Err(call.unsupported("this verb of")),
        number if number.is_integer() => {
            Ok(number.with_scale(0).into_bigint_and_scale().0.to_str_radix(radix))
        }
        _ => Err(call.invalid("needs a whole number")),
    };
    let text = match (part("verb"), &value.kind) {
        ("v", _) if flags.contains('#') => encoding::to_json(value),
        ("v", Kind::Number(number)) => shortest(number),
        ("v", Kind::Text(text)) => text.to_string(),
        ("v", _) => encoding::to_json(value),
        _ if flags.contains(['+', ' ', '#']) => return Err(call.unsupported("these flags of")),
        // Terraform does not pad a bool.
        ("t", _) => {
            return Ok(value.to_bool().ok_or_else(|| call.expected("a bool", value))?.to_string());
        }
        ("s", _) => clipped()?,
        ("q", _) => encoding::to_json(&call.string(clipped()?)),
        ("b", _) => digits(2)?,
        ("o", _) => digits(8)?,
        ("d", _) => digits(10)?,
        ("x", _) => digits(16)?,
        ("X", _) => digits(16)?.to_uppercase(),
        ("f", _) => fixed(&call.number_of(value)?, precision.unwrap_or(6))
            .ok_or_else(|| call.unsupported("this rounding in"))?,
        _ => return Err(call.unsupported("this verb of")),
    };
    let width = number(verb, "width").unwrap_or_default();
    let missing = width.saturating_sub(text.graphemes(true).count());
    let is_numeric = !matches!(part("verb"), "s" | "q" | "v");
    Ok(match (text.strip_prefix('-').filter(|_| is_numeric), flags.contains('0')) {
        (_, true) if flags.contains('-') => return Err(call.unsupported("these flags of")),
        _ if flags.contains('-') => text + &" ".repeat(missing),
        (Some(digits), true) => format!("-{}{digits}", "0".repeat(missing)),
        (None, true) => "0".repeat(missing) + &text,
        (_, false) => " ".repeat(missing) + &text,
    })
}

/// Go's `%g`, in which a repository's id becomes `2.000002e+06`.
fn shortest(number: &Number) -> String {
    let number = number.normalized();
    let exponent = if number.is_zero() { 0 } else { number.order_of_magnitude() };
    if (-4..6).contains(&exponent) {
        return number.to_plain_string();
    }
    let (digits, scale) = number.into_bigint_and_scale();
    format!("{}e{exponent:+03}", Number::new(digits, scale + exponent).to_plain_string())
}

/// `None` where the binary digits that Terraform has would decide the rounding or the sign.
fn fixed(number: &Number, places: usize) -> Option<String> {
    let places = i64::try_from(places).ok().filter(|places| *places <= 100)?;
    let [even, up, down] = [RoundingMode::HalfEven, RoundingMode::HalfUp, RoundingMode::HalfDown]
        .map(|mode| number.with_scale_round(places, mode));
    let is_clear = (up == down || is_binary(number)) && !(even.is_zero() && number.is_negative());
    is_clear.then(|| even.to_plain_string())
}
