//! The custom roles of projects and organizations.

use std::collections::BTreeMap;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use federant_core::model::Target;
use federant_core::setup::CustomRole;
use federant_core::source::Span;
use federant_core::text::redacted;
use federant_core::wire::iam::ApiError;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::paging::{List, shows_deleted};
use super::{Admin, Answer, fields, precondition};
use crate::fingerprint::fingerprint;
use crate::store::State;

const LIST: List = List { key: "roles", usual: 300, most: 1000 };
const MASKABLE: [&str; 4] = ["title", "description", "includedPermissions", "stage"];

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct CreateBody {
    role_id: String,
    role: Role,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Role {
    title: String,
    description: String,
    included_permissions: Vec<String>,
    stage: String,
    deleted: bool,
}

/// `owner` is a project or an organization.
pub(super) fn route(
    admin: Admin<'_>,
    owner: &Target,
    path: &[&str],
) -> Result<Option<Value>, ApiError> {
    let name = &format!("{}/roles/{}", owner.full_name(), path.concat());
    if path.is_empty() {
        admin.require_in("iam.roles", owner)?;
    } else {
        admin.require_on("iam.roles", owner)?;
    }
    Ok(Some(match (path, admin.action) {
        ([], "GET") => list(admin, name)?,
        ([], "POST") => create(admin, name)?,
        ([_], "GET") => get(&admin.current().state, name)?,
        ([_], "PATCH") => patch(admin, name)?,
        ([_], "DELETE") => set_deleted(admin, name, true)?,
        ([_], "undelete") => set_deleted(admin, name, false)?,
        _ => return Ok(None),
    }))
}

fn find(state: &State, name: &str) -> Result<Role, ApiError> {
    let declared = state.setup.custom_roles.iter().find(|role| role.name.value == name);
    let declared = declared.ok_or_else(|| {
        ApiError::not_found(format!("The role named {} was not found.", redacted(name)))
    })?;
    let mut role: Role =
        fields::parse(&state.notes.echoed.get(name).cloned().unwrap_or_default().into())?;
    let permissions = declared.permissions.known().cloned().unwrap_or_default();
    if role.grants() || !permissions.is_empty() {
        role.included_permissions = permissions;
    }
    Ok(role)
}

/// A role that is deleted or disabled stays in the set-up, since bindings may name it, and holds nothing.
fn save(state: &mut State, name: &str, role: &Role, origin: &Span) -> Answer {
    let permissions = if role.grants() { role.included_permissions.clone() } else { Vec::new() };
    state.setup.custom_roles.retain(|other| other.name.value != name);
    state.setup.custom_roles.push(CustomRole {
        name: origin.holding(name.to_owned()),
        permissions: origin.holding(permissions).into(),
    });
    state.notes.echoed.insert(name.to_owned(), fields::parse(&json!(role))?);
    get(state, name)
}

impl Role {
    fn grants(&self) -> bool {
        !self.deleted && self.stage != "DISABLED"
    }

    fn show(&self, name: &str) -> Value {
        let etag = BASE64_STANDARD.encode(format!("{:.12}", fingerprint(json!(self).to_string())));
        fields::message([json!({"name": name, "etag": etag}), json!(self)])
    }
}

fn get(state: &State, name: &str) -> Answer {
    Ok(find(state, name)?.show(name))
}

/// `prefix` is what the names of the parent's roles start with.
fn list(admin: Admin<'_>, prefix: &str) -> Answer {
    let state = &admin.current().state;
    let is_full = admin.call.query("view").is_some_and(|view| view == "FULL");
    let mut by_name = BTreeMap::new();
    let names = state.setup.custom_roles.iter().map(|role| &role.name.value);
    for name in names.filter(|name| name.starts_with(prefix)) {
        let role = find(state, name)?;
        let mut shown = role.show(name);
        if let Some(fields) = shown.as_object_mut().filter(|_| !is_full) {
            fields.shift_remove("includedPermissions");
        }
        if !role.deleted || shows_deleted(admin) {
            by_name.insert(name.clone(), shown);
        }
    }
    LIST.page(admin, &by_name, Value::clone)
}

fn create(admin: Admin<'_>, prefix: &str) -> Answer {
    let CreateBody { role_id: id, role } = admin.call.json()?;
    let is_plain = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '.';
    if !(3..=64).contains(&id.len()) || !id.chars().all(is_plain) {
        return Err(ApiError::invalid_argument(format!(
            "The role id {} is invalid. It doesn't match pattern \"[a-zA-Z0-9_\\.]{{3,64}}\".",
            redacted(&id)
        )));
    }
    let name = format!("{prefix}{id}");
    admin.change(|state, origin| match find(state, &name) {
        Ok(Role { deleted: true, .. }) => Err(precondition(format!(
            "You can't create a role with role_id ({id}) where there is an existing role with that \
             role_id in a deleted state."
        ))),
        Ok(_) => Err(ApiError::new(
            409,
            "ALREADY_EXISTS",
            format!("A role named {name} already exists."),
        )),
        Err(_) => save(state, &name, &Role { deleted: false, ..role }, origin),
    })
}

/// Terraform sends no mask, which means every field.
fn patch(admin: Admin<'_>, name: &str) -> Answer {
    let (update, mask) = (admin.call.json::<Value>()?, admin.call.query("updateMask"));
    let mask = mask.as_deref().filter(|mask| !mask.is_empty()).unwrap_or("*");
    admin.change(|state, origin| {
        let mut json = get(state, name)?;
        if update.get("etag").is_some_and(|etag| Some(etag) != json.get("etag")) {
            return Err(ApiError::new(409, "ABORTED", "The role was changed concurrently."));
        }
        fields::apply_mask(&mut json, &update, Some(mask), &MASKABLE)?;
        match fields::parse(&json)? {
            Role { deleted: true, .. } => Err(precondition("You can't update a deleted role.")),
            role => save(state, name, &role, origin),
        }
    })
}

fn set_deleted(admin: Admin<'_>, name: &str, deleted: bool) -> Answer {
    admin.change(|state, origin| {
        let role = find(state, name)?;
        if role.deleted == deleted {
            let what = if deleted { "is already" } else { "is not" };
            return Err(precondition(format!("The role {name} {what} deleted.")));
        }
        save(state, name, &Role { deleted, ..role }, origin)
    })
}
