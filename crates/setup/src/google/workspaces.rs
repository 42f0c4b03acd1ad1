//! HCP Terraform's workspaces that have dynamic credentials for Google, as jobs.

use std::collections::BTreeMap;

use federant_core::jobs::{ClaimTest, Job, Login, Platform, RefSource, Tool};
use federant_core::setup::{Setting, Unknown};

use super::Draft;
use super::declared::{Resource, Sort};
use super::stand_ins::Piece;
use crate::pipelines::text::joined;
use crate::value::{self, Value};

const SWITCH: &str = "TFC_GCP_PROVIDER_AUTH";

/// The environment variables of one workspace.
type Variables = BTreeMap<String, Setting<String>>;

impl Draft {
    pub(super) fn workspace_jobs(&mut self, all: &[Resource]) -> Vec<Job> {
        let mut jobs = Vec::new();
        for workspace in of_kind(all, "tfe_workspace") {
            let project = workspace.get("project_id");
            let project = of_kind(all, "tfe_project").find(|it| self.is_id_of(project, it));
            let variables = self.variables(all, workspace, project);
            let names = [
                ("terraform_organization_name", workspace.get("organization")),
                ("terraform_project_name", project.and_then(|project| project.get("name"))),
                ("terraform_workspace_name", workspace.get("name")),
                ("terraform_workspace_id", workspace.get("id")),
            ];
            let tests = names.into_iter().filter_map(|(claim, value)| {
                Some(ClaimTest::of_setting(claim, Some(&self.text(value?))))
            });
            let mut tests: Vec<_> = tests.collect();
            tests.extend(self.id_tests(all, workspace));
            let name = workspace.get("name").and_then(Value::as_str).unwrap_or(workspace.address());
            for phase in ["plan", "apply"] {
                let mut logins = logins(&variables, phase);
                for login in &mut logins {
                    let phase = ClaimTest::is("terraform_run_phase", phase);
                    login.tokens = vec![[&tests[..], &[phase]].concat()];
                }
                jobs.extend((!logins.is_empty()).then(|| Job {
                    platform: Platform::Terraform,
                    name: workspace.header.holding(name.to_owned()),
                    called: None,
                    event: workspace.header.holding(phase.to_owned()),
                    git_ref: None,
                    ref_source: RefSource::Event,
                    repository: None,
                    logins,
                }));
            }
        }
        jobs
    }

    /// Only an apply gives a workspace's id, but a member can still be written for one workspace.
    fn id_tests(&self, all: &[Resource], workspace: &Resource) -> Vec<ClaimTest> {
        let stand_ins = &self.names.stand_ins;
        let is_this = |workspace: &Resource| {
            let id = value::Unknown::computed(workspace.address(), "id").derive_symbol(
                "of",
                [&workspace.attributes],
                str::to_owned,
            );
            let stand_in =
                stand_ins.is_settled(&id).then(|| stand_ins.sketch_piece(Piece::Symbol(&id)));
            Some(ClaimTest::is("terraform_workspace_id", stand_in?))
        };
        if let Some(own) = is_this(workspace) {
            return vec![own];
        }
        let others = of_kind(all, "tfe_workspace").filter_map(is_this);
        others.map(|test| ClaimTest { matches: false, ..test }).collect()
    }

    /// Priority sets outrank the workspace's own variables, and those the other sets: first the
    /// workspace's, then the project's, then global ones.
    fn variables(
        &mut self,
        all: &[Resource],
        workspace: &Resource,
        project: Option<&Resource>,
    ) -> Variables {
        let is_on = |set: &Resource, name| set.get(name).and_then(Value::to_bool) == Some(true);
        let joins = |kind, attribute, owner: &Resource, set: &Resource| {
            of_kind(all, kind).any(|link| {
                self.is_id_of(link.get(attribute), owner)
                    && self.is_id_of(link.get("variable_set_id"), set)
            })
        };
        let rank_of_set = |set: &Resource| {
            let rank = if joins("tfe_workspace_variable_set", "workspace_id", workspace, set) {
                3
            } else if project
                .is_some_and(|it| joins("tfe_project_variable_set", "project_id", it, set))
            {
                2
            } else {
                is_on(set, "global").then_some(1)?
            };
            Some(if is_on(set, "priority") { 8 - rank } else { rank })
        };
        let mut ranked = Vec::new();
        for variable in of_kind(all, "tfe_variable") {
            let key =
                variable.get("key").and_then(Value::as_str).filter(|it| it.starts_with("TFC_"));
            let is_env = variable.get("category").and_then(Value::as_str) == Some("env");
            let Some(key) = key.filter(|_| is_env) else { continue };
            let rank = match self.is_id_of(variable.get("workspace_id"), workspace) {
                true => Some(4),
                false => of_kind(all, "tfe_variable_set")
                    .find(|set| self.is_id_of(variable.get("variable_set_id"), set))
                    .and_then(rank_of_set),
            };
            ranked.extend(rank.map(|rank| (rank, key, variable)));
        }
        ranked.sort_by_key(|(rank, ..)| *rank);
        let settings = ranked.into_iter().map(|(_, key, variable)| {
            let value = variable.get("value").or(variable.get("value_wo"));
            let value = value.map(|value| self.provider_or_account(value));
            (key.to_owned(), value.unwrap_or_else(|| not_declared(key, &variable.header)))
        });
        settings.collect()
    }

