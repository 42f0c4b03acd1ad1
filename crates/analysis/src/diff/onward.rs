//! What is gained other than by a token at a provider: by the accounts that workloads can become,
//! by GKE's pods, and by parties outside the inputs.

use std::collections::HashSet;

use federant_core::member::Member;
use federant_core::model::{Grant, Grantee, Held, Known, Target};
use federant_core::roles::Permission;
use federant_core::setup::{PartKind, Reach};
use federant_core::{Model, Time};

use super::changes::{Change, Changes};
use super::coverage::identity;
use super::earlier::Earlier;
use super::reached::{Reached, all_reached, reached};
use crate::access::{Analysis, Right, UnknownAnswer};
use crate::spread::{Spread, Step};
use crate::who::Route;
use crate::who::{Detail, Question};

/// Returns how many new grants are for accounts that no workload reaches.
pub(super) fn add(this: &Model, other: &Model, now: Time, changes: &mut Changes) -> usize {
    let known: HashSet<_> = other.grants().iter().map(identity).collect();
    let new: HashSet<_> =
        this.grants().iter().filter(|it| !known.contains(&identity(it))).map(|it| it.id).collect();
    let is_idle = |model: &Model| {
        model.grants().iter().all(|it| it.federated().is_some() && it.target.is_account())
    };
    let needs_walk = !is_idle(this)
        || this.grants().iter().any(|it| new.contains(&it.id) && may_be_outside(this, it));
    if !needs_walk {
        return 0;
    }
    let (analysis, before) = (Analysis::new(this, now), Spread::new(other, now));
    let mut onward = Onward { analysis: &analysis, before, other, changes, used: HashSet::new() };
    onward.parties(&new);
    onward.reached_nodes(&new);

    let is_for_account =
        |grant: &Grant| matches!(grant.grantee, Grantee::Member(Member::ServiceAccount(_)));
    new.iter()
        .filter(|id| !onward.used.contains(id) && is_for_account(analysis.grant(**id)))
        .count()
}

/// Whether a federated member may take in tokens of a provider that the inputs do not show.
fn may_be_outside(model: &Model, grant: &Grant) -> bool {
    let mut parts = model.setup().unknown_parts.iter();
    grant.federated().is_some_and(|member| model.is_outside(&member.pool))
        || parts.any(|part| {
            !matches!(part.kind, PartKind::Bindings { .. } | PartKind::ResourceBindings)
        })
}

struct Onward<'o, 'a> {
    analysis: &'o Analysis<'a>,
    before: Spread<'o>,
    other: &'o Model,
    changes: &'o mut Changes,
    /// The grants that someone was found to hold.
    used: HashSet<usize>,
}

