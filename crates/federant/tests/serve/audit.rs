//! What the audit log holds, what it never holds, and what happens when nobody reads it.

use std::thread;
use std::time::Duration;

use aws_lc_rs::digest::{SHA256, digest};
use federant_testkit::fake::Fault;
use federant_testkit::google::BROKER_TOKEN;
use federant_testkit::http_client::{JWT, exchange_fields, send};
use federant_testkit::issuer::merged;
use federant_testkit::{Served, aws, eventually};
use serde_json::{Value, json};

use crate::rig::{DEPLOYER, POOL, Rig, World, aws_request, provider};

fn sha256(token: &str) -> String {
    digest(&SHA256, token.as_bytes()).as_ref().iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Without the fields that differ from run to run.
fn settled(record: Value) -> Value {
    assert!(chrono::DateTime::parse_from_rfc3339(record["time"].as_str().unwrap()).is_ok());
    merged(record, json!({"time": null, "request_id": null}))
}

#[test]
fn a_grant_names_the_member_and_links_to_its_exchange() {
    let rig = Rig::start();
    let subject_token = rig.world.token(json!({}));
    let exchange = rig.exchange(&subject_token);
    let federated = exchange.field("access_token");
    let minted = rig.broker.impersonate(federated, DEPLOYER);
    let shared = json!({
        "severity": "INFO", "caller": "127.0.0.1", "outcome": "granted",
        "provider": provider("builds"), "subject": "job-1",
    });
    let first = json!({
        "message": "token granted for job-1", "call": "token",
        "token_sha256": sha256(&subject_token), "issued_sha256": sha256(federated),
    });
    let second = json!({
        "message": format!("generateAccessToken granted for job-1 as {DEPLOYER}"),
        "call": "generateAccessToken", "service_account": DEPLOYER, "role": "roles/iam.workloadIdentityUser",
        "member": format!("principalSet://iam.googleapis.com/{POOL}/attribute.team/web"),
        "token_sha256": sha256(federated), "issued_sha256": sha256(minted.field("accessToken")),
    });
    assert_eq!(settled(rig.broker.record_of(&exchange)), merged(shared.clone(), first));
    assert_eq!(settled(rig.broker.record_of(&minted)), merged(shared, second));
}

#[test]
fn a_refusal_holds_the_evidence_that_the_caller_is_not_told() {
    let rig = Rig::start();
    let reply = rig.exchange_claims(json!({"org": "globex\n\u{1b}[2J"}));
    assert!(!reply.body.to_string().contains("acme"));
    let record = rig.broker.record_of(&reply);
    assert_eq!(
        (&record["severity"], &record["stage"], &record["subject"]),
        (&json!("WARNING"), &json!("condition"), &json!("job-1"))
    );
    assert_eq!(
        record["evidence"]["clauses"],
        json!([{"text": "assertion.org == 'acme'", "values": {"assertion.org": "globex\n\u{1b}[2J"}}])
    );
}

#[test]
fn a_forged_subject_is_not_recorded() {
    let rig = Rig::start();
    let forged = federant_testkit::issuer::Key::ec("first").sign(&rig.world.claims(json!({})));
    assert_eq!(rig.broker.record_of(&rig.exchange(&forged))["subject"], Value::Null);
}

#[test]
fn the_text_log_keeps_a_claim_on_its_line() {
    let rig = Rig::start_with(|_, command| {
        command.args(["--log-format", "text"]);
    });
    rig.exchange_claims(json!({"sub": "a\nb\u{1b}[2J"}));
    eventually("the line", || {
        rig.broker.output().ends_with(r"token granted for a\nb\u{1b}[2J").then_some(())
    });
}

#[test]
fn no_secret_is_printed_wherever_it_is_put() {
    let key = "c2VjcmV0LXNlY3JldC1zZWNyZXQtc2VjcmV0LTAwMDA=";
    let rig = Rig::start_with(|_, command| {
        command.env("DEBUG", "true").env("FEDERANT_TOKEN_KEYS", key);
    });
    let (subject_token, federated, request) =
        (rig.world.token(json!({})), rig.federated_token(), aws_request());
    let run = rig.run("run-1", "acme/network", "applying");
    let minted = [
        rig.broker.impersonate(&federated, DEPLOYER).field("accessToken").to_owned(),
        rig.workspace_token(&run.credential()).field("token").to_owned(),
    ];
    rig.exchange_aws(&request).field("access_token");

    let mut replies = Vec::new();
    let fields = exchange_fields(&provider("builds"), &subject_token, JWT);
    for secret in [&subject_token, &federated] {
        for field in fields.as_object().unwrap().keys() {
            replies.push(send(
                rig.broker.post("/v1/token").form(&merged(fields.clone(), json!({field: secret}))),
            ));
            replies.push(send(rig.broker.post("/v1/token").json(&json!({field: [secret]}))));
        }
        replies
            .extend(["machines", "runs"].map(|id| rig.broker.exchange(&provider(id), secret, JWT)));
        replies.push(rig.broker.impersonate(secret, secret));
        replies.push(rig.broker.call(
            &federated,
            DEPLOYER,
            "generateAccessToken",
            json!({"scope": secret, "delegates": [secret]}),
        ));
        replies.push(rig.workspace_token(&json!({"TFC_TOKEN": secret, "RUN_ID": secret})));
        replies.push(rig.workspace_token(&json!({secret: secret})));
    }
    rig.broker.record_of(replies.last().unwrap());

    let errors: String = replies
        .iter()
        .filter(|reply| reply.status != 200)
        .map(|reply| reply.body.to_string())
        .collect();
    let printed = rig.broker.output() + &errors;
    let ends = [&subject_token, &federated, request["headers"][0]["value"].as_str().unwrap()]
        .map(|secret| secret.split_at(secret.len() - 20).1);
    for secret in ends.into_iter().chain([
        key,
        BROKER_TOKEN,
        aws::SESSION_TOKEN,
        &run.token(),
        &minted[0],
        &minted[1],
    ]) {
        assert!(!printed.contains(secret), "{secret} is in\n{printed}");
    }
}

#[test]
fn a_stalled_log_stops_tokens_and_loses_no_record() {
    let world = World::new();
    let broker = Served::start_unread(&mut world.command(&world.setup()));
    let mut rig = Rig { broker, world };
    let federated = rig.federated_token();

    // Each of these refusals has a record of some 80 KB.
    let large = rig.world.token(json!({"org": "x".repeat(40_000)}));
    let answered = (0..1000).take_while(|_| rig.exchange(&large).status == 400).count();
    assert!((10..100).contains(&answered), "{answered}");
    assert_eq!(rig.broker.impersonate(&federated, DEPLOYER).status, 503);
    assert_eq!((rig.broker.get("/ready").status, rig.broker.get("/health").status), (503, 200));
    assert!(rig.world.google.iam.calls().is_empty());

    rig.broker.read_log();
    rig.broker.record_of(&rig.exchange_claims(json!({})));
    assert_eq!(
        rig.broker.records().iter().filter(|record| record["stage"] == "condition").count(),
        answered
    );
    assert_eq!(rig.broker.impersonate(&federated, DEPLOYER).status, 200);
    rig.broker.await_message("the log was full; requests that got 503 and no record", 1);
}

#[test]
fn a_google_token_leaves_only_after_its_record() {
    let world = World::new();
    let broker = Served::start_unread(&mut world.command(&world.setup()));
    let mut rig = Rig { broker, world };
    let federated = rig.federated_token();
    rig.world.google.iam.fail_once(Fault::Delay(Duration::from_secs(3)));
    let reply = thread::scope(|scope| {
        let request = scope.spawn(|| rig.broker.impersonate(&federated, DEPLOYER));
        eventually("the call to Google", || rig.world.google.iam.calls().pop());
        // Enough to fill the pipe, and far too little to fill the queue.
        for _ in 0..3 {
            rig.exchange_claims(json!({"org": "x".repeat(40_000)}));
        }
        request.join().unwrap()
    });
    assert_eq!(reply.status, 503);
    assert_eq!(rig.broker.impersonate(&federated, DEPLOYER).status, 503);
    assert_eq!(rig.world.google.iam.calls().len(), 1, "the second was not even minted");

    rig.broker.read_log();
    assert_eq!(rig.cause(&reply), "the audit log is not being read");
    assert_eq!(rig.broker.record_of(&reply).get("issued_sha256"), None);
}
