//! One member's hold of one role on one target.

use std::sync::Arc;

use super::{Target, Terms};
use crate::member::{FederatedMember, GkeMember, Member, MemberError};
use crate::names::{IAM_HOST, PoolName};
use crate::roles::Permission;
use crate::setup::{Reach, Setting, UnknownValue};

#[derive(Clone, Debug)]
pub struct Grant {
    /// Its position in [`Model::grants`](super::Model::grants).
    pub id: usize,
    /// What the binding is written on. Whatever lies under that inherits it.
    pub target: Target,
    /// As written. For the workspace mapping, the workspace.
    pub member: Setting<String>,
    pub grantee: Grantee,
    pub terms: Arc<Terms>,
}

#[derive(Clone, Debug)]
pub enum Grantee {
    Member(Member),
    /// One phase of a workspace's runs, as the member that the workspace mapping is compiled to.
    Workspace {
        member: FederatedMember,
        phase: &'static str,
    },
    /// What the member could turn out to be.
    Unknown(Reach),
    Invalid(MemberError),
}

impl Grantee {
    pub(super) fn of(member: &Setting<String>) -> Self {
        match member.known() {
            Some(text) => text.parse().map_or_else(Self::Invalid, Self::Member),
            None => Self::Unknown(Reach::of(member)),
        }
    }
}

impl Grant {
    /// Its member, if that takes in some of the identities of a pool.
    pub fn federated(&self) -> Option<&FederatedMember> {
        match &self.grantee {
            Grantee::Member(Member::Federated(member)) | Grantee::Workspace { member, .. } => {
                Some(member)
            }
            _ => None,
        }
    }

    pub fn gke(&self) -> Option<&GkeMember> {
        if let Grantee::Member(Member::Gke(member)) = &self.grantee { Some(member) } else { None }
    }

    /// Whether its member is, or may be, a workload or an account. Groups are left out.
    pub fn may_be_for_workloads(&self) -> bool {
        !matches!(
            self.grantee,
            Grantee::Member(Member::Other | Member::Group(_) | Member::BasicRole { .. })
                | Grantee::Unknown(Reach::Group | Reach::Other)
        )
    }

    pub fn is_workspace(&self) -> bool {
        matches!(self.grantee, Grantee::Workspace { .. })
    }

    /// Whether its member is unknown, and could turn out to be in this pool.
    pub fn may_be_in(&self, pool: &PoolName) -> bool {
        let (Grantee::Unknown(Reach::Federated), Err(unknown)) =
            (&self.grantee, &self.member.value)
        else {
            return false;
        };
        let start = unknown.fragments.first().map_or("", String::as_str);
        ["principal", "principalSet"].iter().any(|scheme| {
            let prefix = format!("{scheme}:{IAM_HOST}{pool}/");
            start.starts_with(&prefix) || prefix.starts_with(start)
        })
    }

    pub fn role(&self) -> String {
        self.terms.role.shown()
    }

    /// The member as a person would say it, without the pool.
    pub fn short_member(&self) -> String {
        match &self.grantee {
            Grantee::Member(Member::Federated(member)) => member.selector.to_string(),
            Grantee::Workspace { phase, .. } => format!("{} ({phase})", self.member.shown()),
            _ => self.member.shown(),
        }
    }

    /// The value that a token must have for its member to take it in.
    pub fn value(&self) -> &str {
        match &self.grantee {
            Grantee::Member(Member::Federated(member)) => {
                member.selector.value().unwrap_or_default()
            }
            Grantee::Workspace { .. } => self.member.known().map_or("", String::as_str),
            _ => "",
        }
    }

    /// The permissions to create tokens that its role is known to hold, on the target or on the
    /// accounts under it.
    pub fn token_permissions(&self) -> impl Iterator<Item = Permission> {
        let has_accounts = self.target.is_account() || self.target.is_container();
        Permission::ALL.into_iter().filter(move |permission| {
            has_accounts && matches!(self.terms.holds(permission.name()), Ok(true))
        })
    }

    pub fn creates_tokens(&self) -> bool {
        self.token_permissions().next().is_some()
    }

    /// The unknown values, other than the member, on which it depends.
    pub fn unknowns(&self) -> impl Iterator<Item = UnknownValue> + use<> {
        self.terms.unknowns()
    }
}
