//! `/v1/token` against Vault's JWT login: the same distinct RS256 tokens, with both audit logs on.

use std::process::{Child, Stdio};

use federant_testkit::http_client::{client, send};
use federant_testkit::issuer::Key;
use federant_testkit::{Sandbox, eventually, sandbox};
use serde_json::json;

use crate::broker::{self, Broker, GITHUB};
use crate::load::{self, Load};

const TOKENS: usize = 5000;
const URL: &str = "http://127.0.0.1:8200";

struct Vault {
    child: Child,
    _sandbox: Sandbox,
}

impl Vault {
    /// In dev mode, with a static key and batch tokens: Vault at its cheapest.
    fn start(key: &Key) -> Self {
        let sandbox = sandbox!();
        let mut command = sandbox.with_clients("vault");
        command.args([
            "server",
            "-dev",
            "-dev-root-token-id=root",
            "-dev-no-store-token",
            "-log-level=error",
        ]);
        let (child, audit_log) =
            (command.stdout(Stdio::null()).spawn().unwrap(), sandbox.path("audit.log"));
        let vault = Self { child, _sandbox: sandbox };
        let post =
            |path: &str| client().post(format!("{URL}/v1/{path}")).header("x-vault-token", "root");
        eventually("Vault", || {
            post("sys/auth/jwt").json(&json!({"type": "jwt"})).send().ok()?.error_for_status().ok()
        });

        let role = json!({
            "role_type": "jwt",
            "token_type": "batch",
            "user_claim": "sub",
            "bound_audiences": broker::claims(0)["aud"],
            "bound_claims": {"repository_owner_id": "1000001", "ref": "refs/heads/main"},
            "claim_mappings": {"repository_id": "repository_id", "ref": "ref"},
        });
        for (path, body) in [
            (
                "auth/jwt/config",
                json!({"jwt_validation_pubkeys": [key.public_pem()], "bound_issuer": GITHUB}),
            ),
            ("auth/jwt/role/deploy", role),
            ("sys/audit/file", json!({"type": "file", "options": {"file_path": audit_log}})),
        ] {
            let reply = send(post(path).json(&body));
            assert!(reply.status < 300, "{path}: {}", reply.body);
        }
        vault
    }

    fn logins(&self, tokens: &[String]) -> Load {
        let (client, url) = (load::client(), format!("{URL}/v1/auth/jwt/login"));
        let login = |token| {
            client.post(&url).json(&json!({"role": "deploy", "jwt": token})).build().unwrap()
        };
        Load { process: self.child.id(), requests: tokens.iter().map(login).collect(), status: 200 }
    }
}

impl Drop for Vault {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

pub(crate) fn compare() {
    let key = Key::rsa();
    let tokens = broker::tokens(TOKENS, &key, &json!({}));
    let (vault, federant) =
        (Vault::start(&key), Broker::start(&broker::setup(3, 5, &key), |_, _| {}));
    let loads = [("Vault", vault.logins(&tokens)), ("Federant", federant.exchanges(&tokens))];
    let costs = load::costs(&loads.each_ref().map(|(_, load)| load));
    println!("| Server | CPU a request, µs | Share of Vault's | Peak MiB |\n|---|--:|--:|--:|");
    for ((name, load), cost) in loads.iter().zip(&costs) {
        println!(
            "| {name} | {cost:.0} | 1/{:.1} | {:.0} |",
            costs[0] / cost,
            load::peak_mebibytes(load.process)
        );
    }
}
