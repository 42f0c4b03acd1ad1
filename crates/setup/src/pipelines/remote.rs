//! The name of a repository, from Git's own files.

use std::path::Path;

use federant_core::jobs::Platform;

use crate::paths::{git_folder, repository_of};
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
    let config = shared_file(file, "config")?;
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
    let head = shared_file(file, "refs/remotes/origin/HEAD")?;
    Some(head.trim().strip_prefix("ref: refs/remotes/origin/")?.to_owned())
}

/// One of Git's files that all the work trees of the repository around `file` share.
fn shared_file(file: &Path, name: &str) -> Option<String> {
    let own = git_folder(repository_of(&file.canonicalize().ok()?)?);
    let common = read_file(&own.join("commondir")).unwrap_or_default();
    read_file(&own.join(common.trim()).join(name)).ok()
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
