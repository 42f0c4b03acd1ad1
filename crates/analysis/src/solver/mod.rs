//! Answers questions about all the tokens that an issuer can give.
//!
//! ```text
//! issuer        a token is a choice of independent variables; a claim is a text built from them
//! evaluate      an expression has a few outcomes, each for a set of tokens
//! text          a test of a text falls apart into tests of single variables
//! sets          a set of tokens is a decision diagram, with a regular language on each edge
//! provider      the set that a provider admits, and the part of it that a member selects
//! strangers     the part of a set that is open to those whom the set-up does not name
//! unreviewed    the part of a set whose code nobody has reviewed
//! witness       a path through a diagram is a token
//! alternatives  a set as a few cases, each of which can be put into words
//! ```
//!
//! What the solver cannot follow, and what a reader could not work out, becomes one more variable
//! that may have any value. So an empty set is a proof. A set that is not empty proves nothing
//! until the real engine has accepted a token from it.

mod alternatives;
mod evaluate;
mod functions;
mod index;
mod issuer;
mod language;
mod numbers;
mod patterns;
mod provider;
mod sets;
mod strangers;
mod subjects;
mod text;
mod unreviewed;
mod value;
mod variables;
mod witness;

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use federant_core::symbols::Symbols;
use rustc_hash::FxHashMap;

pub(crate) use alternatives::{Alternative, Alternatives, Limits};
pub(crate) use index::Index;
pub(crate) use issuer::Issuer;
pub(crate) use language::Language;
pub(crate) use patterns::Edit;
pub(crate) use provider::SymbolicProvider;
pub(crate) use sets::Set;
pub(crate) use strangers::{Literals, TENANT};
pub(crate) use text::{Piece, Text};
pub(crate) use unreviewed::Place;
pub(crate) use variables::{Aspect, Meaning, Root, Variable};
pub(crate) use witness::{Holder, Token};

/// Steps for one question, each about a state of an automaton or a node of a diagram. Ordinary
/// questions take a few thousand.
const BUDGET: usize = 1_000_000;

/// A question has run past the budget, or past the size of an automaton.
#[derive(Clone, Copy, Debug)]
pub(crate) struct TooHard;

pub(crate) type Solved<T> = Result<T, TooHard>;

/// Holds every set made so far, so that questions share their work.
pub(crate) struct Solver {
    variables: RefCell<variables::Variables>,
    diagrams: RefCell<sets::Diagrams>,
    tests: RefCell<FxHashMap<(Text, Language), Set>>,
    regexes: RefCell<FxHashMap<String, Solved<Language>>>,
    issuers: RefCell<FxHashMap<issuer::IssuerKey, Rc<issuer::Issuer>>>,
    unreviewed: unreviewed::Known,
    alternatives: alternatives::Known,
    nothing: Language,
    /// Those whose stand-ins are not taken for their values.
    symbols: Symbols,
    budget: Cell<usize>,
}

impl Solver {
    pub(crate) fn new() -> Self {
        Self {
            variables: RefCell::default(),
            diagrams: RefCell::default(),
            tests: RefCell::default(),
            regexes: RefCell::default(),
            issuers: RefCell::default(),
            unreviewed: unreviewed::Known::default(),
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
        let answer = question();
        self.budget.set(outer);
        answer
    }

    /// The tokens that are in `set` whatever the values that a reader could not work out.
    pub(crate) fn surely(&self, set: Set) -> Solved<Set> {
        let is_unknown = |variable| {
            matches!(self.uncertainty(variable), Some(Root::Unknown(..) | Root::Invalid(_)))
        };
        if !self.support(set).into_iter().any(is_unknown) {
            return Ok(set);
        }
        self.not(self.forget(self.not(set)?, is_unknown)?)
    }

    /// Whether it depends on the token alone whether a token is in `set`.
    pub(crate) fn is_exact(&self, set: Set) -> bool {
        self.support(set).into_iter().all(|variable| self.uncertainty(variable).is_none())
    }

    pub(crate) fn regex(&self, pattern: &str) -> Solved<Language> {
        let mut regexes = self.regexes.borrow_mut();
        regexes.entry(pattern.to_owned()).or_insert_with(|| Language::matching(pattern)).clone()
    }

    fn spend(&self, steps: usize) -> Solved<()> {
        let left = self.budget.get().checked_sub(steps);
        self.budget.set(left.unwrap_or(0));
        left.map(drop).ok_or(TooHard)
    }
}

#[cfg(test)]
mod properties;
#[cfg(test)]
mod tests;
