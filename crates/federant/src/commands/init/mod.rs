//! `federant init`

mod ask;

use std::path::PathBuf;

use anyhow::{bail, ensure};
use federant_analysis::environments::{check, who};
use federant_analysis::render;
use federant_analysis::who::Detail;
use federant_core::text::printable;
use federant_setup::init::{
    Field, InvalidValue, Plan, Purpose, Repository, Request, Route, Surroundings, Text, Tool,
    Workload,
};

use super::Outcome;
use crate::inputs::ReadOptions;
use crate::print;
use ask::Asker;

#[derive(clap::Args)]
pub(crate) struct Init {
    #[command(subcommand)]
    platform: Platform,
}

#[derive(clap::Subcommand)]
enum Platform {
    /// For a repository's workflows on GitHub Actions
    Github(RepositoryArgs),
    /// For a project's pipelines on GitLab
    Gitlab(RepositoryArgs),
    /// For a workspace's runs on HCP Terraform
    Terraform(WorkspaceArgs),
    /// For a role on AWS
    Aws(AwsArgs),
}

#[derive(clap::Args)]
struct RepositoryArgs {
    /// The repository [default: Git's remote]
    #[arg(long, value_name = "OWNER/NAME")]
    repository: Option<String>,
    /// Its id, which GitLab calls the project's id
    #[arg(long, value_name = "N")]
    repository_id: Option<String>,
    /// The id of its owner or group
    #[arg(long, value_name = "N")]
    owner_id: Option<String>,
    /// A branch that deploys. A final `*` stands for any ending [default: the remote's default branch, or main]
    #[arg(long, value_name = "NAME")]
    branch: Vec<String>,
    /// A tag that deploys, such as `v*`. Without --branch, only tags then do
    #[arg(long, value_name = "NAME")]
    tag: Vec<String>,
    /// The environment that a job must have to deploy
    #[arg(long, value_name = "NAME")]
    environment: Option<String>,
    #[command(flatten)]
    oidc: OidcArgs,
    #[command(flatten)]
    google: GoogleArgs,
}

#[derive(clap::Args)]
struct WorkspaceArgs {
    /// The workspace
    #[arg(long, value_name = "ORGANIZATION/NAME")]
    workspace: Option<String>,
    /// Its id, which starts with `ws-`
    #[arg(long, value_name = "ID")]
    workspace_id: Option<String>,
    /// The id of its organization, which starts with `org-`
    #[arg(long, value_name = "ID")]
    organization_id: Option<String>,
    #[command(flatten)]
    oidc: OidcArgs,
    #[command(flatten)]
    google: GoogleArgs,
}

#[derive(clap::Args)]
struct AwsArgs {
    /// The id of the AWS account
    #[arg(long, value_name = "ID")]
    aws_account: Option<String>,
    /// The name of the role that the workload has there
    #[arg(long, value_name = "NAME")]
    aws_role: Option<String>,
    #[command(flatten)]
    google: GoogleArgs,
}

#[derive(clap::Args, Default)]
struct OidcArgs {
    /// The issuer, if you run the platform on a server of your own
    #[arg(long, value_name = "URL")]
    issuer: Option<String>,
    /// A role on the project for pull requests or plans [default: roles/viewer]
    #[arg(long, value_name = "ROLE")]
    read_role: Vec<String>,
}

