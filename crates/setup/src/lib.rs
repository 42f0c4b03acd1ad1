//! Reads set-ups into the model of [`federant_core::setup`], and writes them as `federant.yaml`.
//!
//! ```text
//! terraform  source            \
//! show       plans and states   >  google (one mapping)  \
//! gcloud     exports           /                          >  Setup
//! config     federant.yaml  ------------------------------/
//! ```
//!
//! A reader reports only what it cannot read. Whether the values are valid is for
//! [`Policy::compile`](federant_core::Policy::compile) to say.

mod commit;
pub mod config;
mod documents;
pub mod edit;
mod export;
mod gcloud;
mod google;
pub mod init;
mod inputs;
mod json;
mod live;
mod paths;
mod pipelines;
mod read;
mod search;
mod show;
mod terraform;
pub mod text;
mod value;
pub mod waivers;
mod write;
pub mod yaml;

pub use commit::{Commit, CommitError};
pub use export::{Exported, export};
pub use google::{CONSTRAINTS, read_provider, stand_in_numbers};
pub use inputs::{Assignment, Error, Input, Options};
pub use live::{Lack, LiveProject, Unread};
pub use read::{read, read_all, read_both};
pub use terraform::footprint;
pub use write::{Written, to_yaml};
