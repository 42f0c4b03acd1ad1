//! Finds the member that comes nearest to a federated caller.

use std::cmp::Reverse;

use federant_core::diagnostic::Code;
use federant_core::member::{Member, MemberError, Selector};
use federant_core::model::Grant;
use federant_core::names::PoolName;

use super::access::Access;
use crate::explain::answer::Diagnosis;
use crate::explain::caller::likeness;
use crate::explain::claims::{Missing, source_for};
use crate::explain::kept_out::HOLE;
use crate::explain::near_miss::{self, NearMiss};
use crate::explain::query::Exchange;
use crate::explain::words::sentence;

/// A member that was meant to be a federated one, read as far as it can be.
pub(super) struct Candidate<'a> {
    pub(super) grant: &'a Grant,
    pub(super) text: String,
    pub(super) error: Option<MemberError>,
    pub(super) pool: Option<PoolName>,
    selector: Option<Selector>,
}

/// How a member's value compares with the caller's.
pub(super) enum Comparison {
    Same,
    /// With the caller's value.
    Near(NearMiss, String),
    /// The caller has the value, but under this other key.
    UnderKey(String),
    /// A second attribute follows the first value.
    Chained,
    /// The provider does not map the key. This expression would give the member's value.
    Unmapped(Option<String>),
    /// The key is mapped from a claim that the token lacks. `true` if that is a misspelling, and the
    /// token has the member's value.
    Unset(bool),
    Unreadable,
    /// With the caller's value.
    Other(String),
}

/// What Google makes of a policy with an invalid member.
pub(super) const REFUSED: &str = "Google refuses such a policy, so the binding does not exist.";

pub(super) fn malformed(error: &MemberError) -> Diagnosis {
    let diagnosis = Diagnosis::mistake(Code::MalformedMember, "the member is malformed");
    diagnosis.detail(sentence(&error.to_string())).detail(REFUSED)
}

/// The federated members on the target, valid or not.
pub(super) fn candidates<'a>(access: &Access<'a>) -> Vec<Candidate<'a>> {
    // Most roles above an account were never meant to have anything to do with it.
    let is_meant = |grant: &&Grant| {
        let role = grant.role();
        let is_about_accounts =
            role.contains("iam.") || ["roles/owner", "roles/editor"].contains(&&*role);
        grant.target == access.target
            || !access.lacks_role(grant)
            || access.target.is_account() && is_about_accounts
    };
    let held = access.query.model.grants_on(&access.target).into_iter();
    let grants = held.filter(|held| held.unknown.is_none()).map(|held| held.grant);
    grants.filter(is_meant).filter_map(Candidate::read).collect()
}

/// A member that was meant for the caller comes before one for others; then one in the caller's pool;
/// then the one with the fewest faults; then the one most like the caller.
pub(super) fn nearest<'c, 'a>(
    access: &Access<'_>,
    exchange: &Exchange<'_>,
    candidates: &'c [Candidate<'a>],
) -> Option<(&'c Candidate<'a>, Comparison)> {
    let compared = candidates.iter().map(|candidate| (candidate, candidate.compare(exchange)));
    compared.min_by_key(|(candidate, comparison)| {
        let lacks_role = access.lacks_role(candidate.grant);
        let faults = [
            !matches!(comparison, Comparison::Same),
            candidate.error.is_some() || candidate.other_pool(exchange).is_some(),
            lacks_role,
        ];
        let likeness = match comparison {
            Comparison::Other(actual) => Some(likeness(actual, candidate.value())),
            _ => None,
        };
        let is_for_others = !comparison.is_meant_for_caller()
            || matches!(comparison, Comparison::Unreadable | Comparison::Unmapped(None));
        (
            (is_for_others, candidate.is_foreign(exchange)),
            (faults.into_iter().filter(|fault| *fault).count(), lacks_role),
            candidate.grant.target != access.target,
            Reverse(likeness),
        )
    })
}

