//! The error that a workload was given, and what it adds to the inputs.
//!
//! An error is a fact: the request failed, and at this stage. If the inputs give that very error,
//! they say why. If they do not, only the causes outside them that give it are left.

mod answer;
mod circumstances;
mod find;
mod known;
mod table;

pub use answer::trust_the_denial;
pub use find::LoggedError;
