//! Operations on sets of tokens.

#![expect(clippy::indexing_slicing, reason = "sets and variables are made by their solver alone")]

use std::collections::BTreeSet;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::diagram::{Node, Operation, Set};
use super::language::Language;
use super::meaning::{Root, Variable};
use super::{Solved, Solver};

impl Solver {
    /// The tokens in which `variable` has one of these values.
    pub(crate) fn having(&self, variable: Variable, values: &Language) -> Solved<Set> {
        let values = self.both(&self.domain(variable)?, values)?;
        if let Some(word) = values.only_word().filter(|word| self.symbols.are_in(word)) {
            return self.whether(Root::opaque("symbol", format!("{variable:?} {word}")));
        }
        self.branch(variable, vec![(values, Set::ALL)])
    }

    pub(crate) fn and(&self, a: Set, b: Set) -> Solved<Set> {
        self.apply(Operation::And, a.min(b), a.max(b))
    }

    pub(crate) fn or(&self, a: Set, b: Set) -> Solved<Set> {
        self.apply(Operation::Or, a.min(b), a.max(b))
    }

    pub(crate) fn minus(&self, a: Set, b: Set) -> Solved<Set> {
        self.apply(Operation::Minus, a, b)
    }

    pub(crate) fn not(&self, set: Set) -> Solved<Set> {
        self.minus(Set::ALL, set)
    }

    pub(crate) fn all(&self, sets: impl IntoIterator<Item = Set>) -> Solved<Set> {
        sets.into_iter().try_fold(Set::ALL, |all, set| self.and(all, set))
    }

    pub(crate) fn any(&self, sets: impl IntoIterator<Item = Set>) -> Solved<Set> {
        let sets: Vec<_> = sets.into_iter().collect();
        Ok(in_halves(&sets, &|a, b| self.or(*a, *b))?.unwrap_or(Set::NONE))
    }

    /// The tokens that differ from one of `set` only in the `loose` variables.
    pub(crate) fn forget(&self, set: Set, loose: impl Fn(Variable) -> bool) -> Solved<Set> {
        self.rebuild(set, &mut FxHashMap::default(), &|variable, edges| match loose(variable) {
            true => self.any(edges.into_iter().map(|(_, rest)| rest)),
            false => self.branch(variable, edges),
        })
    }

    /// The tokens of `set` that some other value of `variable` would put outside it.
    pub(crate) fn depending_on(&self, set: Set, variable: Variable) -> Solved<Set> {
        self.and(set, self.forget(self.not(set)?, |other| other == variable)?)
    }

    /// `set` without the paths that take an unwanted edge.
    pub(crate) fn prune(
        &self,
        set: Set,
        wanted: impl Fn(Variable, &Language) -> Solved<bool>,
    ) -> Solved<Set> {
        self.prune_with(&mut FxHashMap::default(), set, wanted)
    }

    /// The same, with the results that this `wanted` has given before.
    pub(super) fn prune_with(
        &self,
        done: &mut FxHashMap<Set, Set>,
        set: Set,
        wanted: impl Fn(Variable, &Language) -> Solved<bool>,
    ) -> Solved<Set> {
        self.rebuild(set, done, &|variable, edges| {
            let mut kept = Vec::new();
            for (values, rest) in edges {
                if !rest.is_empty() && wanted(variable, &values)? {
                    kept.push((values, rest));
                }
            }
            self.branch(variable, kept)
        })
    }

    /// The values that `variable` has in the tokens of `set`.
    pub(crate) fn values(&self, set: Set, variable: Variable) -> Solved<Language> {
        let alone = self.forget(set, |other| other != variable)?;
        match self.node(alone).as_ref().and_then(|node| node.edges.first()) {
            Some((values, _)) => Ok(values.clone()),
            None if alone.is_empty() => Ok(Language::nothing()),
            None => self.domain(variable),
        }
    }

    /// `set` without the paths on which `variable` has only a few values.
    pub(crate) fn unbounded(&self, set: Set, variable: Variable) -> Solved<Set> {
        self.prune(set, |tested, values| Ok(tested != variable || values.words(64).is_none()))
    }

