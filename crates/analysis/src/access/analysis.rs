//! A set-up with the sets of tokens that its providers admit and its members select.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use federant_core::model::{Grant, ResolvedProvider, Target};
use federant_core::names::{PoolName, ProviderName};
use federant_core::{Model, Time};
use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::sets::{selected_subjects, selects, solve};
use crate::solver::{Index, Set, Solved, Solver, SymbolicProvider, TooHard};
use crate::spread::Spread;

/// Of a pool's other providers, this many are compared with the one that a request went through.
const MAX_NEIGHBOURS: usize = 8;

/// A solver takes as long to warm up as to answer for some dozens of grants.
const MIN_GRANTS_OF_PART: usize = 500;

/// The same on every machine, since the choice among witnesses depends on earlier questions.
const MAX_PARTS: usize = 16;

/// A set-up, ready for questions about every token at once.
pub struct Analysis<'a> {
    pub(crate) model: &'a Model,
    /// Conditions on bindings are tried as of this time.
    pub(crate) now: Time,
    pub(crate) solver: Solver,
    pub(super) providers: Vec<(ResolvedProvider<'a>, Solved<SymbolicProvider<'a>>)>,
    /// The ids of the grants that it can answer for, unless that is all of them.
    pub(super) grants: Option<FxHashSet<usize>>,
    /// An account that counts even if no input names it.
    asked_account: Option<Target>,
    pools: IndexMap<&'a PoolName, Pool, FxBuildHasher>,
    spread: OnceCell<Spread<'a>>,
    pub(super) for_any_values: OnceCell<Box<Self>>,
}

struct Pool {
    /// Their positions in the analysis.
    providers: Range<usize>,
    /// Whether some provider is too hard for the solver.
    is_too_hard: bool,
    /// Worked out on first use, since that takes a pass over all the pool's members.
    groups: OnceCell<Vec<MappingGroup>>,
}

/// The providers of one pool that map tokens alike, so that a member selects the same of each.
pub(crate) struct MappingGroup {
    /// Their positions in the analysis.
    pub(crate) providers: Vec<usize>,
    /// The same, with what each admits.
    pub(crate) admitted: Index<usize>,
    /// By the id of the grant, what each member selects, if anything.
    selected: BTreeMap<usize, Solved<Set>>,
}

/// A provider with its sets of tokens.
#[derive(Clone, Copy)]
pub(crate) struct SolvedProvider<'s, 'a> {
    pub(crate) provider: &'s ResolvedProvider<'a>,
    pub(crate) symbolic: &'s SymbolicProvider<'a>,
}

impl<'a> Analysis<'a> {
    pub fn new(model: &'a Model, now: Time) -> Self {
        Self::of(model, now, &Vec::from_iter(model.providers()))
    }

    /// For questions about one account, which no input needs to name.
    pub(crate) fn of_account(model: &'a Model, now: Time, account: Target) -> Self {
        Self { asked_account: Some(account), ..Self::new(model, now) }
    }

    /// For questions about one provider. It costs the same however many others there are.
    pub fn of_provider(model: &'a Model, now: Time, name: &ProviderName) -> Self {
        let (pool, mut neighbours) = (name.pool(), 0);
        let chosen = model.providers_of(&pool).filter(|provider| {
            neighbours += 1;
            neighbours <= MAX_NEIGHBOURS || provider.compiled.name() == name
        });
        Self::of(model, now, &Vec::from_iter(chosen))
    }

