//! What is gained other than by a token at a provider: by the accounts that workloads can become,
//! by GKE's pods, and by parties outside the inputs.

use std::collections::{HashMap, HashSet};

use federant_core::member::{GkeMember, GkeSelector, Member};
use federant_core::model::{Grant, Grantee, Held, Known, Target, any, both, unless};
use federant_core::roles::Permission;
use federant_core::setup::{PartKind, Reach, Setting, Unknown, UnknownValue};
use federant_core::{Model, Time};
use rustc_hash::FxHashMap;

use super::changes::{Change, Changes};
use super::coverage::{circumstances, has_right, identity, scopes};
use crate::access::{Analysis, Right, UnknownAnswer, rights};
use crate::solver::Set;
use crate::spread::{Node, Spread, Step, Walk};
use crate::who::Route;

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

/// Grants of the other version, by their targets.
type Candidates<'c> = HashMap<&'c Target, Vec<Held<'c>>>;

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
            let Some((right, is_gained)) = self.gained(&held, &by_target(self.alike(grant))) else {
                continue;
            };
            let is_public = matches!(
                grant.grantee,
                Grantee::Member(Member::AllUsers | Member::AllAuthenticatedUsers)
            );
            let why = match (&grant.grantee, grant.federated()) {
                _ if grant.gke().is_some() || is_public => {
                    for route in analysis.routes_by(entry, &|_| Ok(Set::ALL)) {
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

    /// The grants of the other version whose members take in all that this one's does.
    fn alike(&self, grant: &Grant) -> Vec<Held<'_>> {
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
        let unknown = self
            .other
            .grants_to_unknown_members()
            .filter(|it| it.member.value == grant.member.value);
        let grants = members.iter().flat_map(|member| self.other.grants_to(member)).chain(unknown);
        grants.map(|grant| Held { grant, unknown: None }).collect()
    }

    /// What each account, or other node that a workload reaches, holds now and did not before.
    fn reached_nodes(&mut self, new: &HashSet<usize>) {
        let spread = self.analysis.spread();
        let mut had = None;
        for (node, route, from) in reached(self.analysis) {
            let candidates = self.before.held_by(&node);
            let was_held: HashSet<_> = candidates
                .iter()
                .map(|it| (identity(it.grant), it.unknown.as_ref().map(|it| &it.value)))
                .collect();
            let mut held = spread.held_by(&node);
            held.retain(|it| {
                !was_held.contains(&(identity(it.grant), it.unknown.as_ref().map(|it| &it.value)))
            });
            drop(was_held);
            let candidates = by_target(candidates);
            for held in &held {
                self.used.insert(held.grant.id);
                let is_idle =
                    matches!(self.analysis.model.is_disabled(&held.grant.target), Ok(true));
                let Some((right, is_gained)) = self.gained(held, &candidates).filter(|_| !is_idle)
                else {
                    continue;
                };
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
            let (Some(account), Some((from, grant))) = (node.account(), from) else { continue };
            let had = had.get_or_insert_with(|| all_reached(self.other, &self.before));
            let is_new_grant = grant.is_some_and(|id| new.contains(&id));
            if !had.contains(&node)
                && had.contains(&from)
                && !is_new_grant
                && !self.changes.has_shown(account)
            {
                self.report_account(&route, account);
            }
        }
    }

    /// The first right of a grant that no candidate gives, and whether that is certain.
    fn gained(&self, held: &Held<'_>, candidates: &Candidates<'_>) -> Option<(Right, Known)> {
        let (this, grant) = (self.analysis.model, held.grant);
        let scopes = scopes(self.other, &grant.target);
        let candidates = || scopes.iter().filter_map(|scope| candidates.get(scope)).flatten();
        let mut uncertain = None;
        for right in rights(grant) {
            let covered = any(candidates().map(|candidate| {
                both(
                    has_right(this, candidate.grant, &right),
                    is_in_force_whenever(candidate, held),
                )
            }));
            match both(covered.map(|is| !is), self.is_in_force(held)) {
                Ok(true) => return Some((right, Ok(true))),
                Ok(false) => {}
                Err(unknown) => uncertain = uncertain.or(Some((right, Err(unknown)))),
            }
        }
        uncertain
    }

    /// A condition is there to hold for some requests, unless it is known not to hold today.
    fn is_in_force(&self, Held { grant, unknown }: &Held<'_>) -> Known {
        let holds = grant.terms.condition_holds(&grant.target, self.analysis.now);
        match &grant.terms.condition {
            Some(condition)
                if matches!(holds, Ok(false)) || grant.terms.compiled_condition().is_none() =>
            {
                Err(depends_on(condition))
            }
            _ => unless(unknown.clone().or_else(|| grant.unknowns().next()).as_ref()),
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

    fn report_account(&mut self, route: &Route, account: &Target) {
        self.push(route.clone(), account, None);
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

/// Whether `candidate` is in force whenever `held` is.
fn is_in_force_whenever(candidate: &Held<'_>, held: &Held<'_>) -> Known {
    let (theirs, ours) = (circumstances(candidate.grant), circumstances(held.grant));
    let unknown = |held: &Held<'_>| held.unknown.clone().map(|unknown| unknown.value);
    if theirs == ours && unknown(candidate) == unknown(held) {
        return Ok(true);
    }
    unless(candidate.unknown.clone().or_else(|| candidate.grant.unknowns().next()).as_ref())?;
    match (&candidate.grant.terms.condition, &held.grant.terms.condition) {
        (None, _) => Ok(true),
        (Some(_), None) => Ok(false),
        (Some(_), Some(ours)) => Err(depends_on(ours)),
    }
}

fn depends_on(condition: &Setting<String>) -> UnknownValue {
    let cause = format!("it depends on the binding's condition `{}`", condition.shown());
    condition.span.holding(Unknown::new(cause, "review that condition"))
}

fn by_target(held: Vec<Held<'_>>) -> Candidates<'_> {
    let mut by_target = Candidates::new();
    held.into_iter().for_each(|held| by_target.entry(&held.grant.target).or_default().push(held));
    by_target
}

/// The node before a route's last, and the id of the grant between them.
type LastStep = Option<(Node, Option<usize>)>;

/// Each node that a workload reaches, with one route to it. A certain route is preferred.
fn reached(analysis: &Analysis<'_>) -> Vec<(Node, Route, LastStep)> {
    let spread = analysis.spread();
    let mut best = FxHashMap::<Node, usize>::default();
    let mut found = Vec::<(Node, Route, LastStep)>::new();
    for entry in analysis.entries() {
        let steps = spread.steps_by(entry.grant);
        let is_settled = |node: &Node| {
            best.get(node).and_then(|at| found.get(*at)).is_some_and(|it| it.1.unknown.is_none())
        };
        if steps.iter().all(|step| is_settled(&step.to)) {
            continue;
        }
        let routes = analysis.routes_by(entry, &|_| Ok(Set::ALL)).into_iter().map(|mut route| {
            let is_nameless = route.outside && !route.strangers && entry.grant.gke().is_none();
            match (route.witness.is_some(), is_nameless) {
                (true, _) => route.unknown = None,
                (_, true) => drop(
                    route
                        .unknown
                        .get_or_insert(format!("it depends on {}", route.who.join(" or "))),
                ),
                _ => {}
            }
            route
        });
        let Some(first) = routes.min_by_key(|route| route.unknown.is_some()) else { continue };
        let is_better = |node: &Node, is_certain: bool| {
            !best.contains_key(node) || (is_certain && !is_settled(node))
        };
        let walk = Walk::new(spread, steps, |it| {
            is_better(&it.step.to, first.unknown.is_none() && it.unknown.is_none())
        });
        let mut better = Vec::new();
        for arrival in &walk.arrivals {
            if is_better(&arrival.step.to, first.unknown.is_none() && arrival.unknown.is_none()) {
                let last = walk
                    .before(arrival)
                    .map(|it| (it.step.to.clone(), arrival.step.grant.map(|it| it.id)));
                better.push((arrival.step.to.clone(), first.continued(&walk, arrival), last));
            }
        }
        for item in better {
            match best.get(&item.0).and_then(|at| found.get_mut(*at)) {
                Some(worse) => *worse = item,
                None => {
                    best.insert(item.0.clone(), found.len());
                    found.push(item);
                }
            }
        }
    }
    found
}

/// All that any member could reach, whether or not a token matches it.
fn all_reached<'a>(model: &'a Model, spread: &Spread<'a>) -> HashSet<Node> {
    let is_entry = |grant: &&Grant| match &grant.grantee {
        Grantee::Member(Member::ServiceAccount(email)) => model.account(email).is_none(),
        _ => grant.may_be_for_workloads(),
    };
    let first = model.grants().iter().filter(is_entry).flat_map(|grant| spread.steps_by(grant));
    Walk::new(spread, first.collect(), |_| true).arrivals.into_iter().map(|it| it.step.to).collect()
}
