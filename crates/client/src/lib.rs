//! The workload's side of federation.

pub mod config;
pub mod private_file;