impl<'a> Onward<'_, 'a> {
    /// New grants to members that are not compared token by token.
    fn parties(&mut self, new: &HashSet<usize>) {
        let (analysis, this) = (self.analysis, self.analysis.model);
        for entry in analysis.entries() {
            let grant = entry.grant;
            let is_by_token = grant.federated().is_some() && !may_be_outside(this, grant);
            // An outside account may hold an old grant anew, by joining a group. The backstop has that.
            if !new.contains(&grant.id)
                || is_by_token
                || matches!(this.is_disabled(&grant.target), Ok(true))
            {
                continue;
            }
            self.used.insert(grant.id);
            let held = Held { grant, unknown: None };
            let earlier = Earlier::for_member_of(grant, this, self.other);
            let Some((right, is_gained)) = earlier.first_gain(&held, None, analysis.now) else {
                continue;
            };
            let is_public = matches!(
                grant.grantee,
                Grantee::Member(Member::AllUsers | Member::AllAuthenticatedUsers)
            );
            let why = match (&grant.grantee, grant.federated()) {
                _ if grant.gke().is_some() || is_public => {
                    for route in
                        analysis.routes_by(entry, &mut Question::new(Detail::Witnesses, None))
                    {
                        self.report(
                            &route,
                            grant,
                            (&right, is_gained.clone()),
                            &analysis.spread().steps_by(grant),
                        );
                    }
                    continue;
                }
                _ if let Err(member) = grant.member.get() => member.into(),
                (_, Some(member)) if this.is_outside(&member.pool) => UnknownAnswer::beyond(
                    format!("no input declares the pool `{}`", member.pool.id()),
                    "add the input that declares it",
                ),
                (_, Some(_)) => {
                    let mut parts = this.setup().unknown_parts.iter();
                    let Some(part) = parts.find(|it| {
                        !matches!(it.kind, PartKind::Bindings { .. } | PartKind::ResourceBindings)
                    }) else {
                        continue;
                    };
                    part.unknown.clone().into()
                }
                _ => UnknownAnswer::beyond(
                    format!("no input says who can act as `{}`", grant.member.shown()),
                    "add the input that declares it, or review who can",
                ),
            };
            self.changes.leave_target_open(&grant.member.span, &grant.target, why);
        }
        // A group of unknown name may be one that holds an account.
        let unnamed = this
            .grants_to_unknown_members()
            .filter(|it| matches!(it.grantee, Grantee::Unknown(Reach::Group)));
        for grant in
            unnamed.filter(|it| new.contains(&it.id) && !this.setup().group_memberships.is_empty())
        {
            if let Err(member) = grant.member.get() {
                self.changes.leave_target_open(&grant.member.span, &grant.target, member);
            }
        }
    }

    /// What each account, or other node that a workload reaches, holds now and did not before.
    fn reached_nodes(&mut self, new: &HashSet<usize>) {
        let spread = self.analysis.spread();
        let mut had = None;
        for Reached { node, route, last_step } in reached(self.analysis) {
            let mut candidates = self.before.held_by(&node);
            let was_held: HashSet<_> = candidates
                .iter()
                .map(|it| (identity(it.grant), it.unknown.as_ref().map(|it| &it.value)))
                .collect();
            let mut held = spread.held_by(&node);
            held.retain(|it| {
                !was_held.contains(&(identity(it.grant), it.unknown.as_ref().map(|it| &it.value)))
            });
            drop(was_held);
            if node.account().is_some() {
                let public = [Member::AllUsers, Member::AllAuthenticatedUsers];
                let grants = public.iter().flat_map(|member| self.other.grants_to(member));
                candidates.extend(grants.map(|grant| Held { grant, unknown: None }));
            } else {
                // A pool's grant on an account is no gain to whoever edits the pool as that account.
                held.retain(|it| {
                    !route.through.iter().any(|email| email == it.grant.target.name())
                });
            }
            let earlier = Earlier::new(candidates, self.analysis.model, self.other);
            for held in &held {
                self.used.insert(held.grant.id);
                let is_idle =
                    matches!(self.analysis.model.is_disabled(&held.grant.target), Ok(true));
                let gain = earlier.first_gain(held, node.account(), self.analysis.now);
                let Some((right, is_gained)) = gain.filter(|_| !is_idle) else { continue };
                let steps = spread.steps_from(&node);
                let own: Vec<_> = steps
                    .iter()
                    .filter(|it| it.grant.is_some_and(|it| it.id == held.grant.id))
                    .cloned()
                    .collect();
                let mut route = route.clone();
                route.through.extend(node.account().map(Target::to_string));
                self.report(&route, held.grant, (&right, is_gained), &own);
            }

            // An account can come within reach with no new grant: it is new or enabled, or a guard is gone.
            let (Some(account), Some((from, grant))) = (node.account(), last_step) else {
                continue;
            };
            let had = had.get_or_insert_with(|| all_reached(self.other, &self.before));
            let is_new_grant = grant.is_some_and(|id| new.contains(&id));
            if !had.contains(&node)
                && had.contains(&from)
                && !is_new_grant
                && !self.changes.has_shown(account)
            {
                self.push(route, account, None);
            }
        }
    }

    fn report(
        &mut self,
        route: &Route,
        grant: &Grant,
        (right, is_gained): (&Right, Known),
        opened: &[Step<'_>],
    ) {
        let (target, span) = (&grant.target, &grant.member.span);
        if let Err(unknown) = is_gained {
            return self.changes.leave_target_open(span, target, unknown);
        }
        let holder = route.through.last().map_or("the workload".to_owned(), |it| format!("`{it}`"));
        let abilities =
            Step::abilities(opened).into_iter().map(|it| format!("with it, {holder} can {it}"));
        let is_token =
            target.is_account() && right.token_permission() == Some(Permission::GetAccessToken);
        let right = match right {
            _ if is_token => None,
            Right::Permission(name) if grant.terms.listed_permissions().is_some() => {
                Some(name.clone())
            }
            _ => Some(grant.role()),
        };
        let mut route = Route { span: span.clone(), ..route.clone() };
        route.steps.extend(abilities.filter(|_| !is_token));
        self.push(route, target, right);
    }

    fn push(&mut self, route: Route, target: &Target, right: Option<String>) {
        let Route { who, provider, through, steps, span, witness, unknown, .. } = route;
        match unknown {
            Some(why) => {
                let why = UnknownAnswer::beyond(why, "see `federant who`");
                self.changes.leave_target_open(&span, target, why);
            }
            None => {
                let (target, witness) = (Some(target.clone()), witness.map(|witness| *witness));
                self.changes.push(Change {
                    target,
                    right,
                    who,
                    provider,
                    through,
                    steps,
                    span,
                    witness,
                });
            }
        }
    }
}
