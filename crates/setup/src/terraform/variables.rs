//! The values given for the root module's variables.

use std::collections::HashMap;
use std::path::Path;

use federant_core::Diagnostic;
use federant_core::source::Source;

use super::files::{Files, tidy};
use super::syntax::{self, Expr};
use crate::{Assignment, Error, Input, Options, text};

#[derive(Default)]
pub(super) struct Variables(HashMap<String, Given>);

pub(super) enum Given {
    /// From the command line or the environment. The variable's type says how to read it.
    Text(String),
    Written(Expr),
}

impl Variables {
    /// Takes the sources in Terraform's order, in which later ones win.
    pub(super) fn gather(files: &Files, input: &Input, options: &Options) -> Result<Self, Error> {
        let mut variables = Self::default();
        for (name, text) in &options.environment {
            if let Some(name) = name.strip_prefix("TF_VAR_") {
                variables.0.insert(name.to_owned(), Given::Text(text.clone()));
            }
        }
        let present = text::files_in(&files.folder)?;
        let named = |wanted: fn(&str) -> bool| {
            present.iter().filter(move |path| {
                let name = path.file_name().and_then(|name| name.to_str()).unwrap_or_default();
                wanted(name.strip_suffix(".json").unwrap_or(name))
            })
        };
        let automatic = named(|name| name.ends_with(".auto.tfvars"));
        // Terraform passes over a `terraform.tfvars` that is a broken link.
        let standard = named(|name| name == "terraform.tfvars").filter(|path| path.exists());
        for path in standard.chain(automatic) {
            if files.is_stray_link(path) {
                return Err(Error::Usage(format!(
                    "{} is a link out of the repository; if you trust it, remove it and pass its \
                     target with `--var-file`",
                    tidy(path).display()
                )));
            }
            variables.read(&tidy(path))?;
        }
        for assignment in &input.variables {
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
