//! The judge: which tokens hold which grants, and whether a stranger's is among them.

mod analysis;
mod answer;
mod rights;
mod sets;
mod strangers;
mod symbols;

pub use analysis::Analysis;
pub(crate) use analysis::{MappingGroup, SolvedProvider};
pub use answer::Witness;
pub(crate) use answer::{Answer, Cause, UnknownAnswer};
pub(crate) use rights::{Right, allows, rights};
pub(crate) use sets::{enabled, in_force, selected_subjects, selects, solve, unreviewed_gain};
pub(crate) use strangers::{Admitted, strangers_at, strangers_gain, takes_in_strangers};
