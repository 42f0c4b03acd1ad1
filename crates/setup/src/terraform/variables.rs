//! The values given for the root module's variables.

use std::collections::HashMap;
use std::path::Path;

use federant_core::Diagnostic;
use federant_core::source::Source;

use super::files::Files;
use super::syntax::{self, Expr};
use crate::paths::{file_name, tidy};
use crate::{Assignment, Error, Options, text};

#[derive(Default)]
pub(super) struct Variables(HashMap<String, Given>);

pub(super) enum Given {
    /// From the command line or the environment. The variable's type says how to read it.
    Text(String),
    Written(Expr),
}

/// The name of a file of variables, without `.tfvars` or `.tfvars.json`.
pub(crate) fn variable_file_stem(path: &Path) -> Option<&str> {
    let name = file_name(path);
    name.strip_suffix(".json").unwrap_or(name).strip_suffix(".tfvars")
}

/// Whether Terraform loads the file by itself, if it lies in the root module's folder.
pub(super) fn is_automatic(path: &Path) -> bool {
    variable_file_stem(path).is_some_and(|stem| stem == "terraform" || stem.ends_with(".auto"))
}

impl Variables {
    /// Takes the sources in Terraform's order, in which later ones win. `found` are the files that
    /// a search came upon, and `given` is what the user passed.
    pub(super) fn gather(
        files: &Files,
        found: &[&Path],
        given: &[&Assignment],
        options: &Options,
    ) -> Result<Self, Error> {
        let mut variables = Self::default();
        for (name, text) in &options.environment {
            if let Some(name) = name.strip_prefix("TF_VAR_") {
                variables.0.insert(name.to_owned(), Given::Text(text.clone()));
            }
        }
        for path in found {
            if files.is_stray_link(path) {
                return Err(Error::Usage(format!(
                    "{} is a link out of the repository; if you trust it, remove it and pass its \
                     target with `--var-file`",
                    tidy(path).display()
                )));
            }
            variables.read(&tidy(path))?;
        }
        for assignment in given {
            match assignment {
                Assignment::File(path) => variables.read(path)?,
                Assignment::Value { name, text } => {
                    variables.0.insert(name.clone(), Given::Text(text.clone()));
                }
            }
        }
        Ok(variables)
    }

    pub(super) fn get(&self, name: &str) -> Option<&Given> {
        self.0.get(name)
    }

    /// The variables that one file sets.
    pub(super) fn names_in(path: &Path) -> Result<Vec<String>, Error> {
        let mut variables = Self::default();
        variables.read(path)?;
        Ok(variables.0.into_keys().collect())
    }

    fn read(&mut self, path: &Path) -> Result<(), Error> {
        let source = Source::confidential(path.display().to_string(), text::read_file(path)?);
        let body = syntax::variables(&source)?;
        if let Some(block) = body.blocks.first() {
            let message = "a file of variables holds only lines of the form `NAME = VALUE`";
            return Err(Diagnostic::error(&block.header, message).into());
        }
        for (name, expr) in body.attributes {
            self.0.insert(name.as_str().unwrap_or_default().to_owned(), Given::Written(expr));
        }
        Ok(())
    }
}
