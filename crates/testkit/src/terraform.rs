//! HCP Terraform's API: accounts, runs and workspaces.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::fake::{Answer, Call, Fake};

/// These three can read every run and workspace, as real ones of their kinds can.
pub const USER_TOKEN: &str = "user.atlasv1.secret";
pub const TEAM_TOKEN: &str = "team.atlasv1.secret";
pub const ORGANIZATION_TOKEN: &str = "organization.atlasv1.secret";

const ORGANIZATION_USER: &str = "api-org-acme-GUUO6S93ME";

#[derive(Clone)]
pub struct Run {
    pub id: String,
    /// `ORGANIZATION/NAME`. Its id is `ws-` and the letters of both.
    pub workspace: String,
    pub status: String,
    pub speculative: bool,
    pub token_owner: TokenOwner,
}

/// Whom `authenticated-resource` names for a run's token. HashiCorp does not document it.
#[derive(Clone, Copy)]
pub enum TokenOwner {
    Run,
    Organization,
    /// Replies from before November 2023 lack the field.
    Unnamed,
}

impl Run {
    pub fn new(id: &str, workspace: &str, status: &str) -> Self {
        Self {
            id: id.into(),
            workspace: workspace.into(),
            status: status.into(),
            speculative: false,
            token_owner: TokenOwner::Run,
        }
    }

    pub fn token(&self) -> String {
        format!("{}.atlasv1.secret", self.id.replace('-', "_"))
    }

    /// The body of the workspace call, and the subject token of a `terraform_run` provider.
    pub fn credential(&self) -> Value {
        json!({"TFC_TOKEN": self.token(), "RUN_ID": self.id})
    }

    fn workspace_id(&self) -> String {
        format!("ws-{}", self.workspace.replace(['/', '-'], ""))
    }
}

/// In the order in which they were last set. A workspace's last one is its current run.
type Runs = Vec<Run>;

pub struct Terraform {
    pub fake: Fake,
    runs: Arc<Mutex<Runs>>,
}

impl Terraform {
    /// It serves TLS under a private authority, as Terraform Enterprise does.
    pub fn start() -> Self {
        let runs = Arc::new(Mutex::new(Runs::new()));
        let known = Arc::clone(&runs);
        Self { fake: Fake::https(move |call| answer(call, &known.lock().unwrap())), runs }
    }

    /// Adds a run, or moves one on.
    pub fn set(&self, run: Run) -> Run {
        let mut runs = self.runs.lock().unwrap();
        runs.retain(|other| other.id != run.id);
        runs.push(run.clone());
        run
    }
}

fn answer(call: &Call, runs: &Runs) -> Answer {
    let error = |status: u16, title| {
        Answer::json(status, json!({"errors": [{"status": status.to_string(), "title": title}]}))
    };
    let token = call.bearer_token();
    let own_run = runs.iter().find(|run| run.token() == token);
    let (username, owner) = match (token, own_run) {
        (USER_TOKEN, _) => ("api-org-alice", Some(("users", "user-1"))),
        (TEAM_TOKEN, _) => ("api-team_1", Some(("teams", "team-1"))),
        (ORGANIZATION_TOKEN, _) => (ORGANIZATION_USER, Some(("organizations", "acme"))),
        (_, None) => return error(401, "unauthorized"),
        (_, Some(run)) => match run.token_owner {
            TokenOwner::Run => (ORGANIZATION_USER, Some(("runs", run.id.as_str()))),
            TokenOwner::Organization => (ORGANIZATION_USER, Some(("organizations", "acme"))),
            TokenOwner::Unnamed => (ORGANIZATION_USER, None),
        },
    };
    let data = match call.path.strip_prefix("/api/v2/").and_then(|path| path.split_once('/')) {
        Some(("account", "details")) => Some(json!({
            "id": "user-2", "type": "users",
            "attributes": {"username": username, "is-service-account": token != USER_TOKEN},
            "relationships": owner.map_or(json!({}), |(kind, id)| {
                json!({"authenticated-resource": {"data": {"type": kind, "id": id}}})
            }),
        })),
        Some(("runs", id)) => runs.iter().find(|run| run.id == id).map(|run| json!({
            "id": run.id, "type": "runs",
            "attributes": {"status": run.status, "plan-only": run.speculative},
            "relationships": {"workspace": {"data": {"type": "workspaces", "id": run.workspace_id()}}},
        })),
        Some(("workspaces", id)) => runs.iter().rfind(|run| run.workspace_id() == id).map(|run| {
            let (organization, name) = run.workspace.split_once('/').unwrap();
            let is_administrator = own_run.is_none();
            let may_write_state = own_run.map_or(token != ORGANIZATION_TOKEN, |own| own.workspace == run.workspace);
            let permissions = json!({
                "can-update": is_administrator, "can-queue-run": is_administrator,
                "can-read-variable": is_administrator, "can-read-state-versions": true,
                "can-create-state-versions": may_write_state,
            });
            json!({
                "id": id, "type": "workspaces", "attributes": {"name": name, "permissions": permissions},
                "relationships": {
                    "current-run": {"data": {"type": "runs", "id": run.id}},
                    "organization": {"data": {"type": "organizations", "id": organization}},
                    "project": {"data": {"type": "projects", "id": "prj-default"}},
                },
            })
        }),
        _ => None,
    };
    match data.filter(|_| call.method == "GET") {
        Some(data) => Answer::json(200, json!({"data": data})),
        None => error(404, "not found"),
    }
}
