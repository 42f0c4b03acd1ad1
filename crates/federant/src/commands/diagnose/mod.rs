//! `explain` and `test`: the verdict on one request, and why.

pub(crate) mod claims;
mod error;
mod explain;
mod jobs;
mod test;

pub(crate) use explain::Explain;
pub(crate) use test::Test;
