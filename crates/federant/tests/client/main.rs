//! The client's commands, against the real broker and against fakes of each platform.

#![cfg(test)]

mod ambient;
mod aws;
mod credential_config;
#[cfg(unix)]
mod exec;
#[cfg(unix)]
mod executables;
mod failures;
mod files;
mod github;
#[cfg(target_os = "linux")]
mod metadata;
mod rig;
#[cfg(unix)]
mod running;
#[cfg(unix)]
mod signals;
mod terraform;
