//! Three replicas behind nginx, under load, while an operator does all that operators do.

use std::process::Child;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::thread;

use federant_testkit::google::Google;
use federant_testkit::http_client::{CLOUD_PLATFORM, JWT, audience, client, exchange_fields, send};
use federant_testkit::issuer::Issuer;
use federant_testkit::{Sandbox, Served, eventually, sandbox};
use serde_json::json;

use super::{ACTIONS, DEPLOYER, pipelines_trusting};

const CALLERS: usize = 4;

/// Fixed ports are free here, since the suite has a network namespace to itself.
const FRONT: &str = "http://127.0.0.1:18080";
const REPLICAS: [&str; 3] = ["127.0.0.1:18081", "127.0.0.1:18082", "127.0.0.1:18083"];

struct Nginx(Child);

impl Nginx {
    /// With the settings that docs/deploy.md gives.
    fn start(sandbox: &Sandbox) -> Self {
        let servers: String =
            REPLICAS.map(|address| format!("server {address} max_fails=0;")).concat();
        let config = format!(
            "daemon off; master_process off; pid nginx.pid; error_log stderr emerg; events {{}}
            http {{
              access_log off;
              upstream federant {{ {servers} keepalive 16; keepalive_timeout 10s; }}
              server {{
                listen 127.0.0.1:18080;
                location / {{
                  proxy_pass http://federant;
                  proxy_http_version 1.1;
                  proxy_set_header Connection '';
                  proxy_set_header X-Forwarded-For $proxy_add_x_forwarded_for;
                  proxy_next_upstream error non_idempotent;
                }}
              }}
            }}"
        );
        let mut command = sandbox.with_clients("nginx");
        command.arg("-p").arg(sandbox.path("")).arg("-c").arg(sandbox.write("nginx.conf", config));
        let nginx = Self(command.spawn().unwrap());
        eventually("nginx", || client().get(format!("{FRONT}/ready")).send().ok());
        nginx
    }
}

impl Drop for Nginx {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// Stops the callers however the operator's part ends.
struct Done<'a>(&'a AtomicBool);

impl Drop for Done<'_> {
    fn drop(&mut self) {
        self.0.store(true, Relaxed);
    }
}

#[test]
fn a_kill_restarts_a_rotation_and_reloads_fail_no_request() {
    let (sandbox, google, issuer) = (sandbox!(), Google::start(), Issuer::start());
    let setup = pipelines_trusting(&issuer);
    let start = |address: &str, keys: &str| {
        Served::start(
            google
                .connect(&mut sandbox.serve(&setup))
                .env("FEDERANT_LISTEN", address)
                .env("FEDERANT_TOKEN_KEYS", keys),
        )
    };
    let [old, new] = [(); 2].map(|()| sandbox.run(&["keygen"]).success().to_owned());
    let mut replicas = REPLICAS.map(|address| start(address, &old));
    let _nginx = Nginx::start(&sandbox);

    let attempt = |git_ref: &str| {
        let claims = json!({
            "sub": "x", "aud": audience(ACTIONS), "repository_owner_id": "1000001", "repository_id": "2000002",
            "run_id": "1", "ref": git_ref,
        });
        let exchange = send(client().post(format!("{FRONT}/v1/token")).form(&exchange_fields(
            ACTIONS,
            &issuer.token(claims),
            JWT,
        )));
        let mint = client()
            .post(format!("{FRONT}/v1/projects/-/serviceAccounts/{DEPLOYER}:generateAccessToken"));
        send(
            mint.bearer_auth(exchange.field("access_token"))
                .json(&json!({"scope": [CLOUD_PLATFORM]})),
        )
    };
    let (done, rounds) = (AtomicBool::new(false), AtomicUsize::new(0));
    let some_traffic = || {
        let goal = rounds.load(Relaxed) + 10 * CALLERS;
        eventually("traffic", || (rounds.load(Relaxed) >= goal).then_some(()));
    };

    thread::scope(|scope| {
        let _done = Done(&done);
        for _ in 0..CALLERS {
            scope.spawn(|| {
                while !done.load(Relaxed) {
                    assert_eq!(
                        google.account_of(attempt("refs/heads/main").field("accessToken")),
                        DEPLOYER
                    );
                    assert_eq!(attempt("refs/heads/other").status, 403);
                    rounds.fetch_add(1, Relaxed);
                }
            });
        }
        some_traffic();
        replicas[0].child.kill().unwrap();
        some_traffic();
        replicas[0] = start(REPLICAS[0], &old);

        for keys in [format!("{old},{new}"), format!("{new},{old}"), new] {
            for (replica, address) in replicas.iter_mut().zip(REPLICAS) {
                replica.ask_to_stop();
                assert!(replica.child.wait().unwrap().success());
                *replica = start(address, &keys);
                some_traffic();
            }
        }

        sandbox.write("federant.yaml", "version: [");
        replicas
            .iter()
            .for_each(|replica| drop(replica.await_message("kept the last good set-up", 1)));
        some_traffic();
    });
}
