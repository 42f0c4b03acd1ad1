//! How much is at stake in a role.

use federant_core::model::{Grant, Held};
use federant_core::setup::UnknownValue;
use serde::Serialize;

use super::step::{Node, Step};

const BASIC_ROLES: [&str; 4] = ["roles/owner", "roles/editor", "roles/admin", "roles/writer"];

/// How bad it is to hold something. The worst comes first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Stake {
    /// Any role on a project, a folder or an organization.
    Administration,
    /// A basic role above Viewer.
    BasicRole,
    /// A way to further accounts.
    OtherAccounts,
    Roles,
    #[default]
    Nothing,
}

impl Stake {
    /// Of one grant, given the steps that it allows.
    pub(crate) fn of<'s, 'a: 's>(
        grant: &Grant,
        steps: impl IntoIterator<Item = &'s Step<'a>>,
    ) -> Self {
        let is_basic = grant.target.is_container()
            && grant.terms.role.known().is_some_and(|it| BASIC_ROLES.contains(&it.as_str()));
        let mut stake = if is_basic { Self::BasicRole } else { Self::Roles };
        for step in steps.into_iter().filter(|step| step.unknown.is_none()) {
            stake = stake.min(match &step.to {
                Node::Administrator(target) if target.is_container() => Self::Administration,
                _ => Self::OtherAccounts,
            });
        }
        stake
    }
}

#[derive(Clone)]
pub(crate) struct Ranked<'a> {
    pub(crate) held: Held<'a>,
    pub(crate) stake: Stake,
    pub(crate) steps: Vec<Step<'a>>,
}

pub(crate) struct Worst<'a> {
    pub(crate) role: Option<Ranked<'a>>,
    pub(crate) open: Option<UnknownValue>,
}
