//! Reloads, key rotation, metrics and stopping.

use std::thread;
use std::time::Duration;

use federant_testkit::fake::Fault;
use federant_testkit::http_client::{JWT, client, send, trusting};
use federant_testkit::{Served, eventually, pki};
use serde_json::json;

use crate::rig::{DEPLOYER, Rig, World, provider};

#[test]
fn an_edit_applies_to_tokens_already_issued() {
    let rig = Rig::start();
    let token = rig.federated_token();
    let mut reloads = 1..;
    let mut after = |from, to| {
        rig.world.edit(from, to);
        rig.broker.await_message("reloaded the set-up", reloads.next().unwrap());
        (rig.exchange_claims(json!({})).status, rig.broker.impersonate(&token, DEPLOYER).status)
    };
    assert_eq!(after("attribute.team/web", "attribute.team/data"), (200, 403));
    assert_eq!(after("pipelines:\n", "pipelines:\n        disabled: true\n"), (400, 401));
    assert_eq!(after("builds:\n", "builds:\n            disabled: true\n"), (400, 401));
}

#[test]
fn a_broken_edit_keeps_the_last_good_set_up() {
    let rig = Rig::start();
    rig.world.edit("attribute_condition", "atribute_condition");
    assert_eq!(
        rig.broker.await_message("kept", 1),
        "kept the last good set-up: federant.yaml:15:13: unknown key `atribute_condition`"
    );
    std::fs::remove_file(rig.world.sandbox.path("federant.yaml")).unwrap();
    assert!(rig.broker.await_message("kept", 2).contains("cannot read federant.yaml"));
    assert_eq!(
        (rig.exchange_claims(json!({})).status, rig.exchange_claims(json!({"org": "x"})).status),
        (200, 400)
    );
}

#[cfg(unix)]
#[test]
fn a_kubernetes_symlink_swap_is_a_change() {
    use std::os::unix::fs::symlink;
    let rig = Rig::start_with(|World { sandbox, .. }, _| {
        let setup = sandbox.read("federant.yaml");
        sandbox.write("..old/federant.yaml", &setup);
        sandbox.write("..new/federant.yaml", setup.replacen("'acme'", "'emca'", 1));
        std::fs::remove_file(sandbox.path("federant.yaml")).unwrap();
        symlink("..old", sandbox.path("..data")).unwrap();
        symlink("..data/federant.yaml", sandbox.path("federant.yaml")).unwrap();
    });
    let sandbox = &rig.world.sandbox;
    symlink("..new", sandbox.path("..data_tmp")).unwrap();
    std::fs::rename(sandbox.path("..data_tmp"), sandbox.path("..data")).unwrap();
    rig.broker.await_message("reloaded the set-up", 1);
    assert_eq!(rig.exchange_claims(json!({"org": "emca"})).status, 200);
}

#[test]
fn a_renewed_certificate_is_served() {
    let rig = Rig::start_with(|world, command| {
        world.sandbox.with_tls(command);
    });
    let served = || {
        let client = trusting(&pki::authority_pem()).tls_info(true).build().unwrap();
        let response = client.get(format!("{}/health", rig.broker.url)).send().unwrap();
        response
            .extensions()
            .get::<reqwest::tls::TlsInfo>()
            .unwrap()
            .peer_certificate()
            .unwrap()
            .to_vec()
    };
    let (first, (chain, key)) = (served(), pki::server_certificate());
    rig.world.sandbox.write("tls.crt", chain);
    assert!(
        rig.broker.await_message("kept the last good TLS", 1).contains("the key is not the one")
    );
    assert_eq!(served(), first);
    rig.world.sandbox.write("tls.key", key);
    rig.broker.await_message("reloaded the TLS certificate", 1);
    assert_ne!(served(), first);
    rig.federated_token();
}

#[test]
fn replicas_open_each_others_tokens_at_every_step_of_a_rotation() {
    let world = World::new();
    let [old, new] = [(); 2].map(|()| world.sandbox.run(&["keygen"]).success().to_owned());
    let steps = [old.clone(), format!("{old},{new}"), format!("{new}, {old}\n"), new];
    let replicas = steps
        .map(|keys| Served::start(world.command(&world.setup()).env("FEDERANT_TOKEN_KEYS", keys)));
    let works = |issuer: &Served, opener: &Served| {
        let reply = issuer.exchange(&provider("builds"), &world.token(json!({})), JWT);
        opener.impersonate(reply.field("access_token"), DEPLOYER).status == 200
    };
    for [before, after] in replicas.array_windows() {
        assert!(works(before, after) && works(after, before));
    }
    assert!(!works(&replicas[0], &replicas[3]));
}

#[cfg(unix)]
#[test]
fn a_stop_finishes_the_requests_in_flight_and_their_records() {
    let mut rig = Rig::start();
    let token = rig.federated_token();
    rig.world.google.iam.fail_once(Fault::Delay(Duration::from_secs(1)));
    let reply = thread::scope(|scope| {
        let request = scope.spawn(|| rig.broker.impersonate(&token, DEPLOYER));
        eventually("the call to Google", || rig.world.google.iam.calls().pop());
        rig.broker.ask_to_stop();
        request.join().unwrap()
    });
    assert_eq!(rig.broker.child.wait().unwrap().code(), Some(0));
    assert_eq!((reply.status, &rig.broker.record_of(&reply)["outcome"]), (200, &json!("granted")));
}

#[cfg(unix)]
#[test]
fn a_request_that_a_stop_cuts_short_gets_a_reply_and_a_record() {
    let mut rig = Rig::start();
    let credential = rig.run("run-1", "acme/network", "applying").credential();
    // Each is within its own time limit, and together they outlast the stop.
    rig.world.terraform.fake.keep_failing(Fault::Delay(Duration::from_secs(2)));
    rig.world.google.iam.keep_failing(Fault::HANG);
    let reply = thread::scope(|scope| {
        let request = scope.spawn(|| rig.workspace_token(&credential));
        eventually("the call to Terraform", || rig.world.terraform.fake.calls().pop());
        rig.broker.ask_to_stop();
        request.join().unwrap()
    });
    assert_eq!((rig.broker.child.wait().unwrap().code(), reply.status), (Some(0), 502));
    assert_eq!(rig.broker.record_of(&reply)["outcome"], "failed");
}

#[test]
fn metrics_have_their_own_port_and_no_label_from_a_caller() {
    let rig = Rig::start_with(|_, command| {
        command.args(["--metrics-listen", "127.0.0.1:0"]);
    });
    rig.federated_token();
    for n in 0..3 {
        rig.broker.exchange(&provider(&format!("made-up-{n}")), "x", JWT);
    }
    let output = rig.broker.output();
    let url = output.lines().find_map(|line| line.strip_prefix("metrics at ")).unwrap();
    let body = send(client().get(url)).body;
    let mut counts: Vec<&str> = body
        .as_str()
        .unwrap()
        .lines()
        .filter(|line| line.starts_with("federant_requests"))
        .collect();
    counts.sort_unstable();
    let granted = format!(
        r#"federant_requests_total{{call="token",outcome="granted",stage="",provider="{}"}} 1"#,
        provider("builds")
    );
    assert_eq!(
        counts,
        [
            &granted,
            r#"federant_requests_total{call="token",outcome="refused",stage="provider",provider=""} 3"#
        ]
    );
    assert_eq!(rig.broker.get("/metrics").status, 404);
}
