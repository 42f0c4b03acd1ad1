//! Terraform's and OpenTofu's files, told apart by their names.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use crate::paths::extension;

/// The two programs that apply a configuration.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Tool {
    Terraform,
    OpenTofu,
}

impl Tool {
    /// Terraform passes over `x.tofu`, and OpenTofu reads it in place of `x.tf`.
    pub(super) fn reads(self, paths: &[PathBuf]) -> Vec<PathBuf> {
        let named = || {
            paths.iter().filter_map(|path| {
                let (stem, tool) = language(path)?;
                Some((path, (stem, extension(path) == "json"), tool))
            })
        };
        let replaced: HashSet<_> = named()
            .filter_map(|(_, name, tool)| (tool == Self::OpenTofu).then_some(name))
            .collect();
        let read = named().filter(|(_, name, tool)| {
            *tool == self || (self == Self::OpenTofu && !replaced.contains(name))
        });
        read.map(|(path, ..)| path.clone()).collect()
    }
}

/// The stem of a file of configuration, and the tool that it is written for.
pub(crate) fn language(path: &Path) -> Option<(&str, Tool)> {
    let name = path.file_name()?.to_str()?;
    let name = name.strip_suffix(".json").unwrap_or(name);
    let terraform = name.strip_suffix(".tf").map(|stem| (stem, Tool::Terraform));
    terraform.or_else(|| name.strip_suffix(".tofu").map(|stem| (stem, Tool::OpenTofu)))
}
