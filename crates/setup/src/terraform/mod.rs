//! Terraform source, read with no `init`, credentials or network.
//!
//! Evaluation starts from the resources that bear on access and works out only what they need.
//! What cannot be known becomes an unknown value, which spoils just the values made from it.

mod backend;
mod environments;
mod eval;
mod files;
pub mod footprint;
mod functions;
mod installed;
mod load;
mod module;
pub(crate) mod places;
mod roots;
mod syntax;
mod types;
mod uncalled;
mod variables;

use std::path::Path;
use std::rc::Rc;

use federant_core::setup::UnknownPart;
use federant_core::source::Span;
use federant_core::{Diagnostic, Setup};

use crate::google::{Declared, Names};
use crate::value::Value;
pub(crate) use backend::{Fit, StateAddress};
pub(crate) use environments::Choice;
use files::Files;
pub(crate) use files::language;
use load::Tree;
pub(crate) use roots::{Root, find_roots};
use variables::Variables;
pub(crate) use variables::variable_file_stem;

/// A root module in one environment, parsed and ready to be evaluated.
#[derive(Clone)]
pub(crate) struct Configuration {
    tree: Rc<Tree>,
    files: Rc<Files>,
    variables: Rc<Variables>,
    /// The project for providers that set none.
    project: Option<String>,
    pub(crate) workspace: Option<String>,
    /// Only one file of a folder was named, so what it refers to may be declared in another.
    is_lone_file: bool,
    /// It has no provider, backend or values, so it is a module that is called from elsewhere.
    is_uncalled: bool,
    /// It is also kept where a repository keeps its modules, and was not named.
    pub(crate) is_library: bool,
    /// Its place among the inputs. The unset variables of two roots are different unknowns.
    pub(crate) position: String,
    bytes: usize,
}

/// What a configuration holds beside Google's resources.
#[derive(Default)]
pub(crate) struct Extras {
    /// What it hands to the brokers that it deploys.
    pub(crate) brokers: Vec<Setup>,
    /// Modules that are not on disk, and show no sign of bearing on access.
    pub(crate) unlikely_modules: Vec<UnknownPart>,
    /// A digest of the grants that were left out because nothing calls their module.
    pub(crate) open_grants: Option<[u8; 32]>,
}

/// Answers `terraform_remote_state` from the source of other roots.
pub(crate) trait States {
    /// The `outputs` of a data source with these attributes, in the root module at `reader`. What
    /// they rest on is added to `declared`.
    fn outputs(
        &self,
        state: &Value,
        reader: &Path,
        names: &mut Names,
        declared: &mut Declared,
    ) -> Option<Value>;
}

impl Configuration {
    pub(crate) fn evaluate(
        &self,
        names: &mut Names,
        states: &dyn States,
    ) -> Result<(Declared, Extras), Diagnostic> {
        let (mut declared, mut extras) =
            eval::evaluate(self, names, states).map_err(Fault::into_problem)?;
        if self.is_library {
            extras.open_grants = uncalled::remove_open_grants(&mut declared);
        }
        Ok((declared, extras))
    }

    /// The root module's outputs, as an object.
    pub(crate) fn outputs(
        &self,
        names: &mut Names,
        states: &dyn States,
    ) -> Option<(Value, Declared)> {
        eval::root_outputs(self, names, states)
    }

    pub(crate) fn may_grant(&self) -> bool {
        self.tree.may_grant()
    }

    /// The root module's variables.
    pub(crate) fn variables(&self) -> impl Iterator<Item = &str> {
        self.tree.module.declarations.keys().filter_map(|name| name.strip_prefix("var."))
    }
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