#[derive(clap::Args)]
struct GoogleArgs {
    /// The id of the Google Cloud project [default: $GOOGLE_CLOUD_PROJECT]
    #[arg(long, value_name = "ID")]
    project: Option<String>,
    /// Its number. Without it, a pipeline reads the provider's name from a variable
    #[arg(long, value_name = "N")]
    project_number: Option<String>,
    /// A role on the project for the runs that deploy [default: roles/viewer]
    #[arg(long, value_name = "ROLE")]
    role: Vec<String>,
    /// Grant the roles to the workload itself, with no service account
    #[arg(long, requires = "role", conflicts_with = "broker")]
    direct: bool,
    /// Use the broker at this address in place of Google's service
    #[arg(long, value_name = "URL")]
    broker: Option<String>,
    /// The account that the broker runs as
    #[arg(long, value_name = "EMAIL", requires = "broker")]
    broker_account: Option<String>,
    /// What the names of the pool and the accounts are made from [default: the workload's name]
    #[arg(long)]
    name: Option<String>,
    /// What applies the set-up
    #[arg(long, value_enum, value_name = "TOOL", default_value = "terraform")]
    with: With,
    /// The folder for all the files [default: `federation`, and the pipeline's file in its usual place]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum With {
    Terraform,
    Gcloud,
}

impl Init {
    pub(crate) fn run(self) -> anyhow::Result<Outcome> {
        let request = match &self.platform {
            Platform::Github(args) => args.request(
                Surroundings::of_github(args.repository.as_deref()),
                [&Field::REPOSITORY, &Field::REPOSITORY_ID, &Field::OWNER_ID],
                Workload::GitHub,
            ),
            Platform::Gitlab(args) => args.request(
                Surroundings::of_gitlab(args.repository.as_deref()),
                [&Field::GITLAB_PROJECT, &Field::GITLAB_PROJECT_ID, &Field::GITLAB_GROUP_ID],
                Workload::GitLab,
            ),
            Platform::Terraform(args) => args.request(),
            Platform::Aws(args) => args.request(),
        }?;
        let plan = request.plan();
        plan.write()?;
        for file in &plan.files {
            print::status(printable(&format!("wrote {}", file.path.display())));
        }
        report(&plan, &request)?;
        Ok(Outcome::Success)
    }
}

/// Says who gets in, as the analyser reads it from the new files.
fn report(plan: &Plan, request: &Request) -> anyhow::Result<()> {
    let inputs = plan.files.iter().filter(|file| file.purpose == Purpose::Setup);
    let inputs = Vec::from_iter(inputs.map(|file| file.path.clone()));
    let mut options = ReadOptions::default();
    let number = request.project_number.iter().map(Text::to_string);
    options.project_number.extend(number.map(|number| (request.project.to_string(), number)));
    let (reading, now) = (options.read_all(&inputs, &[])?, chrono::Utc::now());

    let reached = who(&reading, Detail::Words, None, now);
    let mut blocks = vec!["\nOnce it is applied, these can get in:".to_owned()];
    blocks.extend(render::reachables(&reached));
    // Options such as `--read-role roles/editor` can ask for what is unwise.
    let findings = render::findings(&check(&reading, None, now), &print::redactor());
    blocks.extend((!findings.is_empty()).then_some(findings));
    blocks.push(plan.next_steps.trim_end().to_owned());
    Ok(print::data(blocks.join("\n\n"))?)
}

