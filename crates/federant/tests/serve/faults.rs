//! Services behind the broker that are slow, dead, throttling or talking nonsense.

use std::thread;

use federant_testkit::fake::{Answer, Fake, Fault};
use federant_testkit::google;
use federant_testkit::http_client::Reply;
use federant_testkit::{eventually, now};
use serde_json::json;

use crate::rig::{DEPLOYER, Rig, aws_request};

fn faults() -> Vec<Fault> {
    let answer = |status, body: &str| Fault::Answer(Answer::text(status, body));
    vec![
        Fault::HANG,
        Fault::status(500),
        Fault::status(429),
        answer(200, "<html>"),
        answer(200, "{}"),
        answer(200, r#"{"accessToken": "", "expireTime": "2030-01-01T00:00:00Z", "data": {}}"#),
        answer(200, &"[".repeat(2 << 20)),
        Fault::Answer(Answer::text(307, "").with_header("location", "/")),
    ]
}

/// Under each fault of `service`, `call` fails with `status` while `unrelated` works, and it recovers.
fn survives(
    service: fn(&Rig) -> &Fake,
    status: u16,
    call: fn(&Rig) -> Reply,
    unrelated: fn(&Rig) -> Reply,
) {
    thread::scope(|scope| {
        for fault in faults() {
            scope.spawn(move || {
                let rig = Rig::start();
                service(&rig).keep_failing(fault.clone());
                thread::scope(|scope| {
                    scope.spawn(|| assert_eq!(unrelated(&rig).status, 200));
                    let reply = call(&rig);
                    assert_eq!(
                        reply.status,
                        status,
                        "{:.100} {}",
                        format!("{fault:?}"),
                        reply.body
                    );
                });
                service(&rig).keep_failing(None);
                eventually("the recovery", || (call(&rig).status == 200).then_some(()));
            });
        }
    });
}

fn oidc(rig: &Rig) -> Reply {
    rig.exchange_claims(json!({"exp": now() + 300}))
}

fn aws(rig: &Rig) -> Reply {
    rig.exchange_aws(&aws_request())
}

fn workspace(rig: &Rig) -> Reply {
    rig.workspace_token(&rig.run("run-1", "acme/network", "applying").credential())
}

fn mint(rig: &Rig) -> Reply {
    rig.broker.impersonate(&rig.federated_token(), DEPLOYER)
}

#[test]
fn a_failing_issuer() {
    survives(|rig| &rig.world.issuer.fake, 503, oidc, aws);
}

#[test]
fn a_failing_aws() {
    survives(|rig| &rig.world.sts, 503, aws, workspace);
}

#[test]
fn a_failing_terraform() {
    survives(|rig| &rig.world.terraform.fake, 502, workspace, mint);
}

#[test]
fn a_failing_google() {
    survives(|rig| &rig.world.google.iam, 503, mint, aws);
}

#[test]
fn a_failing_metadata_server() {
    survives(|rig| &rig.world.google.metadata, 503, mint, aws);
}

#[test]
fn the_broker_does_not_mint_until_it_knows_its_own_account() {
    let rig = Rig::start();
    rig.world.google.metadata.fail_once(Fault::Answer(Answer::text(200, "<html>")));
    assert_eq!(mint(&rig).status, 503);
    assert_eq!(
        rig.reason(&rig.broker.impersonate(&rig.federated_token(), google::BROKER)),
        "own_account"
    );
}

#[test]
fn services_that_are_not_there() {
    let rig = Rig::start_with(|_, command| {
        for name in
            ["FEDERANT_AWS_STS_URL", "FEDERANT_TERRAFORM_URL", "FEDERANT_IAM_CREDENTIALS_URL"]
        {
            command.env(name, "http://127.0.0.1:9");
        }
    });
    assert_eq!((aws(&rig).status, mint(&rig).status), (503, 503));
    assert_eq!(
        workspace(&rig).body,
        json!({"status": "error", "msg": "Bad Gateway", "token": null})
    );
}

#[test]
fn a_passing_failure_is_retried_and_a_lasting_one_is_not() {
    let rig = Rig::start();
    let iam = &rig.world.google.iam;
    iam.fail_once(Fault::status(503));
    iam.fail_once(Fault::status(500));
    assert_eq!((mint(&rig).status, iam.calls().len()), (200, 3));

    let bad_scope = rig.broker.call(
        &rig.federated_token(),
        DEPLOYER,
        "generateAccessToken",
        json!({"scope": ["x"]}),
    );
    assert_eq!((bad_scope.status, iam.calls().len()), (400, 4));

    iam.keep_failing(Fault::Answer(google::error(429, "RESOURCE_EXHAUSTED", "Quota exceeded.")));
    assert_eq!((mint(&rig).status, iam.calls().len()), (429, 7));
}

#[test]
fn the_broker_logs_in_again_when_google_rejects_its_token() {
    let rig = Rig::start();
    rig.world.google.iam.fail_once(Fault::Answer(google::error(401, "UNAUTHENTICATED", "")));
    assert_eq!((mint(&rig).status, mint(&rig).status), (503, 200));
    let calls = rig.world.google.metadata.calls();
    assert_eq!(calls.iter().filter(|call| call.path.ends_with("/token")).count(), 2);
}
