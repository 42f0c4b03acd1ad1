//! How near a member comes to the caller.

use std::cmp::Reverse;

use federant_core::member::{FederatedMember, Member, MemberError, Selector};
use federant_core::names::PoolName;

use super::narrow::{keeps_strangers_out, source};
use crate::explain::Case;
use crate::explain::caller::likeness;
use crate::explain::slips::{self, Slip};

/// A member that was meant to be a federated one, read as far as it can be.
pub(super) struct Reading<'a> {
    pub(super) text: &'a str,
    pub(super) error: Option<MemberError>,
    pub(super) pool: Option<PoolName>,
    selector: Option<Selector>,
}

impl<'a> Reading<'a> {
    pub(super) fn of(text: &'a str) -> Option<Self> {
        let error = match text.parse() {
            Ok(Member::Federated(FederatedMember { pool, selector })) => {
                return Some(Self {
                    text,
                    error: None,
                    pool: Some(pool),
                    selector: Some(selector),
                });
            }
            Ok(_) => return None,
            Err(error) => error,
        };
        let pool =
            text.find("projects/").and_then(|at| Some(PoolName::split_from(text.get(at..)?)?.0));
        let mut tails = text.match_indices('/').filter_map(|(at, _)| text.get(at + 1..));
        let selector = tails.find_map(Selector::parse);
        let is_federated = selector.is_some() || pool.is_some() || text.starts_with("principal");
        is_federated.then_some(Self { text, error: Some(error), pool, selector })
    }

    /// The mapped key that it selects on.
    pub(super) fn key(&self) -> Option<String> {
        self.selector.as_ref()?.key()
    }

    pub(super) fn value(&self) -> Option<&str> {
        match self.selector.as_ref()? {
            Selector::Subject(value)
            | Selector::Group(value)
            | Selector::Attribute { value, .. } => Some(value),
            Selector::WholePool => None,
        }
    }

    /// Whether making it work would let in no stranger.
    pub(super) fn is_safe(&self, case: &Case<'_>) -> bool {
        self.value().is_some_and(|value| keeps_strangers_out(case, value))
    }
}

pub(super) struct Fit {
    pub(super) value: Value,
    /// Whether its form or its pool is wrong.
    is_flawed: bool,
    /// Whether it names another pool that exists, or well may.
    pub(super) is_foreign: bool,
}

/// How the member's value compares with the caller's.
pub(super) enum Value {
    Same,
    Slip(Slip, String),
    /// The caller has the value, but under this other key.
    Misfiled(String),
    /// A second attribute follows the first value.
    Chained,
    /// The provider does not map the key. This expression would give the member's value.
    Unmapped(Option<String>),
    /// The key is mapped from a claim that the token lacks.
    Unset,
    Unreadable,
    Other(String, (usize, usize)),
}

impl Fit {
    pub(super) fn of(case: &Case<'_>, reading: &Reading<'_>) -> Self {
        let other_pool = reading.pool.as_ref().filter(|pool| *pool != case.provider.pool());
        Self {
            value: Value::of(case, reading),
            is_flawed: reading.error.is_some() || other_pool.is_some(),
            is_foreign: other_pool.is_some_and(|pool| {
                let own = case.provider.pool();
                let is_unrelated = pool.project() != own.project() && pool.id() != own.id();
                case.catalog.pools.contains_key(pool) || is_unrelated && reading.error.is_none()
            }),
        }
    }

    pub(super) fn is_meant_for_caller(&self) -> bool {
        !matches!(self.value, Value::Other(..) | Value::Unset)
    }

    /// The least is the nearest.
    pub(super) fn rank(&self, role_is_wrong: bool, inherited: bool) -> impl Ord + Copy + use<> {
        let (distance, likeness) = match self.value {
            Value::Same => (0, None),
            Value::Slip(..) | Value::Misfiled(_) | Value::Chained | Value::Unmapped(Some(_)) => {
                (1, None)
            }
            Value::Unreadable | Value::Unmapped(None) | Value::Unset => (4, None),
            Value::Other(_, likeness) => (4, Some(likeness)),
        };
        // Of members for others, one that shares a good deal with the caller says most.
        let distance = distance + usize::from(likeness.is_some_and(|(front, _)| front < 3));
        let distance = distance
            + usize::from(self.is_flawed)
            + usize::from(role_is_wrong)
            + 2 * usize::from(self.is_foreign);
        (distance, role_is_wrong, inherited, Reverse(likeness))
    }
}

impl Value {
    fn of(case: &Case<'_>, reading: &Reading<'_>) -> Self {
        let (Some(key), Some(expected)) = (reading.key(), reading.value()) else {
            return if reading.selector.is_some() { Self::Same } else { Self::Unreadable };
        };
        let (actual, others): (Vec<_>, Vec<_>) =
            case.values.iter().partition(|(mapped, _)| *mapped == key);
        let actual = || actual.iter().map(|(_, value)| value);
        let slip = || actual().find_map(|it| Some((slips::whole(&case.caller, it, expected)?, it)));
        // A caller chooses its branch and the like, so only an identifying value counts as
        // misfiled.
        let is_identifying = || {
            case.caller.is_pinned_by(expected) || !case.shares_issuer() && actual().next().is_none()
        };
        let misfiled = others
            .iter()
            .find(|(_, value)| value == expected && value.contains(['/', ':']) && is_identifying());
        let is_mapped = case.provider.mappings().any(|(mapped, _)| mapped == key);

        if actual().any(|actual| actual == expected) {
            Self::Same
        } else if chain(expected).len() > 1 {
            Self::Chained
        } else if let Some((other, _)) = misfiled {
            Self::Misfiled(other.clone())
        } else if let Some((slip, actual)) = slip() {
            Self::Slip(slip, actual.clone())
        } else if let Some(nearest) = actual().max_by_key(|actual| likeness(actual, expected)) {
            Self::Other(nearest.clone(), likeness(nearest, expected))
        } else if is_mapped {
            Self::Unset
        } else {
            Self::Unmapped(source(case, &key, expected))
        }
    }
}

/// `a/attribute.x/b` as `a` and `x/b`.
pub(super) fn chain(value: &str) -> Vec<&str> {
    value.split("/attribute.").collect()
}
