//! Who can reach what: a set-up's providers and grants, each with its set of tokens.

#![expect(
    clippy::indexing_slicing,
    reason = "every position comes from the list that it is used on"
)]

mod answer;
mod entrance;
mod grant;
mod graph;

use std::collections::BTreeMap;

use federant_core::names::PoolName;
use federant_core::{Policy, Setup, Time};
use indexmap::IndexMap;

pub use answer::Witness;
pub(crate) use answer::{Answer, Cause, UnknownAnswer};
pub(crate) use entrance::Entrance;
pub use grant::Target;
pub(crate) use grant::{Grant, Grantee, Right, shown};
pub(crate) use graph::Graph;

use crate::solver::{Index, Set, Solved, Solver, SymbolicProvider, TooHard};

/// A set-up, ready for questions about every token at once.
pub struct Analysis<'a> {
    pub(crate) graph: Graph<'a>,
    pub(crate) solver: Solver,
    /// One for each of the graph's entrances.
    symbolic_providers: Vec<Solved<SymbolicProvider<'a>>>,
    doors: BTreeMap<PoolName, Vec<Door>>,
}

/// The providers of one pool that map tokens alike, so that a member selects the same of each.
pub(crate) struct Door {
    /// Positions in the graph's entrances.
    pub(crate) entrances: Vec<usize>,
    /// The same, with what each admits.
    pub(crate) admitted: Index<usize>,
    /// By position in the graph's grants, what each member selects, if anything.
    selected: BTreeMap<usize, Solved<Set>>,
}

/// An entrance with its sets.
#[derive(Clone, Copy)]
pub(crate) struct Way<'g, 'a> {
    pub(crate) entrance: &'g Entrance<'a>,
    pub(crate) symbolic: &'g SymbolicProvider<'a>,
}

impl<'a> Analysis<'a> {
    /// `policy` must be compiled from `setup`. Conditions on bindings are tried as of `now`.
    pub fn new(setup: &'a Setup, policy: &'a Policy, now: Time) -> Self {
        let (graph, solver) = (Graph::new(setup, policy, now), Solver::new());
        let mut symbolic_providers = Vec::new();
        let mut doors = BTreeMap::<_, Vec<_>>::new();
        for pool in graph.entrances.chunk_by(|a, b| a.provider.pool() == b.provider.pool()) {
            let Some(name) = pool.first().map(|entrance| entrance.provider.pool()) else {
                continue;
            };
            let subjects = graph.selected_subjects(name);
            let mut alike = IndexMap::<_, Vec<usize>>::new();
            for entrance in pool {
                let issuer = || solver.issuer(&[entrance.provider], &subjects);
                let symbolic = solver.ask(|| entrance.symbolic(&solver, issuer()?));
                if let Ok(symbolic) = &symbolic {
                    alike
                        .entry(symbolic.mapping_identity())
                        .or_default()
                        .push(symbolic_providers.len());
                }
                symbolic_providers.push(symbolic);
            }
            let made = alike
                .into_values()
                .filter_map(|alike| Door::new(&graph, &solver, &symbolic_providers, alike));
            doors.entry(name.clone()).or_default().extend(made);
        }
        Self { graph, solver, symbolic_providers, doors }
    }

    pub(crate) fn way(&self, position: usize) -> Solved<Way<'_, 'a>> {
        let symbolic = self.symbolic_providers[position].as_ref().map_err(|hard| *hard)?;
        Ok(Way { entrance: &self.graph.entrances[position], symbolic })
    }

    pub(crate) fn grant(&self, position: usize) -> &Grant<'a> {
        &self.graph.grants[position]
    }

    pub(crate) fn doors(&self, pool: &PoolName) -> &[Door] {
        self.doors.get(pool).map_or(&[], Vec::as_slice)
    }

    pub(crate) fn pools(&self) -> impl Iterator<Item = (&PoolName, &[Door])> {
        self.doors.iter().map(|(name, doors)| (name, doors.as_slice()))
    }

    /// The ways by which tokens come to hold a grant, each with those tokens.
    pub(crate) fn ways_to(
        &self,
        position: usize,
    ) -> impl Iterator<Item = Solved<(Way<'_, 'a>, Set)>> {
        let pool = self.graph.pool_of(self.grant(position));
        let is_too_hard = pool.is_some_and(|pool| {
            let solved: usize = self.doors(pool).iter().map(|door| door.entrances.len()).sum();
            solved < self.graph.entrances_of(pool).len()
        });
        let doors = pool.map_or(&[][..], |pool| self.doors(pool));
        let ways = doors.iter().flat_map(move |door| {
            let selected = door.selection(position);
            let met = selected.map(|selected| door.admitted.meeting(&self.solver, selected));
            let hard = selected.err().map(Err);
            met.into_iter().flatten().chain(hard)
        });
        let ways = ways.map(|met| met.and_then(|(entrance, set)| Ok((self.way(entrance)?, set))));
        ways.chain(is_too_hard.then_some(Err(TooHard)))
    }
}

impl Door {
    /// The tokens, admitted or not, that the member of a grant takes in.
    pub(crate) fn selection(&self, grant: usize) -> Solved<Set> {
        self.selected.get(&grant).copied().unwrap_or(Ok(Set::NONE))
    }

    /// Every selection that is neither empty nor too hard.
    pub(crate) fn known_selections(&self) -> impl Iterator<Item = (usize, Set)> {
        self.selected.iter().filter_map(|(grant, set)| Some((*grant, (*set).ok()?)))
    }

    fn new(
        graph: &Graph<'_>,
        solver: &Solver,
        symbolic_providers: &[Solved<SymbolicProvider<'_>>],
        entrances: Vec<usize>,
    ) -> Option<Self> {
        let symbolic = |position: usize| symbolic_providers[position].as_ref().ok();
        let first = symbolic(*entrances.first()?)?;

        let grants = graph.grants_of(first.provider.pool()).iter();
        let selects = |grant: usize| solver.ask(|| graph.grants[grant].selects(solver, first));
        Some(Self {
            selected: (grants.map(|&grant| (grant, selects(grant))))
                .filter(|(_, set)| !set.is_ok_and(Set::is_empty))
                .collect(),
            admitted: entrances
                .iter()
                .filter_map(|&at| Some((at, symbolic(at)?.admitted)))
                .collect(),
            entrances,
        })
    }
}
