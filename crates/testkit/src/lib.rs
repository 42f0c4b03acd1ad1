//! What Federant's tests share. Everything here panics when it fails, as a test should.

mod sandbox;

pub use sandbox::{Ran, Sandbox, repository};
