//! HCP Terraform's API: accounts, runs and workspaces.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::fake::{Answer, Call, Fake};

/// These three can read every run, as real ones of their kinds can.
pub const USER_TOKEN: &str = "user.atlasv1.secret";
pub const TEAM_TOKEN: &str = "team.atlasv1.secret";
pub const ORGANIZATION_TOKEN: &str = "organization.atlasv1.secret";

#[derive(Clone)]
pub struct Run {
    pub id: String,
    /// `ORGANIZATION/NAME`. Its id is `ws-` and the letters of both.
    pub workspace: String,
    pub status: String,
    pub speculative: bool,
}

impl Run {
    pub fn new(id: &str, workspace: &str, status: &str) -> Self {
        Self {
            id: id.into(),
            workspace: workspace.into(),
            status: status.into(),
            speculative: false,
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

type Runs = HashMap<String, Run>;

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
        self.runs.lock().unwrap().insert(run.id.clone(), run.clone());
        run
    }
}

fn answer(call: &Call, runs: &Runs) -> Answer {
    let error = |status: u16, title| {
        Answer::json(status, json!({"errors": [{"status": status.to_string(), "title": title}]}))
    };
    let owner = match call.bearer_token() {
        USER_TOKEN => ("users", "user-1"),
        TEAM_TOKEN => ("teams", "team-1"),
        ORGANIZATION_TOKEN => ("organizations", "acme"),
        token => match runs.values().find(|run| run.token() == token) {
            Some(run) => ("runs", run.id.as_str()),
            None => return error(401, "unauthorized"),
        },
    };
    let data = match call.path.strip_prefix("/api/v2/").and_then(|path| path.split_once('/')) {
        Some(("account", "details")) => Some(json!({
            "id": "user-2", "type": "users",
            "attributes": {"username": "api-user", "is-service-account": owner.0 != "users"},
            "relationships": {"authenticated-resource": {"data": {"type": owner.0, "id": owner.1}}},
        })),
        Some(("runs", id)) => runs.get(id).map(|run| json!({
            "id": run.id, "type": "runs",
            "attributes": {"status": run.status, "plan-only": run.speculative},
            "relationships": {"workspace": {"data": {"type": "workspaces", "id": run.workspace_id()}}},
        })),
        Some(("workspaces", id)) => runs.values().find(|run| run.workspace_id() == id).map(|run| {
            let (organization, name) = run.workspace.split_once('/').unwrap();
            json!({
                "id": id, "type": "workspaces", "attributes": {"name": name},
                "relationships": {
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
