//! Folders and organizations. Like a project, each exists from its first use.

use std::collections::BTreeMap;

use federant_core::model::Target;
use federant_core::names::is_number;
use federant_core::text::redacted;
use federant_core::wire::iam::ApiError;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::paging::List;
use super::{Admin, Answer, fields, operations, policies, precondition, roles};
use crate::store::{State, stable_number};

const LIST: List = List { key: "folders", usual: 300, most: 300 };

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Body {
    display_name: String,
    parent: String,
    destination_parent: String,
}

/// Takes `folders/NUMBER` or `organizations/NUMBER`.
pub(super) fn find(name: &str) -> Result<Target, ApiError> {
    let target = Target::named(name);
    if (target.is_folder() || target.is_organization()) && is_number(target.name()) {
        return Ok(target);
    }
    Err(ApiError::invalid_argument(format!(
        "{} is neither folders/NUMBER nor organizations/NUMBER.",
        redacted(name)
    )))
}

/// `collection` is `folders` or `organizations`.
pub(super) fn route(
    admin: Admin<'_>,
    collection: &str,
    path: &[&str],
) -> Result<Option<Value>, ApiError> {
    let Some((number, rest)) = path.split_first() else {
        return match (collection, admin.action) {
            ("folders", "GET") => list(admin).map(Some),
            ("folders", "POST") => create(admin).map(Some),
            _ => Ok(None),
        };
    };
    let target = &find(&format!("{collection}/{number}"))?;
    let require = || admin.require_on(&format!("resourcemanager.{collection}"), target);
    Ok(Some(match (rest, admin.action) {
        ([], "GET") => require().map(|()| show(&admin.current().state, target))?,
        ([], "getIamPolicy") => require().and_then(|()| policies::get(admin, target))?,
        ([], "setIamPolicy") => require().and_then(|()| policies::set(admin, target))?,
        ([], "move") if target.is_folder() => require().and_then(|()| move_to(admin, target))?,
        ([], "DELETE") if target.is_folder() => require().and_then(|()| delete(admin, target))?,
        (["roles", rest @ ..], _) if target.is_organization() => {
            return roles::route(admin, target, rest);
        }
        _ => return Ok(None),
    }))
}

/// Where the notes keep what a client has called a folder or a project.
pub(super) fn settings_key(target: &Target) -> String {
    format!("{}/settings", target.full_name())
}

pub(super) fn show(state: &State, target: &Target) -> Value {
    let parent = state.parent(target).map(|parent| parent.full_name().to_owned());
    fields::message([
        json!({
            "name": target.full_name(),
            "parent": parent,
            "displayName": target.name(),
            "state": "ACTIVE",
            "lifecycleState": "ACTIVE",
        }),
        json!(state.notes.echoed.get(&settings_key(target))),
    ])
}

fn list(admin: Admin<'_>) -> Answer {
    let parent = find(&admin.call.query("parent").unwrap_or_default())?;
    admin.require_in("resourcemanager.folders", &parent)?;
    let state = &admin.current().state;
    let folders = state.children(&parent).filter(Target::is_folder);
    let by_number: BTreeMap<_, _> = folders.map(|it| (it.name().to_owned(), it)).collect();
    LIST.page(admin, &by_number, |folder| show(state, folder))
}

fn create(admin: Admin<'_>) -> Answer {
    let Body { display_name, parent, .. } = admin.call.json()?;
    let parent = find(admin.call.query("parent").as_deref().unwrap_or(&parent))?;
    admin.require_in("resourcemanager.folders", &parent)?;
    let number = stable_number(&format!("{}/{display_name}", parent.full_name()), 12);
    let folder = Target::named(&format!("folders/{number}"));
    admin.change(|state, origin| {
        if state.parent(&folder).is_some() {
            let message =
                "The folder operation violates display name uniqueness within the parent.";
            return Err(precondition(message));
        }
        state.place(&folder, &parent, origin);
        let settings = Map::from_iter([("displayName".to_owned(), display_name.into())]);
        state.notes.echoed.insert(settings_key(&folder), settings);
        Ok(operations::of_container(&folder, show(state, &folder)))
    })
}

fn move_to(admin: Admin<'_>, folder: &Target) -> Answer {
    let parent = find(&admin.call.json::<Body>()?.destination_parent)?;
    if parent == *folder || admin.current().model.ancestors(&parent).contains(folder) {
        return Err(precondition("A folder cannot be moved into itself."));
    }
    admin.change(|state, origin| {
        state.place(folder, &parent, origin);
        Ok(operations::of_container(folder, show(state, folder)))
    })
}

fn delete(admin: Admin<'_>, folder: &Target) -> Answer {
    admin.change(|state, _| {
        if state.children(folder).next().is_some() {
            return Err(precondition("The folder is not empty."));
        }
        let shown = show(state, folder);
        state.remove(folder);
        state.notes.echoed.remove(&settings_key(folder));
        Ok(operations::of_container(folder, shown))
    })
}
