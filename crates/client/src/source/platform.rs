//! The platforms that give their workloads an identity.

use std::fmt;
use std::str::FromStr;

use federant_core::text::{did_you_mean, quoted_list};

/// In the order of the search: a job's own identity before that of the machine it runs on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Platform {
    Variable,
    File,
    GitHub,
    Terraform,
    TerraformRun,
    GitLab,
    Buildkite,
    CircleCi,
    Bitbucket,
    Spacelift,
    AzurePipelines,
    Kubernetes,
    Aws,
    Azure,
}

/// Each platform's name, and what may follow it after a colon.
pub(super) const PLATFORMS: [(Platform, &str, Option<&str>); 14] = [
    (Platform::Variable, "env", Some("NAME")),
    (Platform::File, "file", Some("PATH")),
    (Platform::GitHub, "github", None),
    (Platform::Terraform, "terraform", Some("TAG")),
    (Platform::TerraformRun, "terraform-run", None),
    (Platform::GitLab, "gitlab", Some("NAME")),
    (Platform::Buildkite, "buildkite", None),
    (Platform::CircleCi, "circleci", None),
    (Platform::Bitbucket, "bitbucket", None),
    (Platform::Spacelift, "spacelift", None),
    (Platform::AzurePipelines, "azure-pipelines", Some("CONNECTION")),
    (Platform::Kubernetes, "kubernetes", Some("PATH")),
    (Platform::Aws, "aws", None),
    (Platform::Azure, "azure", None),
];

impl fmt::Display for Platform {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let entry = PLATFORMS.iter().find(|(platform, ..)| platform == self);
        f.pad(entry.map_or("", |(_, name, _)| name))
    }
}

/// A platform that the user names, as in `github` or `env:MY_TOKEN`.
#[derive(Clone, Debug)]
pub struct Choice {
    pub platform: Platform,
    pub(super) detail: Option<String>,
}

impl From<Platform> for Choice {
    fn from(platform: Platform) -> Self {
        Self { platform, detail: None }
    }
}

impl FromStr for Choice {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (name, detail) = text.split_once(':').unwrap_or((text, ""));
        let names = PLATFORMS.map(|(_, name, _)| name);
        match PLATFORMS.iter().find(|(_, known, _)| *known == name) {
            None => Err(did_you_mean(name, names)
                .unwrap_or_else(|| format!("the sources are {}", quoted_list(names)))),
            Some((_, _, None)) if !detail.is_empty() => Err(format!("nothing may follow `{name}`")),
            Some((Platform::File, ..)) if detail.is_empty() => Err("write `file:PATH`".to_owned()),
            Some(&(platform, ..)) => {
                Ok(Self { platform, detail: (!detail.is_empty()).then(|| detail.to_owned()) })
            }
        }
    }
}

/// A platform on which there was nothing.
#[derive(Clone, Debug)]
pub struct Missing {
    pub platform: Platform,
    /// Whether the workload seems to run there, so that the advice is likely the fix.
    pub is_likely: bool,
    /// What was looked for, and how to provide it.
    pub advice: String,
}
