//! Projects. Each exists from its first use.

use federant_core::model::Target;
use federant_core::names::{PoolName, is_number};
use federant_core::text::redacted;
use federant_core::wire::iam::ApiError;
use serde::Deserialize;
use serde_json::{Value, json};

use super::paging::List;
use super::{Admin, Answer, fields, folders, operations, policies};
use crate::store::{State, project_target};

const LIST: List = List { key: "projects", usual: 500, most: 500 };

const PERMISSIONS: &str = "resourcemanager.projects";

/// A project in version 1 or 3, or the request to move one.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Body {
    project_id: String,
    name: Option<Value>,
    display_name: Option<Value>,
    labels: Option<Value>,
    #[serde(alias = "destinationParent")]
    parent: Option<Parent>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Parent {
    Name(String),
    Id { r#type: String, id: String },
}

impl Body {
    fn parent(&self) -> Result<Option<Target>, ApiError> {
        let parent = self.parent.as_ref().map(|parent| match parent {
            Parent::Name(name) => folders::find(name),
            Parent::Id { r#type, id } => folders::find(&format!("{type}s/{id}")),
        });
        parent.transpose()
    }
}

pub(crate) struct Project {
    pub(crate) id: String,
    pub(super) number: String,
}

impl Project {
    fn of(state: &State, id: String) -> Self {
        Self { number: state.project_number(&id), id }
    }

    pub(super) fn pool(&self, id: &str) -> PoolName {
        PoolName::new(&self.number, id)
    }

    pub(crate) fn target(&self) -> Target {
        project_target(&self.id)
    }

    pub(super) fn show(&self, state: &State, version: &str) -> Value {
        let Self { id, number } = self;
        let parent = state.parent(&self.target());
        let settings = state.notes.echoed.get(&folders::settings_key(&self.target()));
        let setting = |name: &str| settings.and_then(|settings| settings.get(name)).cloned();
        let display_name = setting("displayName").unwrap_or(id.as_str().into());
        fields::message([match version {
            "v3" => json!({
                "name": format!("projects/{number}"),
                "parent": parent.as_ref().map(Target::full_name),
                "projectId": id,
                "state": "ACTIVE",
                "displayName": display_name,
                "labels": setting("labels"),
            }),
            _ => json!({
                "projectNumber": number,
                "projectId": id,
                "lifecycleState": "ACTIVE",
                "name": display_name,
                "labels": setting("labels"),
                "parent": parent.as_ref().map(resource_id),
            }),
        }])
    }
}

/// How version 1 names a project, a folder or an organization.
fn resource_id(target: &Target) -> Value {
    json!({"type": target.noun(), "id": target.name()})
}

/// Takes an id or a number. A new id is noted, so that its number leads back to it from then on.
pub(crate) fn find(admin: Admin<'_>, name: &str) -> Result<Project, ApiError> {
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

pub(super) fn route_all(admin: Admin<'_>, version: &str) -> Result<Option<Value>, ApiError> {
    match admin.action {
        "GET" => list(admin, version).map(Some),
        "POST" => create(admin, version).map(Some),
        _ => Ok(None),
    }
}

pub(super) fn route(
    admin: Admin<'_>,
    version: &str,
    project: &Project,
    path: &[&str],
) -> Result<Option<Value>, ApiError> {
    let (id, target, snapshot) = (&project.id, &project.target(), admin.current());
    let require = || admin.require_on(PERMISSIONS, target);
    Ok(Some(match (path, admin.action) {
        ([], "GET") => require().map(|()| project.show(&snapshot.state, version))?,
        ([], "PUT") => {
            require().and_then(|()| save(admin, version, project, admin.call.json()?))?
        }
        ([], "move") => {
            let moved =
                require().and_then(|()| save(admin, version, project, admin.call.json()?))?;
            operations::of_container(target, moved)
        }
        ([], "getAncestry") => {
            require()?;
            let line = [vec![target.clone()], snapshot.model.ancestors(target)].concat();
            let line = line.iter().map(|it| json!({"resourceId": resource_id(it)}));
            json!({"ancestor": line.collect::<Value>()})
        }
        ([], "getIamPolicy") => require().and_then(|()| policies::get(admin, target))?,
        ([], "setIamPolicy") => require().and_then(|()| policies::set(admin, target))?,
        // Terraform's `google_project` data source asks.
        (["billingInfo"], "GET") => {
            require()?;
            json!({"name": format!("projects/{id}/billingInfo"), "projectId": id})
        }
        _ => return Ok(None),
    }))
}

/// The projects that the caller may get.
fn list(admin: Admin<'_>, version: &str) -> Answer {
    let state = &admin.current().state;
    let all = state.project_ids().into_iter().map(|id| (id.clone(), Project::of(state, id)));
    let visible =
        all.filter(|(_, project)| admin.require_on(PERMISSIONS, &project.target()).is_ok());
    LIST.page(admin, &visible.collect(), |project| project.show(state, version))
}

/// A project that has only been used can still be created, which gives it its parent.
fn create(admin: Admin<'_>, version: &str) -> Answer {
    let body: Body = admin.call.json()?;
    let project = find(admin, &body.project_id)?;
    let target = project.target();
    admin.require_in(PERMISSIONS, body.parent()?.as_ref().unwrap_or(&target))?;
    if admin.current().state.notes.echoed.contains_key(&folders::settings_key(&target)) {
        return Err(ApiError::new(409, "ALREADY_EXISTS", "Requested entity already exists"));
    }
    Ok(operations::of_container(&target, save(admin, version, &project, body)?))
}

fn save(admin: Admin<'_>, version: &str, project: &Project, body: Body) -> Answer {
    let (target, parent) = (project.target(), body.parent()?);
    admin.change(|state, origin| {
        state.project_mut(&project.id, origin);
        if let Some(parent) = parent {
            state.place(&target, &parent, origin);
        }
        let settings = state.notes.echoed.entry(folders::settings_key(&target)).or_default();
        let display_name = if version == "v3" { body.display_name } else { body.name };
        settings.extend(display_name.map(|name| ("displayName".to_owned(), name)));
        settings.extend(body.labels.map(|labels| ("labels".to_owned(), labels)));
        Ok(project.show(state, version))
    })
}
