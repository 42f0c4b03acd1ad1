//! What reaches the terminal. Data goes to stdout and everything else to stderr.

use std::fmt::Display;
use std::io::{self, Write};
use std::sync::{LazyLock, PoisonError, RwLock, RwLockReadGuard};

use annotate_snippets::{Group, Level};
use federant_analysis::{Redactor, render};
use federant_core::text::printable;
use federant_core::{Diagnostic, Setup};
use serde::Serialize;

use crate::progress;

/// The value of `--format`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Format {
    #[default]
    Text,
    Json,
}

/// Mistakes that end a command. They print with their source lines.
#[derive(Debug)]
pub(crate) struct Mistakes(pub(crate) Vec<Diagnostic>);

impl Display for Mistakes {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.0.iter().filter(|problem| problem.is_error()).count() {
            1 => f.write_str("stopped by the mistake above"),
            count => write!(f, "stopped by the {count} mistakes above"),
        }
    }
}

impl std::error::Error for Mistakes {}

/// Covers every set-up that has been read.
static REDACTOR: LazyLock<RwLock<Redactor>> = LazyLock::new(RwLock::default);

/// Keeps the set-up's sensitive values out of all that is printed from now on, so that no command
/// can forget to.
pub(crate) fn conceal(setup: &Setup) {
    REDACTOR.write().unwrap_or_else(PoisonError::into_inner).add(setup);
}

pub(crate) fn redactor() -> RwLockReadGuard<'static, Redactor> {
    REDACTOR.read().unwrap_or_else(PoisonError::into_inner)
}

/// `text` without sensitive values, for output that is escaped or saved before it is printed.
pub(crate) fn concealed(text: impl Display) -> String {
    redactor().prose(&text.to_string())
}

/// Writes a line of data. Colour is dropped unless stdout is a terminal.
pub(crate) fn data(text: impl Display) -> io::Result<()> {
    data_verbatim(concealed(text))
}

/// Like [`data`], for a user who has asked for the sensitive values too.
pub(crate) fn data_verbatim(text: impl Display) -> io::Result<()> {
    progress::end();
    unless_closed(writeln!(anstream::stdout().lock(), "{text}"))
}

/// Writes a long answer that has no colours, and whose sensitive values are already hidden.
pub(crate) fn pieces(pieces: &[String]) -> io::Result<()> {
    progress::end();
    unless_closed(write_pieces(io::stdout().lock(), pieces))
}

pub(crate) fn write_pieces(to: impl Write, pieces: &[String]) -> io::Result<()> {
    let mut to = io::BufWriter::new(to);
    for piece in pieces {
        to.write_all(piece.as_bytes())?;
    }
    to.flush()
}

fn unless_closed(written: io::Result<()>) -> io::Result<()> {
    match written {
        // The reader has what it wanted, as with `| head`.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        other => other,
    }
}

pub(crate) fn json(value: &impl Serialize) -> anyhow::Result<()> {
    let mut json = serde_json::to_value(value)?;
    redactor().json(&mut json);
    Ok(data_verbatim(render::json(&json))?)
}

/// Writes a line for the person at the terminal.
pub(crate) fn status(text: impl Display) {
    progress::end();
    // With stderr gone there is nowhere left to complain.
    let _ = writeln!(anstream::stderr().lock(), "{}", concealed(text));
}

pub(crate) fn error(error: &anyhow::Error) {
    if let Some(Mistakes(mistakes)) = error.downcast_ref() {
        problems(mistakes);
    }
    let title = Level::ERROR.primary_title(printable(&format!("{error:#}")));
    status(render::lay_out(&[Group::with_title(title)]));
}

pub(crate) fn problems(problems: &[Diagnostic]) {
    let mut problems: Vec<&Diagnostic> = problems.iter().collect();
    problems.sort_by_key(|problem| (problem.span.file(), problem.span.range().start));
    for problem in problems {
        status(format_args!("{}\n", render::diagnostic(problem)));
    }
}
