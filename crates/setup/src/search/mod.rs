//! The files of a folder, as Git would list them.

mod index;
mod tools;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use federant_core::reading::Skipped;
use ignore::WalkBuilder;

use crate::paths::{extension, file_name, folder_of, real_path, repository_of, shown, tidy};
pub(crate) use tools::other_tools;

/// What tools download or generate. Few repositories list these, and none means them as source.
const CACHES: [&str; 5] = [".git", ".terraform", ".terragrunt-cache", "node_modules", ".venv"];

/// Tracked files, and those that no `.gitignore` names. Links to folders are not followed.
pub(crate) fn list(folder: &Path, skipped: &mut Vec<Skipped>) -> Vec<PathBuf> {
    let real = real_path(folder).unwrap_or_default();
    let repository = repository_of(&real);
    let is_in_repository = repository.is_some();
    let (nested, found_nested) = std::sync::mpsc::channel();
    let walk = WalkBuilder::new(Path::new(".").join(folder))
        .hidden(false)
        .ignore(false)
        .parents(is_in_repository)
        .git_global(is_in_repository)
        .require_git(is_in_repository)
        .filter_entry(move |entry| {
            let is_folder = entry.file_type().is_some_and(|kind| kind.is_dir());
            if CACHES.contains(&file_name(entry.path())) {
                return false;
            }
            let is_nested = is_in_repository && is_folder && entry.path().join(".git").exists();
            !(is_nested && nested.send(tidy(entry.path())).is_ok())
        })
        .build();

    let mut files = BTreeSet::new();
    for entry in walk {
        match entry {
            Ok(entry) if entry.file_type().is_some_and(|kind| kind.is_dir()) => {}
            // Reading a pipe or a device could take for ever.
            Ok(entry)
                if entry.file_type().is_some_and(|it| it.is_file()) || entry.path().is_file() =>
            {
                files.insert(tidy(entry.path()));
            }
            Err(error) if error.is_io() => {
                skipped.push(Skipped::new(shown(folder), error.to_string()))
            }
            _ => {}
        }
    }
    skipped.extend(found_nested.try_iter().map(|path| {
        Skipped::new(shown(&path), "it is a repository of its own; name it to have it read")
    }));

    // A tracked file counts whatever `.gitignore` says, or a change could hide one.
    for tracked in repository.map(index::tracked_files).unwrap_or_default() {
        let Ok(inside) = tracked.strip_prefix(&real) else { continue };
        let path = folder.join(inside);
        let is_cached = || inside.iter().any(|part| CACHES.iter().any(|cache| part == *cache));
        if !files.contains(&path) && !is_cached() && path.is_file() {
            files.insert(path);
        }
    }
    files.into_iter().collect()
}

/// Whether it lies where GitHub or GitLab looks for the pipelines of a repository at `top`.
pub(crate) fn is_pipeline(path: &Path, top: &Path) -> bool {
    let folder = folder_of(path);
    let is_workflow = matches!(extension(path), "yml" | "yaml")
        && folder.ends_with(".github/workflows")
        && top.starts_with(folder_of(folder_of(folder)));
    is_workflow || (file_name(path) == ".gitlab-ci.yml" && folder == top)
}
