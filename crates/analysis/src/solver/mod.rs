//! Answers questions about all the tokens that an issuer can give.
//!
//! ```text
//! claims        a token is a choice of independent variables; a claim is a text built from them
//! evaluate      an expression has a few outcomes, each for a set of tokens
//! matching      a test of a text falls apart into tests of single variables
//! diagram       a set of tokens is a decision diagram, with a regular language on each edge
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
mod budget;
mod claims;
mod diagram;
mod evaluate;
mod functions;
mod index;
mod issuer;
mod language;
mod matching;
mod meaning;
mod numbers;
mod patterns;
mod provider;
mod sets;
mod state;
mod strangers;
mod subjects;
mod text;
mod unreviewed;
mod value;
mod variables;
mod witness;

pub(crate) use budget::{Solved, TooHard};
pub(crate) use diagram::{Alternative, Alternatives, Limits, Set};
pub(crate) use index::Index;
pub(crate) use issuer::Issuer;
pub(crate) use language::{Automaton, Language};
pub(crate) use meaning::{Aspect, Meaning, Root, Variable};
pub(crate) use patterns::Edit;
pub(crate) use provider::SymbolicProvider;
pub(crate) use state::Solver;
pub(crate) use strangers::{Literals, TENANT};
pub(crate) use text::{Piece, Text};
pub(crate) use unreviewed::Place;
pub(crate) use witness::{Holder, Token};

#[cfg(test)]
mod properties;
#[cfg(test)]
mod tests;
