//! Functions of strings.

use std::collections::HashSet;

use unicode_segmentation::UnicodeSegmentation;

use super::call::{Answer, Call};
use crate::terraform::eval::Evaluator;
use crate::value::Value;

pub(super) fn call(evaluator: &mut Evaluator<'_>, call: Call<'_>) -> Answer<Option<Value>> {
    // The result is the argument but for a little, so it is best shown where that was written.
    let edited = |edit: &dyn Fn(&str) -> &str| -> Answer {
        Ok(Value::text(edit(&call.text(0)?), &call.any(0)?.span))
    };
    Ok(Some(match call.name {
        "lower" => call.string(call.text(0)?.chars().map(lower).collect::<String>()),
        "upper" => call.string(call.text(0)?.chars().map(upper).collect::<String>()),
        "title" => call.string(title(&call.text(0)?)),
        "strrev" => call.string(call.text(0)?.graphemes(true).rev().collect::<String>()),
        "trimspace" => edited(&str::trim)?,
        "chomp" => edited(&|text| text.trim_end_matches(['\r', '\n']))?,
        "trim" => {
            let cut: HashSet<_> = call.text(1)?.chars().collect();
            edited(&|text| text.trim_matches(|c| cut.contains(&c)))?
        }
        "trimprefix" => {
            let prefix = call.text(1)?;
            edited(&|text| text.strip_prefix(&*prefix).unwrap_or(text))?
        }
        "trimsuffix" => {
            let suffix = call.text(1)?;
            edited(&|text| text.strip_suffix(&*suffix).unwrap_or(text))?
        }
        "basename" => edited(&|path| match path.trim_end_matches('/').rsplit('/').next() {
            _ if path.is_empty() => ".",
            Some("") | None => "/",
            Some(name) => name,
        })?,
        "dirname" => call.string(dirname(&call.text(0)?)),
        "startswith" => call.bool(call.text(0)?.starts_with(&*call.text(1)?)),
        "endswith" => call.bool(call.text(0)?.ends_with(&*call.text(1)?)),
        "strcontains" => call.bool(call.text(0)?.contains(&*call.text(1)?)),
        "substr" => {
            let (text, offset) = (call.text(0)?, call.integer(1)?);
            let start =
                if offset < 0 { offset + text.graphemes(true).count() as i64 } else { offset };
            // Terraform takes a length of zero after a negative offset to mean all the rest.
            let length = usize::try_from(call.integer(2)?).ok().filter(|it| *it > 0 || offset >= 0);
            let length = length.unwrap_or(usize::MAX);
            call.string(
                text.graphemes(true).skip(start.max(0) as usize).take(length).collect::<String>(),
            )
        }
        "split" => {
            let (separator, text) = (call.text(0)?, call.text(1)?);
            evaluator.budget.spend(text.matches(&*separator).count(), call.span)?;
            let parts =
                text.split(&*separator).filter(|part| !(separator.is_empty() && part.is_empty()));
            call.strings(parts)
        }
        "join" => {
            let mut pieces = Vec::new();
            for at in 1..call.arguments.len() {
                for item in call.items(at)? {
                    if item.as_unknown().is_none() {
                        call.text_of(item)?;
                    }
                    if !pieces.is_empty() {
                        pieces.push(call.any(0)?.clone());
                    }
                    pieces.push(item.clone());
                }
            }
            evaluator.budget.joined(pieces, call.span)?
        }
        "indent" => {
            let (width, text) = (call.count(0)?, call.text(1)?);
            evaluator.budget.text(width.saturating_mul(text.lines().count() + 1), call.span)?;
            call.string(text.replace('\n', &format!("\n{}", " ".repeat(width))))
        }
        _ => return Ok(None),
    }))
}

/// Go changes case one character for one, so `ß` stays as it is.
fn upper(c: char) -> char {
    let mut upper = c.to_uppercase();
    upper.next().filter(|_| upper.next().is_none()).unwrap_or(c)
}

fn lower(c: char) -> char {
    c.to_lowercase().next().unwrap_or(c)
}

fn title(text: &str) -> String {
    let mut starts_word = true;
    let titled = text.chars().map(|c| {
        let is_separator =
            c.is_whitespace() || (c.is_ascii_punctuation() && c != '_') || c.is_ascii_control();
        if std::mem::replace(&mut starts_word, is_separator) { upper(c) } else { c }
    });
    titled.collect()
}

/// All but the last part of a path, without `.`, `..` and doubled slashes where they can go.
fn dirname(path: &str) -> String {
    let (is_absolute, mut kept) = (path.starts_with('/'), Vec::new());
    for part in path.rsplit_once('/').map_or("", |(folder, _)| folder).split('/') {
        match part {
            "" | "." => {}
            ".." if kept.last().map_or(is_absolute, |last| *last != "..") => drop(kept.pop()),
            _ => kept.push(part),
        }
    }
    match (is_absolute, kept.join("/")) {
        (true, folder) => format!("/{folder}"),
        (false, folder) if folder.is_empty() => ".".to_owned(),
        (false, folder) => folder,
    }
}
