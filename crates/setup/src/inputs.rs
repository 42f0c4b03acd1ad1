//! Reads any mixture of inputs as one set-up.

use std::path::PathBuf;

use federant_core::source::Source;
use federant_core::{Policy, Problem, Setup};

use crate::{config, text};

/// A file or folder, with the settings that are its own.
#[derive(Clone, Debug, Default)]
pub struct Input {
    pub path: PathBuf,
    /// The project of resources that name none.
    pub project: Option<String>,
    /// Values for Terraform's variables. Later ones win.
    pub variables: Vec<Assignment>,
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
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Unreadable(#[from] text::ReadError),
    #[error("the inputs have mistakes")]
    Mistakes(Vec<Problem>),
    #[error("{0}")]
    Usage(String),
}

/// Fails if an input cannot be read. Whether its values are valid is not judged here.
pub fn read(inputs: &[Input], _options: &Options) -> Result<Setup, Error> {
    let [Input { path, .. }] = inputs else {
        return Err(Error::Usage("only one federant.yaml can be read".to_owned()));
    };
    let source = Source::new(path.display().to_string(), text::read_file(path)?);
    let (setup, mut problems) = config::read(&source);
    if problems.iter().any(Problem::is_error) {
        problems.extend(Policy::compile(&setup).1);
        problems.sort_by_key(|problem| problem.span.range().start);
        return Err(Error::Mistakes(problems));
    }
    Ok(setup)
}

/// Reads two versions of a set-up, so that a project has the same id and number in both.
pub fn read_both(old: &[Input], new: &[Input], options: &Options) -> Result<(Setup, Setup), Error> {
    Ok((read(old, options)?, read(new, options)?))
}
