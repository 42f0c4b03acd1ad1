//! Adds an entry to an `attribute_mapping`, in the style of those that it has.

use federant_core::setup::Mapping;
use federant_core::source::Span;

use super::{Line, Replacement, Syntax, Unwritable, insertion};

/// An entry whose key and value are written side by side.
struct Entry<'a> {
    key: &'a Span,
    /// What stands between the two, such as `   = `.
    separator: &'a str,
    value: &'a Span,
}

pub fn add_mapping(
    entries: &[Mapping],
    key: &str,
    expression: &str,
) -> Result<Vec<Replacement>, Unwritable> {
    let entries: Vec<_> = entries.iter().filter_map(Entry::of).collect();
    let last = entries.iter().max_by_key(|it| it.key.range().start).ok_or(Unwritable::Computed)?;
    let syntax = Syntax::of(last.key);
    let is_quoted = |span: &Span| span.text().is_some_and(|text| text.starts_with('"'));
    let quoted = |text: &str| serde_json::Value::from(text).to_string();
    let key = if syntax != Syntax::Yaml || is_quoted(last.key) { quoted(key) } else { key.into() };
    let is_plain = syntax == Syntax::Yaml && !is_quoted(last.value) && !expression.contains(' ');
    let value = if is_plain { expression.to_owned() } else { quoted(expression) };

    let (start, end) = (Line::of(last.key), Line::at(last.value, last.value.range().end));
    let after_value = |text| vec![insertion(last.value, last.value.range().end, text)];
    let Some(indent) = start.indent() else {
        return Ok(after_value(format!(", {key}{}{value}", last.separator)));
    };
    let is_json = last.key.source().text().trim_start().starts_with('{');
    if is_json {
        return Ok(after_value(format!(",{}{indent}{key}: {value}", end.ending)));
    }
    let (separator, mut changes) = match syntax {
        Syntax::Hcl => aligned(&entries, last, &key),
        _ => (last.separator.to_owned(), Vec::new()),
    };
    let comma = if end.after.starts_with(',') { "," } else { "" };
    let text = format!("{}{indent}{key}{separator}{value}{comma}", end.ending);
    changes.push(Replacement { span: end.end, text });
    Ok(changes)
}

/// The separator for `key`, and what keeps the signs above it in one column, as `terraform fmt` does.
fn aligned(entries: &[Entry<'_>], last: &Entry<'_>, key: &str) -> (String, Vec<Replacement>) {
    let mut rows = vec![last];
    while let Some(above) = entries.iter().find(|it| it.key.line() + rows.len() == last.key.line())
    {
        rows.push(above);
    }
    let widest = rows.iter().map(|row| row.key.range().len()).max().unwrap_or_default();
    let padded = |length: usize, width: usize| format!("{} = ", " ".repeat(width - length));
    if rows.iter().any(|row| row.separator != padded(row.key.range().len(), widest)) {
        return (format!(" {} ", last.separator.trim()), Vec::new());
    }
    let (width, more) = (widest.max(key.len()), " ".repeat(key.len().saturating_sub(widest)));
    let moved = rows.iter().filter(|_| !more.is_empty());
    let moved = moved.map(|row| insertion(row.key, row.key.range().end, &more));
    (padded(key.len(), width), moved.collect())
}

impl<'a> Entry<'a> {
    fn of(mapping: &'a Mapping) -> Option<Self> {
        let (key, value) = (&mapping.key.span, &mapping.expression.span);
        let separator = key.source().text().get(key.range().end..value.range().start)?;
        let is_one_line = !separator.contains('\n') && !value.text()?.contains('\n');
        (key.file() == value.file() && is_one_line && matches!(separator.trim(), "=" | ":"))
            .then_some(Self { key, separator, value })
    }
}
