//! A folder that release 0.1.0 wrote opens whole.
//!
//! The fixture holds the set-up that 0.1.0 was started from, its state after some admin calls, and the
//! replies and tokens that it then gave. The secret behind those tokens is the constant below.

use federant_testkit::http_client::send;
use federant_testkit::{Sandbox, repository, sandbox};
use serde_json::{Value, json};

use crate::emulated::{Emulated, POOLS};

const SECRET: &str = "5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a";

/// The deleted resources would otherwise be past restoring by now.
fn fixture(name: &str) -> String {
    let path = repository("crates/federant/tests/fixtures/emulator-0.1.0").join(name);
    std::fs::read_to_string(path).unwrap().replace("\"2027-02-", "\"2999-02-")
}

fn old_folder() -> Sandbox {
    let sandbox = sandbox!();
    sandbox.write("setup.yaml", fixture("setup.yaml"));
    for name in ["federant.yaml", "state.json"] {
        sandbox.write(&format!(".federant/{name}"), fixture(&format!("folder/{name}")));
    }
    sandbox.write(".federant/emulator.lock", "");
    sandbox.write(".federant/keys/secret", SECRET);
    sandbox
}

#[test]
fn every_reply_and_token_is_as_it_was() {
    let recorded: Value = serde_json::from_str(&fixture("recorded.json")).unwrap();
    for arguments in [&[][..], &["setup.yaml"]] {
        let sandbox = old_folder();
        let emulator = Emulated::start(&sandbox, arguments);
        assert_eq!(emulator.state(), fixture("folder/federant.yaml"));
        // A write saves the state in today's form, from which the next start reads it.
        emulator.ok("POST projects/acme-empty/services/iam.googleapis.com:enable", json!({}));
        drop(emulator);

        let emulator = Emulated::start(&sandbox, arguments);
        assert_eq!(emulator.variables["FEDERANT_ADMIN_TOKEN"], recorded["admin_token"]);
        for (line, reply) in recorded["replies"].as_object().unwrap() {
            assert_eq!(emulator.ok(line, Value::Null), *reply, "{line}");
        }
        let run = send(emulator.request("POST", "/generate_token").json(&recorded["run"]));
        assert_eq!(run.field("status"), "success");
        assert_eq!(emulator.impersonate(&emulator.federated()).status, 200);

        let account = recorded["deleted_account"].as_str().unwrap();
        for name in [
            format!("{POOLS}/retired"),
            format!("{POOLS}/amazon/providers/dropped"),
            format!("projects/-/serviceAccounts/{account}"),
        ] {
            emulator.ok(&format!("POST {name}:undelete"), json!({}));
            assert_ne!(emulator.read(&name)["state"], "DELETED");
        }
        let role = emulator.read("projects/acme-prod/roles/minter");
        assert_eq!(role["includedPermissions"], json!(["iam.serviceAccounts.getAccessToken"]));
    }
}
