//! Differences that no provider shows: grants from one account to another, and what is not known.

use std::collections::{BTreeSet, HashSet};

use federant_core::member::{FederatedMember, Selector};
use federant_core::setup::PartKind;

use super::{Change, Excess};
use crate::Analysis;
use crate::access::{Grant, Grantee, Graph, UnknownAnswer};
use crate::who::{Reach, Witnesses};

pub(super) fn add(this: &Graph<'_>, other: &Graph<'_>, excess: &mut Excess) {
    let known_parts: HashSet<_> =
        other.setup.unknown_parts.iter().map(|part| &part.unknown.value).collect();
    for part in
        this.setup.unknown_parts.iter().filter(|part| !known_parts.contains(&part.unknown.value))
    {
        let what = if let PartKind::Providers = part.kind { "a way in" } else { "access" };
        excess.leave_open(&part.unknown.span, what, part.unknown.clone());
    }

    let before: HashSet<_> =
        other.grants.iter().filter(|grant| !grant.is_off()).flat_map(terms).collect();
    let is_new =
        |grant: &Grant<'_>| !grant.is_off() && terms(grant).any(|terms| !before.contains(&terms));
    let hidden_providers = this
        .setup
        .unknown_parts
        .iter()
        .find(|part| !matches!(part.kind, PartKind::Bindings { .. }));
    let mut links = Vec::new();
    for grant in this.grants.iter().filter(|grant| is_new(grant)) {
        let what = format!("access to {}", grant.target);
        match &grant.grantee {
            Grantee::Account(_) if grant.impersonates() => links.push(grant),
            Grantee::Account(_) if let Some(why) = this.unknown_role(grant) => {
                excess.leave_open(grant.span, what, why)
            }
            _ if let Some(unknown) = grant.unknown_member() => {
                excess.leave_open(grant.span, what, unknown.clone());
            }
            Grantee::Federated(member) if this.is_elsewhere(&member.pool) => {
                let reason = format!("no input declares the pool `{}`", member.pool.id());
                excess.leave_open(
                    grant.span,
                    what,
                    UnknownAnswer::beyond(reason, "add the input that declares it"),
                );
            }
            // A provider that could not be read may admit tokens that no known one does.
            Grantee::Federated(member) if let Some(part) = hidden_providers => {
                let whole_pool =
                    FederatedMember { selector: Selector::WholePool, ..member.clone() };
                if is_new(&grant.given_to(Grantee::Federated(whole_pool))) {
                    excess.leave_open(grant.span, what, part.unknown.clone());
                }
            }
            _ => {}
        }
    }
    if !links.is_empty() {
        new_links(this, &links, excess);
    }
}

/// A new grant from one account to another is a gain for whoever can act as the first.
fn new_links(this: &Graph<'_>, links: &[&Grant<'_>], excess: &mut Excess) {
    let reachable = Analysis::new(this.setup, this.policy, this.now).who(Witnesses::Keep);
    let mut shown = BTreeSet::new();
    for link in links {
        let Grantee::Account(holder) = &link.grantee else { continue };
        let found = reachable
            .iter()
            .find(|found| found.target.is_account() && *found.target.name == **holder);
        let reaches = || {
            found.into_iter().flat_map(|found| &found.reached_by).filter(|reach| reach.can_go_on)
        };
        let what = format!("access to {}", link.target);
        let is_plain = link.condition().is_none() && link.unknowns().next().is_none();
        let is_sure =
            |reach: &&Reach| is_plain && (reach.through.is_empty() || reach.conditions.is_empty());
        match reaches().filter(is_sure).find_map(|reach| Some((reach, reach.witness.clone()?))) {
            _ if *link.target.name == **holder || shown.contains(&link.target) => {}
            Some((reach, witness)) => {
                shown.insert(link.target.clone());
                excess.push(Change {
                    target: Some(link.target.clone()),
                    who: reach.who.clone(),
                    provider: reach.provider.clone().unwrap_or_default(),
                    through: reach.through.iter().chain([holder]).cloned().collect(),
                    span: link.span.clone(),
                    witness: *witness,
                });
            }
            None if reaches().next().is_none() => {}
            None => {
                let reason = format!(
                    "it depends on who can act as {holder}, and on the bindings' conditions"
                );
                excess.leave_open(
                    link.span,
                    what,
                    UnknownAnswer::beyond(reason, "see `federant who`"),
                );
            }
        }
    }
}

/// Equal for two grants only if they surely give the same.
fn terms<'g>(grant: &'g Grant<'_>) -> impl Iterator<Item = impl Eq + std::hash::Hash + use<>> + 'g {
    let member = match &grant.grantee {
        Grantee::Unknown(unknown) | Grantee::UnknownAccount(unknown) => Err(unknown.value.clone()),
        Grantee::Federated(member) => Ok(member.to_string()),
        _ => Ok(grant.member()),
    };
    let unknowns: Vec<_> = grant.unknowns().map(|unknown| unknown.value).collect();
    let condition = grant.condition().and_then(|condition| condition.known().cloned());
    grant.rights().into_iter().map(move |right| {
        (grant.target.clone(), right, member.clone(), condition.clone(), unknowns.clone())
    })
}
