//! The live page in Chromium and Firefox.

use federant_testkit::{Ran, Sandbox, repository, sandbox};

use super::emulated::quickstart;

/// The script starts the emulator itself, since it also suspends and restarts it.
#[track_caller]
fn check(sandbox: &Sandbox, part: &str) {
    sandbox.write("setup.yaml", quickstart());
    let script = repository("crates/federant/tests/real_clients/emulator/page.cjs");
    let ran = Ran::of(sandbox.with_clients("node").arg(script).arg(part));
    assert_eq!(ran.success(), "checked");
}

#[test]
fn chromium_shows_each_request_and_says_what_is_stale() {
    check(&sandbox!(), "chromium");
}

#[test]
fn firefox_lays_it_out_and_prints_it() {
    check(&sandbox!(), "firefox");
}

#[test]
fn it_follows_terraform_and_gcloud() {
    let sandbox = sandbox!();
    sandbox.write("main.tf", include_str!("page.tf"));
    check(&sandbox, "clients");
}
