//! A broker that cannot give out tokens says so: at `/ready`, at its start, and in `--check`.

use federant_testkit::fake::{Answer, Fault};
use federant_testkit::google::{BROKER, OUT_OF_REACH};
use federant_testkit::{Ran, Served};

use crate::rig::{DEPLOYER, Rig, SIGNER, World};

#[test]
fn a_broker_without_credentials_is_not_ready() {
    let rig = Rig::start_with(|_, command| {
        command.env("GOOGLE_APPLICATION_CREDENTIALS", "nonexistent.json");
    });
    let ready = rig.broker.get("/ready");
    assert_eq!((ready.status, rig.broker.get("/health").status), (503, 200));
    assert!(!ready.body.to_string().contains("nonexistent"));
    assert!(rig.broker.await_message("not ready", 1).contains("nonexistent.json"));
}

#[test]
fn a_broker_becomes_ready_when_its_credentials_begin_to_work() {
    let rig = Rig::start();
    rig.world.google.metadata.keep_failing(Fault::status(403));
    assert_eq!(rig.broker.get("/ready").status, 503);
    rig.world.google.metadata.keep_failing(None);
    assert_eq!(rig.broker.get("/ready").status, 200);
}

#[test]
fn on_gke_the_broker_may_be_a_principal_and_no_account() {
    let rig = Rig::start();
    let principal = "principal://iam.googleapis.com/projects/1/locations/global/\
                     workloadIdentityPools/acme.svc.id.goog/subject/ns/default/sa/federant";
    rig.world.google.metadata.fail_once(Fault::Answer(Answer::text(200, principal)));
    assert_eq!(rig.broker.impersonate(&rig.federated_token(), DEPLOYER).status, 200);
}

#[cfg(unix)]
#[test]
fn a_broker_whose_log_is_a_broken_pipe_is_not_ready_and_mints_nothing() {
    let world = World::new();
    let mut rig = Rig { broker: Served::start_unread(&mut world.command(&world.setup())), world };
    let token = rig.federated_token();
    assert_eq!(rig.broker.get("/ready").status, 200);
    drop(rig.broker.child.stdout.take());
    assert_eq!(rig.broker.get("/ready").status, 503);
    assert_eq!(rig.broker.impersonate(&token, DEPLOYER).status, 503);
    assert!(rig.world.google.iam.calls().is_empty());
}

#[cfg(unix)]
#[test]
fn a_broker_does_not_start_with_its_log_closed() {
    let world = World::new();
    world.sandbox.write("federant.yaml", "version: 1");
    let serve = |redirection| {
        let mut shell = world.sandbox.program("sh");
        let script = format!("exec \"$0\" serve --listen 127.0.0.1:0 {redirection}");
        shell.args(["-c", &script, env!("CARGO_BIN_EXE_federant")]);
        shell
    };
    let closed = Ran::of(&mut serve(">&-"));
    assert!(closed.code == Some(2) && closed.stderr.contains("stdout is closed"), "{closed}");
    assert_eq!(Served::start(&mut serve(">/dev/null")).get("/health").status, 200);
}

#[test]
fn check_says_which_role_is_missing_where() {
    let world = World::new();
    let ran = Ran::of(world.command(&world.setup()).arg("--check"));
    assert_eq!(ran.code, Some(1), "{ran}");
    for line in [
        format!("{DEPLOYER}: ok"),
        format!("{BROKER}: failed: the broker never acts for its own account"),
        format!("{BROKER} needs roles/iam.serviceAccountTokenCreator on {OUT_OF_REACH}"),
    ] {
        assert!(ran.stdout.contains(&line) && !ran.stdout.contains("ya29"), "{ran}");
    }
    let signs = |account| {
        world
            .google
            .iam
            .calls()
            .iter()
            .any(|call| call.path.ends_with(&format!("{account}:signBlob")))
    };
    assert!(signs(SIGNER) && !signs(DEPLOYER), "it tries only what some caller may do");
}

#[test]
fn check_tells_success_from_an_outage_and_from_having_no_credentials() {
    let world = World::new();
    let setup = format!("version: 1\nterraform_workspaces:\n  acme/network: {DEPLOYER}\n");
    let check = || Ran::of(world.command(&setup).arg("--check"));
    assert_eq!(check().success(), format!("{DEPLOYER}: ok"));
    world.google.iam.keep_failing(Fault::status(503));
    assert_eq!(check().code, Some(3));
    world.google.metadata.keep_failing(Fault::status(403));
    let ran = check();
    assert!(ran.code == Some(1) && ran.stderr.contains("Credentials do not work"), "{ran}");
}
