//! The errors that Google documents or has been seen to give, and those of the tools around it.

mod accounts;
mod creation;
mod exchange;
mod jobs;
mod resources;

use super::known::KnownError;

/// Of two that match the same words, the earlier counts.
pub(super) fn all() -> impl Iterator<Item = &'static KnownError> {
    [jobs::ERRORS, creation::ERRORS, exchange::ERRORS, accounts::ERRORS, resources::ERRORS]
        .into_iter()
        .flatten()
}
