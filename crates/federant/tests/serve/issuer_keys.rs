//! Discovery, and when keys are fetched.

use std::thread;
use std::time::Duration;

use federant_testkit::fake::{Answer, Fake, Fault};
use federant_testkit::issuer::Key;
use serde_json::json;

use crate::rig::{Rig, assert_oauth_error};

const NO_CONNECTION: &str = "Error connecting to the given credential's issuer.";

#[test]
fn requests_that_wait_together_share_one_fetch() {
    let rig = Rig::start();
    rig.world.issuer.fake.keep_failing(Fault::Delay(Duration::from_millis(200)));
    thread::scope(|scope| {
        for _ in 0..20 {
            scope.spawn(|| rig.federated_token());
        }
    });
    rig.federated_token();
    let paths: Vec<String> =
        rig.world.issuer.fake.calls().into_iter().map(|call| call.path).collect();
    assert_eq!(paths, ["/.well-known/openid-configuration", "/keys"]);
}

#[test]
fn made_up_key_ids_cause_few_fetches() {
    let rig = Rig::start();
    for n in 0..100 {
        let token = Key::ec(&format!("made-up-{n}")).sign(&rig.world.claims(json!({})));
        assert_eq!(rig.exchange(&token).status, 400);
    }
    assert!(rig.world.issuer.fake.calls().len() < 20);
}

#[test]
fn another_issuers_token_causes_no_fetch() {
    let rig = Rig::start();
    let other = Fake::https(|_| Answer::text(404, ""));
    assert_eq!(rig.reason(&rig.exchange_claims(json!({"iss": other.url}))), "issuer");
    assert_eq!(rig.world.issuer.fake.calls().len() + other.calls().len(), 0);
}

#[test]
fn known_keys_serve_while_the_issuer_is_down() {
    let rig = Rig::start();
    rig.federated_token();
    rig.world.issuer.fake.keep_failing(Fault::status(503));
    let unknown = rig.exchange(&Key::ec("new").sign(&rig.world.claims(json!({}))));
    assert_oauth_error(&unknown, "invalid_grant", NO_CONNECTION);
    rig.broker.await_message("cannot fetch the keys of", 1);
    rig.federated_token();
}

#[test]
fn discovery_cannot_lead_the_broker_astray() {
    let plain = Fake::http(|_| Answer::text(404, ""));
    let moved = Fake::https(|_| Answer::text(404, ""));
    for (answer, cause) in [
        (Answer::text(302, "").with_header("location", &moved.url), "answered 302"),
        (Answer::json(200, json!({"jwks_uri": plain.url})), "is not an https URL"),
        (
            Answer::json(200, json!({"issuer": moved.url, "jwks_uri": moved.url})),
            "describes another issuer",
        ),
        (Answer::text(200, " ".repeat(2 << 20)), "larger than 1 MiB"),
        (Answer::text(200, "<html>"), "is not JSON"),
    ] {
        let rig = Rig::start();
        rig.world.issuer.fake.fail_once(Fault::Answer(answer));
        let reply = rig.exchange_claims(json!({}));
        assert_oauth_error(&reply, "invalid_grant", NO_CONNECTION);
        let record = rig.broker.record_of(&reply);
        assert!(record["evidence"]["cause"].as_str().unwrap().contains(cause), "{record}");
        rig.federated_token();
    }
    assert_eq!(plain.calls().len() + moved.calls().len(), 0);
}

#[test]
fn an_issuer_with_an_untrusted_certificate_gives_no_keys() {
    let rig = Rig::start_with(|world, _| {
        world.sandbox.write("ca.pem", "");
    });
    assert_eq!(rig.reason(&rig.exchange_claims(json!({}))), "keys_unavailable");
}

#[test]
fn uploaded_keys_replace_discovery() {
    let key = Key::rsa();
    let rig = Rig::start_edited(
        "oidc:\n",
        &format!("oidc:\n              jwks_json: '{}'\n", key.jwks()),
    );
    assert_eq!(rig.exchange(&key.sign(&rig.world.claims(json!({})))).status, 200);
    assert_eq!(rig.reason(&rig.exchange_claims(json!({}))), "key_not_uploaded");
    assert!(rig.world.issuer.fake.calls().is_empty());
}
