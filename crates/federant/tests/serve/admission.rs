//! Valid jobs get through, however many there are and whatever their neighbours do.

use std::thread;
use std::time::Duration;

use federant_testkit::aws::Signing;
use federant_testkit::fake::{Answer, Fault};
use federant_testkit::http_client::{audience, send};
use serde_json::json;

use crate::rig::{Rig, aws_request, provider};

#[test]
fn a_thousand_jobs_at_once_from_one_address_all_get_tokens() {
    rlimit::increase_nofile_limit(8192).unwrap();
    let (rig, request) = (Rig::start(), aws_request());
    rig.world.sts.keep_failing(Fault::Delay(Duration::from_millis(300)));
    let granted = thread::scope(|scope| {
        let jobs =
            Vec::from_iter((0..1000).map(|_| scope.spawn(|| rig.exchange_aws(&request).status)));
        jobs.into_iter().map(|job| job.join().unwrap()).filter(|status| *status == 200).count()
    });
    assert_eq!(granted, 1000);
}

#[test]
fn an_outage_is_logged_as_a_failure_and_charges_nobody() {
    let rig = Rig::start();
    let runs = (0..300).map(|n| rig.run(&format!("run-{n}"), "acme/network", "applying"));
    let credentials = Vec::from_iter(runs.map(|run| run.credential()));
    rig.world.terraform.fake.keep_failing(Fault::status(503));
    for credential in &credentials {
        let request = rig.broker.post("/").header("x-federant-will-retry", "1");
        let reply = send(request.json(credential));
        assert_eq!(reply.status, 502);
        if credential == &credentials[0] {
            assert!(rig.cause(&reply).starts_with("Terraform gave no usable answer"));
        }
    }
    rig.world.terraform.fake.keep_failing(None);
    assert_eq!(rig.workspace_token(&credentials[0]).status, 200);
}

#[test]
fn a_tenant_that_retries_a_dead_token_harms_no_other_behind_the_same_proxy() {
    let rig = Rig::start();
    let through_proxy = |credential| {
        send(rig.broker.post("/").header("x-forwarded-for", "192.0.2.1").json(credential)).status
    };
    let dead = json!({"TFC_TOKEN": "dead", "RUN_ID": "run-0"});
    let valid = rig.run("run-1", "acme/network", "applying").credential();
    assert!((0..400).all(|_| through_proxy(&dead) == 401));
    assert!(rig.world.terraform.fake.calls().len() < 20);
    assert_eq!(through_proxy(&valid), 200);
    rig.broker.await_message("workspaceToken granted", 1);
    assert_eq!(rig.broker.output().matches("set --trusted-proxies").count(), 1);
}

#[test]
fn an_expired_session_is_asked_about_once_however_often_it_signs() {
    let (rig, target) = (Rig::start(), audience(&provider("machines")));
    let expired = "<ErrorResponse><Error><Code>ExpiredToken</Code></Error></ErrorResponse>";
    rig.world.sts.keep_failing(Fault::Answer(Answer::text(403, expired)));
    for age in 0..20 {
        let time = chrono::Utc::now() - Duration::from_secs(age * 10);
        let request = Signing { time, ..Signing::new(&target) }.request();
        assert_eq!(rig.reason(&rig.exchange_aws(&request)), "aws_refused");
    }
    assert!(rig.world.sts.calls().len() < 5);
}
