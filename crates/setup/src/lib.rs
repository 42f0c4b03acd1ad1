//! Reads set-ups into the model of [`federant_core::setup`].
//!
//! A reader reports only what it cannot read. Whether the values are valid is for
//! [`Policy::compile`](federant_core::Policy::compile) to say.

pub mod config;
mod inputs;
pub mod text;
pub mod yaml;

pub use inputs::{Assignment, Error, Input, Options, read, read_both};
