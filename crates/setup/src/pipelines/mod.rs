//! Reads the jobs that authenticate to Google from GitHub's workflows and GitLab's pipelines.

mod files;
mod github;
mod gitlab;
mod remote;
mod run;
mod script;
mod stored;
pub(crate) mod text;
mod tree;

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use federant_core::Setup;
use federant_core::jobs::{Job, Platform, Tool};
use federant_core::reading::Skipped;

use crate::Options;
use crate::edit::Edited;
use crate::paths::folder_of;
use crate::yaml::Node;
use files::Files;
pub(crate) use remote::{Repository, default_branch_of, remote_of};
use stored::Stored;

/// Pipeline files, parsed once for all the set-ups that they are judged against.
pub(crate) struct Pipelines<'a> {
    /// The files of each folder.
    folders: Vec<(Files, Vec<Node>)>,
    options: &'a Options,
    repository: Option<&'a Repository>,
}

impl<'a> Pipelines<'a> {
    pub(crate) fn parse(
        paths: &[PathBuf],
        edited: &Edited,
        repository: Option<&'a Repository>,
        options: &'a Options,
    ) -> Self {
        let mut by_folder = BTreeMap::<&Path, BTreeSet<&Path>>::new();
        for path in paths {
            by_folder.entry(folder_of(path)).or_default().insert(path);
        }
        let folders = by_folder.into_iter().map(|(folder, paths)| {
            let files = Files::new(folder, edited);
            let nodes = paths.iter().filter_map(|path| files.parse(path)).collect();
            (files, nodes)
        });
        Self { folders: folders.collect(), options, repository }
    }

    /// Adds the jobs to `setup`, whose Terraform may give their secrets and variables.
    pub(crate) fn read_into(&self, setup: &mut Setup) -> Vec<Skipped> {
        let stored = [Platform::GitHub, Platform::GitLab].map(|platform| Stored {
            given: &self.options.pipeline_values,
            settings: &setup.pipeline_settings,
            symbols: &setup.symbols,
            repository: self.repository.and_then(|repository| repository.name_on(platform)),
        });
        let jobs = self.folders.iter().flat_map(|(files, nodes)| jobs_in(nodes, files, &stored));
        let jobs: Vec<_> = jobs.collect();
        let mut skipped: Vec<_> =
            self.folders.iter().flat_map(|(files, _)| files.skipped()).collect();
        setup.pipeline_settings.has_unread_files = !skipped.is_empty();
        for login in jobs.iter().flat_map(|job| &job.logins).filter(|it| it.tool == Tool::Unread) {
            let unknown = login.provider.value.as_ref().err();
            skipped.extend(unknown.map(|unknown| Skipped::new(login.span.file(), &unknown.cause)));
        }
        setup.jobs.extend(jobs);
        skipped
    }
}

fn jobs_in(nodes: &[Node], files: &Files, [stored, on_gitlab]: &[Stored<'_>; 2]) -> Vec<Job> {
    let called: HashSet<_> = nodes.iter().flat_map(github::called_files).collect();
    let repository = stored.repository;
    let jobs = nodes.iter().flat_map(|node| match node.get("on").and(node.get("jobs")) {
        Some(_) => github::Workflow { node, files, repository, stored }.jobs(&called),
        None => gitlab::jobs(node, files, on_gitlab),
    });
    jobs.collect()
}
