//! What all resources have in common on the wire: labels, defaults and update masks.

use federant_core::Time;
use federant_core::setup::{Labels, Setting};
use federant_core::source::{Located, Span};
use federant_core::text::redacted;
use federant_core::wire::iam::ApiError;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use crate::call::{camel_case, invalid_json};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Common {
    display_name: String,
    description: String,
    disabled: bool,
}

impl Common {
    pub(super) fn labels(&self, origin: &Span) -> Labels {
        let label = |text: &String| (!text.is_empty()).then(|| origin.holding(text.clone()));
        Labels { display_name: label(&self.display_name), description: label(&self.description) }
    }

    pub(super) fn disabled(&self, origin: &Span) -> Option<Setting<bool>> {
        self.disabled.then(|| origin.holding(true).into())
    }
}

pub(super) fn parse<T: DeserializeOwned>(json: &Value) -> Result<T, ApiError> {
    T::deserialize(json).map_err(invalid_json)
}

pub(super) fn known<T>(setting: &Option<Setting<T>>) -> Option<&T> {
    setting.as_ref()?.known()
}

pub(super) fn common(labels: &Labels, disabled: &Option<Setting<bool>>) -> Value {
    let text = |label: &Option<Located<String>>| label.as_ref().map(|label| label.value.clone());
    json!({
        "displayName": text(&labels.display_name),
        "description": text(&labels.description),
        "disabled": known(disabled),
    })
}

/// The `state` of a pool or a provider, and when it goes for good.
pub(super) fn lifecycle(expires: Option<Time>) -> Value {
    json!({
        "state": if expires.is_some() { "DELETED" } else { "ACTIVE" },
        "expireTime": expires.map(timestamp),
    })
}

pub(crate) fn timestamp(time: Time) -> String {
    time.to_rfc3339_opts(chrono::SecondsFormat::Secs, true)
}

/// Joins objects into one message, and leaves out the fields that have their default value, as
/// Google does.
pub(crate) fn message(parts: impl IntoIterator<Item = Value>) -> Value {
    let fields = parts.into_iter().flat_map(|part| match part {
        Value::Object(fields) => fields,
        _ => Map::new(),
    });
    let is_default = |value: &Value| match value {
        Value::Null | Value::Bool(false) => true,
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        _ => false,
    };
    fields.filter(|(_, value)| !is_default(value)).collect()
}

/// Copies the fields that `mask` names from `update` to `resource`, and clears those that `update`
/// lacks. `fields` are the paths that a mask may name.
pub(super) fn apply_mask(
    resource: &mut Value,
    update: &Value,
    mask: Option<&str>,
    fields: &[&str],
) -> Result<(), ApiError> {
    let paths: Vec<String> = match mask.map(str::trim) {
        None | Some("") => return Err(ApiError::invalid_argument("An update mask is required.")),
        Some("*") => fields.iter().map(|&field| field.to_owned()).collect(),
        Some(mask) => mask.split(',').map(|path| camel_case(path.trim())).collect(),
    };
    for path in paths {
        if !fields.contains(&path.as_str()) {
            return Err(ApiError::invalid_argument(format!(
                "Invalid update mask: {} cannot be updated. These can: {}.",
                redacted(&path),
                fields.join(", ")
            )));
        }
        copy(resource, Some(update), &path);
    }
    Ok(())
}

fn copy(to: &mut Value, from: Option<&Value>, path: &str) {
    let Some(to) = to.as_object_mut() else { return };
    let (name, deeper) =
        path.split_once('.').map_or((path, None), |(name, rest)| (name, Some(rest)));
    match (from.and_then(|from| from.get(name)), deeper) {
        (Some(value), None) => drop(to.insert(name.to_owned(), value.clone())),
        (None, None) => drop(to.shift_remove(name)),
        (None, Some(_)) if !to.contains_key(name) => {}
        (from, Some(rest)) => copy(to.entry(name).or_insert(json!({})), from, rest),
    }
}
