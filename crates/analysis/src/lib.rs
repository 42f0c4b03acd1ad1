//! What a set-up means: the diagnosis of one request, and proofs about all of them.

mod access;
mod cores;
pub mod diff;
pub mod environments;
pub mod errors;
pub mod explain;
pub mod findings;
pub mod fix;
pub mod jobs;
mod redact;
pub mod render;
pub mod report;
mod solver;
mod spread;
pub mod suite;
mod tenants;
pub mod who;

pub use access::{Analysis, Witness};
pub use redact::Redactor;
pub use spread::{Reach, Stake};
pub use tenants::unpinned_providers;
