//! Answers as people read them. The text has colours, which whoever prints it may strip.

mod diff;
mod explained;
mod explanation;
mod findings;
mod fixes;
mod jobs;
mod junit;
mod reading;
mod sarif;
mod suite;
mod who;

use annotate_snippets::renderer::{AnsiColor, Style};
use annotate_snippets::{AnnotationKind, Element, Group, Level, Origin, Renderer, Snippet};
use federant_core::Diagnostic;
use federant_core::source::Span;
use federant_core::text::{printable, steers_terminal};
use serde::Serialize;

pub use diff::DiffReport;
pub use explained::{ExplainReport, explained};
pub use explanation::{diagnoses, explanation};
pub use findings::{CheckReport, findings, sarif, tally};
pub use fixes::{fixes, fixes_json, patch};
pub use jobs::{jobs, table as job_lines};
pub use junit::junit;
pub use reading::{counted, first_few, reading};
pub use suite::suite;
pub use who::{reachables, who_json};

const WIDTH: usize = 100;

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const GOOD: Style = AnsiColor::Green.on_default().bold();
pub const BAD: Style = AnsiColor::Red.on_default().bold();
pub const UNSURE: Style = AnsiColor::Yellow.on_default().bold();

/// One mistake in an input, at its place.
pub fn diagnostic(diagnostic: &Diagnostic) -> String {
    let level = if diagnostic.is_error() { Level::ERROR } else { Level::WARNING };
    let help = diagnostic.advice().map(|help| Level::HELP.message(printable(help)));
    let title = level.primary_title(printable(&diagnostic.message));
    lay_out(&[title.element(place(&diagnostic.span, None)).elements(help)])
}

/// The span underlined in its lines, or only its position if they must not be shown.
pub fn place(span: &Span, label: Option<&str>) -> Element<'static> {
    let file = printable(span.file());
    let Some(excerpt) = span.excerpt() else {
        return Origin::path(file).line(span.line()).char_column(span.column()).into();
    };
    // Escapes are longer than what they stand for, so the highlight moves with them.
    let escaped = |end: usize| printable_lines(excerpt.lines.get(..end).unwrap_or_default());
    let highlight = escaped(excerpt.highlight.start).len()..escaped(excerpt.highlight.end).len();
    Snippet::source(escaped(excerpt.lines.len()))
        .path(file)
        .line_start(excerpt.first_line)
        .annotation(AnnotationKind::Primary.span(highlight).label(label.map(printable)))
        .into()
}

/// Like [`printable`], but keeps the line breaks and tabs of source text.
fn printable_lines(text: &str) -> String {
    let text = text.replace("\r\n", "\n");
    let line = |line: &str| line.split('\t').map(printable).collect::<Vec<_>>().join("\t");
    text.split('\n').map(line).collect::<Vec<_>>().join("\n")
}

/// Indented JSON, in which even the characters that JSON allows cannot steer a terminal.
pub fn json(value: &impl Serialize) -> String {
    let plain = serde_json::to_string_pretty(value).unwrap_or_default();
    // JSON itself escapes all such characters below this one.
    if plain.bytes().max() < Some(0x7f) {
        return plain;
    }
    let mut json = String::new();
    for c in plain.chars() {
        if c != '\n' && steers_terminal(c) {
            json.push_str(&format!("\\u{:04x}", u32::from(c)));
        } else {
            json.push(c);
        }
    }
    json
}

/// Lays out a report as rustc would.
pub fn lay_out(report: &[Group<'_>]) -> String {
    Renderer::styled().render(report)
}

/// A title and its items, or nothing if there are none.
pub fn list(title: &str, items: &[String]) -> String {
    let items: String = items.iter().map(|item| format!("\n  - {}", hanging(item, 4))).collect();
    if items.is_empty() { items } else { format!("{BOLD}{title}{BOLD:#}{items}") }
}

/// The parts that are not empty, with an empty line between them.
pub fn paragraphs(parts: impl IntoIterator<Item = String>) -> String {
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n")
}

/// `text` to be printed from column `indent` on.
fn hanging(text: &str, indent: usize) -> String {
    wrap(text, WIDTH - indent).join(&format!("\n{:indent$}", ""))
}

/// Breaks lines between words, but never inside backticks: what stands there gets copied.
fn wrap(text: &str, width: usize) -> Vec<String> {
    let (text, mut quoted) = (printable(text), false);
    let words = text.split(|c| {
        quoted ^= c == '`';
        c == ' ' && !quoted
    });
    let mut lines: Vec<String> = Vec::new();
    for word in words {
        match lines.last_mut() {
            Some(line) if line.chars().count() + word.chars().count() < width => {
                line.extend([" ", word])
            }
            _ => lines.push(word.to_owned()),
        }
    }
    lines
}