    fn of(model: &'a Model, now: Time, providers: &[ResolvedProvider<'a>]) -> Self {
        Self::with(Solver::new(), model, now, providers, None)
    }

    /// The answers for the items, in no fixed order. A solver keeps to one thread, so thousands of
    /// items are split into parts, each with an analysis of its own that covers only its items' grants.
    pub(crate) fn ask_in_parts<I: Copy + Sync, T: Send>(
        &self,
        items: &[I],
        grant_of: fn(&I) -> &'a Grant,
        ask: impl Fn(&Self, &[I]) -> Vec<T> + Sync,
    ) -> Vec<T> {
        let count = (items.len() / MIN_GRANTS_OF_PART).min(MAX_PARTS);
        if count < 2 {
            return ask(self, items);
        }
        // The grants of one member share most of their work, so they stay together.
        let mut members = IndexSet::<_, FxBuildHasher>::default();
        let mut items = Vec::from_iter(
            items.iter().map(|item| (members.insert_full(grant_of(item).federated()).0, *item)),
        );
        items.sort_by_key(|(member, _)| *member);
        let items = Vec::from_iter(items.into_iter().map(|(_, item)| item));

        let (model, now, asked_account) = (self.model, self.now, &self.asked_account);
        let parts = Vec::from_iter(items.chunks(items.len().div_ceil(count)));
        let answers = crate::cores::map(&parts, |part| {
            let analysis = Self::of_grants(model, now, part.iter().map(grant_of));
            ask(&Self { asked_account: asked_account.clone(), ..analysis }, part)
        });
        answers.into_iter().flatten().collect()
    }

    fn of_grants(model: &'a Model, now: Time, grants: impl Iterator<Item = &'a Grant>) -> Self {
        let (mut pools, mut ids) = (BTreeSet::new(), FxHashSet::default());
        for grant in grants {
            pools.extend(grant.federated().map(|member| &member.pool));
            ids.insert(grant.id);
        }
        let providers = Vec::from_iter(pools.into_iter().flat_map(|pool| model.providers_of(pool)));
        Self::with(Solver::new(), model, now, &providers, Some(ids))
    }

    pub(super) fn with(
        solver: Solver,
        model: &'a Model,
        now: Time,
        providers: &[ResolvedProvider<'a>],
        grants: Option<FxHashSet<usize>>,
    ) -> Self {
        let mut analysis = Self {
            model,
            now,
            solver,
            providers: Vec::new(),
            grants,
            asked_account: None,
            pools: IndexMap::default(),
            spread: OnceCell::new(),
            for_any_values: OnceCell::new(),
        };
        for pool in providers.chunk_by(|a, b| a.compiled.pool() == b.compiled.pool()) {
            analysis.add_pool(pool);
        }
        analysis
    }

    fn add_pool(&mut self, providers: &[ResolvedProvider<'a>]) {
        let Some(pool) = providers.first().map(|first| first.compiled.pool()) else { return };
        let (solver, subjects) = (&self.solver, selected_subjects(self.model, pool));
        let (first, mut is_too_hard) = (self.providers.len(), false);
        for provider in providers {
            let symbolic = solver
                .ask(|| solve(solver, provider, solver.issuer(&[provider.compiled], &subjects)?));
            is_too_hard |= symbolic.is_err();
            self.providers.push((*provider, symbolic));
        }
        let providers = first..self.providers.len();
        self.pools.insert(pool, Pool { providers, is_too_hard, groups: OnceCell::new() });
    }

    fn groups_of<'s>(&self, pool: &'s Pool) -> &'s [MappingGroup] {
        pool.groups.get_or_init(|| {
            let mut alike = IndexMap::<_, Vec<usize>>::new();
            for position in pool.providers.clone() {
                if let Ok(solved) = self.solved(position) {
                    alike.entry(solved.symbolic.mapping_identity()).or_default().push(position);
                }
            }
            alike.into_values().filter_map(|positions| self.group(positions)).collect()
        })
    }

    fn group(&self, providers: Vec<usize>) -> Option<MappingGroup> {
        let symbolic = |position: usize| Some(self.solved(position).ok()?.symbolic);
        let first = symbolic(*providers.first()?)?;
        let mut selected = BTreeMap::new();
        let grants = self.model.grants_of(first.provider.pool());
        let is_covered = |id| self.grants.as_ref().is_none_or(|ids| ids.contains(&id));
        for grant in grants.filter(|grant| is_covered(grant.id)) {
            let set = self.solver.ask(|| selects(&self.solver, self.model, first, grant));
            if !set.is_ok_and(Set::is_empty) {
                selected.insert(grant.id, set);
            }
        }
        let admitted =
            providers.iter().filter_map(|&at| Some((at, symbolic(at)?.admitted))).collect();
        Some(MappingGroup { providers, admitted, selected })
    }

    /// Each provider, and its sets unless they are too hard.
    pub(crate) fn providers(
        &self,
    ) -> impl Iterator<Item = (&ResolvedProvider<'a>, Solved<SolvedProvider<'_, 'a>>)> {
        self.providers.iter().enumerate().map(|(at, (provider, _))| (provider, self.solved(at)))
    }

    pub(crate) fn solved(&self, position: usize) -> Solved<SolvedProvider<'_, 'a>> {
        match self.providers.get(position) {
            Some((provider, Ok(symbolic))) => Ok(SolvedProvider { provider, symbolic }),
            _ => Err(TooHard),
        }
    }

    #[expect(clippy::indexing_slicing, reason = "ids come from the model's own grants")]
    pub(crate) fn grant(&self, id: usize) -> &'a Grant {
        &self.model.grants()[id]
    }

    pub(crate) fn groups(&self, pool: &PoolName) -> &[MappingGroup] {
        self.pools.get(pool).map_or(&[], |pool| self.groups_of(pool))
    }

    pub(crate) fn pools(&self) -> impl Iterator<Item = (&PoolName, &[MappingGroup])> {
        self.pools.iter().map(|(name, pool)| (*name, self.groups_of(pool)))
    }

    /// How access spreads from one grant to others.
    pub(crate) fn spread(&self) -> &Spread<'a> {
        let asked = || self.asked_account.clone();
        self.spread.get_or_init(|| Spread::with_account(self.model, self.now, asked()))
    }

    /// The tokens, admitted or not, that the member of a grant takes in at one provider.
    pub(crate) fn selection(&self, solved: SolvedProvider<'_, '_>, grant: &Grant) -> Solved<Set> {
        match self.groups(solved.provider.compiled.pool()) {
            [only] => only.selection(grant.id),
            _ => selects(&self.solver, self.model, solved.symbolic, grant),
        }
    }

    /// The providers by which tokens come to hold a grant, each with those tokens.
    pub(crate) fn holders(
        &self,
        grant: &Grant,
    ) -> impl Iterator<Item = Solved<(SolvedProvider<'_, 'a>, Set)>> + use<'_, 'a> {
        let (pool, id) = (grant.federated().map(|member| &member.pool), grant.id);
        let is_too_hard =
            pool.and_then(|pool| self.pools.get(pool)).is_some_and(|it| it.is_too_hard);
        let groups = pool.map_or(&[][..], |pool| self.groups(pool));
        let met = groups.iter().flat_map(move |group| {
            let selected = group.selection(id);
            let met = selected.map(|selected| group.admitted.meeting(&self.solver, selected));
            met.into_iter().flatten().chain(selected.err().map(Err))
        });
        let holders =
            met.map(|met| met.and_then(|(position, set)| Ok((self.solved(position)?, set))));
        holders.chain(is_too_hard.then_some(Err(TooHard)))
    }
}

impl MappingGroup {
    /// The tokens, admitted or not, that the member of a grant takes in.
    pub(crate) fn selection(&self, grant: usize) -> Solved<Set> {
        self.selected.get(&grant).copied().unwrap_or(Ok(Set::NONE))
    }

    /// Every selection that is neither empty nor too hard, by the id of its grant.
    pub(crate) fn known_selections(&self) -> impl Iterator<Item = (usize, Set)> {
        self.selected.iter().filter_map(|(grant, set)| Some((*grant, (*set).ok()?)))
    }
}
