//! Signals to `exec` and `emulate`, and what is left when `exec` is killed.

use std::os::unix::process::CommandExt;
use std::process::Command;

use federant_testkit::{Ran, eventually};
use serde_json::json;

use crate::rig::{ACCOUNT, OIDC, Rig};
use crate::running::{Running, WAIT, assert_nothing_is_left, exec};

/// A shell that runs the tests in the background has them ignore INT and QUIT.
const SIGNALS: [&str; 4] = ["TERM", "HUP", "ABRT", "XCPU"];

/// Notes each signal in the file `got`, until its input is closed.
fn recorder() -> String {
    format!(
        r#": >got; for name in USR1 USR2 {}; do trap "echo $name >>got; again=1" $name; done
        echo >started; while again=; read -r _ || [ "$again" ]; do :; done"#,
        SIGNALS.join(" ")
    )
}

/// Waits for each signal's arrival before the next, since two that come together count as one.
fn assert_each_signal_arrives_once(rig: &Rig, command: &mut Command) {
    let running = Running::start(rig, command.process_group(0));
    let mut expected = Vec::new();
    let mut arrives = |name| {
        expected.push(name);
        let got = eventually(name, || {
            Some(rig.sandbox.read("got")).filter(|got| got.lines().count() >= expected.len())
        });
        assert_eq!(got.lines().collect::<Vec<_>>(), expected);
    };
    for name in SIGNALS {
        running.signal(name);
        arrives(name);
        // A copy that the parent passed on would come well after the command's own.
        running.signal("STOP");
        running.signal_group(name);
        arrives(name);
        running.signal("CONT");
        for last in ["USR1", "USR2"] {
            running.signal(last);
            arrives(last);
        }
    }
    running.finish().success();
}

#[test]
fn a_signal_to_exec_or_to_its_group_arrives_once() {
    let rig = Rig::start();
    assert_each_signal_arrives_once(&rig, &mut exec(&rig, &[], &recorder()));
    assert_nothing_is_left(&rig);
}

#[test]
fn a_signal_to_emulate_or_to_its_group_arrives_once() {
    let rig = Rig::start();
    let mut command = rig.sandbox.federant(&["emulate", "--", "sh", "-c", &recorder()]);
    assert_each_signal_arrives_once(&rig, &mut command);
}

#[test]
fn nothing_is_left_even_after_sigkill() {
    for kill in [Running::signal, Running::signal_group] {
        let rig = Rig::start();
        let cache = rig.sandbox.write(".kube/gke_gcloud_auth_plugin_cache", "the user's token");
        let script = format!("[ ! -e {cache:?} ] && federant token >{cache:?} && {WAIT}");
        let running = Running::start(&rig, exec(&rig, &[], &script).process_group(0));
        kill(&running, "KILL");
        let is_empty = || rig.sandbox.path("tmp").read_dir().unwrap().count() == 0;
        eventually("the removal", || (is_empty() && !cache.exists()).then_some(()));
        assert_eq!(running.finish().code, None);
    }
}

#[test]
fn a_signal_reaches_the_command_which_keeps_its_credentials_until_it_ends() {
    let rig = Rig::start();
    for name in ["TERM", "USR1"] {
        let script = format!("trap 'federant token >&2 && exit 9' {name}; {WAIT}");
        let mut running = Running::start(&rig, &mut exec(&rig, &[], &script));
        let _open_input = running.child.stdin.take();
        running.signal(name);
        let ran = running.finish();
        assert_eq!((ran.code, &*rig.google.account_of(ran.stderr.trim())), (Some(9), ACCOUNT));
        assert_nothing_is_left(&rig);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn an_ignored_signal_stays_ignored() {
    let rig = Rig::start();
    let mut command = rig.sandbox.program("nohup");
    command.args([
        "federant",
        "exec",
        "--provider",
        OIDC,
        "--",
        "sh",
        "-c",
        "kill -HUP $$; echo on",
    ]);
    let ran = Ran::of(rig.confine(&mut command).env("FEDERANT_ID_TOKEN", rig.job_token(json!({}))));
    assert_eq!(ran.success(), "on");
}
