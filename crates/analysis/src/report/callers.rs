//! Sorts routes by who takes them, so that each caller has one place.

use std::collections::BTreeSet;

use federant_core::symbols::Symbols;
use indexmap::IndexMap;
use rustc_hash::FxHashMap;

use crate::solver::Automaton;
use crate::who::{Limits, Route, Scope};

/// A route that is open to more workloads than this is listed once, for all of them.
const MAX_NAMED: usize = 20;

/// The names of such a route that a search knows one by one.
const MAX_SEARCHED: usize = 2000;

/// The broader callers that are listed for one workload.
pub(super) const MAX_BROADER: usize = 12;

pub(super) struct Caller {
    pub(super) who: Who,
    pub(super) issuer: Option<String>,
    /// Its routes, by their positions among all.
    pub(super) routes: Vec<usize>,
    /// The callers that include this one, each with whether that is certain.
    pub(super) broader: Vec<(usize, bool)>,
    /// The names that it stands for. A final `*` stands for any text.
    pub(super) includes: Vec<String>,
}

pub(super) enum Who {
    One(Workload),
    /// Alternatives, in words.
    Many(Vec<String>),
}

/// One repository, project or workspace.
#[derive(Clone)]
pub(super) struct Workload {
    origin: String,
    pub(super) nouns: (&'static str, &'static str),
    pub(super) owner: Known,
    pub(super) own: Known,
}

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct Known {
    pub(super) name: Option<String>,
    pub(super) id: Option<String>,
}

impl Workload {
    /// Such as `acme/api`, or else its id.
    pub(super) fn label(&self) -> String {
        match (&self.owner.name, &self.own.name) {
            (Some(owner), Some(name)) => format!("{owner}/{name}"),
            (_, name) => name.as_ref().or(self.own.id.as_ref()).cloned().unwrap_or_default(),
        }
    }

    /// The same for one workload wherever it is named.
    fn key(&self) -> Key {
        let lacks_owner = self.own.name.is_some() && self.owner.name.is_none();
        Key::One(self.origin.clone(), self.label(), self.owner.id.clone().filter(|_| lacks_owner))
    }
}

#[derive(PartialEq, Eq, Hash)]
enum Key {
    One(String, String, Option<String>),
    Many(Option<String>, Vec<String>),
}

/// The callers that take these routes.
pub(super) fn of(symbols: &Symbols, routes: &[&Route]) -> Vec<Caller> {
    let names = Names::learnt_from(routes.iter().flat_map(|route| &*route.scopes));

    let mut callers = IndexMap::<Key, Caller>::new();
    let mut open = Vec::new();
    for (position, route) in routes.iter().enumerate() {
        let (mut named, mut unnamed) = (Vec::new(), Vec::new());
        for scope in &*route.scopes {
            match workloads(scope) {
                Some(found) if named.len() + found.len() <= MAX_NAMED => named.extend(found),
                _ => unnamed.push(scope),
            }
        }
        if named.is_empty() || !unnamed.is_empty() {
            let words = match route.who.as_slice() {
                [] => vec![format!("whoever `{}` is", route.member)],
                words => words.to_vec(),
            };
            let origin = unnamed.first().map(|scope| scope.origin.clone());
            let entry = callers.entry(Key::Many(origin.or(route.issuer.clone()), words.clone()));
            let at = entry.index();
            let caller = entry.or_insert_with(|| {
                open.extend(unnamed.iter().map(|scope| (at, *scope)));
                let with_names = unnamed.iter().filter(|scope| scope.has_names);
                let patterns = with_names.flat_map(|scope| names.patterns(scope));
                let includes = patterns.map(|it| widened(symbols, it)).collect();
                Caller { includes, ..Caller::new(Who::Many(words), route) }
            });
            caller.routes.push(position);
        }
        for workload in named.into_iter().map(|workload| names.complete(workload)) {
            let caller = (callers.entry(workload.key())).or_insert_with(|| {
                let unsettled = Some(workload.label()).filter(|name| symbols.are_in(name));
                let includes = Vec::from_iter(unsettled.map(|name| widened(symbols, name)));
                Caller { includes, ..Caller::new(Who::One(workload.clone()), route) }
            });
            if let Who::One(known) = &mut caller.who {
                known.own.id = known.own.id.take().or(workload.own.id);
                known.owner.id = known.owner.id.take().or(workload.owner.id);
            }
            if caller.routes.last() != Some(&position) {
                caller.routes.push(position);
            }
        }
    }
    let mut callers = Vec::from_iter(callers.into_values());
    find_broader(symbols, &mut callers, &open);
    callers
}

impl Caller {
    fn new(who: Who, route: &Route) -> Self {
        let (routes, broader, includes) = Default::default();
        Self { who, issuer: route.issuer.clone(), routes, broader, includes }
    }
}

/// A name with a value that is not known yet may turn out to be any.
fn widened(symbols: &Symbols, pattern: String) -> String {
    if symbols.are_in(&pattern) { "*".to_owned() } else { pattern }
}

