//! Who holds one grant, in words.

use std::collections::hash_map::Entry::{Occupied, Vacant};
use std::sync::Arc;

use federant_core::member::{GkeMember, GkeSelector, Member};
use federant_core::model::{Grant, Grantee, Known, Principal, Target, any, unless};
use federant_core::names::{AccountEmail, PoolName, ProviderName};
use federant_core::roles::{Permission, WORKLOAD_IDENTITY_USER};
use federant_core::setup::{Listing, Reach, Setting};
use federant_core::source::Span;
use rustc_hash::FxHashMap;
use serde::Serialize;

use super::caller::Caller;
use super::scope::{self, Scope};
use super::words::describe;
use crate::access::{Analysis, Answer, SolvedProvider, UnknownAnswer, Witness};
use crate::solver::{Holder, Set, Solved};
use crate::spread::{Arrival, Walk, depends_on};

/// The providers that are described for one grant.
const MAX_PROVIDERS: usize = 10;

/// What a route holds beside its words. Every route is shown by a witness, but together they take
/// far more room than all the rest.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    Words,
    Witnesses,
    /// The names and ids of its workloads.
    Scopes,
}

/// What is asked of the holders of some grants of one analysis.
pub(crate) struct Question<'c, 'a> {
    detail: Detail,
    /// With one, only its tokens count, as far as a provider tells.
    caller: Option<&'c Caller>,
    /// By the provider, its holders and the member's selection. A member is often bound on many targets.
    described: FxHashMap<(&'a ProviderName, Set, Set), Description>,
}

#[derive(Clone)]
struct Description {
    who: Vec<String>,
    scopes: Arc<[Scope]>,
}

impl<'c> Question<'c, '_> {
    pub(crate) fn new(detail: Detail, caller: Option<&'c Caller>) -> Self {
        Self { detail, caller, described: FxHashMap::default() }
    }
}

/// One way in which some workloads reach a target.
#[derive(Clone, Debug, Serialize)]
pub struct Route {
    /// Alternatives, in plain words. If `unknown` is set, at most these.
    pub who: Vec<String>,
    pub issuer: Option<String>,
    /// `POOL/PROVIDER`.
    pub provider: Option<String>,
    #[serde(skip)]
    pub provider_name: Option<ProviderName>,
    #[serde(skip)]
    pub pool: Option<PoolName>,
    /// The member that takes them in first.
    pub member: String,
    /// The id of that member's grant.
    #[serde(skip)]
    pub grant: usize,
    /// Where the last grant on the way is written.
    #[serde(skip)]
    pub span: Span,
    /// The role of that last grant.
    pub role: String,
    /// Those of the bindings on the way.
    pub conditions: Vec<String>,
    /// The accounts that the workload acts as first, in order. A long chain lacks its middle.
    pub through: Vec<String>,
    /// Each step after the first token, in words.
    pub steps: Vec<String>,
    /// Whether they can act as the target.
    pub impersonates: bool,
    /// Whether someone whom the set-up does not name is shown to be among them.
    pub strangers: bool,
    /// Whether they belong to a pool, a cluster or an account that no input declares.
    pub outside: bool,
    /// For the first account on the way.
    pub witness: Option<Box<Witness>>,
    #[serde(skip)]
    pub(crate) scopes: Arc<[Scope]>,
    /// Why it is not certain who they are, or that the route works.
    pub unknown: Option<String>,
}

impl Route {
    pub(super) fn by(grant: &Grant) -> Self {
        Self {
            who: Vec::new(),
            issuer: None,
            provider: None,
            provider_name: None,
            pool: grant.federated().map(|member| member.pool.clone()),
            member: grant.short_member(),
            grant: grant.id,
            span: grant.member.span.clone(),
            role: grant.role(),
            conditions: Vec::from_iter(grant.terms.condition.as_ref().map(Setting::shown)),
            through: Vec::new(),
            steps: Vec::new(),
            impersonates: grant.target.is_account() && grant.creates_tokens(),
            strangers: false,
            outside: false,
            witness: None,
            scopes: Arc::default(),
            unknown: None,
        }
    }

