//! Why nothing can be read.

/// Why nothing can be read. A part that cannot be read is no error: see [`LiveProject::unread`].
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(pub(crate) String);
