//! Who is given a role.

use super::unknown::Setting;
use crate::member::Member;
use crate::roles::{Permission, is_custom};

#[derive(Clone, Debug)]
pub struct Binding {
    pub role: Setting<String>,
    pub members: Vec<Setting<String>>,
    pub condition: Option<BindingCondition>,
}

impl Binding {
    pub fn is_federated(&self) -> bool {
        self.members.iter().any(|member| Reach::of(member) == Reach::Federated)
    }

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
