//! What a role is granted on.

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use serde::ser::{Serialize, SerializeStruct, Serializer};

use crate::setup::{Setting, UnknownValue};

const ACCOUNT: &str = "service_account";
const PROJECT: &str = "project";
const FOLDER: &str = "google_folder";
const ORGANIZATION: &str = "google_organization";
const BUCKET: &str = "google_storage_bucket";

/// An account, a project, a folder, an organization or any other resource. Two are equal if their
/// full names are.
#[derive(Clone, Debug)]
pub struct Target(Arc<Names>);

#[derive(Debug)]
struct Names {
    kind: String,
    name: String,
    full_name: String,
    unknown: Option<UnknownValue>,
}

impl Target {
    pub fn account(email: &str) -> Self {
        Self::new(ACCOUNT, email, email, None)
    }

    pub(super) fn project(id: &str) -> Self {
        Self::new(PROJECT, id, &format!("projects/{id}"), None)
    }

    /// Whatever has this full name, such as `folders/12` or `projects/_/buckets/logs`.
    pub fn named(full_name: &str) -> Self {
        let (collection, name) = full_name.rsplit_once('/').unwrap_or(("", full_name));
        let kind = match collection {
            "projects" => PROJECT,
            "folders" => FOLDER,
            "organizations" => ORGANIZATION,
            "projects/_/buckets" => BUCKET,
            _ => "resource",
        };
        Self::new(kind, name, full_name, None)
    }

    /// Like [`Self::named`], for a name that may not be wholly known.
    pub(super) fn written(full_name: &Setting<String>) -> Self {
        let named = Self::named(&full_name.shown());
        Self::new(named.kind(), named.name(), named.full_name(), full_name.get().err())
    }

    pub(super) fn written_account(email: &Setting<String>) -> Self {
        Self::new(ACCOUNT, &email.shown(), &email.shown(), email.get().err())
    }

    pub(super) fn resource(
        kind: &str,
        name: &Setting<String>,
        full_name: &Setting<String>,
    ) -> Self {
        let kind = if kind == "google_project" { PROJECT } else { kind };
        Self::new(kind, &name.shown(), &full_name.shown(), full_name.get().err())
    }

    fn new(kind: &str, name: &str, full_name: &str, unknown: Option<UnknownValue>) -> Self {
        let (kind, name, full_name) = (kind.to_owned(), name.to_owned(), full_name.to_owned());
        Self(Arc::new(Names { kind, name, full_name, unknown }))
    }

    /// `service_account`, `project`, or a Terraform type such as `google_storage_bucket`.
    pub fn kind(&self) -> &str {
        &self.0.kind
    }

    /// Its own name, which others may share. For an account, the email.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// Such as `projects/acme/secrets/db-password`. For an account, the email.
    pub fn full_name(&self) -> &str {
        &self.0.full_name
    }

    /// Why its name is not wholly known.
    pub fn unknown(&self) -> Option<&UnknownValue> {
        self.0.unknown.as_ref()
    }

    /// Its kind, in words.
    pub fn noun(&self) -> String {
        self.kind().trim_start_matches("google_").replace('_', " ")
    }

    pub fn is_account(&self) -> bool {
        self.kind() == ACCOUNT
    }

    pub fn is_project(&self) -> bool {
        self.kind() == PROJECT
    }

    pub fn is_folder(&self) -> bool {
        self.kind() == FOLDER
    }

    pub fn is_organization(&self) -> bool {
        self.kind() == ORGANIZATION
    }

    /// Whether it is a project, a folder or an organization, and so has accounts under it.
    pub fn is_container(&self) -> bool {
        self.is_project() || self.is_folder() || self.is_organization()
    }

    /// The shortest name that no other target has.
    pub fn unique_name(&self) -> &str {
        let is_global = self.is_container() || self.kind() == BUCKET;
        if is_global { self.name() } else { self.full_name() }
    }

    /// For a message, with the name between backticks.
    pub fn quoted(&self) -> String {
        if self.is_account() {
            format!("`{}`", self.name())
        } else {
            format!("the {} `{}`", self.noun(), self.unique_name())
        }
    }

    fn key(&self) -> (&str, Option<(&[u8; 32], &str)>) {
        let unknown = self.unknown().map(|it| (&it.value.derivation, it.value.cause.as_str()));
        (self.full_name(), unknown)
    }
}

impl PartialEq for Target {
    fn eq(&self, other: &Self) -> bool {
        self.key() == other.key()
    }
}

impl Eq for Target {}

impl PartialOrd for Target {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Target {
    fn cmp(&self, other: &Self) -> Ordering {
        self.key().cmp(&other.key())
    }
}

impl Hash for Target {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.full_name().hash(state);
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_account() {
            f.write_str(self.name())
        } else {
            write!(f, "{} {}", self.noun(), self.unique_name())
        }
    }
}

impl Serialize for Target {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut target = serializer.serialize_struct("Target", 3)?;
        target.serialize_field("kind", self.kind())?;
        target.serialize_field("name", self.name())?;
        target.serialize_field("full_name", self.full_name())?;
        target.end()
    }
}
