//! What an account or a member held in the other version, and what a grant adds to that.

use std::collections::HashMap;

use federant_core::member::{GkeMember, GkeSelector, Member};
use federant_core::model::{Grant, Grantee, Held, Known, Principal, Target, any, both, unless};
use federant_core::setup::Unknown;
use federant_core::{Model, Time};

use super::coverage::{applies_to, circumstances, has_right, is_kept, may_have_moved_down, scopes};
use crate::access::{Right, rights};
use crate::spread::depends_on;

/// The grants of one holder in the other version.
pub(super) struct Earlier<'m> {
    this: &'m Model,
    other: &'m Model,
    by_target: HashMap<&'m Target, Vec<Held<'m>>>,
    /// Those that may apply to more than the inputs show.
    moved: Vec<Held<'m>>,
}

impl<'m> Earlier<'m> {
    pub(super) fn new(grants: Vec<Held<'m>>, this: &'m Model, other: &'m Model) -> Self {
        let moved =
            grants.iter().filter(|it| may_have_moved_down(this, it.grant)).cloned().collect();
        let mut by_target = HashMap::<_, Vec<_>>::new();
        for held in grants {
            by_target.entry(&held.grant.target).or_default().push(held);
        }
        Self { this, other, by_target, moved }
    }

    /// The grants whose members take in all that the member of `grant` does.
    pub(super) fn for_member_of(grant: &Grant, this: &'m Model, other: &'m Model) -> Self {
        let members = members_including(grant);
        let by_name = members.iter().flat_map(|member| other.grants_to(member));
        let unnamed =
            other.grants_to_unknown_members().filter(|it| it.member.value == grant.member.value);
        let mut grants: Vec<_> =
            by_name.chain(unnamed).map(|grant| Held { grant, unknown: None }).collect();

        if let Some(GkeMember { pool, selector: GkeSelector::Uid(uid) }) = grant.gke() {
            let cause = format!("no input says which Kubernetes account has the UID `{uid}`");
            let unknown = grant.member.span.holding(Unknown::new(cause, "review it"));
            let is_replaced = |it: &&Grant| {
                it.gke().is_some_and(|member| {
                    member.pool == *pool && !matches!(member.selector, GkeSelector::Uid(_))
                }) && !is_kept(this, it)
            };
            let replaced = other.own_grants(&grant.target).filter(is_replaced);
            grants.extend(replaced.map(|grant| Held { grant, unknown: Some(unknown.clone()) }));
        }
        Self::new(grants, this, other)
    }

    /// The first right of a grant that none of these gives, and whether that is certain. `account`
    /// is the holder, if that is an account.
    pub(super) fn first_gain(
        &self,
        held: &Held<'_>,
        account: Option<&Target>,
        now: Time,
    ) -> Option<(Right, Known)> {
        let mut uncertain = None;
        for right in rights(held.grant) {
            if right.token_permission().is_some() && held.grant.terms.never_holds_on_accounts() {
                continue;
            }
            let is_usable = both(is_in_force(held, now), self.is_not_denied(held, &right, account));
            match both(self.gives(held, &right).map(|is| !is), is_usable) {
                Ok(true) => return Some((right, Ok(true))),
                Ok(false) => {}
                Err(unknown) => uncertain = uncertain.or(Some((right, Err(unknown)))),
            }
        }
        uncertain
    }

    /// Whether one of these gives a right wherever and whenever `held` does.
    fn gives(&self, held: &Held<'_>, right: &Right) -> Known {
        let target = &held.grant.target;
        let scopes = scopes(self.other, target);
        let above = scopes.iter().filter_map(|scope| self.by_target.get(scope)).flatten();
        any(above.chain(&self.moved).map(|earlier| {
            let applies = applies_to(self.this, self.other, earlier.grant, target);
            let has_it = both(applies, has_right(self.this, earlier.grant, right));
            both(has_it, is_in_force_whenever(earlier, held))
        }))
    }

    /// A denied grant is not certainly idle, since it takes effect as soon as the rule is lifted.
    fn is_not_denied(&self, held: &Held<'_>, right: &Right, account: Option<&Target>) -> Known {
        let (Right::Permission(permission), Some(account)) = (right, account) else {
            return Ok(true);
        };
        let principal = Principal::Account(account.name());
        let denial = self.this.denial(principal, &held.grant.target, permission)?;
        denial.map_or(Ok(true), |rule| {
            let cause = format!("only a deny rule keeps {} from `{permission}`", account.quoted());
            Err(rule.span.holding(Unknown::new(cause, "review why it is granted")))
        })
    }
}

/// The member of a grant, and the wider ones that it is part of.
fn members_including(grant: &Grant) -> Vec<Member> {
    let mut members = vec![Member::AllUsers];
    if let Grantee::Member(member) = &grant.grantee {
        members.push(member.clone());
    }
    if let Some(member) = grant.federated() {
        members.push(Member::Federated(member.whole_pool()));
    }
    if let Some(GkeMember { pool, selector }) = grant.gke() {
        let within = |selector| Member::Gke(GkeMember { pool: pool.clone(), selector });
        members.push(within(GkeSelector::WholePool));
        if let GkeSelector::ServiceAccount { namespace, .. } = selector {
            members.push(within(GkeSelector::Namespace(namespace.clone())));
        }
    }
    members
}

/// A condition is there to hold for some requests, unless it is known not to hold today.
fn is_in_force(Held { grant, unknown }: &Held<'_>, now: Time) -> Known {
    let terms = &grant.terms;
    if let Some(condition) = &terms.condition
        && (terms.compiled_condition().is_none()
            || matches!(terms.condition_holds(&grant.target, now), Ok(false)))
    {
        return Err(depends_on(condition));
    }
    unless(unknown.clone().or_else(|| grant.unknowns().next()).as_ref())
}

/// Whether `earlier` is in force whenever `held` is.
fn is_in_force_whenever(earlier: &Held<'_>, held: &Held<'_>) -> Known {
    let unknown = |held: &Held<'_>| held.unknown.clone().map(|unknown| unknown.value);
    if circumstances(earlier.grant) == circumstances(held.grant)
        && unknown(earlier) == unknown(held)
    {
        return Ok(true);
    }
    unless(earlier.unknown.clone().or_else(|| earlier.grant.unknowns().next()).as_ref())?;
    match (&earlier.grant.terms.condition, &held.grant.terms.condition) {
        (None, _) => Ok(true),
        (Some(_), None) => Ok(false),
        (Some(_), Some(ours)) => Err(depends_on(ours)),
    }
}
