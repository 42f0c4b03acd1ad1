//! The operations that writes return. Each is done before it is returned.

use federant_core::model::Target;
use serde_json::{Value, json};

use super::{Answer, fields, no_such_entity};
use crate::fingerprint::fingerprint;

/// `kind` is the resource's message type.
pub(super) fn done(kind: &str, resource: Value) -> Value {
    let time = chrono::Utc::now().timestamp_micros();
    operation(kind, &id(&resource, &format!("{time:x}")), resource)
}

/// Nothing is stored: an id shows which resource it was given out for.
pub(super) fn get(kind: &str, resource: Value, asked: &str) -> Answer {
    let is_ours = asked.split_once('-').is_some_and(|(time, _)| id(&resource, time) == asked);
    is_ours.then(|| operation(kind, asked, resource)).ok_or_else(no_such_entity)
}

/// The operation of a write to a project or a folder. Its name leads back to that.
pub(super) fn of_container(container: &Target, resource: Value) -> Value {
    let name = format!("operations/{}", container.full_name().replacen('/', ".", 1));
    json!({"name": name, "done": true, "response": resource})
}

pub(super) fn container_of(operation: &str) -> Option<Target> {
    Some(Target::named(&operation.replacen('.', "/", 1))).filter(Target::is_container)
}

fn id(resource: &Value, time: &str) -> String {
    format!("{time}-{:.8}", fingerprint(format!("{}{time}", name(resource))))
}

fn operation(kind: &str, id: &str, resource: Value) -> Value {
    let of_type =
        |name: &str| json!({"@type": format!("type.googleapis.com/google.iam.v1.{name}")});
    json!({
        "name": format!("{}/operations/{id}", name(&resource)),
        "metadata": of_type(&format!("{kind}OperationMetadata")),
        "done": true,
        "response": fields::message([of_type(kind), resource]),
    })
}

fn name(resource: &Value) -> &str {
    resource.get("name").and_then(Value::as_str).unwrap_or_default()
}
