//! Who can reach each service account and each directly granted resource, and what that gives them.

mod caller;
mod namesakes;
mod route;
mod scope;
mod words;

use std::collections::{BTreeMap, HashSet};

use federant_core::member::Member;
use federant_core::model::{Grant, Grantee, Target};
use federant_core::roles::Permission;
use federant_core::setup::Setting;
use federant_core::source::Span;
use rustc_hash::FxHashMap;
use serde::Serialize;

pub use caller::Caller;
use namesakes::{add_namesakes, routes_to_namesakes};
use route::Entry;
pub(crate) use route::Question;
pub use route::{Detail, Route};
pub(crate) use scope::{Limits, Scope};
pub(crate) use words::describe;

use crate::access::{Analysis, UnknownAnswer};
use crate::jobs::{self, Given, JobName, Jobs};
use crate::spread::{Method, Node, Ranked, Stake, Step, Walk};

/// If each account of a long chain has workloads of its own, the routes grow with the square of its
/// length. So each account passes on only its share of this many entries, and refers to the rest.
const MAX_PASSED_ON: usize = 100_000;
const MIN_SHARE: usize = 16;

#[derive(Debug, Serialize)]
pub struct Reachable {
    #[serde(flatten)]
    pub target: Target,
    /// Empty only if it is proved that no workload reaches it by a grant in the inputs. Strangers
    /// come first.
    pub reached_by: Vec<Route>,
    /// For an account, its own roles, the worst first.
    pub roles: Vec<HeldRole>,
    /// For an account, the jobs that are known to get it.
    pub jobs: Vec<JobName>,
}

#[derive(Debug, Serialize)]
pub struct HeldRole {
    pub role: String,
    /// The full name of what it is granted on.
    pub resource: String,
    pub stake: Stake,
    /// The ways to other accounts or to more grants that it opens, in words.
    pub can: Vec<String>,
    /// The group or the set of accounts by which the account holds it.
    pub through: Option<String>,
    pub condition: Option<String>,
    /// Why the account may not hold it, or why it is not known what the role holds.
    pub unknown: Option<String>,
    #[serde(skip)]
    pub span: Span,
}

impl<'a> Analysis<'a> {
    /// Every listed account, and whatever else a workload reaches. With a `caller`, only what that
    /// one reaches.
    pub fn who(&self, detail: Detail, caller: Option<&Caller>) -> Vec<Reachable> {
        let mut all = self.who_without_jobs(detail, caller);
        self.name_jobs(&mut all);
        all
    }