    /// The variables on which it depends whether a token is in `set`.
    pub(crate) fn support(&self, set: Set) -> BTreeSet<Variable> {
        self.nodes_of(set).iter().map(|node| node.variable).collect()
    }

    /// The languages against which `set` tests a variable.
    pub(crate) fn tests(&self, set: Set, variable: Variable) -> Vec<Language> {
        let nodes = self.nodes_of(set);
        let edges =
            nodes.iter().filter(|node| node.variable == variable).flat_map(|node| &node.edges);
        edges.map(|(values, _)| values.clone()).collect()
    }

    fn nodes_of(&self, set: Set) -> Vec<Rc<Node>> {
        let (mut nodes, mut seen, mut pending) = (Vec::new(), FxHashSet::default(), vec![set]);
        while let Some(set) = pending.pop() {
            if let Some(node) = self.node(set).filter(|_| seen.insert(set)) {
                pending.extend(node.edges.iter().map(|(_, rest)| *rest));
                nodes.push(node);
            }
        }
        nodes
    }

    /// `None` for [`Set::NONE`] and [`Set::ALL`].
    pub(crate) fn node(&self, set: Set) -> Option<Rc<Node>> {
        Some(Rc::clone(&self.diagrams.borrow().nodes[set.0.checked_sub(2)?]))
    }

    pub(crate) fn both(&self, a: &Language, b: &Language) -> Solved<Language> {
        self.combine(Operation::And, a, b)
    }

    pub(crate) fn without(&self, a: &Language, b: &Language) -> Solved<Language> {
        self.combine(Operation::Minus, a, b)
    }

    fn rebuild(
        &self,
        set: Set,
        done: &mut FxHashMap<Set, Set>,
        join: &dyn Fn(Variable, Vec<(Language, Set)>) -> Solved<Set>,
    ) -> Solved<Set> {
        let Some(node) = self.node(set) else { return Ok(set) };
        if let Some(&result) = done.get(&set) {
            return Ok(result);
        }
        let edges = node
            .edges
            .iter()
            .map(|(values, rest)| Ok((values.clone(), self.rebuild(*rest, done, join)?)));
        let result = join(node.variable, edges.collect::<Solved<_>>()?)?;
        done.insert(set, result);
        Ok(result)
    }

    fn apply(&self, operation: Operation, a: Set, b: Set) -> Solved<Set> {
        match (operation, a, b) {
            (Operation::And, Set::NONE, _) | (Operation::Minus, Set::NONE, _) => {
                return Ok(Set::NONE);
            }
            (Operation::Minus, _, Set::ALL) => return Ok(Set::NONE),
            (Operation::And, Set::ALL, set) | (Operation::Or, Set::NONE, set) => return Ok(set),
            (Operation::Minus, set, Set::NONE) => return Ok(set),
            (Operation::Or, Set::ALL, _) => return Ok(Set::ALL),
            (Operation::Minus, ..) if a == b => return Ok(Set::NONE),
            _ if a == b => return Ok(a),
            _ => {}
        }
        if let Some(&known) = self.diagrams.borrow().sets.get(&(operation, a, b)) {
            return Ok(known);
        }
        let nodes = [self.node(a), self.node(b)];
        let Some(variable) = nodes.iter().flatten().map(|node| node.variable).min() else {
            return Ok(Set::NONE);
        };
        let domain = self.domain(variable)?;
        let (whole_a, whole_b) = ([(domain.clone(), a)], [(domain.clone(), b)]);
        let [tests_a, tests_b] =
            nodes.each_ref().map(|node| node.as_deref().filter(|node| node.variable == variable));
        let left = tests_a.map_or(&whole_a[..], |node| &node.edges);
        let right = tests_b.map_or(&whole_b[..], |node| &node.edges);
        self.spend(1 + left.len() * right.len() / 16)?;

        let mut edges = Vec::new();
        let mut left_over: Vec<_> =
            if operation == Operation::Or { right.to_vec() } else { Vec::new() };
        for (ours, rest_a) in left {
            let mut unshared = ours.clone();
            for (at, (theirs, rest_b)) in right.iter().enumerate() {
                let shared = match (ours.only_word(), theirs.only_word()) {
                    (Some(x), Some(y)) if x != y => continue,
                    _ if tests_a.is_none() => theirs.clone(),
                    _ if tests_b.is_none() => ours.clone(),
                    _ => self.both(ours, theirs)?,
                };
                if shared.is_empty() {
                    continue;
                }
                if operation != Operation::And {
                    unshared = self.without(&unshared, &shared)?;
                }
                if let Some((values, _)) = left_over.get_mut(at) {
                    *values = self.without(values, &shared)?;
                }
                let rest = match operation {
                    Operation::And => self.and(*rest_a, *rest_b),
                    Operation::Or => self.or(*rest_a, *rest_b),
                    Operation::Minus => self.minus(*rest_a, *rest_b),
                };
                edges.push((shared, rest?));
            }
            edges.extend((operation != Operation::And).then_some((unshared, *rest_a)));
        }
        edges.extend(left_over);
        let result = self.branch(variable, edges)?;
        self.diagrams.borrow_mut().sets.insert((operation, a, b), result);
        Ok(result)
    }

