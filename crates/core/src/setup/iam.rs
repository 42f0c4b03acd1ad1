//! The parts of a set-up that only Google's own IAM acts on. A broker has none of them.

use super::binding::Binding;
use super::unknown::{Setting, Unknown, UnknownValue};
use crate::source::{Located, Span};

/// The bindings on anything but a listed account or project: a folder, a bucket, a secret.
#[derive(Clone, Debug)]
pub struct Resource {
    /// What it is, such as `google_storage_bucket`.
    pub kind: String,
    /// Its own name, such as `db-password`.
    pub name: Setting<String>,
    /// Such as `projects/acme/secrets/db-password`, `projects/_/buckets/logs` or `folders/12`.
    pub full_name: Setting<String>,
    pub bindings: Vec<Binding>,
    /// Why these bindings may not exist.
    pub maybe_absent: Option<UnknownValue>,
}

/// The parent of something whose full name does not tell it: a project, a folder or a bucket.
#[derive(Clone, Debug)]
pub struct Placement {
    pub child: Setting<String>,
    pub parent: Setting<String>,
}

/// An account or a group in a Google group. Both are emails.
#[derive(Clone, Debug)]
pub struct GroupMembership {
    pub group: Setting<String>,
    pub member: Setting<String>,
    pub maybe_absent: Option<UnknownValue>,
}

/// One rule of a deny policy. Each rule is judged apart from the others.
#[derive(Clone, Debug)]
pub struct DenyRule {
    /// The full name of the project, folder or organization.
    pub parent: Setting<String>,
    pub denied_principals: Setting<Vec<String>>,
    pub exception_principals: Setting<Vec<String>>,
    pub denied_permissions: Setting<Vec<String>>,
    pub exception_permissions: Setting<Vec<String>>,
    /// Why it may not apply: it has a condition on tags, or may not exist.
    pub maybe_absent: Option<UnknownValue>,
    pub span: Span,
}

impl DenyRule {
    pub fn lists(&self) -> [&Setting<Vec<String>>; 4] {
        [
            &self.denied_principals,
            &self.exception_principals,
            &self.denied_permissions,
            &self.exception_permissions,
        ]
    }

    /// What [`Self::maybe_absent`] holds for a rule that has a condition.
    pub fn unknown_condition(span: &Span) -> UnknownValue {
        span.holding(Unknown::new("a deny rule has a condition", "review that condition"))
    }
}

#[derive(Clone, Debug)]
pub struct OrgPolicy {
    /// The full name of the project, folder or organization.
    pub parent: Setting<String>,
    /// Without `constraints/`.
    pub constraint: String,
    pub rule: Setting<OrgRule>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum OrgRule {
    Enforce(bool),
    /// With no `allowed` list, all is allowed that is not denied.
    List {
        allowed: Option<Vec<String>>,
        denied: Vec<String>,
        inherit_from_parent: bool,
    },
    /// Google's default holds, whatever a parent says.
    Reset,
}

/// A GKE cluster whose pods have identities.
#[derive(Clone, Debug)]
pub struct Cluster {
    /// `projects/ID/locations/LOCATION/clusters/NAME`
    pub name: Setting<String>,
    /// `PROJECT.svc.id.goog`
    pub workload_pool: Setting<String>,
}

/// An API that the inputs enable.
#[derive(Clone, Debug)]
pub struct Service {
    pub project: String,
    pub name: Setting<String>,
}

/// What the inputs list in full for a project. Terraform lists nothing in full: any other
/// configuration may add to it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Listing {
    Pools {
        project: String,
    },
    Accounts {
        project: String,
    },
    Services {
        project: String,
    },
    /// All that the members of its pools are granted, as in a broker's set-up.
    Bindings {
        project: String,
    },
}

/// A resource that sets all of a role or a policy, and so removes what another adds.
#[derive(Clone, Debug)]
pub struct Overwrite {
    /// Both are addresses, such as `google_project_iam_binding.ci`.
    pub remover: Located<String>,
    pub adder: Located<String>,
    /// Whether the adder removes members as well.
    pub is_mutual: bool,
    /// The full name of what they bind.
    pub target: String,
    pub members: Vec<Located<String>>,
}

/// Something that could bear on access, and that nothing here gives a meaning to.
#[derive(Clone, Debug)]
pub struct Uninterpreted {
    /// A noun phrase, such as "`google_tags_tag_binding.prod`".
    pub what: String,
    /// Equal for two only if they are written alike, with the same values.
    pub digest: [u8; 32],
    pub span: Span,
    /// For a Cloud Storage ACL, the name of its bucket.
    pub acl_of: Option<Setting<String>>,
}
