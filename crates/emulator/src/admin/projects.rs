//! Projects. Each exists from its first use.

use std::collections::BTreeMap;

use federant_core::names::{PoolName, is_number};
use federant_core::text::redacted;
use federant_core::wire::iam::ApiError;
use serde_json::{Value, json};

use super::paging::List;
use super::policies::{self, Owner};
use super::{Admin, accounts, pools, providers};
use crate::store::State;

const LIST: List = List { key: "projects", usual: 500, most: 500 };

pub(super) struct Project {
    pub(super) id: String,
    pub(super) number: String,
}

impl Project {
    fn of(state: &State, id: String) -> Self {
        Self { number: state.project_number(&id), id }
    }

    pub(super) fn pool(&self, id: &str) -> PoolName {
        PoolName::new(&self.number, id)
    }

    fn show(&self) -> Value {
        json!({
            "projectNumber": self.number,
            "projectId": self.id,
            "lifecycleState": "ACTIVE",
            "name": self.id,
        })
    }
}

/// Takes an id or a number. A new id is noted, so that its number leads back to it from then on.
pub(super) fn find(admin: Admin<'_>, name: &str) -> Result<Project, ApiError> {
    let snapshot = admin.current();
    let state = &snapshot.state;
    if is_number(name) {
        let id = state.project_with_number(name).ok_or_else(|| {
            let number = redacted(name);
            let message = format!(
                "Permission denied on resource project {number} (or it may not exist). The emulator \
                 knows no project with this number; start it with `--project-number ID={number}`."
            );
            ApiError::new(403, "PERMISSION_DENIED", message)
        })?;
        return Ok(Project::of(state, id));
    }
    let project = Project::of(state, name.to_owned());
    if state.project(name).is_none() && !state.notes.project_numbers.contains_key(name) {
        if !is_project_id(name) {
            let message = format!("The project id {} is not valid.", redacted(name));
            return Err(ApiError::invalid_argument(message));
        }
        admin.services.store.note_project(&project.id, &project.number)?;
    }
    Ok(project)
}

/// Looser than Google about length, since set-ups with short ids are read too.
fn is_project_id(text: &str) -> bool {
    let (domain, id) = text.split_once(':').unwrap_or(("", text));
    let is_plain = |b: u8| b.is_ascii_lowercase() || b.is_ascii_digit() || b == b'-';
    id.starts_with(|c: char| c.is_ascii_lowercase())
        && text.len() <= 100
        && id.bytes().all(is_plain)
        && domain.bytes().all(|b| is_plain(b) || b == b'.')
}

pub(super) fn route_all(admin: Admin<'_>) -> Result<Option<Value>, ApiError> {
    let state = &admin.current().state;
    let all = state.project_ids().into_iter().map(|id| (id.clone(), Project::of(state, id)));
    (admin.action == "GET").then(|| LIST.page(admin, &all.collect(), Project::show)).transpose()
}

pub(super) fn route(
    admin: Admin<'_>,
    version: &str,
    project: &Project,
    path: &[&str],
) -> Result<Option<Value>, ApiError> {
    let Project { id, number } = project;
    Ok(Some(match (path, admin.action) {
        ([], "GET") if version == "v3" => json!({
            "name": format!("projects/{number}"),
            "projectId": id,
            "state": "ACTIVE",
            "displayName": id,
        }),
        ([], "GET") => project.show(),
        ([], "getIamPolicy") => policies::get(admin, Owner::Project(id))?,
        ([], "setIamPolicy") => policies::set(admin, Owner::Project(id))?,
        // Terraform's `google_project` data source asks.
        (["billingInfo"], "GET") => {
            json!({"name": format!("projects/{id}/billingInfo"), "projectId": id})
        }
        _ => return Ok(None),
    }))
}

/// All that is not deleted, as the API shows it, for the live page.
pub(crate) fn overview(state: &State) -> Value {
    let mut pools = BTreeMap::new();
    for project in &state.setup.projects {
        for pool in &project.pools {
            let name = Project::of(state, project.id.value.clone()).pool(&pool.id.value);
            let providers = pool.providers.iter().map(|it| providers::show(&name, it, None));
            let shown = json!({
                "project": project.id.value,
                "pool": pools::show(state, &name, pool, None),
                "providers": providers.collect::<Value>(),
            });
            pools.insert((&project.id.value, &pool.id.value), shown);
        }
    }
    let projects = state.setup.projects.iter().filter(|project| !project.bindings.is_empty());
    let projects = projects.map(|project| {
        let name = format!("every account of {}", project.id.value);
        json!({"name": name, "bindings": policies::show_bindings(&project.bindings, true)})
    });
    let accounts = state.setup.service_accounts.iter().map(|account| {
        json!({
            "name": account.email.value,
            "disabled": accounts::show(account).get("disabled"),
            "bindings": policies::show_bindings(&account.bindings, true),
        })
    });
    let workspaces = state.setup.terraform_workspaces.iter().map(|workspace| {
        let [plan, apply] = [&workspace.plan, &workspace.apply].map(|it| Some(&it.as_ref()?.value));
        json!({"name": workspace.name.value, "plan": plan, "apply": apply})
    });
    json!({
        "pools": pools.into_values().collect::<Value>(),
        "accounts": accounts.chain(projects).collect::<Value>(),
        "workspaces": workspaces.collect::<Value>(),
    })
}