    /// The same workloads, further along a walk that starts with their grant.
    pub(crate) fn continued<'a>(&self, walk: &Walk<'a>, arrival: &Arrival<'a>) -> Self {
        let last = walk.last_grant(arrival);
        let unknown =
            arrival.unknown.clone().map(|unknown| UnknownAnswer::from(unknown).to_string());
        Self {
            role: last.map_or_else(|| self.role.clone(), Grant::role),
            span: last.map_or(&self.span, |grant| &grant.member.span).clone(),
            conditions: walk.conditions(arrival),
            through: walk.through(arrival),
            steps: walk.told(arrival),
            impersonates: true,
            unknown: self.unknown.clone().or(unknown),
            ..self.clone()
        }
    }

    /// The same workloads, after `account` has used a grant of another's ID tokens.
    pub(super) fn with_id_token(mut self, account: &Target, grant: &Grant) -> Self {
        let (holder, target, role) = (account.quoted(), grant.target.quoted(), grant.role());
        self.steps.push(format!("{holder} can create ID tokens for {target}, with `{role}`"));
        self.through.push(account.to_string());
        self.conditions.extend(grant.terms.condition.as_ref().map(Setting::shown));
        let unknown = grant.unknowns().next().map(|it| UnknownAnswer::from(it).to_string());
        Self { role, span: grant.member.span.clone(), unknown: self.unknown.or(unknown), ..self }
    }

    /// Whether the role goes without saying.
    pub fn is_usual_role(&self) -> bool {
        self.role == WORKLOAD_IDENTITY_USER
    }
}

/// A grant that someone holds without first being an account of the set-up.
#[derive(Clone, Copy)]
pub(crate) struct Entry<'a> {
    pub(crate) grant: &'a Grant,
    /// The account that holds it, if that is one which no input declares.
    outside_account: Option<&'a str>,
}

impl Entry<'_> {
    /// Whether its holders are known to be workloads, so that any role of theirs is of interest.
    pub(crate) fn is_for_workloads(&self) -> bool {
        self.grant.federated().is_some()
            || self.grant.gke().is_some()
            || matches!(self.grant.grantee, Grantee::Unknown(Reach::Federated | Reach::Gke))
    }
}

