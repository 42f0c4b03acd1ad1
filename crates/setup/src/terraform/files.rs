//! The files that a configuration may reach. It may come from a stranger's pull request.

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use federant_core::source::Source;

use super::tool::language;
use crate::edit::Edited;
use crate::paths::repository_of;
pub(super) use crate::paths::{real_path, tidy};
use crate::text::{self, ReadError};

pub(super) struct Files {
    /// The root module's folder, as the user named it.
    pub(super) folder: PathBuf,
    repository: Option<PathBuf>,
    /// Without a repository, the folders of the modules stand in for it.
    modules: RefCell<Vec<PathBuf>>,
    /// Where `--get-modules` has put this root's modules.
    downloads: RefCell<Option<PathBuf>>,
}

pub(super) enum Unreachable {
    Missing,
    Outside,
}

impl Files {
    pub(super) fn new(folder: &Path) -> Self {
        let real = real_path(folder).unwrap_or_default();
        let repository = repository_of(&real);
        Self {
            folder: folder.to_owned(),
            repository: repository.map(Path::to_owned),
            modules: RefCell::new(vec![real]),
            downloads: RefCell::default(),
        }
    }

    pub(super) fn admit_module(&self, real: &Path) {
        self.modules.borrow_mut().push(real.to_owned());
    }

    pub(super) fn admit_downloads(&self, folder: &Path) {
        self.downloads.replace(real_path(folder));
    }

    /// The real place of a path that is relative to the root module.
    pub(super) fn reach(&self, path: &Path) -> Result<PathBuf, Unreachable> {
        let path = self.folder.join(path);
        match real_path(&path) {
            Some(real) if self.holds(&real) => Ok(real),
            Some(_) => Err(Unreachable::Outside),
            // Whether something exists outside must not show either.
            None => {
                let existing = path.ancestors().find(|above| above.symlink_metadata().is_ok());
                match real_path(existing.unwrap_or(Path::new(""))) {
                    Some(real) if self.holds(&real) => Err(Unreachable::Missing),
                    _ => Err(Unreachable::Outside),
                }
            }
        }
    }

    /// Whether a file of variables is a link that could bring in secrets from elsewhere. With no
    /// repository to go by, a link to another file of variables is taken for sharing.
    pub(super) fn is_stray_link(&self, path: &Path) -> bool {
        let is_shared =
            |real: &Path| self.repository.is_none() && real.to_string_lossy().contains(".tfvars");
        path.is_symlink()
            && real_path(path).is_some_and(|real| !self.holds(&real) && !is_shared(&real))
    }

    /// `.git` is left out because CI systems keep their token there.
    fn holds(&self, real: &Path) -> bool {
        let under = |top: &PathBuf| {
            real.strip_prefix(top).is_ok_and(|rest| !rest.iter().any(|part| part == ".git"))
        };
        self.repository.as_ref().map_or_else(|| self.modules.borrow().iter().any(under), under)
            || self.downloads.borrow().as_ref().is_some_and(under)
    }

    /// A file of configuration. A link may lead anywhere, so its lines are shown only if it leads
    /// to another such file.
    pub(super) fn configuration(path: &Path, edited: &Edited) -> Result<Arc<Source>, ReadError> {
        let (name, text) = (tidy(path).display().to_string(), edited.read(path)?);
        let disguised =
            path.is_symlink() && real_path(path).is_none_or(|real| language(&real).is_none());
        Ok(if disguised { Source::confidential(name, text) } else { Source::new(name, text) })
    }
}

/// Those of both tools, in Terraform's order.
pub(super) fn configuration_files(folder: &Path) -> Result<Vec<PathBuf>, ReadError> {
    let mut files = text::files_in(folder)?;
    files.retain(|path| language(path).is_some());
    Ok(files)
}
