//! The accounts, and the powers over others, that the workloads of one version reach.

use std::collections::HashSet;

use federant_core::Model;
use federant_core::member::Member;
use federant_core::model::{Grant, Grantee};
use indexmap::IndexMap;

use crate::access::Analysis;
use crate::spread::{Arrival, Node, Spread, Walk};
use crate::who::Route;
use crate::who::{Detail, Question};

pub(super) struct Reached {
    pub(super) node: Node,
    pub(super) route: Route,
    /// The node before it, and the id of the grant between them.
    pub(super) last_step: Option<(Node, Option<usize>)>,
}

/// Each node that a workload reaches, with one route to it. A certain route is preferred.
pub(super) fn reached(analysis: &Analysis<'_>) -> Vec<Reached> {
    let spread = analysis.spread();
    let mut found = IndexMap::<Node, Reached>::new();
    for entry in analysis.entries() {
        let steps = spread.steps_by(entry.grant);
        let is_settled = |node: &Node| found.get(node).is_some_and(|it| it.route.unknown.is_none());
        if steps.iter().all(|step| is_settled(&step.to)) {
            continue;
        }
        let routes =
            analysis.routes_by(entry, &mut Question::new(Detail::Witnesses, None)).into_iter();
        let routes = routes.map(|route| as_evidence(route, entry.grant));
        let Some(first) = routes.min_by_key(|route| route.unknown.is_some()) else { continue };

        let is_better = |arrival: &Arrival<'_>| {
            let is_certain = first.unknown.is_none() && arrival.unknown.is_none();
            !found.contains_key(&arrival.step.to) || (is_certain && !is_settled(&arrival.step.to))
        };
        let walk = Walk::new(spread, steps, is_better);
        let better: Vec<_> = walk.arrivals.iter().filter(|it| is_better(it)).collect();
        for arrival in better {
            let (node, grant) = (arrival.step.to.clone(), arrival.step.grant.map(|it| it.id));
            let last_step = walk.before(arrival).map(|before| (before.step.to.clone(), grant));
            let route = first.continued(&walk, arrival);
            found.insert(node.clone(), Reached { node, route, last_step });
        }
    }
    found.into_values().collect()
}

/// One witness is enough to show a gain. An outside party of which nothing is known shows none.
fn as_evidence(mut route: Route, grant: &Grant) -> Route {
    let is_nameless = route.outside && !route.strangers && grant.gke().is_none();
    if route.witness.is_some() {
        route.unknown = None;
    } else if is_nameless && route.unknown.is_none() {
        route.unknown = Some(format!("it depends on {}", route.who.join(" or ")));
    }
    route
}

/// All that any member could reach, whether or not a token matches it.
pub(super) fn all_reached<'a>(model: &'a Model, spread: &Spread<'a>) -> HashSet<Node> {
    let is_entry = |grant: &&Grant| match &grant.grantee {
        Grantee::Member(Member::ServiceAccount(email)) => model.account(email).is_none(),
        _ => grant.may_be_for_workloads(),
    };
    let first = model.grants().iter().filter(is_entry).flat_map(|grant| spread.steps_by(grant));
    Walk::new(spread, first.collect(), |_| true).arrivals.into_iter().map(|it| it.step.to).collect()
}
