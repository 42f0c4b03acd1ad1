//! Routes through the graph: the certain ones first, and of those the shortest.

use std::collections::VecDeque;

use federant_core::model::{Grant, Target};
use federant_core::setup::UnknownValue;
use rustc_hash::FxHashSet;

use super::{Node, Spread, Step};

/// A route is told in full up to this many steps. A longer one keeps its first and its last ones.
const MAX_TOLD: usize = 12;

/// All that is reached from some first steps, each node once.
pub(crate) struct Walk<'a> {
    pub(crate) arrivals: Vec<Arrival<'a>>,
    /// Whether more is certainly reached than the limit let it list.
    pub(crate) is_cut_short: bool,
}

pub(crate) struct Arrival<'a> {
    pub(crate) step: Step<'a>,
    /// Why the route may not work, at this step or an earlier one.
    pub(crate) unknown: Option<UnknownValue>,
    /// The steps before this one.
    pub(crate) depth: usize,
    // Positions in the walk's arrivals.
    previous: Option<usize>,
    first: Option<usize>,
}

impl<'a> Walk<'a> {
    /// `go_on` says whether to follow the steps from a node that has just been reached.
    pub(crate) fn new(
        spread: &Spread<'a>,
        first: Vec<Step<'a>>,
        go_on: impl FnMut(&Arrival<'a>) -> bool,
    ) -> Self {
        Self::of_at_most(usize::MAX, spread, first, go_on)
    }

    /// The same, with a limit on the arrivals.
    pub(super) fn of_at_most(
        most: usize,
        spread: &Spread<'a>,
        first: Vec<Step<'a>>,
        mut go_on: impl FnMut(&Arrival<'a>) -> bool,
    ) -> Self {
        let (mut certain, mut uncertain) = (VecDeque::new(), VecDeque::new());
        for step in first {
            let queue = if step.unknown.is_none() { &mut certain } else { &mut uncertain };
            queue.push_back(Arrival {
                unknown: step.unknown.clone(),
                step,
                depth: 0,
                previous: None,
                first: None,
            });
        }
        let (mut arrivals, mut seen) = (Vec::new(), FxHashSet::default());
        let mut is_cut_short = false;
        while let Some(arrival) = certain.pop_front().or_else(|| uncertain.pop_front()) {
            let node = &arrival.step.to;
            // Whoever has become an account has no need to delegate through it.
            let is_outdone =
                matches!(node, Node::Delegate(it) if seen.contains(&Node::Account(it.clone())));
            if is_outdone || !seen.insert(node.clone()) {
                continue;
            }
            if arrivals.len() == most {
                is_cut_short |= arrival.unknown.is_none();
                break;
            }
            if go_on(&arrival) {
                let (previous, depth) = (Some(arrivals.len()), arrival.depth + 1);
                let steps = spread.steps_from(node);
                let mut steps = steps.iter().filter(|step| !seen.contains(&step.to));
                for step in steps.by_ref().take(most) {
                    let unknown = arrival.unknown.clone().or_else(|| step.unknown.clone());
                    let queue = if unknown.is_none() { &mut certain } else { &mut uncertain };
                    let first = arrival.first.or(previous);
                    queue.push_back(Arrival {
                        step: step.clone(),
                        unknown,
                        depth,
                        previous,
                        first,
                    });
                }
                is_cut_short |= steps.next().is_some_and(|step| step.unknown.is_none());
            }
            arrivals.push(arrival);
        }
        Self { arrivals, is_cut_short }
    }

    pub(crate) fn before(&self, arrival: &Arrival<'a>) -> Option<&Arrival<'a>> {
        self.arrivals.get(arrival.previous?)
    }

    /// The steps to `arrival`, in order. A long route lacks some after its first.
    fn route<'w>(&'w self, arrival: &'w Arrival<'a>) -> Vec<&'w Arrival<'a>> {
        let backwards = std::iter::successors(Some(arrival), |later| self.before(later));
        let mut route: Vec<_> = backwards.take(MAX_TOLD).collect();
        if arrival.depth >= MAX_TOLD {
            route.extend(arrival.first.and_then(|first| self.arrivals.get(first)));
        }
        route.reverse();
        route
    }

    /// The grant that the last step with one uses.
    pub(crate) fn last_grant(&self, arrival: &Arrival<'a>) -> Option<&'a Grant> {
        self.route(arrival).into_iter().rev().find_map(|it| it.step.grant)
    }

    /// The accounts that the workload acts as before `arrival`.
    pub(crate) fn through(&self, arrival: &Arrival<'a>) -> Vec<String> {
        let mut route = self.route(arrival);
        route.pop();
        route.iter().filter_map(|it| it.step.to.account()).map(Target::to_string).collect()
    }

    /// The conditions of the bindings on the way.
    pub(crate) fn conditions(&self, arrival: &Arrival<'a>) -> Vec<String> {
        let grants = self
            .route(arrival)
            .into_iter()
            .flat_map(|it| it.step.grant.into_iter().chain(it.step.with));
        grants.filter_map(|grant| Some(grant.terms.condition.as_ref()?.shown())).collect()
    }

    /// Each step in words, but for a first one that merely gives an account's token.
    pub(crate) fn told(&self, arrival: &Arrival<'a>) -> Vec<String> {
        let (mut words, mut next_depth) = (Vec::new(), 0);
        for arrival in self.route(arrival) {
            if arrival.depth > next_depth {
                words.push(format!("{} more steps follow", arrival.depth - next_depth));
            }
            next_depth = arrival.depth + 1;
            let holder = match self.before(arrival).map(|before| &before.step.to) {
                None if arrival.step.is_plain() => continue,
                None => "the workload".to_owned(),
                Some(Node::Pool(_) | Node::Pods(_)) => "one of its identities".to_owned(),
                Some(node) => node.to_string(),
            };
            words.extend(arrival.step.told(&holder));
        }
        words
    }
}
