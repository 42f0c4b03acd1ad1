//! Workload identity pools.

use std::collections::BTreeMap;

use federant_core::Time;
use federant_core::names::PoolName;
use federant_core::setup::Pool;
use federant_core::source::Span;
use federant_core::wire::iam::ApiError;
use serde_json::{Map, Value, json};

use super::fields::{self, Common};
use super::found::{active, already_exists, deleted_ids, find};
use super::paging::{List, shows_deleted};
use super::projects::Project;
use super::{Admin, Answer, operations, precondition, providers};
use crate::call::not_emulated;
use crate::store::{Deleted, State};

const KIND: &str = "WorkloadIdentityPool";
const PERMISSIONS: &str = "iam.googleapis.com/workloadIdentityPools";
const LIST: List = List { key: "workloadIdentityPools", usual: 50, most: 1000 };
const MASKABLE: [&str; 3] = ["displayName", "description", "disabled"];

pub(super) fn route(
    admin: Admin<'_>,
    project: &Project,
    path: &[&str],
) -> Result<Option<Value>, ApiError> {
    let Some((id, rest)) = path.split_first() else {
        admin.require_in(PERMISSIONS, &project.target())?;
        return match admin.action {
            "GET" => list(admin, project).map(Some),
            "POST" => create(admin, project).map(Some),
            _ => Ok(None),
        };
    };
    let name = &project.pool(id);
    match rest {
        ["providers"] => admin.require_in(providers::PERMISSIONS, &project.target())?,
        ["providers", ..] => admin.require_on(providers::PERMISSIONS, &project.target())?,
        _ => admin.require_on(PERMISSIONS, &project.target())?,
    }
    let current = || get(&admin.current().state, name);
    Ok(Some(match (rest, admin.action) {
        ([], "GET") => current()?,
        ([], "PATCH") => write(admin, name, |state, origin| patch(admin, state, name, origin))?,
        ([], "DELETE") => write(admin, name, |state, origin| delete(state, project, name, origin))?,
        ([], "undelete") => {
            write(admin, name, |state, origin| undelete(state, project, name, origin))?
        }
        // Terraform asks at each read, and takes a 404 for a pool that is gone.
        ([], "listAttestationRules") => current().map(|_| json!({}))?,
        (["operations", id], "GET") => operations::get(KIND, current()?, id)?,
        (["providers", rest @ ..], _) => return providers::route(admin, name, rest),
        _ => return Ok(None),
    }))
}

pub(super) fn show(state: &State, name: &PoolName, pool: &Pool, expires: Option<Time>) -> Value {
    fields::message([
        json!({"name": name}),
        fields::common(&pool.labels, &pool.disabled),
        fields::lifecycle(expires),
        json!(state.notes.echoed.get(name.as_str())),
    ])
}

fn get(state: &State, name: &PoolName) -> Answer {
    find(state, name).map(|(pool, expires)| show(state, name, &pool, expires))
}

fn list(admin: Admin<'_>, project: &Project) -> Answer {
    let (state, parent) = (&admin.current().state, project.pool(""));
    let live = state.project(&project.id).into_iter().flat_map(|project| &project.pools);
    let deleted = deleted_ids(state, parent.as_str()).filter(|_| shows_deleted(admin));
    let ids = live.map(|pool| pool.id.value.as_str()).chain(deleted);
    let names: BTreeMap<_, _> = ids.map(|id| (id.to_owned(), project.pool(id))).collect();
    LIST.page(admin, &names, |name| get(state, name).unwrap_or_default())
}

fn write(
    admin: Admin<'_>,
    name: &PoolName,
    edit: impl FnOnce(&mut State, &Span) -> Result<(), ApiError>,
) -> Answer {
    let pool = admin.change(|state, origin| edit(state, origin).and_then(|()| get(state, name)))?;
    Ok(operations::done(KIND, pool))
}

fn create(admin: Admin<'_>, project: &Project) -> Answer {
    let id = admin.call.query("workloadIdentityPoolId").unwrap_or_default().into_owned();
    let (name, body) = (&project.pool(&id), admin.call.json::<Value>()?);
    let common: Common = fields::parse(&body)?;
    let mode = body.get("mode").filter(|mode| *mode != "MODE_UNSPECIFIED");
    if mode.is_some_and(|mode| mode != "FEDERATION_ONLY") {
        return Err(not_emulated("pools in any mode but FEDERATION_ONLY"));
    }
    let pool = admin.change(|state, origin| {
        if find(state, name).is_ok() {
            return Err(already_exists());
        }
        if let Some(mode) = mode {
            let echoed = Map::from_iter([("mode".to_owned(), mode.clone())]);
            state.notes.echoed.insert(name.to_string(), echoed);
        }
        let pool = Pool {
            id: origin.holding(id),
            labels: common.labels(origin),
            disabled: common.disabled(origin),
            providers: Vec::new(),
        };
        let shown = show(state, name, &pool, None);
        state.project_mut(&project.id, origin).pools.push(pool);
        Ok(shown)
    })?;
    Ok(operations::done(KIND, pool))
}

fn patch(
    admin: Admin<'_>,
    state: &mut State,
    name: &PoolName,
    origin: &Span,
) -> Result<(), ApiError> {
    let (mut json, mask) = (get(state, name)?, admin.call.query("updateMask"));
    fields::apply_mask(&mut json, &admin.call.json()?, mask.as_deref(), &MASKABLE)?;
    let (common, pool) = (fields::parse::<Common>(&json)?, active(state, name)?);
    (pool.labels, pool.disabled) = (common.labels(origin), common.disabled(origin));
    Ok(())
}

fn delete(
    state: &mut State,
    project: &Project,
    name: &PoolName,
    origin: &Span,
) -> Result<(), ApiError> {
    let deleted = Deleted::pool(active(state, name)?.clone());
    state.project_mut(&project.id, origin).pools.retain(|pool| pool.id.value != name.id());
    state.notes.deleted.insert(name.to_string(), deleted);
    Ok(())
}

fn undelete(
    state: &mut State,
    project: &Project,
    name: &PoolName,
    origin: &Span,
) -> Result<(), ApiError> {
    let (pool, expires) = find(state, name)?;
    expires.ok_or_else(|| precondition(format!("The pool {name} is not deleted.")))?;
    state.notes.deleted.remove(name.as_str());
    state.project_mut(&project.id, origin).pools.push(pool);
    Ok(())
}
