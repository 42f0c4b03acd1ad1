//! Who is to get in, and the provider that admits just them.

use federant_core::issuers::{GITHUB_URI, GITLAB_URI, HCP_TERRAFORM_URI};
use serde_json::{Value, json};

use super::field::Text;

pub enum Workload {
    GitHub(Repository),
    GitLab(Repository),
    /// The workspace is `ORGANIZATION/NAME`.
    Terraform {
        workspace: Text,
        workspace_id: Text,
        organization_id: Text,
    },
    Aws {
        account: Text,
        role: Text,
    },
}

pub struct Repository {
    pub name: Text,
    pub id: Text,
    pub owner_id: Text,
    /// Pushes to these and to `tags` deploy. A final `*` stands for any ending.
    pub branches: Vec<Text>,
    pub tags: Vec<Text>,
    /// The environment that a job must have to deploy.
    pub environment: Option<Text>,
}

/// What a pool needs to know of a workload.
pub(super) struct Trust {
    pub(super) platform: &'static str,
    /// As people call it.
    pub(super) name: String,
    /// `None` for AWS.
    pub(super) issuer: Option<&'static str>,
    pub(super) subject: &'static str,
    /// The expression for `attribute.access`, which the members test. It and `condition` have
    /// `${deploys}` for the test of that name.
    pub(super) access: String,
    pub(super) condition: String,
    pub(super) deploys: Option<String>,
    pub(super) deployer: Callers,
    pub(super) reader: Option<Callers>,
    /// What only this platform's templates read.
    pub(super) values: Value,
}

/// The runs that get one account.
pub(super) struct Callers {
    pub(super) access: String,
    pub(super) words: &'static str,
}

/// The claims in which GitHub and GitLab differ.
struct Forge {
    platform: &'static str,
    issuer: &'static str,
    subject: &'static str,
    owner_id: &'static str,
    id: &'static str,
    event: &'static str,
    full_ref: &'static str,
    /// The test for a change that is only proposed.
    proposal: &'static str,
    proposals: &'static str,
}

const GITHUB: Forge = Forge {
    platform: "github",
    issuer: GITHUB_URI,
    subject: "assertion.repository_id + ':' + assertion.run_id",
    owner_id: "repository_owner_id",
    id: "repository_id",
    event: "event_name",
    full_ref: "ref",
    proposal: "assertion.event_name == 'pull_request'",
    proposals: "Pull requests",
};

const GITLAB: Forge = Forge {
    platform: "gitlab",
    issuer: GITLAB_URI,
    subject: "assertion.project_id + ':' + assertion.job_id",
    owner_id: "namespace_id",
    id: "project_id",
    event: "pipeline_source",
    full_ref: "ref_path",
    proposal: "(assertion.pipeline_source == 'merge_request_event' && assertion.ref_type == 'branch')",
    proposals: "Merge requests",
};

impl Workload {
    pub(super) fn trust(&self) -> Trust {
        match self {
            Self::GitHub(repository) => repository.trust(&GITHUB),
            Self::GitLab(repository) => repository.trust(&GITLAB),
            Self::Terraform { workspace, workspace_id, organization_id } => Trust {
                platform: "terraform",
                name: workspace.to_string(),
                issuer: Some(HCP_TERRAFORM_URI),
                subject: "assertion.terraform_workspace_id + ':' + assertion.terraform_run_id",
                access: "assertion.terraform_workspace_id + ':' + assertion.terraform_run_phase"
                    .into(),
                condition: format!(
                    "assertion.terraform_organization_id == '{organization_id}' && \
                     assertion.terraform_workspace_id == '{workspace_id}'"
                ),
                deploys: None,
                deployer: Callers { access: format!("{workspace_id}:apply"), words: "Applies" },
                reader: Some(Callers { access: format!("{workspace_id}:plan"), words: "Plans" }),
                values: json!({ "id": workspace_id, "owner_id": organization_id }),
            },
            Self::Aws { account, role } => Trust {
                platform: "aws",
                name: format!("{account}/{role}"),
                issuer: None,
                subject: "assertion.userid",
                access: "assertion.arn.extract('assumed-role/{role}/')".into(),
                condition: format!(
                    "assertion.arn.startsWith('arn:aws:sts::{account}:assumed-role/{role}/')"
                ),
                deploys: None,
                deployer: Callers { access: role.to_string(), words: "Sessions of the role" },
                reader: None,
                values: json!({ "aws_account": account, "aws_role": role }),
            },
        }
    }
}

