//! One member's hold of one role on one thing.

use std::fmt;
use std::hash::BuildHasher;
use std::sync::Arc;

use federant_core::member::{FederatedMember, Member, MemberError, Selector};
use federant_core::names::{IAM_HOST, PoolName};
use federant_core::roles::{Permission, Permissions};
use federant_core::setup::{self, Binding, Setting, UnknownValue, Workspace};
use federant_core::source::Span;
use rustc_hash::FxBuildHasher;
use serde::Serialize;

use crate::solver::{Root, Set, Solved, Solver, SymbolicProvider};

/// What a role is granted on.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct Target {
    /// `service_account`, `project`, or a Terraform type such as `google_storage_bucket`.
    pub kind: Arc<str>,
    pub name: Arc<str>,
    /// Tells apart the names that are not wholly known.
    #[serde(skip)]
    unknown: Option<u64>,
}

#[derive(Clone)]
pub(crate) struct Grant<'a> {
    pub(crate) target: Target,
    pub(crate) grantee: Grantee<'a>,
    /// Where the member is written.
    pub(crate) span: &'a Span,
    /// `None` for an entry of the workspace mapping.
    pub(crate) binding: Option<&'a Binding>,
    /// What the role lets a member do as the target, if that is an account.
    pub(crate) permissions: Permissions,
    /// All the permissions of its role, if the set-up declares that.
    pub(super) custom_role: Option<&'a Setting<Vec<String>>>,
    /// The switch that turns the target off.
    pub(super) disabled: Option<&'a Setting<bool>>,
    /// Whether this is a project's grant, repeated for one of its accounts.
    pub(crate) is_inherited: bool,
    /// Why it is unknown what the target is, or whether the grant exists.
    pub(super) gap: Option<UnknownValue>,
}

#[derive(Clone)]
pub(crate) enum Grantee<'a> {
    Federated(FederatedMember),
    /// One phase of a workspace's runs. It gives way to the workspaces that are mapped by id.
    Workspace {
        name: &'a str,
        phase: &'static str,
        all: &'a [Workspace],
    },
    Account(String),
    /// It may turn out to be federated.
    Unknown(UnknownValue),
    UnknownAccount(UnknownValue),
    Invalid(&'a str, MemberError),
}

/// Something that access can be gained or lost to.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Right {
    /// By its position in [`Permission::ALL`].
    Permission(usize),
    /// A role, or any other permission of a custom one.
    Role(String),
}

impl Target {
    pub(super) const ACCOUNT: &str = "service_account";

    pub(crate) fn new(kind: &str, name: &str) -> Self {
        Self { kind: kind.into(), name: name.into(), unknown: None }
    }

    pub(super) fn named_by(kind: &str, name: &Setting<String>) -> Self {
        let unknown = name.value.as_ref().err().map(|unknown| FxBuildHasher.hash_one(unknown));
        Self { unknown, ..Self::new(kind, &shown(name)) }
    }

    pub(crate) fn account(email: &str) -> Self {
        Self::new(Self::ACCOUNT, email)
    }

    /// Its kind, in words.
    pub(crate) fn noun(&self) -> String {
        self.kind.trim_start_matches("google_").replace('_', " ")
    }

    pub fn is_account(&self) -> bool {
        *self.kind == *Self::ACCOUNT
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.is_account() {
            true => f.write_str(&self.name),
            false => write!(f, "{} {}", self.noun(), self.name),
        }
    }
}

impl Right {
    pub(crate) fn permission(&self) -> Option<Permission> {
        match self {
            Self::Permission(position) => Permission::ALL.get(*position).copied(),
            Self::Role(_) => None,
        }
    }
}