impl<'a> Candidate<'a> {
    fn read(grant: &'a Grant) -> Option<Self> {
        let text = match &grant.member.value {
            _ if grant.is_workspace() => return None,
            Ok(text) => text.clone(),
            Err(unknown) => unknown.fragments.join(HOLE),
        };
        let error = match text.parse() {
            Ok(Member::Federated(_)) => None,
            Err(error) if grant.member.known().is_some() => Some(error),
            _ => return None,
        };
        let pool =
            text.find("projects/").and_then(|at| Some(PoolName::split_from(text.get(at..)?)?.0));
        // A pool's id may read like a selector, as `group` does.
        let rest =
            pool.as_ref().and_then(|pool| text.split_once(pool.as_str())).map_or(&*text, |it| it.1);
        let mut tails = rest.match_indices('/').filter_map(|(at, _)| rest.get(at + 1..));
        let selector = tails.find_map(Selector::parse);
        let is_federated = selector.is_some() || pool.is_some() || text.starts_with("principal");
        is_federated.then_some(Self { grant, text, error, pool, selector })
    }

    /// The mapped key that it selects on.
    pub(super) fn key(&self) -> Option<String> {
        self.selector.as_ref()?.key()
    }

    pub(super) fn value(&self) -> &str {
        self.selector.as_ref().and_then(Selector::value).unwrap_or_default()
    }

    pub(super) fn other_pool(&self, exchange: &Exchange<'_>) -> Option<&PoolName> {
        self.pool.as_ref().filter(|pool| *pool != exchange.provider.compiled.pool())
    }

    /// Whether it names another pool that exists, or well may, as against a slip in the pool's name.
    pub(super) fn is_foreign(&self, exchange: &Exchange<'_>) -> bool {
        let own = exchange.provider.compiled.pool();
        self.other_pool(exchange).is_some_and(|pool| {
            let is_unrelated = pool.project() != own.project() && pool.id() != own.id();
            exchange.model.pools().contains(pool) || is_unrelated && self.error.is_none()
        })
    }

    fn compare(&self, exchange: &Exchange<'_>) -> Comparison {
        let (Some(key), expected) = (self.key(), self.value()) else {
            return if self.selector.is_some() { Comparison::Same } else { Comparison::Unreadable };
        };
        let (own, others): (Vec<_>, Vec<_>) =
            exchange.values.iter().partition(|(mapped, _)| *mapped == key);
        let own = || own.iter().map(|(_, value)| value);
        let (caller, symbols) = (&exchange.caller, &exchange.model.setup().symbols);
        // A caller chooses its branch and the like, so only a value that names it counts here.
        let names_caller = || {
            !exchange.may_be_stranger(expected)
                && (own().next().is_none() || caller.is_singled_out_by(expected))
        };
        let under_key =
            others.iter().find(|(_, value)| value == expected && value.contains(['/', ':']));

        if own().any(|actual| symbols.could_equal(actual, expected)) {
            Comparison::Same
        } else if expected.contains("/attribute.") {
            Comparison::Chained
        } else if let Some((other, _)) = under_key.filter(|_| names_caller()) {
            Comparison::UnderKey(other.clone())
        } else if let Some(near) = own().find_map(|it| {
            Some(Comparison::Near(near_miss::whole(caller, it, expected)?, it.clone()))
        }) {
            near
        } else if let Some(nearest) = own().max_by_key(|actual| likeness(actual, expected)) {
            Comparison::Other(nearest.clone())
        } else if exchange.mapped_keys().any(|mapped| mapped == key) {
            let misspelt = Missing::in_mapping(exchange, &key).and_then(|missing| missing.meant);
            Comparison::Unset(misspelt.is_some() && source_for(exchange, &key, expected).is_some())
        } else {
            Comparison::Unmapped(source_for(exchange, &key, expected))
        }
    }
}

impl Comparison {
    pub(super) fn is_meant_for_caller(&self) -> bool {
        !matches!(self, Self::Other(_) | Self::Unset(false))
    }
}
