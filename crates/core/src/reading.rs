//! What the inputs hold: a set-up for each environment, and an account of what was not read.

use std::path::PathBuf;

use serde::Serialize;

use crate::Model;

#[derive(Debug, Default)]
pub struct Reading {
    /// At least one. They are judged apart.
    pub environments: Vec<Environment>,
    /// The root modules and the files that were read.
    pub roots: Vec<String>,
    pub skipped: Vec<Skipped>,
    /// GitHub's workflows and GitLab's pipeline files.
    pub pipelines: Vec<PathBuf>,
    /// Whose pipeline files these are, as `OWNER/NAME`, as the user or Git's remote says.
    pub repository: Option<String>,
    /// Whether any environment has a pool, a federated member or a Terraform workspace.
    pub has_federation: bool,
}

/// The roots that are applied together, each with one of its variable files and workspaces.
#[derive(Debug)]
pub struct Environment {
    /// Such as `prod.tfvars` or `workspace prod`. `None` for roots that can be read in only one way.
    pub name: Option<String>,
    pub model: Model,
}

/// Something that was found and not read.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Skipped {
    pub path: String,
    /// Why not, and what would work instead.
    pub reason: String,
    /// A digest of its content, if a change to that may change a workload's access.
    #[serde(skip)]
    pub content: Option<[u8; 32]>,
}

impl Skipped {
    pub fn new(path: impl Into<String>, reason: impl Into<String>) -> Self {
        Self { path: path.into(), reason: reason.into(), content: None }
    }
}
