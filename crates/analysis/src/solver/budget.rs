//! The limit on the work for one question.

/// Steps for one question, each about a state of an automaton or a node of a diagram. Ordinary
/// questions take a few thousand.
pub(super) const BUDGET: usize = 1_000_000;

/// A question has run past the budget, or past the size of an automaton.
#[derive(Clone, Copy, Debug)]
pub(crate) struct TooHard;

pub(crate) type Solved<T> = Result<T, TooHard>;
