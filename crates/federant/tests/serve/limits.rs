//! What one caller can make the broker hold or do.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use federant_testkit::aws::{Signing, subject_token};
use federant_testkit::http_client::{AWS, JWT, audience, exchange_fields, send};
use serde_json::{Value, json};

use crate::rig::{Rig, assert_oauth_error, aws_request, provider};

fn connect(rig: &Rig, sent: &str) -> TcpStream {
    let mut stream = TcpStream::connect(rig.broker.url.trim_start_matches("http://")).unwrap();
    stream.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
    stream.write_all(sent.as_bytes()).unwrap();
    stream
}

/// All that the broker says before it closes the connection.
fn answer(mut stream: TcpStream) -> String {
    let mut text = Vec::new();
    if let Err(error) = stream.read_to_end(&mut text) {
        assert_eq!(error.kind(), std::io::ErrorKind::ConnectionReset);
    }
    String::from_utf8(text).unwrap()
}

#[test]
fn oversized_input_is_refused() {
    let rig = Rig::start();
    assert_oauth_error(
        &rig.exchange(&"a".repeat(65_537)),
        "invalid_request",
        "The subject_token exceeds",
    );
    assert_oauth_error(
        &rig.exchange(&"a".repeat(1 << 20)),
        "invalid_request",
        "Request payload size exceeds",
    );

    let promised = connect(&rig, "POST /v1/token HTTP/1.1\r\nContent-Length: 99999999999\r\n\r\n");
    assert!(answer(promised).contains("Request payload size exceeds"));
    let chunks = format!(
        "POST /v1/token HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n50000\r\n{}",
        "a".repeat(0x50000)
    );
    assert!(answer(connect(&rig, &chunks)).contains("Request payload size exceeds"));
    let head = format!("GET /health HTTP/1.1\r\nX: {}\r\n", "a".repeat(70_000));
    assert!(answer(connect(&rig, &head)).starts_with("HTTP/1.1 431"));
}

#[test]
fn deep_json_is_refused_wherever_it_stands() {
    let rig = Rig::start();
    let deep = "[".repeat(20_000) + &"]".repeat(20_000);
    for path in ["/v1/token", "/v1/introspect", "/generate_token"] {
        let body = format!(r#"{{"token": {deep}, "scope": {deep}}}"#);
        assert_eq!(
            send(rig.broker.post(path).header("content-type", "application/json").body(body))
                .status,
            400
        );
    }
    let claims = rig.world.claims(json!({"org": "DEEP"})).to_string().replace("\"DEEP\"", &deep);
    let token = rig.world.issuer.key().sign_text(&json!({"alg": "ES256", "kid": "first"}), &claims);
    assert_eq!(rig.reason(&rig.exchange(&token)), "condition_not_met");
}

#[test]
fn a_condition_that_runs_away_refuses() {
    let cubic = "assertion.list.all(a, assertion.list.all(b, assertion.list.all(c, a == c)))";
    let rig = Rig::start_edited("assertion.org == 'acme'", cubic);
    assert_eq!(rig.exchange_claims(json!({"list": [1, 1, 1]})).status, 200);
    assert_eq!(
        rig.reason(&rig.exchange_claims(json!({"list": vec![1; 5000]}))),
        "condition_not_met"
    );
}

#[test]
fn slow_clients_are_dropped_and_delay_nobody() {
    let rig = Rig::start();
    let starts = [
        "",
        "POST /v1/token HTTP/1.1\r\nHost",
        "POST /v1/token HTTP/1.1\r\nContent-Length: 9\r\n\r\na",
    ];
    let slow: Vec<TcpStream> =
        starts.iter().cycle().take(60).map(|start| connect(&rig, start)).collect();
    rig.federated_token();
    let answers: Vec<String> = slow.into_iter().map(answer).collect();
    assert!(answers[2].contains("did not arrive within 10 seconds"));
}

#[test]
fn slow_bodies_behind_a_proxy_make_room_for_other_tenants() {
    rlimit::increase_nofile_limit(8192).unwrap();
    let rig = Rig::start_with(|_, command| {
        command.args(["--trusted-proxies", "1"]);
    });
    let head =
        "POST /v1/token HTTP/1.1\r\nX-Forwarded-For: 192.0.2.1\r\nContent-Length: 40000\r\n\r\na";
    let _slow: Vec<TcpStream> = (0..1600).map(|_| connect(&rig, head)).collect();
    // Large enough to need a turn of its own.
    let token = rig.world.token(json!({"padding": "x".repeat(30_000)}));
    let fields = exchange_fields(&provider("builds"), &token, JWT);
    let neighbour = rig.broker.post("/v1/token").header("x-forwarded-for", "192.0.2.2");
    assert_eq!(send(neighbour.form(&fields)).status, 200);
    rig.broker.await_message("there was no room for a connection", 1);
}

#[test]
fn a_connection_can_be_reused_after_a_pause() {
    let rig = Rig::start();
    let mut stream = connect(&rig, "GET /health HTTP/1.1\r\n\r\n");
    std::thread::sleep(Duration::from_secs(17));
    stream.write_all(b"GET /health HTTP/1.1\r\nConnection: close\r\n\r\n").unwrap();
    assert_eq!(answer(stream).matches("200 OK").count(), 2);
}

#[test]
fn one_noisy_caller_is_throttled_and_no_other() {
    let rig = Rig::start_with(|_, command| {
        command.args(["--trusted-proxies", "1"]);
    });
    let from = |forwarded_for: &str, request: &Value| {
        let fields = exchange_fields(&provider("machines"), &subject_token(request), AWS);
        send(rig.broker.post("/v1/token").header("x-forwarded-for", forwarded_for).form(&fields))
    };
    let target = audience(&provider("machines"));
    let junk = |n| Signing { secret: &format!("wrong {n}"), ..Signing::new(&target) }.request();

    // What the caller itself puts in the header does not count.
    let replies = (0..5000).map(|n| from(&format!("10.0.0.{}, 192.0.2.1", n % 250), &junk(n)));
    let (refused, throttled) = replies.enumerate().find(|(_, reply)| reply.status != 400).unwrap();
    assert_eq!((throttled.status, &throttled.body["error"]), (429, &json!("quota_exceeded")));
    assert_eq!(rig.world.sts.calls().len(), refused);
    assert_eq!(rig.broker.record_of(&throttled)["caller"], "192.0.2.1");
    assert_eq!(throttled.headers["retry-after"], "1");
    assert_eq!(from("192.0.2.2", &aws_request()).status, 200);
}

#[test]
fn forwarded_addresses_are_not_believed_by_default() {
    let rig = Rig::start();
    let reply = send(rig.broker.post("/v1/token").header("x-forwarded-for", "192.0.2.1"));
    assert_eq!(rig.broker.record_of(&reply)["caller"], "127.0.0.1");
}