impl<'a> Analysis<'a> {
    pub(crate) fn entries(&self) -> Vec<Entry<'a>> {
        let model = self.model;
        let mut entries = Vec::new();
        for grant in model.grants() {
            let is_entry = match &grant.grantee {
                Grantee::Member(
                    Member::ServiceAccount(_)
                    | Member::Group(_)
                    | Member::BasicRole { .. }
                    | Member::Other,
                )
                | Grantee::Unknown(Reach::Group | Reach::Other)
                | Grantee::Invalid(_) => false,
                Grantee::Member(_) | Grantee::Workspace { .. } | Grantee::Unknown(_) => true,
            };
            entries.extend(is_entry.then_some(Entry { grant, outside_account: None }));
        }
        for email in model.member_accounts().filter(|email| self.is_outside_account(email)) {
            let held = model.held_by(Principal::Account(email)).into_iter().map(|held| held.grant);
            let by_name = held.filter(|grant| {
                matches!(
                    grant.grantee,
                    Grantee::Member(Member::ServiceAccount(_) | Member::Group(_))
                )
            });
            entries.extend(by_name.map(|grant| Entry { grant, outside_account: Some(email) }));
        }
        entries
    }

    /// Whether no input says who can act as an account. Google's own accounts serve only Google.
    fn is_outside_account(&self, email: &str) -> bool {
        let project = self.model.ancestors(&Target::account(email)).into_iter().next();
        let is_all_listed = project.is_some_and(|it| {
            self.model
                .setup()
                .listings
                .contains(&Listing::Bindings { project: it.name().to_owned() })
        });
        self.model.account(email).is_none()
            && !is_all_listed
            && AccountEmail::parse(email)
                .is_none_or(|email| !email.is_service_agent() && !email.is_default())
    }

    /// A pool that is declared without any provider may well get them elsewhere.
    fn may_have_other_providers(&self, pool: &PoolName) -> bool {
        let project = || self.model.project(pool.project()).name().to_owned();
        self.model.providers_of(pool).next().is_none()
            && self.model.pools().contains(pool)
            && !self.model.setup().listings.contains(&Listing::Bindings { project: project() })
    }

    /// Who holds an entry's grant.
    pub(crate) fn routes_by(
        &self,
        entry: Entry<'a>,
        question: &mut Question<'_, 'a>,
    ) -> Vec<Route> {
        let (grant, blank) = (entry.grant, Route::by(entry.grant));
        let party = |who: String| Route { who: vec![who], outside: true, ..blank.clone() };
        let route = match (&grant.grantee, entry.outside_account) {
            _ if matches!(self.model.is_disabled(&grant.target), Ok(true)) => return Vec::new(),
            (_, Some(email)) => {
                party(format!("whoever can act as `{email}`, which no input declares"))
            }
            _ if let Err(member) = grant.member.get() => {
                Route { unknown: Some(UnknownAnswer::from(member).to_string()), ..blank }
            }
            _ if let Some(member) = grant.federated() => {
                let reason = if self.model.is_outside(&member.pool) {
                    format!("no input declares the pool `{}`", member.pool.id())
                } else if self.may_have_other_providers(&member.pool) {
                    format!("no input declares a provider of the pool `{}`", member.pool.id())
                } else {
                    return self.routes_through_providers(grant, &blank, question);
                };
                Route {
                    unknown: Some(reason),
                    ..party(format!("identities of the pool `{}`", member.pool))
                }
            }
            (Grantee::Member(Member::Gke(member)), _) => self.pods(member, blank),
            (Grantee::Member(Member::ServiceAccounts(scope)), _) => {
                party(format!("whoever can act as any service account in `{scope}`"))
            }
            (Grantee::Member(Member::AllUsers), _) => {
                Route { strangers: true, ..party("anyone at all".to_owned()) }
            }
            _ => Route { strangers: true, ..party("anyone with a Google account".to_owned()) },
        };
        let unknown = match self.is_usable(grant) {
            Ok(false) => return Vec::new(),
            answer => answer.err().map(|unknown| UnknownAnswer::from(unknown).to_string()),
        };
        vec![Route { unknown: route.unknown.clone().or(unknown), ..route }]
    }

    /// Whether conditions and deny rules leave the holders of a grant anything.
    fn is_usable(&self, grant: &'a Grant) -> Known {
        let mut for_tokens = grant.token_permissions();
        if grant.target.is_account() && for_tokens.any(|it| it != Permission::GetOpenIdToken) {
            let steps = self.spread().steps_by(grant);
            return any(steps.iter().map(|step| unless(step.unknown.as_ref())));
        }
        unless(grant.unknowns().next().as_ref())?;
        match (&grant.terms.condition, grant.terms.condition_holds(&grant.target, self.now)) {
            (Some(condition), Ok(false)) => Err(depends_on(condition)),
            _ => Ok(true),
        }
    }

    fn pods(&self, member: &GkeMember, blank: Route) -> Route {
        let GkeMember { pool, selector } = member;
        let clusters = self.model.setup().clusters.iter();
        let is_declared =
            clusters.into_iter().any(|cluster| cluster.workload_pool.known() == Some(pool));
        let anywhere = format!("in any cluster that uses `{pool}`");
        let who = match selector {
            GkeSelector::ServiceAccount { namespace, name } => {
                format!("pods that run as `{namespace}/{name}`, {anywhere}")
            }
            GkeSelector::Uid(uid) => {
                format!("pods that run as the Kubernetes account with the UID `{uid}`")
            }
            GkeSelector::Namespace(namespace) => {
                format!("any pod of the namespace `{namespace}`, {anywhere}")
            }
            GkeSelector::Cluster(url) => format!("any pod of the cluster `{url}`"),
            GkeSelector::WholePool => format!("any pod, {anywhere}"),
        };
        Route {
            who: vec![who],
            issuer: Some("GKE".to_owned()),
            outside: !is_declared,
            scopes: [scope::of_pods(member)].into(),
            ..blank
        }
    }

    fn routes_through_providers(
        &self,
        grant: &Grant,
        blank: &Route,
        question: &mut Question<'_, 'a>,
    ) -> Vec<Route> {
        let caller = question.caller;
        let among = &|solved: SolvedProvider<'_, '_>| {
            caller.map_or(Ok(Set::ALL), |caller| caller.tokens(&self.solver, solved))
        };
        let mut routes = Vec::with_capacity(1);
        for holders in self.holders(grant) {
            if routes.len() == MAX_PROVIDERS {
                let who = vec!["the like from further providers of the pool".to_owned()];
                routes.push(Route { who, ..blank.clone() });
                break;
            }
            let route = holders.and_then(|(solved, set)| {
                self.solver.ask(|| {
                    let set = self.solver.and(set, among(solved)?)?;
                    self.route_through(solved, set, grant, blank, question)
                })
            });
            routes.extend(route.unwrap_or_else(|hard| {
                Some(Route {
                    unknown: Some(UnknownAnswer::from(hard).to_string()),
                    ..blank.clone()
                })
            }));
        }
        if routes.is_empty() {
            routes.extend(self.route_for_some_values(grant, blank, among));
        }
        routes
    }

    /// Where no stand-in gets through, but the real values may.
    fn route_for_some_values(
        &self,
        grant: &Grant,
        blank: &Route,
        among: &dyn Fn(SolvedProvider<'_, '_>) -> Solved<Set>,
    ) -> Option<Route> {
        let unknown = self.may_be_held(grant)?;
        let group = self.groups(&grant.federated()?.pool).first()?;
        let solved = self.solved(*group.providers.first()?).ok()?;
        let selected = group.selection(grant.id).ok()?;
        let is_other = among(solved)
            .and_then(|among| self.solver.and(selected, among))
            .is_ok_and(Set::is_empty);
        if is_other && !selected.is_empty() && !self.model.setup().symbols.are_in(grant.value()) {
            return None;
        }
        let who = (!selected.is_empty())
            .then(|| describe(&self.solver, solved.symbolic, selected, &[selected]));
        Some(Route {
            who: who.and_then(Result::ok).unwrap_or_default(),
            unknown: Some(UnknownAnswer::from(unknown).to_string()),
            ..blank.clone()
        })
    }

    fn route_through(
        &self,
        solved: SolvedProvider<'_, 'a>,
        set: Set,
        grant: &Grant,
        blank: &Route,
        question: &mut Question<'_, 'a>,
    ) -> Solved<Option<Route>> {
        let (SolvedProvider { provider, symbolic }, solver) = (solved, &self.solver);
        let is_shown = question.detail == Detail::Witnesses;
        let holder = if is_shown { Holder::Anyone } else { Holder::Unshown };
        let (witness, unknown) = match self.show(solved, set, holder, Some(grant))? {
            Answer::No => return Ok(None),
            // The words cover more than the witness does, if any part of the set is unknown.
            Answer::Yes(witness) if solver.is_exact(set) => (Some(witness), None),
            Answer::Yes(witness) => {
                (Some(witness), Some(UnknownAnswer::about(solver, symbolic, set)))
            }
            Answer::Unknown(why) => (None, Some(why)),
        };
        let selected = self.selection(solved, grant)?;
        let stranger = self.stranger_using(solved, selected, grant)?.yes();
        let product = symbolic.issuer.model.filter(|_| provider.compiled.is_shared());
        let Description { who, scopes } =
            match question.described.entry((provider.compiled.name(), set, selected)) {
                Occupied(known) => known.get().clone(),
                Vacant(new) => {
                    let who = describe(solver, symbolic, set, &[symbolic.condition, selected])?;
                    let scopes = match question.detail {
                        Detail::Scopes => scope::at_provider(solver, solved, set, grant).into(),
                        Detail::Words | Detail::Witnesses => Arc::default(),
                    };
                    new.insert(Description { who, scopes }).clone()
                }
            };
        Ok(Some(Route {
            who,
            scopes,
            issuer: Some(product.map_or_else(|| provider.origin(), |model| model.name.to_owned())),
            provider: Some(provider.label()),
            provider_name: Some(provider.compiled.name().clone()),
            strangers: stranger.is_some(),
            witness: stranger.map(Box::new).or(witness).filter(|_| is_shown),
            unknown: unknown.map(|why| why.to_string()),
            ..blank.clone()
        }))
    }
}
