//! The keys of a mapping that Google defines.

pub const SUBJECT: &str = "google.subject";
pub const GROUPS: &str = "google.groups";

pub(crate) const MAX_SUBJECT_BYTES: usize = 127;