impl RepositoryArgs {
    fn request(
        &self,
        surroundings: Surroundings,
        [name, id, owner_id]: [&'static Field; 3],
        workload: fn(Repository) -> Workload,
    ) -> anyhow::Result<Request> {
        if let (Some(host), None) = (&surroundings.own_server, &self.oidc.issuer) {
            bail!(
                "the repository is on `{host}`; pass `--issuer` with the URL of that server's issuer"
            );
        }
        let mut asker = Asker::new(surroundings);
        let name = asker.need(name, &self.repository)?;
        let id = asker.need(id, &self.repository_id)?;
        let owner_id = asker.need(owner_id, &self.owner_id)?;
        let mut branches = accept_refs(&Field::BRANCH, &self.branch, "refs/heads/")?;
        let tags = accept_refs(&Field::TAG, &self.tag, "refs/tags/")?;
        if branches.is_empty() && tags.is_empty() {
            branches.push(asker.found(&Field::BRANCH).map_or(Field::BRANCH.accept("main"), Ok)?);
        }
        let environment = accept(&Field::ENVIRONMENT, &self.environment)?.pop();
        let repository = name.zip(id).zip(owner_id).map(|((name, id), owner_id)| {
            workload(Repository { name, id, owner_id, branches, tags, environment })
        });
        self.google.request(asker, repository, &self.oidc, self.google.broker.is_some())
    }
}

impl WorkspaceArgs {
    fn request(&self) -> anyhow::Result<Request> {
        ensure!(
            self.google.broker.is_none(),
            "HCP Terraform's dynamic credentials always go to Google; docs/pipelines.md says how to use a broker"
        );
        let mut asker = Asker::new(Surroundings::of_terraform());
        let name = asker.need(&Field::WORKSPACE, &self.workspace)?;
        let id = asker.need(&Field::WORKSPACE_ID, &self.workspace_id)?;
        let owner_id = asker.need(&Field::ORGANIZATION_ID, &self.organization_id)?;
        let workload =
            name.zip(id).zip(owner_id).map(|((workspace, workspace_id), organization_id)| {
                Workload::Terraform { workspace, workspace_id, organization_id }
            });
        self.google.request(asker, workload, &self.oidc, true)
    }
}

impl AwsArgs {
    fn request(&self) -> anyhow::Result<Request> {
        let mut asker = Asker::new(Surroundings::default());
        let account = asker.need(&Field::AWS_ACCOUNT, &self.aws_account)?;
        let role = asker.need(&Field::AWS_ROLE, &self.aws_role)?;
        let workload = account.zip(role).map(|(account, role)| Workload::Aws { account, role });
        self.google.request(asker, workload, &OidcArgs::default(), true)
    }
}

impl GoogleArgs {
    /// `workload` is `None` if one of its values is missing.
    fn request(
        &self,
        mut asker: Asker,
        workload: Option<Workload>,
        oidc: &OidcArgs,
        needs_number: bool,
    ) -> anyhow::Result<Request> {
        let project = asker.need(&Field::PROJECT, &self.project)?;
        let project_number = match needs_number {
            true => asker.need(&Field::PROJECT_NUMBER, &self.project_number)?.map(Some),
            false => Some(accept(&Field::PROJECT_NUMBER, &self.project_number)?.pop()),
        };
        let route = match accept(&Field::BROKER, &self.broker)?.pop() {
            Some(url) => (asker.need(&Field::BROKER_ACCOUNT, &self.broker_account)?)
                .map(|account| Route::Broker { url, account }),
            None => Some(if self.direct { Route::Direct } else { Route::Accounts }),
        };
        let (Some(workload), Some(project), Some(project_number), Some(route)) =
            (workload, project, project_number, route)
        else {
            return Err(asker.error());
        };
        Ok(Request {
            workload,
            issuer: accept(&Field::ISSUER, &oidc.issuer)?.pop(),
            project,
            project_number,
            name: accept(&Field::NAME, &self.name)?.pop(),
            roles: accept(&Field::ROLE, &self.role)?,
            read_roles: accept(&Field::READ_ROLE, &oidc.read_role)?,
            route,
            tool: match self.with {
                With::Terraform => Tool::Terraform,
                With::Gcloud => Tool::Gcloud,
            },
            folder: self.out.clone().unwrap_or("federation".into()),
            repository_top: self.out.clone().unwrap_or_else(Surroundings::repository_top),
        })
    }
}

/// Each value once.
fn accept(
    field: &'static Field,
    values: impl IntoIterator<Item = impl AsRef<str>>,
) -> Result<Vec<Text>, InvalidValue> {
    let mut all = Vec::new();
    for value in values {
        let value = field.accept(value.as_ref())?;
        all.extend((!all.contains(&value)).then_some(value));
    }
    Ok(all)
}

/// A full ref is taken for the name that it ends in.
fn accept_refs(
    field: &'static Field,
    refs: &[String],
    start: &str,
) -> Result<Vec<Text>, InvalidValue> {
    accept(field, refs.iter().map(|name| name.strip_prefix(start).unwrap_or(name)))
}
