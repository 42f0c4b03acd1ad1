//! The full name of the resource that an `_iam_` resource binds roles on.

use federant_core::setup::Setting;

use super::Draft;
use super::declared::Resource;
use super::resources::setting;
use crate::value::{Digest, Unknown, Value};

/// What precedes a resource's own name, by its type without `google_`.
const COLLECTIONS: [(&str, &str); 22] = [
    ("artifact_registry_repository", "projects/{project}/locations/{location}/repositories"),
    ("bigquery_dataset", "projects/{project}/datasets"),
    ("bigquery_table", "projects/{project}/datasets/{dataset_id}/tables"),
    ("billing_account", "billingAccounts"),
    ("cloud_run_service", "projects/{project}/locations/{location}/services"),
    ("cloud_run_v2_job", "projects/{project}/locations/{location}/jobs"),
    ("cloud_run_v2_service", "projects/{project}/locations/{location}/services"),
    ("cloudfunctions2_function", "projects/{project}/locations/{location}/functions"),
    ("cloudfunctions_function", "projects/{project}/locations/{region}/functions"),
    ("compute_instance", "projects/{project}/zones/{zone}/instances"),
    ("compute_subnetwork", "projects/{project}/regions/{region}/subnetworks"),
    ("folder", "folders"),
    ("iam_workload_identity_pool", "projects/{project}/locations/global/workloadIdentityPools"),
    ("organization", "organizations"),
    ("pubsub_subscription", "projects/{project}/subscriptions"),
    ("pubsub_topic", "projects/{project}/topics"),
    ("secret_manager_regional_secret", "projects/{project}/locations/{location}/secrets"),
    ("secret_manager_secret", "projects/{project}/secrets"),
    ("spanner_database", "projects/{project}/instances/{instance}/databases"),
    ("spanner_instance", "projects/{project}/instances"),
    ("storage_bucket", "projects/_/buckets"),
    ("storage_managed_folder", "projects/_/buckets/{bucket}/managedFolders"),
];

/// The attributes that say nothing of which resource it is.
const OF_THE_BINDING: [&str; 8] =
    ["condition", "etag", "id", "member", "members", "policy_data", "role", "timeouts"];

const OF_ITS_PLACE: [&str; 4] = ["project", "location", "region", "zone"];

impl Draft {
    /// The resource's own name, and its full name.
    pub(super) fn names_of(&mut self, resource: &Resource, kind: &str) -> [Setting<String>; 2] {
        let name = own_name(resource, kind);
        let full_name =
            if is_full_name(&name) { name.clone() } else { self.built_name(resource, kind, &name) };
        [setting(&self.names.name(&name)), self.full_name(&full_name)]
    }

    /// A full name as the model has it, with a project's id in place of its number.
    pub(super) fn full_name(&mut self, written: &Value) -> Setting<String> {
        let mut name = setting(&self.names.name(written));
        if let Ok(text) = &mut name.value
            && let Some(rest) = text.strip_prefix("projects/")
        {
            let (project, rest) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
            let id = self.names.id_of(&Value::text(project, &written.span));
            *text = format!("projects/{id}{rest}");
        }
        name
    }

    fn built_name(&mut self, resource: &Resource, kind: &str, name: &Value) -> Value {
        let short_kind = kind.trim_start_matches("google_");
        let text = |text: &str| Value::text(text, &name.span);
        let mut pieces = Vec::new();
        if let Some(full_name) = self.kms_name(resource, short_kind, name) {
            return full_name;
        }
        match COLLECTIONS.iter().find(|(it, _)| *it == short_kind) {
            Some((_, collection)) => {
                for (position, part) in collection.split(['{', '}']).enumerate() {
                    pieces.push(if position % 2 == 0 {
                        text(part)
                    } else {
                        self.segment(resource, part)
                    });
                }
                pieces.extend([text("/"), name.clone()]);
            }
            // Google's own form is not known here, so every attribute that may tell two apart goes in.
            None => {
                pieces.extend([text("projects/"), self.segment(resource, "project")]);
                for (attribute, value) in identifying(resource).filter(|(it, _)| *it != "project") {
                    if Digest::of("", [value]) != Digest::of("", [name]) {
                        pieces.extend([text(&format!("/{attribute}/")), value.clone()]);
                    }
                }
                pieces.extend([text(&format!("/{short_kind}/")), name.clone()]);
            }
        }
        Value::joined(pieces, &name.span)
    }

    /// Terraform also names a key `[PROJECT/]LOCATION/RING/KEY`, and a ring likewise.
    fn kms_name(&mut self, resource: &Resource, kind: &str, name: &Value) -> Option<Value> {
        let (form, count) = match kind {
            "kms_key_ring" => ("projects/{}/locations/{}/keyRings/{}", 3),
            "kms_crypto_key" => ("projects/{}/locations/{}/keyRings/{}/cryptoKeys/{}", 4),
            _ => return None,
        };
        let name = self.names.name(name);
        let mut parts: Vec<_> =
            name.as_str()?.split('/').map(|part| Value::text(part, &name.span)).collect();
        if parts.len() + 1 == count {
            parts.insert(0, self.segment(resource, "project"));
        }
        (parts.len() == count).then(|| Value::formatted(form, &Vec::from_iter(&parts), &name.span))
    }

    fn segment(&mut self, resource: &Resource, attribute: &str) -> Value {
        match resource.get(attribute) {
            Some(project) if attribute == "project" => {
                Value::text(self.names.use_project(project), &project.span)
            }
            Some(value) => value
                .as_str()
                .and_then(|it| it.rsplit('/').next())
                .map_or(value.clone(), |it| Value::text(it, &value.span)),
            None => {
                let cause = format!("the `{attribute}` of a resource is left to the provider");
                Value::unknown(Unknown::new(cause, format!("set `{attribute}`")), &resource.header)
            }
        }
    }
}

pub(super) fn is_full_name(name: &Value) -> bool {
    let start = match name.as_unknown() {
        Some(unknown) => unknown.fragments().into_iter().next().unwrap_or_default(),
        None => name.as_str().unwrap_or_default().to_owned(),
    };
    ["projects/", "folders/", "organizations/"].iter().any(|root| start.starts_with(root))
}

fn identifying(resource: &Resource) -> impl Iterator<Item = (&str, &Value)> {
    let pairs = resource.attributes.as_collection().into_iter().flat_map(|own| own.pairs());
    let named = pairs.filter_map(|(key, value)| Some((key.as_str()?, value)));
    named.filter(|(key, value)| {
        !OF_THE_BINDING.contains(key) && !value.is_null() && value.as_collection().is_none()
    })
}

/// The attribute that says which resource it is: `bucket` for a `google_storage_bucket`.
fn own_name(resource: &Resource, kind: &str) -> Value {
    let candidates = identifying(resource).filter(|(key, _)| !OF_ITS_PLACE.contains(key));
    let name = candidates.min_by_key(|(key, _)| {
        let noun = key.strip_suffix("_id").or(key.strip_suffix("_name")).unwrap_or(key);
        (!kind.ends_with(noun), *key != "name")
    });
    let name = name.map(|(_, value)| value).or(resource.project());
    let name = name.cloned().unwrap_or_else(|| Value::text(resource.address(), &resource.header));
    match name.as_str().and_then(|name| name.strip_prefix("b/").or(name.strip_prefix("gs://"))) {
        Some(bucket) => Value::text(bucket, &name.span),
        None => name,
    }
}
