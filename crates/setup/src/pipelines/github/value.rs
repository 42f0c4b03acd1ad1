//! The values of GitHub's expressions, with its loose rules for comparing them.

use std::sync::Arc;

use federant_core::setup::Unknown;

#[derive(Clone, Debug)]
pub(super) enum Value {
    Null,
    Bool(bool),
    Number(f64),
    Text(String),
    List(Vec<Value>),
    Object(Vec<(String, Value)>),
    /// The run's ref, where the trigger allows several: in full, or only its short name.
    Ref {
        is_full: bool,
    },
    /// Whoever starts the run can make it anything. It holds its name, such as `inputs.tag`.
    Chosen(String),
    Unknown(Arc<Unknown>),
}

impl Value {
    pub(super) fn unknown(name: &str) -> Self {
        Self::Unknown(known_when_running(name))
    }

    pub(super) fn from_json(json: serde_json::Value) -> Self {
        use serde_json::Value as Json;
        match json {
            Json::Null => Self::Null,
            Json::Bool(value) => Self::Bool(value),
            Json::Number(number) => Self::Number(number.as_f64().unwrap_or(f64::NAN)),
            Json::String(text) => Self::Text(text),
            Json::Array(items) => Self::List(items.into_iter().map(Self::from_json).collect()),
            Json::Object(map) => {
                Self::Object(map.into_iter().map(|(k, v)| (k, Self::from_json(v))).collect())
            }
        }
    }

    /// What it gives inside a string, or why that is unknown.
    pub(super) fn to_text(&self) -> Result<String, Arc<Unknown>> {
        Ok(match self {
            Self::Null => String::new(),
            Self::Bool(value) => value.to_string(),
            Self::Number(value) => value.to_string(),
            Self::Text(text) => text.clone(),
            Self::List(_) => "Array".to_owned(),
            Self::Object(_) => "Object".to_owned(),
            Self::Ref { .. } => return Err(known_when_running("github.ref")),
            Self::Chosen(name) => return Err(known_when_running(name)),
            Self::Unknown(unknown) => return Err(Arc::clone(unknown)),
        })
    }

    /// The values one after another, keeping what is known of the result.
    pub(super) fn joined(values: &[Self]) -> Self {
        crate::pipelines::text::joined(values.iter().map(Self::to_text))
            .map_or_else(Self::Unknown, Self::Text)
    }

    pub(super) fn member(self, key: &str) -> Self {
        match self {
            Self::Object(pairs) => {
                let pair = pairs.into_iter().find(|(name, _)| name.eq_ignore_ascii_case(key));
                pair.map_or(Self::Null, |(_, value)| value)
            }
            Self::List(_) if key == "*" => Self::unknown("a filtered list"),
            Self::List(items) => {
                key.parse().ok().and_then(|at| items.into_iter().nth(at)).unwrap_or(Self::Null)
            }
            Self::Chosen(name) => Self::Chosen(format!("{name}.{key}")),
            Self::Unknown(unknown) => Self::Unknown(Unknown::new(&unknown.cause, &unknown.remedy)),
            _ => Self::Null,
        }
    }

    /// For known values. Texts are compared without case, and values of two types as numbers.
    pub(super) fn compare(&self, other: &Self) -> Option<std::cmp::Ordering> {
        match (self, other) {
            (Self::Text(a), Self::Text(b)) => Some(a.to_lowercase().cmp(&b.to_lowercase())),
            _ => self.to_number().partial_cmp(&other.to_number()),
        }
    }

    fn to_number(&self) -> f64 {
        match self {
            Self::Null => 0.0,
            Self::Bool(value) => f64::from(*value),
            Self::Number(value) => *value,
            Self::Text(text) if text.trim().is_empty() => 0.0,
            Self::Text(text) => text.trim().parse().unwrap_or(f64::NAN),
            _ => f64::NAN,
        }
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

fn known_when_running(name: &str) -> Arc<Unknown> {
    Unknown::new(
        format!("`{name}` is known only when the job runs"),
        "describe one run with `federant explain --as github:push --set NAME=VALUE`",
    )
}