    pub(crate) fn who_without_jobs(
        &self,
        detail: Detail,
        caller: Option<&Caller>,
    ) -> Vec<Reachable> {
        let direct_routes = |analysis: &Self, part: &[(usize, Entry<'a>)]| {
            let (mut question, mut found) = (Question::new(detail, caller), Vec::new());
            for &(position, entry @ Entry { grant, .. }) in part {
                let steps = analysis.spread().steps_by(grant);
                let is_listed = entry.is_for_workloads()
                    || (grant.target.is_account() && grant.creates_tokens());
                if (is_listed || !steps.is_empty()) && caller.is_none_or(|it| it.may_hold(grant)) {
                    let direct = analysis.routes_by(entry, &mut question);
                    let rank = (!direct.iter().any(|route| route.strangers), position);
                    found.push((rank, is_listed.then_some(&grant.target), direct, steps));
                }
            }
            found
        };
        let entries = Vec::from_iter(self.entries().into_iter().enumerate());
        let mut entries = self.ask_in_parts(&entries, |(_, entry)| entry.grant, direct_routes);
        entries.sort_unstable_by_key(|(rank, ..)| *rank);
        let mut routes = Routes::new(self);
        for (_, listed, direct, steps) in entries {
            routes.add(listed, direct, steps);
        }
        routes.refer_to_the_rest();

        let mut by_target = routes.by_target;
        let listed = self.model.setup().service_accounts.iter().filter(|_| caller.is_none());
        for account in listed {
            by_target.entry(Target::account(&account.email.value)).or_default();
        }
        add_namesakes(self.model.setup(), &mut by_target);
        let mut all: Vec<_> =
            by_target.into_iter().map(|(target, routes)| self.reachable(target, routes)).collect();
        all.sort_by_key(|reachable| !reachable.target.is_account());
        all
    }

    /// Who reaches one account. If it is in no input, that is told only if someone does.
    pub(crate) fn who_reaches(&self, email: &str, detail: Detail) -> Option<Reachable> {
        let (symbols, all) = (&self.model.setup().symbols, self.who(detail, None));
        let (own, others): (Vec<_>, _) =
            all.into_iter().partition(|it| it.target.is_account() && it.target.name() == email);
        let own = own.into_iter().next();
        if own.is_some() && self.model.account(email).is_some() {
            return own;
        }
        let mut found = own.unwrap_or_else(|| self.reachable(Target::account(email), Vec::new()));
        let others = others.iter().map(|it| (&it.target, it.reached_by.as_slice()));
        found.reached_by.extend(routes_to_namesakes(symbols, email, others));
        (!found.reached_by.is_empty() || !found.roles.is_empty()).then_some(found)
    }

    fn name_jobs(&self, all: &mut [Reachable]) {
        let jobs = &self.model.setup().jobs;
        if jobs.is_empty() {
            return;
        }
        let answers = Jobs::new(self, Given::default()).answers(jobs);
        let by_account = jobs::by_account(&answers);
        for reachable in all {
            let own = by_account.get(reachable.target.full_name()).into_iter().flatten();
            reachable.jobs = own.copied().map(JobName::from).collect();
        }
    }

    fn reachable(&self, target: Target, mut reached_by: Vec<Route>) -> Reachable {
        drop_detours(&mut reached_by);
        reached_by.sort_by_key(|route| (!route.strangers, !route.steps.is_empty()));
        let account = target.is_account().then(|| Node::Account(target.clone()));
        let ranked = account.map(|account| self.spread().ranked(&account)).unwrap_or_default();
        Reachable {
            roles: ranked.iter().cloned().map(HeldRole::from).collect(),
            target,
            reached_by,
            jobs: Vec::new(),
        }
    }
}

/// Leaves out each longer way by which the same workloads reach what they certainly do directly.
fn drop_detours(routes: &mut Vec<Route>) {
    let key = |route: &Route| (route.provider.clone(), route.member.clone(), route.who.clone());
    let is_direct = |route: &&Route| {
        route.steps.is_empty()
            && route.is_usual_role()
            && route.unknown.is_none()
            && route.conditions.is_empty()
    };
    if routes.iter().any(|route| !route.steps.is_empty()) {
        let direct: HashSet<_> = routes.iter().filter(is_direct).map(key).collect();
        routes.retain(|route| route.steps.is_empty() || !direct.contains(&key(route)));
    }
}

impl From<Ranked<'_>> for HeldRole {
    fn from(Ranked { held, stake, steps }: Ranked<'_>) -> Self {
        let grant = held.grant;
        let is_own = matches!(grant.grantee, Grantee::Member(Member::ServiceAccount(_)));
        let unknown = held.unknown.or_else(|| grant.unknowns().next());
        let unknown = unknown.or_else(|| grant.terms.unknown_contents().cloned());
        Self {
            role: grant.role(),
            resource: grant.target.full_name().to_owned(),
            stake,
            can: Step::abilities(&steps),
            through: (!is_own).then(|| grant.member.shown()),
            condition: grant.terms.condition.as_ref().map(Setting::shown),
            unknown: unknown.map(|unknown| UnknownAnswer::from(unknown).to_string()),
            span: grant.member.span.clone(),
        }
    }
}

