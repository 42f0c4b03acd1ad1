//! What a set-up means: the diagnosis of one request, and proofs about all of them.

mod access;
pub mod diff;
pub mod environments;
pub mod explain;
pub mod findings;
mod redact;
pub mod render;
pub mod report;
mod solver;
pub mod suite;
mod tenants;
pub mod who;

pub use access::{Analysis, Target, Witness};
pub use redact::Redactor;
pub use tenants::unpinned_providers;
