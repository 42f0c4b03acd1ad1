//! One module for each family of commands.

pub(crate) mod client;
pub(crate) mod diagnose;
#[cfg(feature = "emulator")]
pub(crate) mod emulator;
pub(crate) mod export;
pub(crate) mod init;
pub(crate) mod manual;
pub(crate) mod prove;
pub(crate) mod serve;

use std::process::ExitCode;

/// How a command ended. An error ends it as [`Outcome::BadInput`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Outcome {
    /// Allowed, clean or done.
    Success,
    /// Refused, wider, or a finding of severity `error`.
    Failure,
    BadInput,
    Unknown,
    /// The exit code of a command that ran as our child.
    Child(u8),
}

impl From<Outcome> for ExitCode {
    fn from(outcome: Outcome) -> Self {
        Self::from(match outcome {
            Outcome::Success => 0,
            Outcome::Failure => 1,
            Outcome::BadInput => 2,
            Outcome::Unknown => 3,
            Outcome::Child(code) => code,
        })
    }
}
