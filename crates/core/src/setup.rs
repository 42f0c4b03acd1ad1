//! A set-up as its author wrote it.
//!
//! Readers keep invalid values, with their places; [`Policy::compile`](crate::Policy::compile)
//! judges them. Fields carry the names that Google's Terraform provider gives them.

mod iam;

use std::collections::HashSet;
use std::fmt;
use std::sync::Arc;

use secrecy::SecretString;

use crate::jobs::{Job, PipelineSettings};
use crate::member::Member;
use crate::names::PoolName;
use crate::roles::{Permission, is_custom};
use crate::secure_url::SecureUrl;
use crate::source::{Located, Span};
use crate::symbols::Symbols;
pub use iam::{
    Cluster, DenyRule, GroupMembership, Listing, OrgPolicy, OrgRule, Overwrite, Placement,
    Resource, Service, Uninterpreted,
};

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

/// What the author marked as sensitive. No output may show it.
#[derive(Clone, Debug, Default)]
pub struct Sensitive {
    /// Only those that flow into the set-up.
    pub values: Vec<SensitiveValue>,
    /// Texts that no sensitive value went into, though they may happen to contain one.
    pub lookalikes: HashSet<String>,
}

/// For values of which it is not known where they go.
impl FromIterator<String> for Sensitive {
    fn from_iter<I: IntoIterator<Item = String>>(values: I) -> Self {
        let anywhere = |value: String| SensitiveValue { value: value.into(), uses: Uses::ALL };
        Self { values: values.into_iter().map(anywhere).collect(), ..Self::default() }
    }
}

#[derive(Clone, Debug)]
pub struct SensitiveValue {
    pub value: SecretString,
    pub uses: Uses,
}

/// Where a sensitive value goes, beside tests of whole claims.
#[derive(Clone, Copy, Debug, Default)]
pub struct Uses {
    /// Into the name of something, such as a project.
    pub in_a_name: bool,
    /// Into a name that has only letters, and so looks like any word.
    pub as_a_name: bool,
    /// Into an expression that calls a function, which may match it against a part of a name.
    pub in_a_call: bool,
}

impl Uses {
    pub const ALL: Self = Self { in_a_name: true, as_a_name: true, in_a_call: true };

    pub fn add(&mut self, other: Self) {
        self.in_a_name |= other.in_a_name;
        self.as_a_name |= other.as_a_name;
        self.in_a_call |= other.in_a_call;
    }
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

#[derive(Clone, Debug)]
pub struct Binding {
    pub role: Setting<String>,
    pub members: Vec<Setting<String>>,
    pub condition: Option<BindingCondition>,
}

impl Binding {
    /// Whether its role may let a member create tokens, as any custom or unknown role may.
    pub fn may_create_tokens(&self) -> bool {
        let predefined = Permission::ALL.map(Permission::narrowest_role);
        self.role.known().is_none_or(|role| is_custom(role) || predefined.contains(&role.as_str()))
    }
}

/// What a member is, or could turn out to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    Federated,
    Gke,
    /// A service account, or a set of principals that can hold some.
    Account,
    Group,
    Other,
}

impl Reach {
    pub fn of(member: &Setting<String>) -> Self {
        let fragments = match &member.value {
            Ok(text) => {
                return match text.parse() {
                    Ok(Member::Federated(_)) | Err(_) => Self::Federated,
                    Ok(Member::Gke(_)) => Self::Gke,
                    Ok(Member::Group(_) | Member::BasicRole { .. }) => Self::Group,
                    Ok(Member::Other) => Self::Other,
                    Ok(_) => Self::Account,
                };
            }
            Err(unknown) => &unknown.fragments,
        };
        let start = fragments.first().map_or("", String::as_str);
        let could_start = |kind: &str| kind.starts_with(start) || start.starts_with(kind);

        let known = fragments.concat();
        let pool =
            known.split_once("/workloadIdentityPools/").and_then(|(_, it)| it.split('/').next());
        if pool.is_some_and(|id| id.ends_with(".id.goog")) || known.contains(".id.goog[") {
            Self::Gke
        } else if could_start("principal")
            && (pool.is_some() || !start.contains("/workforcePools/"))
        {
            Self::Federated
        } else if could_start("serviceAccount:") {
            Self::Account
        } else if could_start("group:") {
            Self::Group
        } else {
            Self::Other
        }
    }
}

#[derive(Clone, Debug)]
pub struct BindingCondition {
    pub title: Option<String>,
    pub description: Option<String>,
    pub expression: Setting<String>,
}

#[derive(Clone, Debug)]
pub struct CustomRole {
    /// `projects/ID/roles/ROLE` or `organizations/NUMBER/roles/ROLE`.
    pub name: Located<String>,
    pub permissions: Setting<Vec<String>>,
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

/// A value that a reader may have been unable to work out.
#[derive(Clone, Debug)]
pub struct Setting<T> {
    pub value: Result<T, Arc<Unknown>>,
    pub span: Span,
}

impl<T> Setting<T> {
    pub fn known(&self) -> Option<&T> {
        self.value.as_ref().ok()
    }

