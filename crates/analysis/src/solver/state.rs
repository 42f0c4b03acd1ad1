//! What a solver remembers between questions.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use federant_core::issuers::{Choices, IssuerModel, Unreviewed};
use federant_core::symbols::Symbols;
use rustc_hash::FxHashMap;

use super::budget::{BUDGET, Solved, TooHard};
use super::diagram::{Alternatives, Diagrams, Set};
use super::issuer::{Issuer, IssuerKey};
use super::language::Language;
use super::meaning::{Variable, Variables};
use super::text::Text;

type Known<K, V> = RefCell<FxHashMap<K, V>>;

/// Holds every set made so far, so that questions share their work.
pub(crate) struct Solver {
    pub(super) variables: RefCell<Variables>,
    pub(super) diagrams: RefCell<Diagrams>,
    pub(super) tests: Known<(Text, Language), Set>,
    regexes: Known<String, Solved<Language>>,
    pub(super) issuers: Known<IssuerKey, Rc<Issuer>>,
    pub(super) chosen: Known<(&'static IssuerModel, Choices), Set>,
    pub(super) unreviewed: Known<&'static IssuerModel, Vec<UnreviewedSets>>,
    pub(super) unreviewed_in: Known<(&'static IssuerModel, Set), UnreviewedRuns>,
    /// By the issuer's table, the set, and the claims outside the table that are kept.
    pub(super) alternatives:
        Known<(Option<&'static IssuerModel>, Set, Vec<Variable>), Alternatives>,
    pub(super) nothing: Language,
    /// Those whose stand-ins are not taken for their values.
    pub(super) symbols: Symbols,
    budget: Cell<usize>,
}

/// Kinds of unreviewed run, each with its tokens.
pub(super) type UnreviewedRuns = Vec<(&'static Unreviewed, Set)>;

/// One row of an issuer's table, in the solver's terms.
pub(super) struct UnreviewedSets {
    pub(super) runs: &'static Unreviewed,
    pub(super) chosen: Set,
    pub(super) open: Vec<Variable>,
    /// A witness on the usual branch, or in the usual project, would show nothing.
    pub(super) usual: Set,
    /// Each set without the paths that single out a value of an `open` variable.
    pub(super) left_open: FxHashMap<Set, Set>,
}

impl Solver {
    pub(crate) fn new() -> Self {
        Self {
            variables: RefCell::default(),
            diagrams: RefCell::default(),
            tests: RefCell::default(),
            regexes: RefCell::default(),
            issuers: RefCell::default(),
            chosen: RefCell::default(),
            unreviewed: RefCell::default(),
            unreviewed_in: RefCell::default(),
            alternatives: RefCell::default(),
            nothing: Language::nothing(),
            symbols: Symbols::default(),
            budget: Cell::new(BUDGET),
        }
    }

    /// A solver to which a symbol may equal anything, so that an empty set is empty for every value.
    pub(crate) fn for_any_values(symbols: Symbols) -> Self {
        Self { symbols, ..Self::new() }
    }

    /// Runs one question with a budget of its own.
    pub(crate) fn ask<T>(&self, question: impl FnOnce() -> Solved<T>) -> Solved<T> {
        let outer = self.budget.replace(BUDGET);
        self.diagrams.borrow_mut().forget_old_results();
        let answer = question();
        self.budget.set(outer);
        answer
    }

    pub(crate) fn regex(&self, pattern: &str) -> Solved<Language> {
        let mut regexes = self.regexes.borrow_mut();
        regexes.entry(pattern.to_owned()).or_insert_with(|| Language::matching(pattern)).clone()
    }

    pub(super) fn spend(&self, steps: usize) -> Solved<()> {
        let left = self.budget.get().checked_sub(steps);
        self.budget.set(left.unwrap_or(0));
        left.map(drop).ok_or(TooHard)
    }
}