/// Each workload of a scope, if they are few and it says whose they are.
fn workloads(scope: &Scope) -> Option<Vec<Workload>> {
    let only = |limits: &Limits| Known {
        name: limits.only_name().map(str::to_owned),
        id: limits.only_id().map(str::to_owned),
    };
    let listed = |limit: &Option<Automaton>| limit.as_ref()?.language().words(MAX_NAMED);
    let (owner, own) = (only(&scope.owner), only(&scope.workload));
    let has_owner = owner.name.is_some() || owner.id.is_some();
    let each: Vec<Known> = if own.id.is_some() || has_owner && own.name.is_some() {
        vec![own]
    } else if let Some(names) = listed(&scope.workload.name).filter(|_| has_owner) {
        names.into_iter().map(|name| Known { name: Some(name), id: None }).collect()
    } else {
        let ids = listed(&scope.workload.id)?;
        ids.into_iter().map(|id| Known { name: None, id: Some(id) }).collect()
    };
    let Scope { origin, nouns, .. } = scope;
    let workload =
        |own| Workload { origin: origin.clone(), nouns: *nouns, owner: owner.clone(), own };
    Some(each.into_iter().map(workload).collect())
}

/// The names that the set-up puts beside ids, by origin and id.
#[derive(Default)]
struct Names<'s> {
    owners: FxHashMap<(&'s str, &'s str), BTreeSet<&'s str>>,
    workloads: FxHashMap<(&'s str, &'s str), BTreeSet<(&'s str, &'s str)>>,
}

impl<'s> Names<'s> {
    fn learnt_from(scopes: impl Iterator<Item = &'s Scope>) -> Self {
        let mut names = Self::default();
        for Scope { origin, owner, workload, .. } in scopes {
            let Some(owner_name) = owner.only_name() else { continue };
            if let Some(id) = owner.only_id() {
                names.owners.entry((origin, id)).or_default().insert(owner_name);
            }
            if let Some((id, name)) = workload.only_id().zip(workload.only_name()) {
                names.workloads.entry((origin, id)).or_default().insert((owner_name, name));
            }
        }
        names
    }

    /// Gives a workload that is known by its id the one name that stands beside that id elsewhere.
    fn complete(&self, mut workload: Workload) -> Workload {
        let id = workload.own.id.as_deref().filter(|_| workload.own.name.is_none());
        let names = id.and_then(|id| self.workloads.get(&(workload.origin.as_str(), id)));
        let only = names.filter(|names| names.len() == 1).and_then(BTreeSet::first);
        if let Some((owner, name)) = only.map(|(owner, name)| (owner.to_string(), name.to_string()))
        {
            (workload.owner.name, workload.own.name) = (Some(owner), Some(name));
        }
        workload
    }

    /// Patterns that match at least the `OWNER/NAME` and the id of each workload of a scope.
    fn patterns(&self, Scope { origin, owner, workload, .. }: &Scope) -> Vec<String> {
        let of = |limit: &Option<Automaton>| match limit.as_ref().map(Automaton::language) {
            Some(values) => (values.words(MAX_SEARCHED))
                .unwrap_or_else(|| vec![format!("{}*", values.common_prefix())]),
            None => vec!["*".to_owned()],
        };
        if let Some(ids) = workload.id.as_ref().and_then(|ids| ids.language().words(MAX_SEARCHED)) {
            return ids;
        }
        let beside_id = owner.only_id().and_then(|id| self.owners.get(&(origin.as_str(), id)));
        let owners = match beside_id.filter(|_| owner.name.is_none()) {
            Some(names) => names.iter().map(|name| name.to_string()).collect(),
            None => of(&owner.name),
        };
        let (names, mut patterns) = (of(&workload.name), Vec::new());
        for owner in owners {
            if owner.ends_with('*') {
                patterns.push(owner);
            } else if patterns.len() + names.len() > MAX_SEARCHED {
                patterns.push(format!("{owner}/*"));
            } else {
                patterns.extend(names.iter().map(|name| format!("{owner}/{name}")));
            }
        }
        patterns
    }
}

/// Tells each single workload which of the `open` scopes, each with its caller, take it in.
fn find_broader(symbols: &Symbols, callers: &mut [Caller], open: &[(usize, &Scope)]) {
    let mut by_owner = FxHashMap::default();
    for caller in callers {
        let Who::One(Workload { origin, owner, own, .. }) = &caller.who else { continue };
        let of_owner = by_owner.entry((origin.clone(), owner.clone())).or_insert_with(|| {
            let same_issuer = open.iter().filter(|(_, scope)| scope.origin == *origin);
            let mut fitting: Vec<_> = same_issuer
                .filter_map(|(at, scope)| Some((*at, *scope, fits(symbols, owner, &scope.owner)?)))
                .collect();
            fitting.sort_by_key(|(_, _, is_certain)| !is_certain);
            fitting
        });
        for (at, scope, is_owners) in of_owner.iter() {
            let is_new = caller.broader.iter().all(|(known, _)| known != at);
            if let Some(is_certain) = fits(symbols, own, &scope.workload).filter(|_| is_new) {
                caller.broader.push((*at, is_certain && *is_owners));
            }
            if caller.broader.len() > MAX_BROADER {
                break;
            }
        }
    }
}

/// `None` if the limits shut it out. Otherwise, whether enough is known to be sure that they do not.
fn fits(symbols: &Symbols, known: &Known, limits: &Limits) -> Option<bool> {
    let mut is_certain = true;
    for (value, limit) in [(&known.name, &limits.name), (&known.id, &limits.id)] {
        match (value, limit.as_ref().map(Automaton::language)) {
            (Some(value), Some(limit)) if !limit.contains(value) => {
                let is_unsettled = |text: &str| symbols.are_in(text);
                if symbols.is_empty()
                    || !is_unsettled(value) && !is_unsettled(&limit.common_prefix())
                {
                    return None;
                }
                is_certain = false;
            }
            (None, Some(_)) => is_certain = false,
            _ => {}
        }
    }
    Some(is_certain)
}
