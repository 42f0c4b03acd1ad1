//! What Git's files and the environment already say.

use std::path::{Path, PathBuf};

use federant_core::gcloud::PROJECT_VARIABLES;

use crate::paths::{real_path, repository_of};
use crate::pipelines::{default_branch_of, remote_of};

/// The variables that a platform's own jobs have.
struct Variables {
    host: &'static str,
    server: &'static str,
    /// Each with the flag that it stands in for. The first is the workload's name.
    values: [(&'static str, &'static str); 3],
}

const GITHUB: Variables = Variables {
    host: "github.com",
    server: "GITHUB_SERVER_URL",
    values: [
        ("repository", "GITHUB_REPOSITORY"),
        ("repository-id", "GITHUB_REPOSITORY_ID"),
        ("owner-id", "GITHUB_REPOSITORY_OWNER_ID"),
    ],
};

const GITLAB: Variables = Variables {
    host: "gitlab.com",
    server: "CI_SERVER_URL",
    values: [
        ("repository", "CI_PROJECT_PATH"),
        ("repository-id", "CI_PROJECT_ID"),
        ("owner-id", "CI_PROJECT_NAMESPACE_ID"),
    ],
};

/// Values for flags that were not given.
#[derive(Default)]
pub struct Surroundings {
    values: Vec<(&'static str, String)>,
    /// The host of the repository, if that is not the platform's public one. Its ids mean other
    /// repositories there, so it needs an issuer of its own.
    pub own_server: Option<String>,
}

impl Surroundings {
    /// `repository` is the one that the user named. Nothing is taken from any other.
    pub fn of_github(repository: Option<&str>) -> Self {
        Self::of_repository(&GITHUB, repository)
    }

    pub fn of_gitlab(repository: Option<&str>) -> Self {
        Self::of_repository(&GITLAB, repository)
    }

    pub fn of_terraform() -> Self {
        let workspace = variable("TF_CLOUD_ORGANIZATION").zip(variable("TF_WORKSPACE"));
        let workspace = workspace.map(|(owner, name)| ("workspace", format!("{owner}/{name}")));
        Self { values: Vec::from_iter(workspace), own_server: None }
    }

    fn of_repository(platform: &Variables, named: Option<&str>) -> Self {
        let is_meant = |name: &str| named.is_none_or(|named| named.eq_ignore_ascii_case(name));
        let (mut found, [(_, name), ..]) = (Self::default(), platform.values);
        let mut host = None;
        if variable(name).is_some_and(|name| is_meant(&name)) {
            let values = platform.values.iter();
            found.values.extend(values.filter_map(|(flag, name)| Some((*flag, variable(name)?))));
            host = variable(platform.server).map(|url| url.replace("https://", ""));
        }
        let is_mirror =
            |host: &str| host != platform.host && [GITHUB.host, GITLAB.host].contains(&host);
        let remote =
            remote_of(Path::new(".")).filter(|it| is_meant(&it.name) && !is_mirror(&it.host));
        if let Some(remote) = remote {
            found.values.push(("repository", remote.name));
            found.values.extend(default_branch_of(Path::new(".")).map(|name| ("branch", name)));
            host.get_or_insert(remote.host);
        }
        // An alias for SSH, such as `github.com-work`, still has the public host's name.
        Self {
            own_server: host.filter(|host| !host.contains(platform.host) && host.contains('.')),
            ..found
        }
    }

    pub fn value(&self, flag: &str) -> Option<String> {
        match flag {
            "project" => {
                ["GOOGLE_CLOUD_PROJECT"].into_iter().chain(PROJECT_VARIABLES).find_map(variable)
            }
            _ => self.values.iter().find(|(name, _)| *name == flag).map(|(_, value)| value.clone()),
        }
    }

    /// The way from the working folder to the top of its repository, or else the working folder.
    pub fn repository_top() -> PathBuf {
        let here = real_path(Path::new("")).unwrap_or_default();
        let inside = repository_of(&here).and_then(|top| here.strip_prefix(top).ok());
        inside.into_iter().flatten().map(|_| "..").collect()
    }
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}
