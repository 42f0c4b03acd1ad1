//! What Federant's tests share: a sandbox for the real binary, and fakes of outside services.
//!
//! The fakes check what the real services check, and share no rules with the product. Everything
//! here panics when it fails, as a test should.

pub mod aws;
pub mod certificates;
pub mod clients;
pub mod fake;
pub mod google;
pub mod http_client;
pub mod issuer;
pub mod pki;
pub mod saml;
mod sandbox;
mod served;
pub mod terraform;

use std::time::{Duration, Instant};

pub use sandbox::{Ran, Sandbox, repository};
pub use served::Served;

pub fn now() -> i64 {
    chrono::Utc::now().timestamp()
}

/// Polls until `look` finds something. The limit is only there to end a test that has failed.
#[track_caller]
pub fn eventually<T>(what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(start.elapsed() < Duration::from_secs(60), "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}
