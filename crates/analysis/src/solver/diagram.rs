//! Sets of tokens, as decision diagrams.
//!
//! A node tests one variable, and each of its edges carries the language of the values that take
//! it. A binary diagram would know nothing of how tests on one string exclude each other. Here
//! every path is possible and equal sets are one node, so that emptiness needs no search.

use std::collections::BTreeMap;
use std::rc::Rc;

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::language::Language;
use super::meaning::Variable;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Set(pub(super) usize);

impl Set {
    pub(crate) const NONE: Self = Self(0);
    pub(crate) const ALL: Self = Self(1);

    pub(crate) fn is_empty(self) -> bool {
        self == Self::NONE
    }
}

impl From<bool> for Set {
    fn from(all: bool) -> Self {
        if all { Self::ALL } else { Self::NONE }
    }
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct Node {
    pub(crate) variable: Variable,
    /// Disjoint languages that lead to distinct sets over later variables. Neither is ever empty.
    pub(crate) edges: Vec<(Language, Set)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Operation {
    And,
    Or,
    Minus,
}

#[derive(Default)]
pub(super) struct Diagrams {
    pub(super) nodes: IndexSet<Rc<Node>, FxBuildHasher>,
    pub(super) sets: FxHashMap<(Operation, Set, Set), Set>,
    pub(super) languages: FxHashMap<(Operation, Language, Language), Language>,
}

impl Diagrams {
    /// Most results are for one member, and a table that outgrows the processor's cache slows every
    /// later question.
    pub(super) fn forget_old_results(&mut self) {
        const MAX_RESULTS: usize = 25_000;
        if self.sets.len() > MAX_RESULTS {
            self.sets = FxHashMap::with_capacity_and_hasher(MAX_RESULTS, FxBuildHasher);
        }
    }
}

/// The values that some variables must have. The others may have any.
pub(crate) type Limits = BTreeMap<Variable, Language>;

/// A set as a union of simpler ones.
#[derive(Clone)]
pub(crate) struct Alternatives {
    pub(crate) listed: Vec<Alternative>,
    pub(crate) is_complete: bool,
}

#[derive(Clone)]
pub(crate) struct Alternative {
    pub(crate) limits: Limits,
    /// Some events by which outsiders start these runs, unless the limits show that already.
    pub(crate) outside_events: Vec<&'static str>,
}
