//! What reaches the terminal. Data goes to stdout and everything else to stderr.

use std::cmp::Reverse;
use std::fmt::Display;
use std::io::{self, Write};
use std::sync::{Mutex, PoisonError};

use annotate_snippets::{Group, Level};
use federant_analysis::render;
pub(crate) use federant_analysis::render::{lay_out as render, place};
use federant_core::Diagnostic;
use federant_core::text::printable;
use secrecy::{ExposeSecret, SecretString};
use serde::Serialize;
use serde_json::Value;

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

/// Values that an input marks as sensitive, longest first.
static CONCEALED: Mutex<Vec<SecretString>> = Mutex::new(Vec::new());

/// Keeps `values` out of all that is printed from now on, so that no command can forget to.
pub(crate) fn conceal(values: &[SecretString]) {
    // Shorter values would blot out unrelated text, and are hardly secrets.
    const MIN_LENGTH: usize = 4;
    let values = values.iter().map(ExposeSecret::expose_secret);
    let spellings = values.filter(|value| value.len() >= MIN_LENGTH).flat_map(|value| {
        let json = Value::from(value).to_string();
        let in_json = json.get(1..json.len() - 1).unwrap_or_default().to_owned();
        [value.to_owned(), printable(value), in_json]
    });
    let mut concealed = CONCEALED.lock().unwrap_or_else(PoisonError::into_inner);
    concealed.extend(spellings.map(SecretString::from));
    concealed.sort_by_key(|value| Reverse(value.expose_secret().len()));
}

/// `text` without the values given to [`conceal`].
pub(crate) fn concealed(text: impl Display) -> String {
    let concealed = CONCEALED.lock().unwrap_or_else(PoisonError::into_inner);
    concealed
        .iter()
        .fold(text.to_string(), |text, value| text.replace(value.expose_secret(), "(sensitive)"))
}

/// Writes a line of data. Colour is dropped unless stdout is a terminal.
pub(crate) fn data(text: impl Display) -> io::Result<()> {
    data_verbatim(concealed(text))
}

/// Like [`data`], for a user who has asked for the sensitive values too.
pub(crate) fn data_verbatim(text: impl Display) -> io::Result<()> {
    progress::end();
    match writeln!(anstream::stdout().lock(), "{text}") {
        // The reader has what it wanted, as with `| head`.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        other => other,
    }
}

pub(crate) fn json(value: &impl Serialize) -> anyhow::Result<()> {
    let mut json = serde_json::to_value(value)?;
    conceal_strings(&mut json);
    Ok(data_verbatim(format_args!("{json:#}"))?)
}

/// Only inside strings, so that a sensitive `true` or `1234` cannot break the syntax.
pub(crate) fn conceal_strings(json: &mut Value) {
    match json {
        Value::String(text) => *text = concealed(&text),
        Value::Array(items) => items.iter_mut().for_each(conceal_strings),
        Value::Object(fields) => fields.values_mut().for_each(conceal_strings),
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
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
    status(render(&[Group::with_title(title)]));
}

pub(crate) fn problems(problems: &[Diagnostic]) {
    let mut problems: Vec<&Diagnostic> = problems.iter().collect();
    problems.sort_by_key(|problem| (problem.span.file(), problem.span.range().start));
    for problem in problems {
        status(format_args!("{}\n", render::diagnostic(problem)));
    }
}
