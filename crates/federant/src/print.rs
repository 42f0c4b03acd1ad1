//! What reaches the terminal. Data goes to stdout and everything else to stderr.

use std::fmt::Display;
use std::io::{self, Write};

use annotate_snippets::{AnnotationKind, Element, Group, Level, Origin, Renderer, Snippet};
use federant_core::Problem;
use federant_core::source::Span;
use federant_core::text::printable;
use serde::Serialize;

/// The value of `--format`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Format {
    #[default]
    Text,
    Json,
}

/// Mistakes that end a command. They print with their source lines.
#[derive(Debug)]
pub(crate) struct Mistakes(pub(crate) Vec<Problem>);

impl Display for Mistakes {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.0.iter().filter(|problem| problem.is_error()).count() {
            1 => f.write_str("stopped by the mistake above"),
            count => write!(f, "stopped by the {count} mistakes above"),
        }
    }
}

impl std::error::Error for Mistakes {}

/// Writes a line of data. Colour is dropped unless stdout is a terminal.
pub(crate) fn data(text: impl Display) -> io::Result<()> {
    match writeln!(anstream::stdout().lock(), "{text}") {
        // The reader has what it wanted, as with `| head`.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        other => other,
    }
}

pub(crate) fn json(value: &impl Serialize) -> anyhow::Result<()> {
    Ok(data(serde_json::to_string_pretty(value)?)?)
}

/// Writes a line for the person at the terminal.
pub(crate) fn status(text: impl Display) {
    // With stderr gone there is nowhere left to complain.
    let _ = writeln!(anstream::stderr().lock(), "{text}");
}

pub(crate) fn error(error: &anyhow::Error) {
    if let Some(Mistakes(mistakes)) = error.downcast_ref() {
        problems(mistakes);
    }
    let title = Level::ERROR.primary_title(printable(&format!("{error:#}")));
    status(render(&[Group::with_title(title)]));
}

pub(crate) fn problems(problems: &[Problem]) {
    for problem in problems {
        let level = if problem.is_error() { Level::ERROR } else { Level::WARNING };
        let help = problem.help.as_deref().map(|help| Level::HELP.message(printable(help)));
        let report = level
            .primary_title(printable(&problem.message))
            .element(place(&problem.span, None))
            .elements(help);
        status(format_args!("{}\n", render(&[report])));
    }
}

/// The span underlined in its lines, or only its position if they must not be shown.
pub(crate) fn place<'a>(span: &'a Span, label: Option<&str>) -> Element<'a> {
    let file = printable(span.file());
    match span.excerpt() {
        Some(excerpt) => Snippet::source(excerpt.lines)
            .path(file)
            .line_start(excerpt.first_line)
            .annotation(AnnotationKind::Primary.span(excerpt.highlight).label(label.map(printable)))
            .into(),
        None => Origin::path(file).line(span.line()).char_column(span.column()).into(),
    }
}

/// Lays out a report as rustc would.
pub(crate) fn render(report: &[Group<'_>]) -> String {
    Renderer::styled().render(report)
}
