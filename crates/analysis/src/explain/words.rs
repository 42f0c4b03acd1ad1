//! Small helpers for writing sentences and CEL.

use std::fmt::Display;

use federant_core::cel::{Expression, Scope};
use federant_core::text::quoted_list;
use serde_json::Value;

/// Text of several lines on one.
pub(super) fn one_line(text: &str) -> String {
    text.lines().map(str::trim).filter(|line| !line.is_empty()).collect::<Vec<_>>().join(" ")
}

/// A claim as people read it: a string without JSON's quotes.
pub(super) fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// A clause as a sentence. A name such as `google.subject` keeps its case.
pub(crate) fn sentence(clause: &str) -> String {
    let first_word = clause.split([' ', ',']).next().unwrap_or_default();
    let mut sentence = clause.to_owned();
    if first_word.bytes().all(|b| b.is_ascii_lowercase())
        && let Some(initial) = sentence.get_mut(..1)
    {
        initial.make_ascii_uppercase();
    }
    if !sentence.ends_with(['.', '?']) {
        sentence.push('.');
    }
    sentence
}

/// The first few items, quoted, and a count of the rest.
pub(crate) fn some_of(items: impl IntoIterator<Item = impl Display>) -> String {
    first_of(4, items)
}

pub(super) fn first_of(most: usize, items: impl IntoIterator<Item = impl Display>) -> String {
    let mut items = items.into_iter();
    let shown = quoted_list(items.by_ref().take(most));
    match items.count() {
        0 => shown,
        rest => format!("{shown} and {rest} more"),
    }
}

/// `text` as a CEL string. Whatever a token holds stays text in the advice that quotes it.
pub(super) fn literal(text: &str) -> String {
    let mut literal = String::from('\'');
    for c in text.chars() {
        match c {
            '\'' | '\\' => literal.extend(['\\', c]),
            // These would end, or be expanded in, the Terraform string around it.
            '"' | '{' | '`' | '\0'..' ' => literal.push_str(&format!("\\u{:04x}", c as u32)),
            _ => literal.push(c),
        }
    }
    literal + "'"
}

/// Whether `text` can stand between backticks, and in a Terraform string, as it is.
pub(super) fn is_plain(text: &str) -> bool {
    !text.contains(|c: char| c.is_control() || matches!(c, '"' | '\\' | '`'))
        && !["${", "%{"].iter().any(|opening| text.contains(opening))
}

/// `parent.name`, or `parent['name']` where CEL needs that.
pub(super) fn field(parent: &str, name: &str) -> String {
    const RESERVED: [&str; 2] = ["namespace", "package"];
    let is_identifier = name.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_')
        && name.starts_with(|c: char| !c.is_ascii_digit());
    if is_identifier && !RESERVED.contains(&name) {
        format!("{parent}.{name}")
    } else {
        format!("{parent}[{}]", literal(name))
    }
}

/// `first && second`, with brackets around `first` if it needs them. `first` may be empty.
pub(super) fn conjunction(first: &str, second: &str) -> String {
    let (first, compile) = (first.trim(), |text| Expression::compile(text, Scope::Condition).ok());
    let inner = first.strip_prefix('(').and_then(|rest| rest.strip_suffix(')')).and_then(compile);
    match compile(first) {
        _ if first.is_empty() => second.to_owned(),
        Some(whole) if whole.needs_brackets() && inner.is_none() => {
            format!("({first}) && {second}")
        }
        _ => format!("{first} && {second}"),
    }
}

/// Where `word` stands in `text` as a whole name.
pub(super) fn positions<'a>(text: &'a str, word: &'a str) -> impl Iterator<Item = usize> + 'a {
    let is_in_names = |c: char| c.is_alphanumeric() || matches!(c, '-' | '_' | '.');
    text.match_indices(word).map(|(at, _)| at).filter(move |&at| {
        !text.get(..at).is_some_and(|before| before.ends_with(is_in_names))
            && !text.get(at + word.len()..).is_some_and(|after| after.starts_with(is_in_names))
    })
}

pub(super) fn mentions(text: &str, word: &str) -> bool {
    positions(text, word).next().is_some()
}

/// Whether two names differ by one slip of the hand in one word. Numbers and very short words do not
/// count, since names in a series differ in just those.
pub(super) fn is_misspelling(a: &str, b: &str) -> bool {
    let words = |text| str::split(text, |c: char| !c.is_alphabetic()).filter(|it| it.len() > 3);
    a.len().abs_diff(b.len()) <= 1 && !words(a).eq(words(b)) && strsim::osa_distance(a, b) == 1
}
