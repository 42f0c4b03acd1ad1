//! Buckets and their policies.

use std::collections::BTreeMap;

use chrono::Utc;
use federant_broker::server::Response;
use federant_core::model::Target;
use federant_core::setup::Binding;
use federant_core::source::Span;
use federant_core::wire::iam::ApiError;
use serde_json::{Map, Value, json};

use super::reply::{Reply, invalid, no_content, reply};
use super::request::{Bucket, require};
use crate::admin::{Admin, List, fields, policies, projects};
use crate::store::{State, bucket_target};

const LIST: List = List { key: "items", usual: 1000, most: 1000 };

pub(super) fn route_all(admin: Admin<'_>) -> Result<Option<Response>, ApiError> {
    let project = admin.call.query("project");
    let project =
        project.ok_or_else(|| ApiError::invalid_argument("Required parameter: project"))?;
    let project = projects::find(admin, &project)?.target();
    match admin.action {
        "GET" => list(admin, &project).map(Some),
        "POST" => create(admin, &project).map(Some),
        _ => Ok(None),
    }
}

pub(super) fn route(bucket: Bucket<'_>, path: &[&str]) -> Result<Option<Response>, ApiError> {
    let Bucket { admin, name } = bucket;
    let of_policy = |policy| {
        let own =
            json!({"kind": "storage#policy", "resourceId": format!("projects/_/buckets/{name}")});
        fields::message([own, policy])
    };
    Ok(Some(reply(&match (path, admin.action) {
        ([], "GET") => {
            bucket.require("storage.buckets.get")?;
            show(&admin.current().state, name)
        }
        ([], "PATCH") => patch(bucket)?,
        ([], "DELETE") => return delete(bucket).map(Some),
        (["iam"], "GET") => {
            bucket.require("storage.buckets.getIamPolicy")?;
            of_policy(policies::get(admin, &bucket.target())?)
        }
        (["iam"], "PUT") => {
            bucket.require("storage.buckets.setIamPolicy")?;
            of_policy(policies::put(admin, &bucket.target())?)
        }
        // gcloud and Terraform ask for these before they list or delete.
        (["storageLayout"], "GET") => {
            bucket.require("storage.objects.list")?;
            json!({"kind": "storage#storageLayout", "bucket": name})
        }
        (["anywhereCaches" | "managedFolders"] | ["anywhereCaches", ""], "GET") => json!({}),
        _ => return Ok(None),
    })))
}

fn show(state: &State, name: &str) -> Value {
    let saved = state.notes.buckets.get(name).cloned().unwrap_or_default();
    let project = state.parent(&bucket_target(name));
    let mut bucket = json!({
        "location": "US",
        "storageClass": "STANDARD",
        "iamConfiguration": {
            "uniformBucketLevelAccess": {"enabled": true},
            "publicAccessPrevention": "inherited",
        },
    });
    merge(&mut bucket, saved.settings.into());
    let own = json!({
        "kind": "storage#bucket",
        "id": name,
        "name": name,
        "selfLink": format!("https://www.googleapis.com/storage/v1/b/{name}"),
        "projectNumber": project.map(|project| state.project_number(project.name())),
        "location": bucket.get("location").and_then(Value::as_str).map(str::to_uppercase),
        "metageneration": "1",
        "timeCreated": fields::timestamp(saved.created),
    });
    fields::message([bucket, own])
}

fn list(admin: Admin<'_>, project: &Target) -> Reply {
    require(admin, "storage.buckets.list", project)?;
    let (state, prefix) = (&admin.current().state, admin.call.query("prefix").unwrap_or_default());
    let by_name: BTreeMap<_, _> = (state.children(project))
        .filter(|child| *child == bucket_target(child.name()) && child.name().starts_with(&*prefix))
        .map(|bucket| (bucket.name().to_owned(), bucket))
        .collect();
    Ok(reply(&LIST.page(admin, &by_name, |bucket| show(state, bucket.name()))?))
}

fn create(admin: Admin<'_>, project: &Target) -> Reply {
    require(admin, "storage.buckets.create", project)?;
    let settings = admin.call.verbatim_json()?;
    let name = settings.get("name").and_then(Value::as_str).unwrap_or_default().to_owned();
    if !is_bucket_name(&name) {
        return Err(invalid("bucket name", &name));
    }
    admin.change(|state, origin| {
        let bucket = bucket_target(&name);
        if state.has(&bucket) {
            let message = "Your previous request to create the named bucket succeeded and you \
                           already own it.";
            return Err(ApiError::new(409, "ALREADY_EXISTS", message));
        }
        state.place(&bucket, project, origin);
        state.set_bindings(&bucket, first_policy(project.name(), origin), origin);
        let saved = state.notes.buckets.entry(name.clone()).or_default();
        (saved.settings, saved.created) = (settings, Utc::now());
        Ok(reply(&show(state, &name)))
    })
}

/// Through these, a project's basic roles reach its buckets and their objects.
fn first_policy(project: &str, origin: &Span) -> Vec<Binding> {
    let (owners, readers) = (&["projectEditor", "projectOwner"][..], &["projectViewer"][..]);
    let roles = [
        ("BucketOwner", owners),
        ("BucketReader", readers),
        ("ObjectOwner", owners),
        ("ObjectReader", readers),
    ];
    let binding = |(role, kinds): (&str, &[&str])| Binding {
        role: origin.holding(format!("roles/storage.legacy{role}")).into(),
        members: kinds.iter().map(|it| origin.holding(format!("{it}:{project}")).into()).collect(),
        condition: None,
    };
    roles.map(binding).into()
}

fn is_bucket_name(name: &str) -> bool {
    let is_alphanumeric = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    (3..=222).contains(&name.len())
        && name.split('.').all(|part| (1..=63).contains(&part.len()))
        && name.starts_with(is_alphanumeric)
        && name.ends_with(is_alphanumeric)
        && name.chars().all(|c| is_alphanumeric(c) || "-_.".contains(c))
        && !name.starts_with("goog")
}

fn patch(bucket: Bucket<'_>) -> Result<Value, ApiError> {
    bucket.require("storage.buckets.update")?;
    let changes = bucket.admin.call.verbatim_json()?;
    bucket.admin.change(|state, _| {
        let saved = state.notes.buckets.entry(bucket.name.to_owned()).or_default();
        merge_fields(&mut saved.settings, changes);
        Ok(show(state, bucket.name))
    })
}

/// As a JSON merge patch does.
fn merge(value: &mut Value, change: Value) {
    match (value, change) {
        (Value::Object(fields), Value::Object(changes)) => merge_fields(fields, changes),
        (value, change) => *value = change,
    }
}

fn merge_fields(fields: &mut Map<String, Value>, changes: Map<String, Value>) {
    for (name, change) in changes {
        if change.is_null() {
            fields.shift_remove(&name);
        } else {
            merge(fields.entry(name).or_insert(json!({})), change);
        }
    }
}

fn delete(bucket: Bucket<'_>) -> Reply {
    bucket.require("storage.buckets.delete")?;
    bucket.admin.change(|state, _| {
        if state.notes.buckets.remove(bucket.name).is_some_and(|it| !it.objects.is_empty()) {
            let message = "The bucket you tried to delete is not empty.";
            return Err(ApiError::new(409, "FAILED_PRECONDITION", message));
        }
        state.remove(&bucket.target());
        Ok(no_content())
    })
}