impl<'a> Grantee<'a> {
    /// `None` for a user, a group or the like.
    pub(super) fn of(member: &'a Setting<String>) -> Option<Self> {
        match member.get() {
            Ok(text) => match text.parse() {
                Ok(Member::Federated(member)) => Some(Self::Federated(member)),
                Ok(Member::ServiceAccount(email)) => Some(Self::Account(email)),
                Ok(
                    Member::ServiceAccounts(_) | Member::AllUsers | Member::AllAuthenticatedUsers,
                ) => {
                    let crowd = setup::Unknown {
                        cause: format!(
                            "`{text}` takes in service accounts that the inputs do not list"
                        ),
                        remedy: "name the accounts that need the role".to_owned(),
                        ..setup::Unknown::pattern(vec![text.clone()])
                    };
                    Some(Self::UnknownAccount(member.span.holding(crowd.into())))
                }
                Ok(_) => None,
                Err(error) => Some(Self::Invalid(text, error)),
            },
            Err(unknown) => match setup::Reach::of(member) {
                setup::Reach::Federated => Some(Self::Unknown(unknown)),
                setup::Reach::Account => Some(Self::UnknownAccount(unknown)),
                _ => None,
            },
        }
    }

    /// Whether it is unknown, and could turn out to be in this pool.
    pub(crate) fn may_be_in(&self, pool: &PoolName) -> bool {
        let Self::Unknown(unknown) = self else { return false };
        ["principal", "principalSet"]
            .iter()
            .any(|scheme| could_start(unknown, &format!("{scheme}:{IAM_HOST}{pool}/")))
    }
}

fn could_start(unknown: &UnknownValue, text: &str) -> bool {
    unknown
        .value
        .fragments
        .first()
        .is_none_or(|known| known.starts_with(text) || text.starts_with(known))
}

impl<'a> Grant<'a> {
    pub(crate) fn given_to(&self, grantee: Grantee<'a>) -> Self {
        Self { grantee, ..self.clone() }
    }

    pub(crate) fn role(&self) -> String {
        self.binding
            .map_or(federant_core::roles::WORKLOAD_IDENTITY_USER.to_owned(), |b| shown(&b.role))
    }

    /// The member as a person would write it, without the pool.
    pub(crate) fn member(&self) -> String {
        match &self.grantee {
            Grantee::Federated(member) => member.selector.to_string(),
            Grantee::Workspace { name, phase, .. } => format!("{name} ({phase})"),
            Grantee::Account(email) => format!("serviceAccount:{email}"),
            Grantee::Unknown(unknown) | Grantee::UnknownAccount(unknown) => sketch(unknown),
            Grantee::Invalid(text, _) => (*text).to_owned(),
        }
    }

    /// The value that its member spells out.
    pub(crate) fn value(&self) -> &str {
        match &self.grantee {
            Grantee::Federated(FederatedMember { selector, .. }) => match selector {
                Selector::Subject(value)
                | Selector::Group(value)
                | Selector::Attribute { value, .. } => value,
                Selector::WholePool => "",
            },
            Grantee::Workspace { name, .. } => name,
            _ => "",
        }
    }

    pub(crate) fn condition(&self) -> Option<&Setting<String>> {
        Some(&self.binding?.condition.as_ref()?.expression)
    }

    /// Why its member is unknown, if that leaves open which workloads reach the target.
    pub(crate) fn unknown_member(&self) -> Option<&UnknownValue> {
        match &self.grantee {
            Grantee::Unknown(unknown) => Some(unknown),
            Grantee::UnknownAccount(unknown) if self.impersonates() => Some(unknown),
            _ => None,
        }
    }

    /// Whether it lets its member act as the target.
    pub(crate) fn impersonates(&self) -> bool {
        !self.permissions.is_empty()
    }

    /// Whether its member can get the target's access token, by asking for one or by signing for it.
    pub(crate) fn yields_access_token(&self) -> bool {
        [
            Permission::GetAccessToken,
            Permission::SignJwt,
            Permission::SignBlob,
            Permission::ImplicitDelegation,
        ]
        .into_iter()
        .any(|permission| self.permissions.contains(permission))
    }

    pub(crate) fn is_off(&self) -> bool {
        self.disabled.is_some_and(|disabled| disabled.known() == Some(&true))
    }

