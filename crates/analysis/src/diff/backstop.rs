//! Changes that could bear on a workload, and whose effect is not worked out in full.
//!
//! Each leaves the verdict open unless a gain is shown, so that "not modelled" never becomes "same".

use std::collections::HashSet;
use std::hash::Hash;

use federant_core::Model;
use federant_core::member::Member;
use federant_core::model::{Grant, Grantee, Target};
use federant_core::setup::{
    DenyRule, GroupMembership, OrgPolicy, OrgRule, Overwrite, PartKind, Placement, Reach,
};

use super::changes::Changes;
use super::coverage::identity;
use crate::access::UnknownAnswer;

pub(super) fn add(this: &Model, other: &Model, changes: &mut Changes) {
    let (ours, theirs) = (this.setup(), other.setup());
    for part in only_in(&ours.unknown_parts, &theirs.unknown_parts, |part| &part.unknown.value) {
        let what = if let PartKind::Providers = part.kind { "a way in" } else { "access" };
        changes.leave_open(&part.unknown.span, what, part.unknown.clone());
    }
    let mut leave_open = |span, reason: String, remedy: &str| {
        changes.leave_open(span, "access", UnknownAnswer::beyond(reason, remedy));
    };
    // Either version of such a thing may be the wider one.
    for (first, second) in [(ours, theirs), (theirs, ours)] {
        for item in only_in(&first.uninterpreted, &second.uninterpreted, |it| it.digest) {
            leave_open(
                &item.span,
                format!("{} has changed, and its effect is not modelled", item.what),
                "review it",
            );
        }
    }
    for rule in only_in(&theirs.deny_rules, &ours.deny_rules, deny_rule) {
        if may_name_workloads(rule) {
            leave_open(
                &rule.span,
                "a deny rule is in only one of the versions".to_owned(),
                "review whom it stops",
            );
        }
    }

    let policy =
        |it: &OrgPolicy| (it.parent.value.clone(), it.constraint.clone(), it.rule.value.clone());
    let is_guard = |rule: Option<&OrgRule>| {
        rule.is_none_or(|rule| {
            *rule == OrgRule::Enforce(true) || matches!(rule, OrgRule::List { .. })
        })
    };
    let lifted = only_in(&theirs.org_policies, &ours.org_policies, policy)
        .filter(|it| is_guard(it.rule.known()));
    let loosened = only_in(&ours.org_policies, &theirs.org_policies, policy)
        .filter(|it| it.rule.known() != Some(&OrgRule::Enforce(true)));
    for policy in lifted.chain(loosened) {
        let reason = format!("the organization policy `{}` has changed", policy.constraint);
        leave_open(&policy.rule.span, reason, "review what it prevents");
    }

    let placed = |it: &Placement| (it.child.value.clone(), it.parent.value.clone());
    for placement in only_in(&ours.placements, &theirs.placements, placed) {
        let was_placed = theirs.placements.iter().any(|it| it.child.value == placement.child.value);
        let child = Target::named(&placement.child.shown());
        // A new project gains its folder's grants only in the sense that it comes to exist.
        let is_old = was_placed
            || other.targets().any(|it| *it == child || other.ancestors(it).contains(&child));
        if is_old && (was_placed || child.is_container()) {
            let reason = format!("{} has another parent, and inherits its grants", child.quoted());
            leave_open(&placement.parent.span, reason, "review the policies above it");
        }
    }

    let joined = |it: &GroupMembership| {
        (
            it.group.value.clone(),
            it.member.value.clone(),
            it.maybe_absent.clone().map(|it| it.value),
        )
    };
    for membership in only_in(&ours.group_memberships, &theirs.group_memberships, joined) {
        let may_hold_accounts = membership.member.known().is_none_or(|email| {
            email.ends_with(".gserviceaccount.com")
                || ours.group_memberships.iter().any(|it| it.group.known() == Some(email))
        });
        if may_hold_accounts {
            let reason = format!(
                "`{}` is in the group `{}` in only one of the versions, and a group may hold roles anywhere",
                membership.member.shown(),
                membership.group.shown()
            );
            leave_open(&membership.member.span, reason, "review the group's roles");
        }
    }

    for cluster in
        only_in(&ours.clusters, &theirs.clusters, |it| (&it.name.value, &it.workload_pool.value))
    {
        let pool = cluster.workload_pool.known();
        if this.bound_gke_pools().any(|member| pool.is_none_or(|pool| *pool == member.pool)) {
            let reason = format!(
                "the pods of `{}` get the identities of `{}`",
                cluster.name.shown(),
                cluster.workload_pool.shown()
            );
            leave_open(&cluster.workload_pool.span, reason, "review who can start pods there");
        }
    }

    let fought = |it: &Overwrite| {
        (it.target.clone(), Vec::from_iter(it.members.iter().map(|member| member.value.clone())))
    };
    for overwrite in only_in(&theirs.overwrites, &ours.overwrites, fought) {
        let reason =
            format!("`{}` removes members in only one of the versions", overwrite.remover.value);
        leave_open(&overwrite.remover.span, reason, "see `federant check`");
    }
}

/// The items of `first` whose keys `second` lacks.
fn only_in<'a, T, K: Eq + Hash>(
    first: &'a [T],
    second: &'a [T],
    key: impl Fn(&'a T) -> K,
) -> impl Iterator<Item = &'a T> {
    let known: HashSet<_> = second.iter().map(&key).collect();
    first.iter().filter(move |item| !known.contains(&key(item)))
}

fn deny_rule(rule: &DenyRule) -> impl Eq + Hash + use<'_> {
    (
        &rule.parent.value,
        rule.lists().map(|list| &list.value),
        rule.maybe_absent.as_ref().map(|it| &it.value),
    )
}

fn may_name_workloads(rule: &DenyRule) -> bool {
    let is_person = |text: &String| text.starts_with("principal://goog/subject/");
    rule.denied_principals.known().is_none_or(|principals| !principals.iter().all(is_person))
}

/// What a reader of the verdict should know that it leaves out.
pub(super) fn not_compared(old: &Model, new: &Model, unreached: usize) -> Vec<String> {
    let is_for_people = |model: &Model, grant: &Grant| match &grant.grantee {
        Grantee::Member(Member::Group(email)) => !model.lists_members_of(email),
        grantee => matches!(
            grantee,
            Grantee::Member(Member::Other) | Grantee::Unknown(Reach::Group | Reach::Other)
        ),
    };
    let changed = |this: &Model, other: &Model| {
        only_in(this.grants(), other.grants(), identity)
            .filter(|grant| is_for_people(this, grant))
            .count()
    };
    let grants = |count: usize| {
        if count == 1 { "1 changed grant".to_owned() } else { format!("{count} changed grants") }
    };
    let for_people = changed(new, old) + changed(old, new);
    let mut left_out = Vec::new();
    if for_people > 0 {
        left_out.push(format!(
            "{} to people, or to groups whose members no input lists",
            grants(for_people)
        ));
    }
    if unreached > 0 {
        left_out.push(format!("{} to accounts that no workload reaches", grants(unreached)));
    }
    left_out.push("whatever is granted outside these inputs".to_owned());
    left_out
}
