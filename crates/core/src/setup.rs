//! A set-up as its author wrote it.
//!
//! Readers keep invalid values, with their places; [`Policy::compile`](crate::Policy::compile)
//! judges them. Fields carry the names that Google's Terraform provider gives them.

mod assumption;
mod binding;
mod iam;
mod role;
mod sensitive;
mod unknown;

use crate::jobs::{Job, PipelineSettings};
use crate::names::PoolName;
use crate::secure_url::SecureUrl;
use crate::source::{Located, Span};
use crate::symbols::Symbols;
pub use assumption::{Assumption, Basis};
pub use binding::{Binding, BindingCondition, Reach};
pub use iam::{
    Cluster, DenyRule, GroupMembership, Listing, OrgPolicy, OrgRule, Overwrite, Placement,
    Resource, Service, Uninterpreted,
};
pub use role::CustomRole;
pub use sensitive::{Sensitive, SensitiveValue, Uses};
pub use unknown::{Setting, Unknown, UnknownValue};

#[derive(Clone, Debug, Default)]
pub struct Setup {
    pub projects: Vec<Project>,
    pub service_accounts: Vec<ServiceAccount>,
    pub custom_roles: Vec<CustomRole>,
    pub terraform_workspaces: Vec<Workspace>,
    /// Where run tokens are checked, if not at HCP Terraform.
    pub terraform_url: Option<SecureUrl>,
    pub resources: Vec<Resource>,
    pub placements: Vec<Placement>,
    pub group_memberships: Vec<GroupMembership>,
    pub deny_rules: Vec<DenyRule>,
    pub org_policies: Vec<OrgPolicy>,
    pub clusters: Vec<Cluster>,
    pub services: Vec<Service>,
    pub listings: Vec<Listing>,
    pub overwrites: Vec<Overwrite>,
    /// The emails of the listed accounts that the inputs bind roles on, but do not create.
    pub accounts_from_elsewhere: Vec<String>,
    /// By the id of their project, why some of GKE's nodes may not give pods the pool's identities.
    pub nodes_without_pool: Vec<(String, UnknownValue)>,
    pub uninterpreted: Vec<Uninterpreted>,
    /// The full names of the pools, projects, folders and organizations whose principals are within
    /// a principal access boundary.
    pub bounded_principals: Vec<Setting<String>>,
    pub keys: Vec<AccountKey>,
    /// One job's triggers follow each other.
    pub jobs: Vec<Job>,
    pub pipeline_settings: PipelineSettings,
    pub unknown_parts: Vec<UnknownPart>,
    pub assumptions: Vec<Located<Assumption>>,
    /// The stand-ins in its text, for values that are not known yet.
    pub symbols: Symbols,
    pub sensitive: Sensitive,
}

impl Setup {
    /// Each pool, under the name that members and audiences use.
    pub fn pools(&self) -> impl Iterator<Item = (PoolName, &Pool)> {
        let projects = self.projects.iter();
        projects
            .flat_map(|project| project.pools.iter().map(|pool| (project.pool_name(pool), pool)))
    }

    /// The project for which `number` merely stands in.
    pub fn stand_in(&self, number: &str) -> Option<&str> {
        self.assumptions.iter().find_map(|assumption| match &assumption.value {
            Assumption::Number { project, number: assumed, basis: Basis::StandIn }
                if assumed == number =>
            {
                Some(project.as_str())
            }
            _ => None,
        })
    }
}

#[derive(Clone, Debug)]
pub struct Project {
    pub id: Located<String>,
    pub number: Option<Located<String>>,
    pub pools: Vec<Pool>,
    /// These hold for every listed service account of the project.
    pub bindings: Vec<Binding>,
}

impl Project {
    /// Without a number the id stands in, so that the mistakes in the pool are still found.
    pub fn pool_name(&self, pool: &Pool) -> PoolName {
        PoolName::new(&self.number.as_ref().unwrap_or(&self.id).value, &pool.id.value)
    }
}

#[derive(Clone, Debug)]
pub struct Pool {
    pub id: Located<String>,
    pub labels: Labels,
    pub disabled: Option<Setting<bool>>,
    pub providers: Vec<Provider>,
}

/// Text for people. It has no part in decisions.
#[derive(Clone, Debug, Default)]
pub struct Labels {
    pub display_name: Option<Located<String>>,
    pub description: Option<Located<String>>,
}

#[derive(Clone, Debug)]
pub struct Provider {
    pub id: Located<String>,
    pub labels: Labels,
    pub disabled: Option<Setting<bool>>,
    pub kind: Setting<ProviderKind>,
    pub attribute_mapping: Option<Setting<Vec<Mapping>>>,
    pub attribute_condition: Option<Setting<String>>,
}

#[derive(Clone, Debug)]
pub enum ProviderKind {
    Oidc(Box<Oidc>),
    Aws(Aws),
    X509(X509),
    Saml(Saml),
    TerraformRun,
}

#[derive(Clone, Debug)]
pub struct Oidc {
    pub issuer_uri: Setting<String>,
    pub allowed_audiences: Option<Setting<Vec<String>>>,
    pub jwks_json: Option<Setting<String>>,
}

#[derive(Clone, Debug)]
pub struct Aws {
    pub account_id: Setting<String>,
    /// Refuse requests whose signature does not cover the header that names the provider.
    pub require_signed_target: bool,
}

/// A `trust_store`. Each item is one `pem_certificate`.
#[derive(Clone, Debug)]
pub struct X509 {
    pub trust_anchors: Setting<Vec<Setting<String>>>,
    pub intermediate_cas: Setting<Vec<Setting<String>>>,
}

#[derive(Clone, Debug)]
pub struct Saml {
    pub idp_metadata_xml: Setting<String>,
}

#[derive(Clone, Debug)]
pub struct Mapping {
    pub key: Located<String>,
    pub expression: Setting<String>,
}

#[derive(Clone, Debug)]
pub struct ServiceAccount {
    pub email: Located<String>,
    pub unique_id: Option<Located<String>>,
    pub labels: Labels,
    pub disabled: Option<Setting<bool>>,
    pub bindings: Vec<Binding>,
}

/// A long-lived key of a service account.
#[derive(Clone, Debug)]
pub struct AccountKey {
    /// The account's email.
    pub account: Setting<String>,
    /// Where the key is declared.
    pub span: Span,
}

/// The accounts that the runs of one Terraform workspace get.
#[derive(Clone, Debug)]
pub struct Workspace {
    /// `ORGANIZATION/NAME`, or the `ws-` id.
    pub name: Located<String>,
    pub plan: Option<Located<String>>,
    pub apply: Option<Located<String>>,
}

/// Something that may exist but could not be read, such as a module that is not on disk.
#[derive(Clone, Debug)]
pub struct UnknownPart {
    pub kind: PartKind,
    pub unknown: UnknownValue,
}

#[derive(Clone, Debug)]
pub enum PartKind {
    Anything,
    /// Pools or providers.
    Providers,
    /// Bindings on accounts or projects whose names are unknown, or an unknown number of them.
    Bindings {
        /// The account's email, where that much is known.
        account: Option<Setting<String>>,
        /// What they bind, where that much is known.
        binding: Option<Box<Binding>>,
    },
    /// Bindings on buckets, secrets and the like, but on no account, project or folder.
    ResourceBindings,
}
