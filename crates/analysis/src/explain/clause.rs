//! Shows one clause of a condition: where it is written, and what it read.

use federant_core::cel::Clause;
use federant_core::setup::Setting;
use federant_core::source::Span;

use super::words::plain;

/// Where the clause stands in the file. A template hides its end, which is then found by its shape.
pub(super) fn place(written: &Setting<String>, clause: &Clause) -> Span {
    let (span, text) = (&written.span, written.known().map_or("", String::as_str));
    let start = clause.range.start;
    let front = clause.text.find(['\'', '"', '[']).unwrap_or(clause.text.len());
    let found = [clause.range.end, start + front].map(|end| span.narrow(text, start..end));
    match found.map(|found| Some(found).filter(|found| found.range() != span.range())) {
        [Some(whole), _] => whole,
        [_, Some(front)] => to_end_of_clause(span, &front).unwrap_or(front),
        _ => span.clone(),
    }
}

fn to_end_of_clause(whole: &Span, front: &Span) -> Option<Span> {
    let excerpt = whole.excerpt()?;
    let written = excerpt.lines.get(excerpt.highlight)?;
    let start = front.range().start - whole.range().start;
    let rest = written.get(start..)?;
    let clause = match rest.find("&&").into_iter().chain(rest.find('\n')).min() {
        Some(end) => rest.get(..end)?,
        None => rest.strip_suffix('"').unwrap_or(rest),
    };
    Some(whole.narrow(written, start..start + clause.trim_end().len()))
}

/// Each value that the clause read.
pub(super) fn evidence(clause: &Clause) -> String {
    let values = clause.values.iter().map(|(name, value)| match value {
        Some(value) => format!("{name} is `{}`", plain(value)),
        None => format!("{name} is missing"),
    });
    Some(values.collect::<Vec<_>>().join(" and "))
        .filter(|values| !values.is_empty())
        .unwrap_or_else(|| "it reads no claim".to_owned())
}
