//! Enabling APIs, with which most guides and modules begin. It is recorded, and changes nothing.

use std::collections::BTreeMap;

use federant_core::wire::iam::ApiError;
use serde::Deserialize;
use serde_json::{Value, json};

use super::paging::List;
use super::projects::Project;
use super::{Admin, Answer};

const PERMISSIONS: &str = "serviceusage.services";
const LIST: List = List { key: "services", usual: 50, most: 200 };

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Batch {
    service_ids: Vec<String>,
}

pub(super) fn route(
    admin: Admin<'_>,
    project: &Project,
    path: &[&str],
) -> Result<Option<Value>, ApiError> {
    match (path, admin.action) {
        ([], "GET") => admin.require_in(PERMISSIONS, &project.target())?,
        _ => admin.require_on(PERMISSIONS, &project.target())?,
    }
    let enabled = admin.current().state.notes.enabled_services.get(&project.id).cloned();
    let enabled = enabled.unwrap_or_default();
    let show = |service: &&str| {
        let parent = format!("projects/{}", project.number);
        json!({
            "name": format!("{parent}/services/{service}"),
            "parent": parent,
            "config": {"name": service},
            "state": if enabled.contains(*service) { "ENABLED" } else { "DISABLED" },
        })
    };
    Ok(Some(match (path, admin.action) {
        ([], "GET") => {
            let by_name: BTreeMap<_, _> = enabled.iter().map(|it| (it.clone(), &**it)).collect();
            LIST.page(admin, &by_name, show)?
        }
        ([], "batchEnable") => switch(admin, project, admin.call.json::<Batch>()?.service_ids)?,
        ([service], "GET") => show(service),
        (&[service], "enable" | "disable") => switch(admin, project, vec![service.to_owned()])?,
        _ => return Ok(None),
    }))
}

fn switch(admin: Admin<'_>, project: &Project, services: Vec<String>) -> Answer {
    admin.change(|state, _| {
        let enabled = state.notes.enabled_services.entry(project.id.clone()).or_default();
        match admin.action {
            "disable" => enabled.retain(|service| !services.contains(service)),
            _ => enabled.extend(services),
        }
        // Google's name for an operation that needs no polling.
        Ok(json!({"name": "operations/noop.DONE_OPERATION", "done": true, "response": {}}))
    })
}
