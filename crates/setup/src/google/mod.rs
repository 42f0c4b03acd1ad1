//! What Google's resources mean. Source, plans, states and gcloud's exports all come through here,
//! in the shape that Terraform's provider gives them.

mod claim_forms;
mod computed;
mod datasets;
mod draft;
mod fitting;
mod grants;
mod inference;
mod names;
mod overwrites;
mod pipelines;
mod resources;
mod sensitive;
mod stand_ins;
mod symbols;
mod workspaces;

use std::rc::Rc;

use federant_core::setup::{Assumption, UnknownPart};
use federant_core::source::{Located, Span};

use crate::value::{Unknown, Value};
pub(crate) use computed::{completed, has_computed, project_attribute};
pub(crate) use draft::Draft;
pub(crate) use inference::Evidence;
pub(crate) use names::Names;

/// What one input declares.
#[derive(Default)]
pub(crate) struct Declared {
    pub(crate) resources: Vec<Resource>,
    pub(crate) unknown_parts: Vec<UnknownPart>,
    pub(crate) assumptions: Vec<Located<Assumption>>,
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
    /// It matters only for the project number that it may tell.
    Number,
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
        if pipelines::is_read(kind, is_data) {
            return Some(Self::Pipeline(kind.into()));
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
            _ => grant("_iam_member", Extent::Member)
                .or_else(|| grant("_iam_binding", Extent::Role))
                .or_else(|| grant("_iam_policy", Extent::Policy)),
        }
    }
}

impl Resource {
    /// Such as `module.ci.google_service_account.deployer`.
    fn address(&self) -> &str {
        self.attributes.as_collection().and_then(|own| own.resource.as_deref()).unwrap_or_default()
    }

    /// An attribute that is set. Terraform and gcloud write an empty string for one that is not.
    fn get(&self, name: &str) -> Option<&Value> {
        self.attributes.field(name).filter(|value| value.as_str() != Some(""))
    }

    fn project(&self) -> Option<&Value> {
        self.get("project").or_else(|| self.get("project_id"))
    }
}
