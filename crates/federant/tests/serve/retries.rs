//! How often the services behind the broker are asked, and how their `Retry-After` travels.

use federant_testkit::fake::{Answer, Fault};
use federant_testkit::{Ran, google};
use serde_json::json;

use crate::rig::{DEPLOYER, Rig, SIGNER, aws_request, provider};

fn quota_exceeded(retry_after: &str) -> Fault {
    let error = google::error(429, "RESOURCE_EXHAUSTED", "Quota exceeded.");
    Fault::Answer(error.with_header("retry-after", retry_after))
}

fn federant_token(rig: &Rig) -> Ran {
    let mut command = rig.world.sandbox.federant(&["token", "--service-account", DEPLOYER]);
    command.args(["--provider", &provider("builds"), "--broker", &rig.broker.url]);
    Ran::of(command.env("FEDERANT_ID_TOKEN", rig.world.token(json!({}))))
}

#[test]
fn googles_retry_after_is_honoured_for_everyone_and_passed_on() {
    let rig = Rig::start();
    let token = rig.federated_token();
    rig.world.google.iam.fail_once(quota_exceeded("200"));
    for _ in 0..20 {
        let reply = rig.broker.impersonate(&token, DEPLOYER);
        let wait: u32 = reply.headers["retry-after"].to_str().unwrap().parse().unwrap();
        assert!(reply.status == 429 && (100..=200).contains(&wait), "{reply:?}");
    }
    assert_ne!(federant_token(&rig).code, Some(0));
    assert_eq!(rig.world.google.iam.calls().len(), 1);
    assert_eq!(rig.broker.impersonate(&token, SIGNER).status, 200);
}

#[test]
fn the_client_waits_for_as_long_as_it_is_asked() {
    let rig = Rig::start();
    // Without the header, all its attempts would be over in less time.
    rig.world.google.iam.fail_once(quota_exceeded("4"));
    assert_eq!(rig.world.google.account_of(federant_token(&rig).success()), DEPLOYER);
    assert_eq!(rig.world.google.iam.calls().len(), 2);
}

#[test]
fn the_clients_attempts_and_the_brokers_do_not_multiply() {
    let rig = Rig::start();
    rig.world.google.iam.keep_failing(Fault::status(503));
    assert_ne!(federant_token(&rig).code, Some(0));
    assert_eq!(rig.world.google.iam.calls().len(), 5);
}

#[test]
fn a_check_waits_out_a_rate_limit() {
    let rig = Rig::start();
    let limited =
        |wait| Fault::Answer(Answer::text(429, "").with_header("x-ratelimit-reset", wait));
    let throttling = "<ErrorResponse><Error><Code>Throttling</Code></Error></ErrorResponse>";
    let terraform = &rig.world.terraform.fake;
    (0..7).for_each(|_| terraform.fail_once(limited("0.1")));
    (0..4).for_each(|_| rig.world.sts.fail_once(Fault::Answer(Answer::text(400, throttling))));
    let credential = rig.run("run-1", "acme/network", "applying").credential();
    assert_eq!(rig.workspace_token(&credential).status, 200);
    assert_eq!(rig.exchange_aws(&aws_request()).status, 200);

    terraform.forget_calls();
    terraform.keep_failing(limited("59.5"));
    let reply = rig.workspace_token(&credential);
    assert_eq!((reply.status, reply.headers["retry-after"].to_str().unwrap()), (502, "60"));
    assert_eq!(terraform.calls().len(), 2);
}
