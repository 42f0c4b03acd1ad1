//! `format` and `formatlist`.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::{Answer, Call, encoding};
use crate::terraform::eval::Evaluator;
use crate::value::{Entry, Shape, Value};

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
    Ok(call.list(rows.collect::<Answer<Vec<_>>>()?))
}

fn format(evaluator: &mut Evaluator<'_>, call: Call<'_>, values: &[Value]) -> Answer {
    let pattern = call.text(0)?;
    let (mut pieces, mut done, mut next) = (Vec::new(), 0, 0);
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
        let room = number(&verb, "width").max(number(&verb, "precision")).unwrap_or_default();
        evaluator.budget.text(room.saturating_add(value.size().weight), call.span)?;
        pieces.push(match value.first_unknown() {
            Some(_)
                if value.as_unknown().is_some() && matches!(whole.as_str(), "%s" | "%v" | "%d") =>
            {
                value.clone()
            }
            Some(unknown) => Value::unknown(unknown.derive(whole.as_str(), [value]), call.span),
            None => Value { sensitive: value.sensitive, ..call.string(apply(call, &verb, value)?) },
        });
    }
    pieces.push(call.string(pattern.get(done..).unwrap_or_default()));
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
        Ok(call.text_of(value)?.chars().take(precision.unwrap_or(usize::MAX)).collect())
    };
    let integer = || match call.number_of(value)? {
        number if number.fract() == 0.0 => Ok(number as i128),
        _ => Err(call.invalid("needs a whole number")),
    };
    let text = match part("verb") {
        "v" if flags.contains('#') || value.to_text().is_none() => encoding::to_json(value),
        _ if flags.contains(['+', ' ', '#']) => return Err(call.unsupported("these flags of")),
        "s" | "v" | "t" => clipped()?,
        "q" => encoding::to_json(&call.string(clipped()?)),
        "d" => integer()?.to_string(),
        "x" if integer()? >= 0 => format!("{:x}", integer()?),
        "X" if integer()? >= 0 => format!("{:X}", integer()?),
        "f" => format!("{:.*}", precision.unwrap_or(6).min(100), call.number_of(value)?),
        _ => return Err(call.unsupported("this verb of")),
    };
    let missing = number(verb, "width").unwrap_or_default().saturating_sub(text.chars().count());
    Ok(match text.strip_prefix('-') {
        _ if flags.contains('-') => text + &" ".repeat(missing),
        Some(digits) if flags.contains('0') => format!("-{}{digits}", "0".repeat(missing)),
        None if flags.contains('0') => "0".repeat(missing) + &text,
        _ => " ".repeat(missing) + &text,
    })
}
