//! `replace`, `regex` and `regexall`.

use regex::{Captures, Regex, RegexBuilder};

use super::{Answer, Call};
use crate::terraform::eval::Evaluator;
use crate::value::{Shape, Value};

const MAX_PATTERN_BYTES: usize = 1 << 20;
const STEPS_PER_PATTERN: usize = 2_000;

pub(super) fn call(evaluator: &mut Evaluator<'_>, call: Call<'_>) -> Answer<Option<Value>> {
    Ok(Some(match call.name {
        "replace" => replace(evaluator, call)?,
        "regex" => {
            let (regex, text) = (compiled(evaluator, call, &call.text(0)?)?, call.text(1)?);
            let found = regex.captures(&text).ok_or_else(|| call.invalid("finds no match"))?;
            groups(call, &regex, &found)
        }
        "regexall" => {
            let (regex, text) = (compiled(evaluator, call, &call.text(0)?)?, call.text(1)?);
            let matches = regex.find_iter(&text).count();
            evaluator.budget.spend(matches.saturating_mul(regex.captures_len()), call.span)?;
            call.list(regex.captures_iter(&text).map(|found| groups(call, &regex, &found)))
        }
        _ => return Ok(None),
    }))
}

fn replace(evaluator: &mut Evaluator<'_>, call: Call<'_>) -> Answer {
    let (text, old, new) = (call.text(0)?, call.text(1)?, call.text(2)?);
    let pattern = old.strip_prefix('/').and_then(|rest| rest.strip_suffix('/'));
    let regex = pattern.map(|pattern| compiled(evaluator, call, pattern)).transpose()?;
    let matches = match &regex {
        Some(regex) => regex.find_iter(&text).count(),
        None => text.matches(&*old).count(),
    };
    // Matches do not overlap, so each `$` can copy the text at most once in all.
    let copies = 1 + new.matches('$').count();
    let bytes = matches.saturating_mul(new.len()).saturating_add(text.len().saturating_mul(copies));
    evaluator.budget.text(bytes, call.span)?;
    let replaced = match regex {
        Some(regex) => regex.replace_all(&text, &*new).into_owned(),
        None => text.replace(&*old, &new),
    };
    Ok(Value::text(replaced, call.span))
}

/// Go's syntax is nearly the same. A pattern that only Go takes makes the result unknown.
fn compiled(evaluator: &mut Evaluator<'_>, call: Call<'_>, pattern: &str) -> Answer<Regex> {
    if !evaluator.caches.patterns.contains_key(pattern) {
        evaluator.budget.spend(STEPS_PER_PATTERN, call.span)?;
        let regex =
            RegexBuilder::new(&ascii_classes(pattern)).size_limit(MAX_PATTERN_BYTES).build();
        evaluator.caches.patterns.insert(pattern.to_owned(), regex.ok());
    }
    let regex = evaluator.caches.patterns.get(pattern).cloned().flatten();
    regex.ok_or_else(|| call.unsupported("this pattern of"))
}

/// In Go, `\d`, `\s` and `\w` are ASCII only.
fn ascii_classes(pattern: &str) -> String {
    let (mut ascii, mut chars) = (String::new(), pattern.chars());
    while let Some(c) = chars.next() {
        match (c == '\\').then(|| chars.next()).flatten() {
            Some('d') => ascii.push_str("[0-9]"),
            Some('D') => ascii.push_str("[^0-9]"),
            Some('w') => ascii.push_str("[0-9A-Za-z_]"),
            Some('W') => ascii.push_str("[^0-9A-Za-z_]"),
            Some('s') => ascii.push_str(r"[\t\n\f\r ]"),
            Some('S') => ascii.push_str(r"[^\t\n\f\r ]"),
            Some(literal @ ('<' | '>')) => ascii.push(literal),
            escaped => ascii.extend(std::iter::once(c).chain(escaped)),
        }
    }
    ascii
}

/// The match itself, a list of its groups, or a map of them if they have names.
fn groups(call: Call<'_>, regex: &Regex, found: &Captures<'_>) -> Value {
    let group =
        |at| found.get(at).map_or(Value::null(call.span), |group| call.string(group.as_str()));
    let named = regex.capture_names().enumerate().filter_map(|(at, name)| Some((name?, group(at))));
    let named: Vec<_> = named.collect();
    match regex.captures_len() {
        1 => group(0),
        count if named.is_empty() => {
            Value::sequence(Shape::Tuple, (1..count).map(group).collect(), call.span)
        }
        _ => Value::object(named, call.span),
    }
}
