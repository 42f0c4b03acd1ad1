//! Terraform source, read with no `init`, credentials or network.
//!
//! Evaluation starts from the resources that bear on access and works out only what they need.
//! What cannot be known becomes an unknown value, which spoils just the values made from it.

mod backend;
mod configuration;
mod environments;
mod eval;
mod fault;
mod files;
pub mod footprint;
mod functions;
mod installed;
mod load;
mod module;
pub(crate) mod places;
mod roots;
mod syntax;
mod tool;
mod types;
mod uncalled;
mod variables;

use federant_core::Diagnostic;

use crate::google::{Declared, Names};
use crate::value::Value;
pub(crate) use backend::{Fit, StateAddress};
pub(crate) use configuration::{Configuration, Extras, States};
pub(crate) use environments::Choice;
use fault::Fault;
pub(crate) use roots::{Root, find_roots};
pub(crate) use tool::language;
pub(crate) use variables::variable_file_stem;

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