    /// Whether it gives what federation is for: an account's tokens, or a role on something else.
    pub(crate) fn is_useful(&self) -> bool {
        self.impersonates() || !self.target.is_account()
    }

    /// What it gives, the most important first.
    pub(crate) fn rights(&self) -> Vec<Right> {
        let held =
            Permission::ALL.iter().enumerate().filter(|(_, p)| self.permissions.contains(**p));
        let mut rights: Vec<_> = held.map(|(position, _)| Right::Permission(position)).collect();
        match self.custom_role.and_then(Setting::known) {
            Some(listed) => {
                let is_counted = |name: &&String| {
                    self.impersonates() && Permission::ALL.iter().any(|p| p.name() == *name)
                };
                rights.extend(
                    listed.iter().filter(|name| !is_counted(name)).cloned().map(Right::Role),
                );
            }
            None => rights.extend(rights.is_empty().then(|| Right::Role(self.role()))),
        }
        rights
    }

    /// The tokens, admitted or not, that its member takes in.
    pub(crate) fn selects(&self, solver: &Solver, symbolic: &SymbolicProvider<'_>) -> Solved<Set> {
        let is = |part, value: &str| symbolic.issuer.part_is(solver, part, value);
        match &self.grantee {
            Grantee::Federated(member) => symbolic.selected(solver, &member.selector),
            Grantee::Workspace { name, phase, all } => {
                let workspace = match name.split_once('/') {
                    Some((organization, name)) => {
                        let ids = all
                            .iter()
                            .map(|other| &other.name.value)
                            .filter(|id| !id.contains('/'));
                        let by_id = ids
                            .map(|id| is("terraform_workspace_id", id))
                            .collect::<Solved<Vec<_>>>()?;
                        let named = [
                            is("terraform_organization_name", organization)?,
                            is("terraform_workspace_name", name)?,
                        ];
                        solver.minus(solver.all(named)?, solver.any(by_id)?)
                    }
                    None => is("terraform_workspace_id", name),
                };
                solver.and(workspace?, is("terraform_run_phase", phase)?)
            }
            Grantee::Unknown(unknown) => {
                let purpose = format!(
                    "selects in {} with {}",
                    symbolic.provider.pool(),
                    symbolic.mapping_identity()
                );
                solver.whether_unknown(unknown, &purpose)
            }
            Grantee::Account(_) | Grantee::UnknownAccount(_) | Grantee::Invalid(..) => {
                Ok(Set::NONE)
            }
        }
    }

    /// The unknown values, other than the member, on which it depends.
    pub(crate) fn unknowns(&self) -> impl Iterator<Item = UnknownValue> {
        let role = self.binding.and_then(|binding| binding.role.get().err());
        let condition = self.condition().and_then(|condition| condition.get().err());
        let permissions = self.custom_role.and_then(|permissions| permissions.get().err());
        let disabled = self.disabled.and_then(|disabled| disabled.get().err());
        [role, permissions, condition, disabled, self.gap.clone()].into_iter().flatten()
    }

    /// Whether it is in force: all tokens or none, unless that depends on more than the token.
    pub(crate) fn in_force(&self, solver: &Solver) -> Solved<Set> {
        let condition = self.condition().and_then(Setting::known);
        let condition = condition.map(|text| solver.whether(Root::Request(text.clone())));
        let unknowns = self.unknowns().map(|unknown| solver.whether_unknown(&unknown, "applies"));
        unknowns
            .chain(condition)
            .try_fold(Set::from(!self.is_off()), |all, set| solver.and(all, set?))
    }
}

/// The text, or as much of it as is known.
pub(crate) fn shown(setting: &Setting<String>) -> String {
    setting.get().map_or_else(|unknown| sketch(&unknown), String::clone)
}

fn sketch(unknown: &UnknownValue) -> String {
    match unknown.value.fragments.concat().is_empty() {
        true => "(unknown)".to_owned(),
        false => unknown.value.fragments.join("(unknown)"),
    }
}