    /// The value, or why it is unknown and where it was needed.
    pub fn get(&self) -> Result<&T, UnknownValue> {
        self.value.as_ref().map_err(|unknown| self.span.holding(Arc::clone(unknown)))
    }
}

impl Setting<String> {
    /// The text, or as much of it as is known.
    pub fn shown(&self) -> String {
        match &self.value {
            Ok(text) => text.clone(),
            Err(unknown) if unknown.fragments.concat().is_empty() => "(unknown)".to_owned(),
            Err(unknown) => unknown.fragments.join("(unknown)"),
        }
    }
}

impl<T> From<Located<T>> for Setting<T> {
    fn from(Located { value, span }: Located<T>) -> Self {
        Self { value: Ok(value), span }
    }
}

/// An [`Unknown`] at the place that needs it.
pub type UnknownValue = Located<Arc<Unknown>>;

/// Two that are equal, even in different set-ups, will turn out to be the same value.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Unknown {
    /// A clause such as "`var.owner` has no value".
    pub cause: String,
    /// What to supply, as an instruction: "pass `--var owner=VALUE`".
    pub remedy: String,
    /// For a string that is partly known, the known text before, between and after its holes.
    /// Otherwise empty.
    pub fragments: Vec<String>,
    /// A digest of how the value is computed, which tells `lower(var.a)` from `upper(var.a)`.
    pub derivation: [u8; 32],
}

impl Unknown {
    pub fn new(cause: impl Into<String>, remedy: impl Into<String>) -> Arc<Self> {
        let (cause, remedy) = (cause.into(), remedy.into());
        Arc::new(Self { cause, remedy, ..Self::pattern(Vec::new()) })
    }

    /// A string of which only `fragments` are known, for asking what it [`could_be`](Self::could_be).
    pub fn pattern(fragments: Vec<String>) -> Self {
        Self { cause: String::new(), remedy: String::new(), fragments, derivation: [0; 32] }
    }

    /// Whether the value could turn out to be `text`.
    pub fn could_be(&self, text: &str) -> bool {
        let [first, middle @ .., last] = self.fragments.as_slice() else { return true };
        let between = text.strip_prefix(first).and_then(|rest| rest.strip_suffix(last));
        between
            .and_then(|rest| {
                middle.iter().try_fold(rest, |rest, fragment| Some(rest.split_once(fragment)?.1))
            })
            .is_some()
    }
}

impl fmt::Display for Unknown {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.cause)
    }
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

/// What a reader took for granted. It prints as a sentence that says what to supply instead.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Assumption {
    /// No input gives the number of a project.
    Number {
        project: String,
        number: String,
        basis: Basis,
    },
    /// No input gives the id of a project, for the reason in `cause`.
    ProjectId {
        cause: String,
        remedy: String,
        id: String,
        basis: Basis,
    },
    Other(String),
}

/// Where an assumed value comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Basis {
    /// Nowhere: it is made up, and the same in every run.
    StandIn,
    /// A member or an audience in the inputs names one of the project's pools with it.
    Inputs,
    /// An option such as `--project` names the only project that it can be.
    Option,
    /// The request that is being judged names it.
    Request,
    /// The set-up that this one is compared with has it.
    Counterpart,
}

impl fmt::Display for Assumption {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let taken = |value: &str, basis: &Basis| match basis {
            Basis::StandIn => format!("`{value}` stands in for it"),
            Basis::Inputs => format!("it is taken to be `{value}`, as elsewhere in the inputs"),
            Basis::Option => format!("it is taken to be `{value}`, as in the options"),
            Basis::Request => format!("it is taken to be `{value}`, as in the request"),
            Basis::Counterpart => format!("it is taken to be `{value}`, as in the other set-up"),
        };
        match self {
            Self::Number { project, number, basis } => {
                let is_symbol = crate::symbols::possible_marks(project).next().is_some();
                write!(
                    f,
                    "the number of the project `{project}` is not given, so {}; \
                     pass `--project-number {}=NUMBER`",
                    taken(number, basis),
                    if is_symbol { "ID" } else { project }
                )
            }
            Self::ProjectId { cause, remedy, id, basis } => {
                write!(f, "a project's id is unknown ({cause}), so {}; {remedy}", taken(id, basis))
            }
            Self::Other(sentence) => f.write_str(sentence),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn known_fragments_rule_out_other_text() {
        let unknown = |fragments: &[&str]| {
            Unknown::pattern(fragments.iter().map(|&fragment| fragment.to_owned()).collect())
        };
        assert!(unknown(&[]).could_be("anything"));
        assert!(unknown(&["repo/", "/", ""]).could_be("repo/acme/app"));
        assert!(!unknown(&["repo/", "/", ""]).could_be("repo/acme"));
        assert!(!unknown(&["ab", "bc"]).could_be("abc"));
    }
}
