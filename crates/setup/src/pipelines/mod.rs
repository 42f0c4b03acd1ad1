//! Reads the jobs that authenticate to Google from GitHub's workflows and GitLab's pipelines.

mod files;
mod github;
mod gitlab;
mod run;
mod script;
mod stored;
pub(crate) mod text;
mod tree;

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use federant_core::Setup;
use federant_core::jobs::{Job, Tool};

use crate::yaml::Node;
use files::Files;
use stored::Stored;

/// Pipeline files, with what they do not say themselves.
#[derive(Clone, Copy)]
pub struct Pipelines<'a> {
    pub paths: &'a [PathBuf],
    /// Whose they are, as `OWNER/NAME`.
    pub repository: Option<&'a str>,
    /// The values of secrets and variables, by name.
    pub values: &'a [(String, String)],
}

impl Pipelines<'_> {
    /// Adds their jobs to `setup`. Gives each path of which something was not read, and why.
    pub fn read_into(self, setup: &mut Setup) -> Vec<(String, String)> {
        let stored = Stored {
            given: self.values,
            settings: &setup.pipeline_settings,
            symbols: &setup.symbols,
            repository: self.repository,
        };
        let mut by_folder = BTreeMap::<&Path, Vec<&Path>>::new();
        for path in self.paths {
            by_folder.entry(path.parent().unwrap_or(Path::new(""))).or_default().push(path);
        }
        let (mut jobs, mut skipped, mut has_unread_files) = (Vec::new(), Vec::new(), false);
        for (folder, paths) in by_folder {
            let files = Files::new(folder);
            let nodes: Vec<_> = paths.iter().filter_map(|path| files.parse(path)).collect();
            let found = jobs_in(&nodes, &files, &stored);
            has_unread_files |= files.has_skipped();
            let unread = found.iter().flat_map(|job| &job.logins);
            for login in unread.filter(|login| login.tool == Tool::Unread) {
                if let Err(unknown) = &login.provider.value {
                    files.skip(&login.span, &unknown.cause);
                }
            }
            jobs.extend(found);
            skipped.extend(files.into_skipped());
        }
        setup.jobs.extend(jobs);
        setup.pipeline_settings.has_unread_files |= has_unread_files;
        skipped
    }
}

fn jobs_in(nodes: &[Node], files: &Files, stored: &Stored<'_>) -> Vec<Job> {
    let called: HashSet<_> = nodes.iter().flat_map(github::called_files).collect();
    let repository = stored.repository;
    let jobs = nodes.iter().flat_map(|node| match node.get("on").and(node.get("jobs")) {
        Some(_) => github::Workflow { node, files, repository, stored }.jobs(&called),
        None => gitlab::jobs(node, files, stored),
    });
    jobs.collect()
}
