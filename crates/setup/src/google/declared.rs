//! The resources that one input declares.

use std::rc::Rc;

use federant_core::setup::{Assumption, Listing, Uninterpreted, UnknownPart, UnknownValue};
use federant_core::source::{Located, Span};

use crate::value::{Unknown, Value};

/// The starts of the types, without `google_`, that grant or restrict access by other means than
/// allow policies.
pub(super) const UNINTERPRETED: [&str; 11] = [
    "access_context_manager_",
    "gke_hub_membership",
    "gke_hub_scope_rbac",
    "iam_access_boundary_policy",
    "iam_principal_access_boundary_policy",
    "iam_workload_identity_pool_",
    "org_policy_custom_constraint",
    "privileged_access_manager_",
    "project_default_service_accounts",
    "project_iam_member_remove",
    "tags_",
];

/// The types that configure the workspaces of HCP Terraform.
const WORKSPACE_KINDS: [&str; 6] = [
    "tfe_workspace",
    "tfe_project",
    "tfe_variable",
    "tfe_variable_set",
    "tfe_workspace_variable_set",
    "tfe_project_variable_set",
];

/// What one input declares.
#[derive(Default)]
pub(crate) struct Declared {
    pub(crate) resources: Vec<Resource>,
    pub(crate) unknown_parts: Vec<UnknownPart>,
    pub(crate) uninterpreted: Vec<Uninterpreted>,
    pub(crate) assumptions: Vec<Located<Assumption>>,
    pub(crate) listings: Vec<Listing>,
    pub(crate) sensitive: Vec<String>,
}

impl Declared {
    pub(crate) fn assume(&mut self, span: &Span, assumption: Assumption) {
        self.assumptions.push(span.holding(assumption));
    }
}

/// One instance of a resource.
pub(crate) struct Resource {
    pub(crate) sort: Sort,
    pub(crate) header: Span,
    pub(crate) whole: Span,
    pub(crate) attributes: Value,
    /// Why it may not exist.
    pub(crate) maybe_absent: Option<Rc<Unknown>>,
}

/// The resources that bear on access.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Sort {
    Pool,
    Provider,
    Account,
    Key,
    Role,
    /// Roles on a BigQuery dataset, given in its own terms.
    DatasetAccess,
    /// It matters only for the project number that it may tell, and for a project's parent.
    Number,
    Folder,
    Bucket,
    Group,
    Membership,
    Cluster,
    NodePool,
    Service,
    DenyPolicy,
    OrgPolicy,
    /// It puts a set of principals within a principal access boundary.
    PolicyBinding,
    /// Members of a group, as Google Workspace's provider writes them.
    WorkspaceMembers,
    /// Cloud Storage's older way to grant access, beside IAM.
    StorageAcl,
    /// It may bear on access in a way that is not modelled.
    Uninterpreted,
    /// A resource of this type that configures GitHub or HCP Terraform, or Google's `provider`.
    Pipeline(Rc<str>),
    /// Bindings on a resource of the type `on`.
    Grant {
        on: Rc<str>,
        extent: Extent,
    },
}

/// How much of a policy a resource sets, removing whatever else is there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Extent {
    Member,
    Role,
    Policy,
}

impl Sort {
    pub(crate) fn of(kind: &str, is_data: bool) -> Option<Self> {
        let grant =
            |suffix, extent| Some(Self::Grant { on: kind.strip_suffix(suffix)?.into(), extent });
        if is_for_pipelines(kind, is_data) {
            return Some(Self::Pipeline(kind.into()));
        }
        if kind.starts_with("googleworkspace_group_member") && !is_data {
            return Some(Self::WorkspaceMembers);
        }
        match kind.strip_prefix("google_")? {
            "project" => Some(Self::Number),
            "iam_workload_identity_pool" | "iam_workload_identity_pool_provider" if is_data => {
                Some(Self::Number)
            }
            _ if is_data => None,
            "iam_workload_identity_pool" => Some(Self::Pool),
            "iam_workload_identity_pool_provider" => Some(Self::Provider),
            "service_account" => Some(Self::Account),
            "service_account_key" => Some(Self::Key),
            "project_iam_custom_role" | "organization_iam_custom_role" => Some(Self::Role),
            "bigquery_dataset" | "bigquery_dataset_access" => Some(Self::DatasetAccess),
            "folder" => Some(Self::Folder),
            "storage_bucket" => Some(Self::Bucket),
            "storage_bucket_access_control"
            | "storage_bucket_acl"
            | "storage_default_object_access_control"
            | "storage_default_object_acl"
            | "storage_object_access_control"
            | "storage_object_acl" => Some(Self::StorageAcl),
            "cloud_identity_group" => Some(Self::Group),
            "cloud_identity_group_membership" => Some(Self::Membership),
            "container_cluster" => Some(Self::Cluster),
            "container_node_pool" => Some(Self::NodePool),
            "project_service" => Some(Self::Service),
            "iam_deny_policy" => Some(Self::DenyPolicy),
            "iam_folders_policy_binding"
            | "iam_organizations_policy_binding"
            | "iam_projects_policy_binding" => Some(Self::PolicyBinding),
            "org_policy_policy"
            | "organization_policy"
            | "folder_organization_policy"
            | "project_organization_policy" => Some(Self::OrgPolicy),
            other
                if UNINTERPRETED.iter().any(|start| other.starts_with(start))
                    && !["_iam_member", "_iam_binding", "_iam_policy"]
                        .iter()
                        .any(|end| other.ends_with(end)) =>
            {
                Some(Self::Uninterpreted)
            }
            _ => grant("_iam_member", Extent::Member)
                .or_else(|| grant("_iam_binding", Extent::Role))
                .or_else(|| grant("_iam_policy", Extent::Policy)),
        }
    }

    /// Whether any of its attributes can decide a request.
    pub(crate) fn decides_access(&self) -> bool {
        !matches!(
            self,
            Self::Number
                | Self::Bucket
                | Self::Cluster
                | Self::NodePool
                | Self::Service
                | Self::Group
                | Self::Key
                | Self::Pipeline(_)
        )
    }
}

impl Resource {
    /// One that surely exists, and is written where its attributes are.
    pub(crate) fn of(sort: Sort, attributes: Value) -> Self {
        let span = attributes.span.clone();
        Self { sort, header: span.clone(), whole: span, attributes, maybe_absent: None }
    }

    pub(super) fn why_maybe_absent(&self) -> Option<UnknownValue> {
        self.maybe_absent.as_ref().map(|unknown| self.header.holding(unknown.to_model()))
    }

    /// Such as `module.ci.google_service_account.deployer`.
    pub(super) fn address(&self) -> &str {
        self.attributes.as_collection().and_then(|own| own.resource.as_deref()).unwrap_or_default()
    }

    /// An attribute that is set. Terraform and gcloud write an empty string for one that is not.
    pub(super) fn get(&self, name: &str) -> Option<&Value> {
        self.attributes.field(name).filter(|value| value.as_str() != Some(""))
    }

    pub(super) fn project(&self) -> Option<&Value> {
        self.get("project").or_else(|| self.get("project_id"))
    }
}

fn is_for_pipelines(kind: &str, is_data: bool) -> bool {
    const STORES: [&str; 6] = [
        "secret",
        "variable",
        "environment_secret",
        "environment_variable",
        "organization_secret",
        "organization_variable",
    ];
    let is_stored = kind.strip_prefix("github_actions_").is_some_and(|it| STORES.contains(&it));
    !is_data
        && (is_stored || kind == "github_repository_environment" || WORKSPACE_KINDS.contains(&kind))
}
