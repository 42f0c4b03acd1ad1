//! Reads set-ups into the model of [`federant_core::setup`].
//!
//! A reader reports only what it cannot read. Whether the values are valid is for
//! [`Policy::compile`](federant_core::Policy::compile) to say.

pub mod config;
pub mod text;
pub mod yaml;
