//! All that a page says of one set-up.

use std::collections::BTreeMap;

use federant_core::model::{Grant, Target};
use federant_core::{Model, Time};
use rustc_hash::FxHashSet;

use super::callers::{self, Caller};
use crate::findings::Finding;
use crate::jobs::JobAnswer;
use crate::who::{Detail, HeldRole, Reachable, Route};
use crate::{Analysis, Stake, cores};

pub(super) struct Survey<'a> {
    pub(super) environment: Option<&'a str>,
    pub(super) model: &'a Model,
    pub(super) findings: Vec<Finding>,
    pub(super) jobs: Vec<JobAnswer<'a>>,
    pub(super) targets: BTreeMap<Target, Access<'a>>,
    /// They count routes in the order of [`Self::routes`].
    pub(super) callers: Vec<Caller>,
}

/// What is known of one account or resource.
#[derive(Default)]
pub(super) struct Access<'a> {
    /// Strangers come first.
    pub(super) routes: Vec<Route>,
    pub(super) roles: Vec<HeldRole>,
    /// The worst that an account holds, or that outsiders hold on a resource.
    pub(super) stake: Stake,
    /// The federated members on it by which no route leads anywhere.
    pub(super) idle: Vec<&'a Grant>,
}

impl<'a> Survey<'a> {
    pub(super) fn new(environment: Option<&'a str>, model: &'a Model, now: Time) -> Self {
        let (mut targets, (findings, jobs)) =
            cores::join(|| targets(model, now), || Analysis::new(model, now).findings_and_jobs());
        let routes = Vec::from_iter(targets.values().flat_map(|access| &access.routes));
        let callers = callers::of(&model.setup().symbols, &routes);

        let used: FxHashSet<usize> = routes.iter().map(|route| route.grant).collect();
        for grant in model.grants() {
            if grant.federated().is_some() && !used.contains(&grant.id) {
                targets.entry(grant.target.clone()).or_default().idle.push(grant);
            }
        }
        Self { environment, model, findings, jobs, targets, callers }
    }

    pub(super) fn routes(&self) -> impl Iterator<Item = (&Target, &Route)> {
        let targets = self.targets.iter();
        targets.flat_map(|(target, access)| access.routes.iter().map(move |route| (target, route)))
    }
}

fn targets(model: &Model, now: Time) -> BTreeMap<Target, Access<'_>> {
    let (analysis, mut targets) = (Analysis::new(model, now), BTreeMap::new());
    for Reachable { target, reached_by, roles, .. } in
        analysis.who_without_jobs(Detail::Scopes, None)
    {
        let from_outside = reached_by.iter().filter(|route| is_from_outside(route));
        let granted = from_outside.filter(|_| !target.is_account()).map(|route| {
            let grant = analysis.grant(route.grant);
            Stake::of(grant, &analysis.spread().steps_by(grant))
        });
        let stake = roles.iter().map(|role| role.stake).chain(granted).min().unwrap_or_default();
        targets.insert(target, Access { routes: reached_by, roles, stake, idle: Vec::new() });
    }
    targets
}

pub(super) fn is_from_outside(route: &Route) -> bool {
    route.strangers || route.outside
}
