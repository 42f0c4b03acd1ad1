//! `federant explain --error`.

use std::path::Path;

use federant_analysis::environments::Read;
use federant_analysis::errors::LoggedError;
use federant_analysis::explain::Explanation;
use federant_analysis::jobs::{Given, JobAnswer};
use federant_analysis::render;
use federant_core::Time;
use federant_core::reading::{Reading, Skipped};
use serde::Serialize;

use super::claims::read_private;
use crate::commands::Outcome;
use crate::print::{self, Format};

#[derive(Serialize)]
struct Report<'a> {
    #[serde(flatten)]
    explanation: &'a Explanation,
    /// Those that the error can be from.
    jobs: &'a [JobAnswer<'a>],
    read: Read,
    skipped: &'a [Skipped],
}

/// The error in a file, or in a message that was given in place of a file's name.
pub(super) fn read(path: &Path) -> anyhow::Result<Option<LoggedError>> {
    let argument = path.to_string_lossy();
    let is_message = !path.exists() && argument.contains(char::is_whitespace);
    let error = match is_message {
        true => LoggedError::find(&argument),
        false => LoggedError::find(&read_private(path)?),
    };
    if error.is_none() {
        let what = if is_message { "`--error` names no file, and" } else { "the log" };
        print::status(format_args!(
            "{what} holds no error that Federant knows, so the answer rests on the inputs alone"
        ));
    }
    Ok(error)
}

/// Explains an error by the `jobs` that it can be from or, without any, by the set-up alone.
pub(super) fn explain(
    error: &LoggedError,
    reading: &Reading,
    mut jobs: Vec<JobAnswer<'_>>,
    given: &Given,
    now: Time,
    format: Format,
) -> anyhow::Result<Outcome> {
    let explanation = error.apply_to_jobs(reading, &mut jobs).unwrap_or_else(|| {
        let (provider, account) = (given.provider.as_deref(), given.service_account.as_deref());
        error.without_request(reading, provider, account, now)
    });
    match format {
        Format::Json => print::json(&Report {
            explanation: &explanation,
            jobs: &jobs,
            read: Read::of(reading),
            skipped: &reading.skipped,
        })?,
        Format::Text => {
            let parts = [render::job_lines(&jobs), render::explanation(&explanation)];
            print::data(render::paragraphs(parts))?;
            print::status(render::reading(reading, &[]));
        }
    }
    Ok(if explanation.allowed == Some(false) { Outcome::Failure } else { Outcome::Unknown })
}