    /// The node with these edges, whose languages are disjoint and within the variable's domain.
    fn branch(&self, variable: Variable, mut edges: Vec<(Language, Set)>) -> Solved<Set> {
        edges.retain(|(values, rest)| !values.is_empty() && !rest.is_empty());
        edges.sort_by_key(|(_, rest)| *rest);
        let merge = |(a, rest): &(Language, Set), (b, _): &(Language, Set)| {
            Ok((self.combine(Operation::Or, a, b)?, *rest))
        };
        let merged = edges.chunk_by(|a, b| a.1 == b.1).map(|alike| in_halves(alike, &merge));
        let edges: Vec<_> = merged.filter_map(Result::transpose).collect::<Solved<_>>()?;
        Ok(match edges.as_slice() {
            [] => Set::NONE,
            [(values, rest)] if *values == self.domain(variable)? => *rest,
            _ => {
                let node = Rc::new(Node { variable, edges });
                Set(self.diagrams.borrow_mut().nodes.insert_full(node).0 + 2)
            }
        })
    }

    fn combine(&self, operation: Operation, a: &Language, b: &Language) -> Solved<Language> {
        let keep_if = |keep: bool, words: &Language| match keep {
            true => words.clone(),
            false => self.nothing.clone(),
        };
        match (operation, a.only_word(), b.only_word()) {
            _ if a == b => return Ok(keep_if(operation != Operation::Minus, a)),
            (Operation::And, Some(word), _) => return Ok(keep_if(b.contains(word), a)),
            (Operation::And, _, Some(word)) => return Ok(keep_if(a.contains(word), b)),
            (Operation::Minus, Some(word), _) => return Ok(keep_if(!b.contains(word), a)),
            _ => {}
        }
        let key = (operation, a.clone(), b.clone());
        if let Some(known) = self.diagrams.borrow().languages.get(&key) {
            return Ok(known.clone());
        }
        let result = a.combine(
            b,
            match operation {
                Operation::And => |a, b| a && b,
                Operation::Or => |a, b| a || b,
                Operation::Minus => |a, b| a && !b,
            },
        )?;
        self.spend(result.size().max(a.size().min(b.size())))?;
        self.diagrams.borrow_mut().languages.insert(key, result.clone());
        Ok(result)
    }
}

/// Joins items pairwise, so that a long list costs little more than its length.
fn in_halves<T: Clone>(items: &[T], join: &dyn Fn(&T, &T) -> Solved<T>) -> Solved<Option<T>> {
    if items.len() < 2 {
        return Ok(items.first().cloned());
    }
    let (left, right) = items.split_at(items.len() / 2);
    let halves = in_halves(left, join)?.zip(in_halves(right, join)?);
    halves.map(|(left, right)| join(&left, &right)).transpose()
}
