//! What to read, and how.

use std::path::PathBuf;

use federant_core::Diagnostic;

use crate::edit::Edited;
use crate::live::LiveProject;
use crate::text;

/// A file or folder, with the settings that are its own.
#[derive(Clone, Debug, Default)]
pub struct Input {
    pub path: PathBuf,
    /// The project of resources that name none.
    pub project: Option<String>,
    /// Values for Terraform's variables. Later ones win.
    pub variables: Vec<Assignment>,
    /// For the output of `get-iam-policy`, the account's email or the project's id.
    pub policy_of: Option<String>,
    /// In an earlier version of a set-up, an input that did not exist yet. It holds nothing.
    pub is_absent: bool,
    /// Files to read as they would be after some changes.
    pub edited: Edited,
    /// For a `gcp://` input, what was fetched.
    pub live: Vec<LiveProject>,
}

#[derive(Clone, Debug)]
pub enum Assignment {
    Value { name: String, text: String },
    File(PathBuf),
}

/// What holds for all inputs.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Pairs of id and number.
    pub project_numbers: Vec<(String, String)>,
    /// The process's variables, of which Terraform's own are read.
    pub environment: Vec<(String, String)>,
    /// Provider names, audiences and account emails from the requests that will be judged. They
    /// supply project ids and numbers that the inputs leave open.
    pub mentioned: Vec<String>,
    /// Leaves symbols unknown, for a set-up that will be written out or served.
    pub real_values_only: bool,
    /// Whose pipeline files the inputs hold, as `OWNER/NAME`.
    pub repository: Option<String>,
    /// The values of the pipelines' secrets and variables, by name.
    pub pipeline_values: Vec<(String, String)>,
    /// A folder to download missing modules into. Without one, nothing is run or fetched.
    pub module_cache: Option<PathBuf>,
}

impl Options {
    pub(crate) fn variable(&self, name: &str) -> Option<&str> {
        let (_, value) = self.environment.iter().find(|(key, _)| key == name)?;
        (!value.is_empty()).then_some(value)
    }
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Unreadable(String),
    #[error("the inputs have mistakes")]
    Mistakes(Vec<Diagnostic>),
    #[error("{0}")]
    Usage(String),
}

impl From<Diagnostic> for Error {
    fn from(problem: Diagnostic) -> Self {
        Self::Mistakes(vec![problem])
    }
}

impl From<text::ReadError> for Error {
    fn from(error: text::ReadError) -> Self {
        Self::Unreadable(error.to_string())
    }
}
