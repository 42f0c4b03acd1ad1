//! Functions of strings.

use super::{Answer, Call};
use crate::terraform::eval::Evaluator;
use crate::value::Value;

pub(super) fn call(evaluator: &mut Evaluator<'_>, call: Call<'_>) -> Answer<Option<Value>> {
    // The result is the argument but for a little, so it is best shown where that was written.
    let edited = |edit: &dyn Fn(&str) -> &str| -> Answer {
        Ok(Value::text(edit(&call.text(0)?), &call.any(0)?.span))
    };
    Ok(Some(match call.name {
        "lower" => call.string(call.text(0)?.to_lowercase()),
        "upper" => call.string(call.text(0)?.to_uppercase()),
        "title" => call.string(title(&call.text(0)?)),
        "strrev" => call.string(call.text(0)?.chars().rev().collect::<String>()),
        "trimspace" => edited(&str::trim)?,
        "chomp" => edited(&|text| text.trim_end_matches(['\r', '\n']))?,
        "trim" => {
            let cut = call.text(1)?;
            edited(&|text| text.trim_matches(|c| cut.contains(c)))?
        }
        "trimprefix" => {
            let prefix = call.text(1)?;
            edited(&|text| text.strip_prefix(&*prefix).unwrap_or(text))?
        }
        "trimsuffix" => {
            let suffix = call.text(1)?;
            edited(&|text| text.strip_suffix(&*suffix).unwrap_or(text))?
        }
        "basename" => edited(&|path| {
            path.trim_end_matches('/')
                .rsplit('/')
                .next()
                .filter(|_| !path.is_empty())
                .unwrap_or(".")
        })?,
        "dirname" => edited(&|path| match path.rsplit_once('/') {
            Some(("", _)) => "/",
            Some((folder, _)) => folder.strip_prefix("./").unwrap_or(folder),
            None => ".",
        })?,
        "startswith" => call.bool(call.text(0)?.starts_with(&*call.text(1)?)),
        "endswith" => call.bool(call.text(0)?.ends_with(&*call.text(1)?)),
        "strcontains" => call.bool(call.text(0)?.contains(&*call.text(1)?)),
        "substr" => {
            let (text, offset) = (call.text(0)?, call.integer(1)?);
            let start = if offset < 0 { offset + text.chars().count() as i64 } else { offset };
            let length = usize::try_from(call.integer(2)?).unwrap_or(usize::MAX);
            call.string(text.chars().skip(start.max(0) as usize).take(length).collect::<String>())
        }
        "split" => {
            let (separator, text) = (call.text(0)?, call.text(1)?);
            evaluator.budget.spend(text.matches(&*separator).count(), call.span)?;
            let parts =
                text.split(&*separator).filter(|part| !(separator.is_empty() && part.is_empty()));
            call.list(parts.map(|part| call.string(part)))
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

fn title(text: &str) -> String {
    let mut starts_word = true;
    let mut titled = String::with_capacity(text.len());
    for c in text.chars() {
        if starts_word {
            titled.extend(c.to_uppercase());
        } else {
            titled.push(c);
        }
        starts_word = !c.is_alphanumeric() && c != '_';
    }
    titled
}
