//! A root module that is ready to be evaluated.

use std::path::Path;
use std::rc::Rc;

use federant_core::Setup;
use federant_core::setup::UnknownPart;

use super::files::Files;
use super::load::Tree;
use super::variables::Variables;
use crate::google::{Declared, Names};
use crate::value::Value;

/// A root module in one environment, parsed and ready to be evaluated.
#[derive(Clone)]
pub(crate) struct Configuration {
    pub(super) tree: Rc<Tree>,
    pub(super) files: Rc<Files>,
    pub(super) variables: Rc<Variables>,
    /// The project for providers that set none.
    pub(super) project: Option<String>,
    pub(crate) workspace: Option<String>,
    /// Only one file of a folder was named, so what it refers to may be declared in another.
    pub(super) is_lone_file: bool,
    /// It has no provider, backend or values, so it is a module that is called from elsewhere.
    pub(super) is_uncalled: bool,
    /// It is also kept where a repository keeps its modules, and was not named.
    pub(crate) is_library: bool,
    /// Its place among the inputs. The unset variables of two roots are different unknowns.
    pub(crate) position: String,
    pub(super) bytes: usize,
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
    /// A name for a variable that tells it from those of other roots.
    pub(super) fn own_variable(&self, name: &str) -> String {
        format!("{} {name}", self.position)
    }
}
