//! The name of a repository, from Git's own files.

use std::path::{Path, PathBuf};

use federant_core::jobs::Platform;

use crate::paths::repository_of;
use crate::text::read_file;

/// Whose pipeline files these are.
pub(crate) struct Repository {
    /// `OWNER/NAME`
    pub(crate) name: String,
    /// Empty if the user gave the name.
    pub(crate) host: String,
}

impl Repository {
    /// A mirror on the other platform may have any name.
    pub(super) fn name_on(&self, platform: Platform) -> Option<&str> {
        let other = if platform == Platform::GitHub { "gitlab.com" } else { "github.com" };
        (self.host != other).then_some(&self.name)
    }
}

/// The remote `origin`, or else the first, of the repository that holds `file`.
pub(crate) fn remote_of(file: &Path) -> Option<Repository> {
    let real = file.canonicalize().ok()?;
    let git = repository_of(&real)?.join(".git");
    let config = read_file(&shared_folder(git)?.join("config")).ok()?;
    let (mut urls, mut section) = (Vec::new(), "");
    for line in config.lines().map(str::trim) {
        match line.split_once('=') {
            _ if line.starts_with('[') => section = line,
            Some((key, url)) if key.trim() == "url" && section.starts_with("[remote ") => {
                urls.push((section != r#"[remote "origin"]"#, url.trim().trim_matches('"')));
            }
            _ => {}
        }
    }
    named_by(urls.into_iter().min_by_key(|(is_other, _)| *is_other)?.1)
}

/// The default branch of the remote `origin`, as it was when the repository was cloned.
pub(crate) fn default_branch_of(file: &Path) -> Option<String> {
    let git = repository_of(&file.canonicalize().ok()?)?.join(".git");
    let head = read_file(&shared_folder(git)?.join("refs/remotes/origin/HEAD")).ok()?;
    Some(head.trim().strip_prefix("ref: refs/remotes/origin/")?.to_owned())
}

/// In a linked work tree or a submodule, `.git` is a file that names the real folder.
fn shared_folder(git: PathBuf) -> Option<PathBuf> {
    if git.is_dir() {
        return Some(git);
    }
    let own = git.parent()?.join(read_file(&git).ok()?.strip_prefix("gitdir:")?.trim());
    Some(read_file(&own.join("commondir")).map_or(own.clone(), |common| own.join(common.trim())))
}

/// A remote on this machine has none.
fn named_by(url: &str) -> Option<Repository> {
    let (host, path) = match url.split_once("://") {
        Some((_, rest)) => rest.split_once('/')?,
        None => url.split_once(':')?,
    };
    let path = path.trim_matches('/').trim_end_matches(".git");
    let host = host.rsplit('@').next()?.to_owned();
    (host.len() > 1 && path.contains('/')).then(|| Repository { name: path.to_owned(), host })
}