    fn is_id_of(&self, value: Option<&Value>, resource: &Resource) -> bool {
        let Some(value) = value else { return false };
        let address = resource.address();
        match (value.as_unknown(), value.as_str()) {
            (Some(unknown), _) => unknown.name() == value::Unknown::computed(address, "id").name(),
            (_, Some(id)) => resource.get("id").and_then(Value::as_str) == Some(id),
            _ => false,
        }
    }
}

fn of_kind<'a>(all: &'a [Resource], kind: &'a str) -> impl Iterator<Item = &'a Resource> {
    all.iter().filter(move |it| matches!(&it.sort, Sort::Pipeline(own) if &**own == kind))
}

/// One login for each configuration, which a suffix such as `_NETWORK` tells from the others.
fn logins(variables: &Variables, phase: &str) -> Vec<Login> {
    let switches = variables.iter().filter(|(_, on)| on.known().is_none_or(|on| on == "true"));
    let login = |(key, switch): (&String, &Setting<String>)| {
        let tag = key.strip_prefix(SWITCH)?;
        let get = |name: &str| {
            let own = variables.get(&format!("TFC_GCP_{name}{tag}"));
            own.or(variables.get(&format!("TFC_DEFAULT_GCP_{name}"))).cloned()
        };
        let from_parts = || {
            let [number, pool, id] = ["PROJECT_NUMBER", "WORKLOAD_POOL_ID", "WORKLOAD_PROVIDER_ID"];
            let (id, fixed) = (get(id)?, |text: &str| Ok(text.to_owned()));
            let value = joined([
                fixed("projects/"),
                get(number)?.value,
                fixed("/locations/global/workloadIdentityPools/"),
                get(pool)?.value,
                fixed("/providers/"),
                id.value,
            ]);
            Some(Setting { value, span: id.span })
        };
        let missing = |name| not_declared(&format!("TFC_GCP_{name}{tag}"), &switch.span);
        let provider = get("WORKLOAD_PROVIDER_NAME").or_else(from_parts);
        let provider = provider.unwrap_or_else(|| missing("WORKLOAD_PROVIDER_NAME"));
        let account = get(&format!("{}_SERVICE_ACCOUNT_EMAIL", phase.to_ascii_uppercase()))
            .or_else(|| get("RUN_SERVICE_ACCOUNT_EMAIL"))
            .unwrap_or_else(|| missing("RUN_SERVICE_ACCOUNT_EMAIL"));
        let kind = get("PRINCIPAL_TYPE");
        let is_direct = kind.is_some_and(|it| it.known().is_some_and(|it| it == "workload_pool"));
        Some(Login {
            maybe_skipped: switch.get().err(),
            service_account: (!is_direct).then_some(account),
            audience: get("WORKLOAD_IDENTITY_AUDIENCE"),
            ..Login::new(Tool::Terraform, &provider.span.clone(), provider)
        })
    };
    switches.filter_map(login).collect()
}

/// It may have been set by hand.
fn not_declared(key: &str, span: &federant_core::source::Span) -> Setting<String> {
    let cause = format!("no input gives the workspace's variable `{key}`");
    let remedy = "pass `--provider` and `--service-account`";
    Setting { value: Err(Unknown::new(cause, remedy)), span: span.clone() }
}
