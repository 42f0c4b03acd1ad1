//! Discovery, and when keys are fetched.

use std::thread;
use std::time::Duration;

use federant_testkit::fake::{Answer, Fake, Fault};
use federant_testkit::issuer::Key;
use serde_json::json;

use crate::rig::Rig;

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
    thread::scope(|scope| {
        for n in 0..100 {
            let (rig, key) = (&rig, Key::ec(&format!("made-up-{n}")));
            scope.spawn(move || {
                assert_eq!(rig.exchange(&key.sign(&rig.world.claims(json!({})))).status, 400);
            });
        }
    });
    assert!(rig.world.issuer.fake.calls().len() < 40);
}

#[test]
fn an_issuer_that_fails_once_is_asked_again() {
    let rig = Rig::start();
    rig.world.issuer.fake.fail_once(Fault::status(503));
    rig.federated_token();
}

#[test]
fn a_new_key_works_right_after_tokens_with_a_retired_one() {
    let rig = Rig::start();
    rig.federated_token();
    let retired = Key::ec("retired").sign(&rig.world.claims(json!({})));
    assert_eq!((rig.exchange(&retired).status, rig.exchange(&retired).status), (400, 400));
    rig.world.issuer.rotate_to(Key::ec("new"));
    rig.federated_token();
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
    assert_eq!((unknown.status, &unknown.body["error"]), (503, &json!("temporarily_unavailable")));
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
        assert!(reply.status == 503 && rig.cause(&reply).contains(cause), "{cause}");
        rig.federated_token();
    }
    assert_eq!(plain.calls().len() + moved.calls().len(), 0);
}

#[test]
fn an_issuer_with_an_untrusted_certificate_gives_no_keys() {
    let rig = Rig::start_with(|world, _| {
        world.sandbox.write("ca.pem", "");
    });
    assert!(rig.cause(&rig.exchange_claims(json!({}))).contains("certificate"));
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
