//! The workload's side of federation.
//!
//! A [`Source`] yields the [`Subject`] token that the workload already has. A [`Credential`] joins
//! a source to the services that exchange that token for one of Google's. It is made from a
//! [credential file](config), or from a provider's name and the [ambient](source::ambient) identity.

mod call;
pub mod config;
mod credential;
pub mod duration;
mod environment;
mod error;
mod exchange;
mod federation;
pub mod private_file;
pub mod source;
mod subject;
mod text_file;
pub mod tools;

pub use credential::{Credential, Route};
pub use environment::variable;
pub use error::{Error, Refused, Sent, Step};
pub use exchange::{Token, Wanted};
pub use federation::Federation;
pub use source::Source;
pub use source::aws::SignedRequest;
pub use subject::Subject;
pub use tools::gcloud_folder;
