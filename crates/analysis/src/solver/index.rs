//! Finds the sets that meet a given one, without trying each of a thousand.

use std::cell::RefCell;

use rustc_hash::FxHashMap;

use super::{Set, Solved, Solver};

/// Up to this many sets are quicker to try than to join.
const FEW: usize = 8;

/// Sets with their keys. The union of each half, quarter and so on is worked out when first needed.
pub(crate) struct Index<K> {
    entries: Vec<(K, Set)>,
    unions: RefCell<FxHashMap<(usize, usize), Solved<Set>>>,
}

impl<K> FromIterator<(K, Set)> for Index<K> {
    fn from_iter<I: IntoIterator<Item = (K, Set)>>(entries: I) -> Self {
        let entries = entries.into_iter().filter(|(_, set)| !set.is_empty()).collect();
        Self { entries, unions: RefCell::default() }
    }
}

impl<K: Copy> Index<K> {
    pub(crate) fn iter(&self) -> impl Iterator<Item = (K, Set)> {
        self.entries.iter().copied()
    }

    /// In order, each key whose set shares tokens with `set`, and those tokens.
    pub(crate) fn meeting<'a>(
        &'a self,
        solver: &'a Solver,
        set: Set,
    ) -> impl Iterator<Item = Solved<(K, Set)>> + 'a {
        let mut pending = vec![(0, self.entries.len())];
        std::iter::from_fn(move || {
            loop {
                let (from, to) = pending.pop().filter(|_| !set.is_empty())?;
                match self.entries.get(from..to)? {
                    [] => {}
                    &[(key, own)] => match solver.and(set, own) {
                        Ok(shared) if shared.is_empty() => {}
                        shared => return Some(shared.map(|shared| (key, shared))),
                    },
                    entries => {
                        // A union that is too hard rules nothing out.
                        let shared = || solver.and(set, self.union_of(solver, from, to)?);
                        if entries.len() <= FEW || !solver.ask(shared).is_ok_and(Set::is_empty) {
                            pending.extend([(from.midpoint(to), to), (from, from.midpoint(to))]);
                        }
                    }
                }
            }
        })
    }

    fn union_of(&self, solver: &Solver, from: usize, to: usize) -> Solved<Set> {
        if to - from < 2 {
            return Ok(self.entries.get(from).map_or(Set::NONE, |(_, set)| *set));
        }
        if let Some(&known) = self.unions.borrow().get(&(from, to)) {
            return known;
        }
        let half = |from, to| self.union_of(solver, from, to);
        let middle = from.midpoint(to);
        let union = solver.ask(|| solver.or(half(from, middle)?, half(middle, to)?));
        self.unions.borrow_mut().insert((from, to), union);
        union
    }
}
