//! What a command under `federant exec` gets its tokens from.
//!
//! [`Tokens`] fetches and renews them. [`Served`] offers them on loopback, as a metadata server and
//! as a token service, and sets the variables that lead each of the command's tools there.

mod environment;
mod listener;
mod metadata;
mod served;
mod socket_owner;
mod tokens;

pub use environment::EXEC_CREDENTIALS_VARIABLE;
pub use served::{Error, Options, Served};
pub use tokens::Tokens;
