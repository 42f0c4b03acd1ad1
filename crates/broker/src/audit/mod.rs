//! The account of every grant and refusal.

mod log;
mod record;
mod sink;

pub use crate::credential::RunTokenRule;
pub use log::{AuditLog, Stalled, Style};
pub use record::{Asked, Outcome, Record, Severity};

/// Sees each request's record once the request is decided. It must not block.
pub trait Observer: Send + Sync {
    fn observe(&self, record: &Record);
}
