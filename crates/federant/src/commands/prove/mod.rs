//! `check`, `who`, `diff` and `report`: what holds for every request.

mod check;
mod diff;
mod fix;
mod report;
mod who;

pub(crate) use check::Check;
pub(crate) use diff::Diff;
pub(crate) use report::Report;
pub(crate) use who::Who;
