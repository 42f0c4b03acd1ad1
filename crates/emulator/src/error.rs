//! Why the emulator cannot start, or cannot mint.

use std::io;
use std::path::{Path, PathBuf};

use federant_core::Diagnostic;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("another emulator is running in {}; stop it, or choose another `--dir`", .0.display())]
    InUse(PathBuf),
    #[error("the emulator did not write {}, and will not replace it; choose another `--dir`", .0.display())]
    Foreign(PathBuf),
    #[error("no emulator has run in {}; start `federant emulate`, or set FEDERANT_DIR", .0.display())]
    NeverRan(PathBuf),
    #[error(
        "{} holds changes that were made to another set-up than this one; leave out the set-up to \
         go on with them, or pass `--reset` to start from it",
        .0.display()
    )]
    Diverged(PathBuf),
    #[error("an input has mistakes")]
    Mistakes(Vec<Diagnostic>),
    #[error("{} cannot be used: {cause}", .path.display())]
    File { path: PathBuf, cause: String },
    #[error("cannot listen on 127.0.0.1: {0}")]
    Listen(io::Error),
    #[error("cannot make or use a key: {0}")]
    Key(String),
    #[error("{0}")]
    Usage(String),
    #[error(transparent)]
    System(#[from] io::Error),
}

impl Error {
    pub(crate) fn file(path: &Path, cause: impl ToString) -> Self {
        Self::File { path: path.to_owned(), cause: cause.to_string() }
    }

    pub(crate) fn key(cause: impl ToString) -> Self {
        Self::Key(cause.to_string())
    }
}

impl From<federant_setup::Error> for Error {
    fn from(error: federant_setup::Error) -> Self {
        match error {
            federant_setup::Error::Mistakes(problems) => Self::Mistakes(problems),
            other => Self::Usage(other.to_string()),
        }
    }
}

impl From<Error> for federant_core::wire::iam::ApiError {
    fn from(error: Error) -> Self {
        Self::new(500, "INTERNAL", format!("The emulator failed: {error}."))
    }
}
