//! Terraform source, read with no `init`, credentials or network.
//!
//! Evaluation starts from the resources that bear on access and works out only what they need.
//! What cannot be known becomes an unknown value, which spoils just the values made from it.

mod eval;
mod files;
pub mod footprint;
mod functions;
mod installed;
mod load;
mod syntax;
mod types;
mod variables;

use std::path::{Path, PathBuf};

use federant_core::Diagnostic;
use federant_core::source::Span;

use crate::google::{Declared, Names};
use crate::{Error, Input, Options, text};
use files::Files;
use installed::Installed;
use load::{Loader, Tree};
pub(crate) use load::{configuration_files, language};
use variables::Variables;

/// The variables from which Google's provider takes its project, in its order.
const PROJECT_VARIABLES: [&str; 4] =
    ["GOOGLE_PROJECT", "GOOGLE_CLOUD_PROJECT", "GCLOUD_PROJECT", "CLOUDSDK_CORE_PROJECT"];

/// A root module, parsed and ready to be evaluated.
pub(crate) struct Configuration {
    tree: Tree,
    files: Files,
    variables: Variables,
    /// The project for providers that set none.
    project: Option<String>,
    workspace: Option<String>,
    /// Only one file of a folder was named, so what it refers to may be declared in another.
    is_lone_file: bool,
    /// Its place among the inputs. The unset variables of two inputs are different unknowns.
    position: usize,
    bytes: usize,
}

impl Configuration {
    pub(crate) fn load(
        input: &Input,
        position: usize,
        paths: &[PathBuf],
        options: &Options,
    ) -> Result<Self, Error> {
        let is_lone_file = !input.path.is_dir();
        let folder = input.path.parent().filter(|_| is_lone_file).unwrap_or(&input.path);
        let files = Files::new(folder);
        let data = folder.join(options.variable("TF_DATA_DIR").unwrap_or(".terraform"));
        let mut loader = Loader::new(&files, Installed::read(&data));
        let tree = loader.root(paths)?;
        let bytes = loader.bytes;
        let project = PROJECT_VARIABLES.into_iter().find_map(|name| options.variable(name));
        Ok(Self {
            variables: Variables::gather(&files, input, options)?,
            project: input.project.as_deref().or(project).map(str::to_owned),
            workspace: (options.variable("TF_WORKSPACE").map(str::to_owned))
                .or_else(|| selected_workspace(&data)),
            is_lone_file: is_lone_file
                && configuration_files(folder).is_ok_and(|all| all.len() > 1),
            tree,
            files,
            position,
            bytes,
        })
    }

    pub(crate) fn evaluate(&self, names: &mut Names) -> Result<Declared, Diagnostic> {
        eval::evaluate(self, names).map_err(Fault::into_problem)
    }

    /// The root module's variables.
    pub(crate) fn variables(&self) -> impl Iterator<Item = &str> {
        self.tree.module.declarations.keys().filter_map(|name| name.strip_prefix("var."))
    }
}

fn selected_workspace(data_folder: &Path) -> Option<String> {
    let path = data_folder.join("environment");
    let is_plain_file = path.symlink_metadata().is_ok_and(|file| file.is_file());
    Some(is_plain_file.then(|| text::read_file(&path).ok())??.trim().to_owned())
}

type Outcome<T = crate::value::Value> = Result<T, Fault>;

enum Fault {
    /// An expression fails. `try` catches this; otherwise the value becomes unknown.
    Invalid(Box<Diagnostic>),
    /// The configuration as a whole cannot be read.
    Fatal(Box<Diagnostic>),
}

impl Fault {
    fn invalid(span: &Span, message: impl Into<String>) -> Self {
        Self::Invalid(Box::new(Diagnostic::error(span, message)))
    }

    fn fatal(span: &Span, message: impl Into<String>) -> Self {
        Diagnostic::error(span, message).into()
    }

    fn into_problem(self) -> Diagnostic {
        let (Self::Invalid(problem) | Self::Fatal(problem)) = self;
        *problem
    }
}

impl From<Diagnostic> for Fault {
    fn from(problem: Diagnostic) -> Self {
        Self::Fatal(Box::new(problem))
    }
}
