//! Paths as the user typed them. The empty path is the working folder.

use std::fs;
use std::path::{Component, Path, PathBuf};

use aws_lc_rs::digest::{Context, SHA256};

use crate::text;

/// With links resolved.
pub(crate) fn real_path(path: &Path) -> Option<PathBuf> {
    fs::canonicalize(Path::new(".").join(path)).ok()
}

/// Without `.`, and without `..` where that leaves the meaning alone.
pub(crate) fn tidy(path: &Path) -> PathBuf {
    let mut tidy = PathBuf::new();
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir if tidy.file_name().is_some() && !tidy.is_symlink() => {
                tidy.pop();
            }
            other => tidy.push(other),
        }
    }
    tidy
}

/// The path as messages give it.
pub(crate) fn shown(path: &Path) -> String {
    if path.as_os_str().is_empty() { ".".to_owned() } else { path.display().to_string() }
}

pub(crate) fn file_name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

pub(crate) fn extension(path: &Path) -> &str {
    path.extension().and_then(|name| name.to_str()).unwrap_or_default()
}

pub(crate) fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(Path::new(""))
}

/// The top of the Git repository that holds a real path.
pub(crate) fn repository_of(real: &Path) -> Option<&Path> {
    real.ancestors().find(|above| above.join(".git").exists())
}

/// In a linked work tree or a submodule, `.git` is a file that names the real folder.
pub(crate) fn git_folder(top: &Path) -> PathBuf {
    let git = top.join(".git");
    let link = fs::read_to_string(&git).unwrap_or_default();
    link.strip_prefix("gitdir:").map_or(git, |folder| top.join(folder.trim()))
}

/// Tells whether files have changed, wherever their folder has been copied to.
pub(crate) fn digest_of<P: AsRef<Path>>(files: impl IntoIterator<Item = P>) -> [u8; 32] {
    let mut context = Context::new(&SHA256);
    for path in files {
        let text = text::read_file(path.as_ref()).unwrap_or_default();
        for part in [file_name(path.as_ref()), &text] {
            context.update(&part.len().to_le_bytes());
            context.update(part.as_bytes());
        }
    }
    context.finish().as_ref().try_into().unwrap_or_default()
}
