//! The live page in Chromium. Its screenshots are left in Cargo's temporary folder.

use federant_testkit::{repository, sandbox};

use super::emulated::{Emulated, quickstart};

#[test]
fn shows_requests_as_they_arrive_and_markup_as_text() {
    let sandbox = sandbox!();
    let emulator = Emulated::with_setup(&sandbox, &quickstart());
    let script = repository("crates/federant/tests/real_clients/emulator/page.cjs");
    let ran = emulator.shell(&format!(
        "node {script:?} \"$(command -v chromium)\" {:?}",
        env!("CARGO_TARGET_TMPDIR")
    ));
    assert_eq!(ran.success(), "checked");
}
