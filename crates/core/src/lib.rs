//! The set-up model and the one decision path.
//!
//! A reader fills a [`Setup`]. [`Policy::compile`] judges it and prepares it for requests, which
//! then pass the stages in order:
//!
//! ```text
//! provider            credential -> mapping -> condition      binding
//! Policy::provider    Provider::trace                         Policy::authorize
//! ```
//!
//! Each stage ends in a value for the next or in a [`Refusal`] that holds its evidence. Nothing
//! here does I/O or reads a clock, and nothing here checks that a credential is genuine: that is
//! the broker's part.

pub mod cel;
pub mod claims;
pub mod credential;
pub mod diagnostic;
pub mod gcloud;
pub mod issuers;
pub mod jobs;
pub mod jose;
pub mod member;
pub mod model;
pub mod names;
pub mod policy;
pub mod reading;
pub mod refusal;
pub mod roles;
pub mod secure_url;
pub mod setup;
pub mod source;
pub mod symbols;
pub mod text;
pub mod wire;

pub use claims::Claims;
pub use diagnostic::Diagnostic;
pub use model::Model;
pub use policy::Policy;
pub use refusal::{Refusal, Stage};
pub use setup::Setup;

/// An instant, always passed in by the caller.
pub type Time = chrono::DateTime<chrono::Utc>;

/// Builds the tables that are otherwise built on first use, which takes a tenth of a short run. A
/// spare core can do that while the inputs are read.
pub fn warm_up() {
    let condition = "assertion.a == 'a' && assertion.b.startsWith('b')";
    drop(cel::Expression::compile(condition, cel::Scope::Condition));
    roles::Predefined::find(roles::WORKLOAD_IDENTITY_USER);
    drop(text::redacted(condition));
}
