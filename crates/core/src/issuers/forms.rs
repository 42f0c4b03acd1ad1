//! Patterns and examples that several tables share.

pub(super) const NUMBER: &str = "[1-9][0-9]*";
pub(super) const TEXT: &str = "(?s:.)+";
pub(super) const HEX: &str = "[0-9a-f]+";
pub(super) const UUID: &str = "[0-9a-f-]+";
pub(super) const SLUG: &str = "[A-Za-z0-9_-]+";
pub(super) const UUIDS: &[&str] =
    &["00000000-0000-4000-8000-000000000001", "99999999-0000-4000-8000-000000000001"];
pub(super) const MORE_UUIDS: &[&str] =
    &["00000000-0000-4000-8000-000000000002", "99999999-0000-4000-8000-000000000002"];
pub(super) const COMMITS: &[&str] =
    &["3f786850e387550fdab836ed7e6dc881de23001b", "89e6c98d92887913cadf06b2adb97f26cde4849b"];

/// What `git check-ref-format` allows, and names that end in `.lock` or hold `@{`.
pub(super) const GIT_NAME: &str =
    r"[^\x00- \x7f~^:?*\[\\./]+(?:(?:\.|\.?/)[^\x00- \x7f~^:?*\[\\./]+)*";
