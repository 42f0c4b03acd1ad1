//! Tells why there is no token: the server's words, what was sent, and what the set-up makes of it.

use anyhow::anyhow;
use federant_analysis::explain::Explanation;
use federant_analysis::render;
use federant_client::Error;
use federant_client::source::ambient::Missing;
use federant_core::text::printable;

use crate::commands::Outcome;
use crate::print;

/// Nothing in it is secret, or can steer a terminal.
pub(super) struct Failure {
    pub(super) headline: String,
    /// The cause and the fix in a line each, where they are known.
    pub(super) summary: Vec<String>,
    pub(super) paragraphs: Vec<String>,
    pub(super) outcome: Outcome,
}

impl Failure {
    pub(super) fn add(&mut self, explanation: &Explanation) {
        self.paragraphs.push(render::explanation(explanation));
        if explanation.allowed == Some(true) {
            self.paragraphs.push(
                "The set-up allows this request. Either the server does not have this set-up (a \
                 change takes minutes to reach all of Google), or it objects to the signature, the \
                 scopes or the lifetime, which are not judged here."
                    .to_owned(),
            );
        } else {
            self.summary = [&explanation.cause, &explanation.fix].map(|it| printable(it)).into();
        }
    }

    pub(super) fn print(&self) -> Outcome {
        print::error(&anyhow!("{}", self.headline));
        self.paragraphs.iter().for_each(|paragraph| print::status(format_args!("\n{paragraph}")));
        self.outcome
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::from(&error)
    }
}

impl From<&Error> for Failure {
    fn from(error: &Error) -> Self {
        let outcome = match error {
            Error::Refused(_) | Error::NoSubject(_) => Outcome::Failure,
            Error::Invalid(_) | Error::NoIdentity(_) => Outcome::BadInput,
            Error::Unavailable { .. } => Outcome::Unknown,
        };
        let headline = printable(&error.to_string());
        let mut failure = Self { headline, summary: Vec::new(), paragraphs: Vec::new(), outcome };
        if let Error::NoIdentity(missing) = error {
            let is_the_point = |one: &&Missing| one.is_likely || missing.len() == 1;
            let (likely, others): (Vec<_>, Vec<_>) = missing.iter().partition(is_the_point);
            failure.summary = likely.iter().map(|one| printable(&one.advice)).collect();
            let rest = if likely.is_empty() { "Looked for:" } else { "Also looked for:" };
            failure.paragraphs.extend(advice("Most likely:", likely));
            failure.paragraphs.extend(advice(rest, others));
        }
        failure
    }
}

pub(super) fn advice<'a>(
    title: &str,
    missing: impl IntoIterator<Item = &'a Missing>,
) -> Option<String> {
    let rows =
        table(missing.into_iter().map(|one| (one.platform.to_string(), one.advice.as_str())));
    (!rows.is_empty()).then(|| format!("{title}\n{rows}"))
}

pub(super) fn table<'a>(rows: impl IntoIterator<Item = (String, &'a str)>) -> String {
    let rows = rows.into_iter().map(|(name, text)| format!("  {name:<17}{}", printable(text)));
    rows.collect::<Vec<_>>().join("\n")
}