/// A branch or a tag, or all that start alike.
struct Ref<'a> {
    kind: &'static str,
    name: &'a str,
    is_prefix: bool,
}

impl Repository {
    fn trust(&self, forge: &Forge) -> Trust {
        let Self { id, owner_id, environment, .. } = self;
        let Forge { event, proposal, .. } = forge;
        let tests = Vec::from_iter(self.refs().map(|it| it.test(forge.full_ref)));
        let refs = match tests.as_slice() {
            [only] => only.clone(),
            all => format!("({})", all.join(" || ")),
        };
        let within = environment.iter().map(|it| format!(" && assertion.environment == '{it}'"));
        Trust {
            platform: forge.platform,
            name: self.name.to_string(),
            issuer: Some(forge.issuer),
            subject: forge.subject,
            access: format!("assertion.{} + (${{deploys}} ? ':deploy' : ':read')", forge.id),
            condition: format!(
                "assertion.{} == '{owner_id}' && assertion.{} == '{id}' && \
                 ({proposal} || (${{deploys}}))",
                forge.owner_id, forge.id
            ),
            deploys: Some(format!(
                "assertion.{event} == 'push' && {refs}{}",
                String::from_iter(within)
            )),
            deployer: Callers { access: format!("{id}:deploy"), words: "Pushes that deploy" },
            reader: Some(Callers { access: format!("{id}:read"), words: forge.proposals }),
            values: json!({
                "id": id,
                "owner_id": owner_id,
                "environment": environment,
                "branches": self.filters("branch"),
                "tags": self.filters("tag"),
                "refs": Value::from_iter(self.refs().map(|it| it.values())),
                "first_ref": self.refs().next().map(|it| it.values()),
                "other_branch": (["unreviewed", "draft", "wip"].into_iter())
                    .find(|other| self.refs().all(|it| !other.starts_with(it.name))),
            }),
        }
    }

    fn refs(&self) -> impl Iterator<Item = Ref<'_>> {
        let kinds = [("branch", &self.branches), ("tag", &self.tags)].into_iter();
        kinds.flat_map(|(kind, all)| {
            all.iter().map(move |text| Ref {
                kind,
                name: text.trim_end_matches('*'),
                is_prefix: text.ends_with('*'),
            })
        })
    }

    /// As GitHub's `on.push` lists them.
    fn filters(&self, kind: &str) -> Option<String> {
        let filter =
            |it: Ref<'_>| format!("\"{}{}\"", it.name, if it.is_prefix { "**" } else { "" });
        let all = Vec::from_iter(self.refs().filter(|it| it.kind == kind).map(filter));
        (!all.is_empty()).then(|| all.join(", "))
    }
}

impl Ref<'_> {
    fn test(&self, claim: &str) -> String {
        let full =
            format!("refs/{}/{}", if self.kind == "tag" { "tags" } else { "heads" }, self.name);
        match self.is_prefix {
            true => format!("assertion.{claim}.startsWith('{full}')"),
            false => format!("assertion.{claim} == '{full}'"),
        }
    }

    fn values(&self) -> Value {
        let Self { kind, name, is_prefix } = self;
        let variable = format!("$CI_COMMIT_{}", kind.to_uppercase());
        let rule = match is_prefix {
            true => format!("{variable} =~ /^{}/", name.replace('.', r"\.").replace('/', r"\/")),
            false => format!("{variable} == \"{name}\""),
        };
        let example = format!("{name}{}", if *is_prefix { "1" } else { "" });
        json!({ "kind": kind, "example": example, "gitlab_rule": rule })
    }
}