/// The routes to each target, while they are collected.
struct Routes<'r, 'a> {
    analysis: &'r Analysis<'a>,
    by_target: BTreeMap<Target, Vec<Route>>,
    /// How many entries have come to each node, and how many of them go on from there.
    arrived: FxHashMap<Node, usize>,
    share: usize,
    /// By the email of their member, the grants of another account's ID tokens alone. They lead no further.
    for_id_tokens: FxHashMap<&'a str, Vec<&'a Grant>>,
    /// The nodes at which an entry was stopped, each with the first such.
    stopped: Vec<(Node, Route)>,
}

impl<'r, 'a> Routes<'r, 'a> {
    fn new(analysis: &'r Analysis<'a>) -> Self {
        let share = MAX_PASSED_ON / analysis.spread().accounts().count().max(1);
        let mut for_id_tokens = FxHashMap::<_, Vec<_>>::default();
        for grant in analysis.model.grants() {
            if let Grantee::Member(Member::ServiceAccount(email)) = &grant.grantee
                && grant.target.is_account()
                && grant.target.name() != email
                && grant.token_permissions().eq([Permission::GetOpenIdToken])
            {
                for_id_tokens.entry(email.as_str()).or_default().push(grant);
            }
        }
        Self {
            analysis,
            for_id_tokens,
            by_target: BTreeMap::new(),
            arrived: FxHashMap::default(),
            share: share.max(MIN_SHARE),
            stopped: Vec::new(),
        }
    }

    /// Adds the holders of one grant: on its own target if that is `listed`, and wherever it leads.
    fn add(&mut self, listed: Option<&Target>, direct: Vec<Route>, steps: Vec<Step<'a>>) {
        let Some(first) = direct.first() else { return };
        let spread = self.analysis.spread();
        let walk = Walk::new(spread, steps, |arrival| {
            let count = self.arrived.entry(arrival.step.to.clone()).or_default();
            *count += 1;
            if *count == self.share + 1 {
                self.stopped.push((arrival.step.to.clone(), first.clone()));
            }
            *count <= self.share
        });
        let mut is_told = false;
        for arrival in &walk.arrivals {
            let Node::Account(account) = &arrival.step.to else { continue };
            for grant in self.for_id_tokens.get(account.name()).into_iter().flatten() {
                let onward =
                    |route: &Route| route.continued(&walk, arrival).with_id_token(account, grant);
                let routes = self.by_target.entry(grant.target.clone()).or_default();
                routes.extend(direct.iter().map(onward));
            }
            let is_idle_builder = arrival.step.method == Method::StartBuild
                && spread.held_by(&arrival.step.to).is_empty();
            // The solver has judged a plain first step more exactly than the walk can.
            let is_plain = arrival.depth == 0 && arrival.step.is_plain() && listed.is_some();
            if !is_plain && !is_idle_builder {
                let routes = direct.iter().map(|route| route.continued(&walk, arrival));
                self.by_target.entry(account.clone()).or_default().extend(routes);
                is_told |= Some(account) == listed;
            }
        }
        if let Some(target) = listed.filter(|_| !is_told) {
            self.by_target.entry(target.clone()).or_default().extend(direct);
        }
    }

    /// Tells each account that lies behind a crowded node where its further workloads are listed.
    fn refer_to_the_rest(&mut self) {
        let Some((_, sample)) = self.stopped.first() else { return };
        let spread = self.analysis.spread();
        let onward = self.stopped.iter().flat_map(|(node, _)| spread.steps_from(node).to_vec());
        let walk = Walk::new(spread, onward.collect(), |_| true);
        for arrival in &walk.arrivals {
            let Some(routes) = arrival.step.to.account().and_then(|it| self.by_target.get_mut(it))
            else {
                continue;
            };
            let grant = walk.last_grant(arrival);
            let who = match grant {
                Some(grant) => format!("further workloads that reach `{}`", grant.short_member()),
                None => "further workloads, with the same roles as those above".to_owned(),
            };
            routes.push(Route {
                who: vec![who],
                impersonates: true,
                ..Route::by(grant.unwrap_or(self.analysis.grant(sample.grant)))
            });
        }
    }
}
