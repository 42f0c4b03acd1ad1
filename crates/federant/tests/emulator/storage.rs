//! Who may do what with buckets and objects.

use federant_testkit::http_client::{Reply, send};
use federant_testkit::sandbox;
use serde_json::{Value, json};

use crate::emulated::{DEPLOYER, Emulated, POOL, quickstart};

const BUCKET: &str = "/storage/v1/b/logs";

fn with_bucket(sandbox: &federant_testkit::Sandbox) -> Emulated<'_> {
    let emulator = Emulated::with_setup(sandbox, &quickstart());
    let create = "POST /storage/v1/b?project=acme-prod";
    assert_eq!(emulator.send_as(emulator.admin(), create, json!({"name": "logs"})).status, 200);
    assert_eq!(upload(&emulator, emulator.admin(), "public/a.json").status, 200);
    emulator
}

fn upload(emulator: &Emulated<'_>, token: &str, name: &str) -> Reply {
    let line = format!("POST /upload{BUCKET}/o?uploadType=media&name={name}");
    emulator.send_as(token, &line, json!({"n": 1}))
}

fn read(emulator: &Emulated<'_>, token: &str, name: &str) -> Reply {
    emulator.send_as(token, &format!("GET {BUCKET}/o/{name}?alt=media"), Value::Null)
}

fn bind(emulator: &Emulated<'_>, binding: Value) {
    let policy = json!({"version": 3, "bindings": [binding]});
    assert_eq!(
        emulator.send_as(emulator.admin(), &format!("PUT {BUCKET}/iam"), policy).status,
        200
    );
}

#[test]
fn a_role_gives_accounts_and_federated_members_its_permissions_and_no_others() {
    let sandbox = sandbox!();
    let emulator = with_bucket(&sandbox);
    let federated = emulator.federated();
    let account = emulator.impersonate(&federated).field("accessToken").to_owned();
    let members = [
        (format!("serviceAccount:{DEPLOYER}"), &account, &federated),
        (format!("principalSet://iam.googleapis.com/{POOL}/*"), &federated, &account),
    ];
    for (round, (member, token, other)) in members.into_iter().enumerate() {
        for (role, expected) in [
            ("objectViewer", [200, 200, 403, 403]),
            ("objectCreator", [403, 403, 200, 403]),
            ("objectAdmin", [200, 200, 200, 200]),
        ] {
            bind(&emulator, json!({"role": format!("roles/storage.{role}"), "members": [member]}));
            let statuses = |token| {
                [
                    emulator.send_as(token, &format!("GET {BUCKET}/o"), Value::Null),
                    read(&emulator, token, "public%2Fa.json"),
                    upload(&emulator, token, &format!("{role}-{round}")),
                    upload(&emulator, token, "public/a.json"),
                ]
                .map(|reply| reply.status)
            };
            assert_eq!((statuses(other), statuses(token)), ([403; 4], expected), "{role} {member}");
        }
    }
    let refused = emulator.send_as(&federated, &format!("GET {BUCKET}"), Value::Null);
    let cause = "`roles/storage.objectAdmin` on storage bucket logs, which lacks that permission";
    assert!(refused.body["error"]["message"].as_str().unwrap().contains(cause), "{}", refused.body);
    emulator.await_log(cause);
}

#[test]
fn scopes_conditions_basic_roles_and_public_members_count() {
    let sandbox = sandbox!();
    let emulator = with_bucket(&sandbox);
    let deployer = format!("serviceAccount:{DEPLOYER}");
    let token_for = |scope: &str| {
        let scope = json!({"scope": [format!("https://www.googleapis.com/auth/{scope}")]});
        let reply = emulator.call(&emulator.federated(), "generateAccessToken", scope);
        reply.field("accessToken").to_owned()
    };
    let (reader, writer) = (token_for("devstorage.read_only"), token_for("devstorage.read_write"));
    emulator.bind("projects/acme-prod", "roles/editor", &deployer);
    assert_eq!(read(&emulator, &reader, "public%2Fa.json").body, json!({"n": 1}));
    assert_eq!([&reader, &writer].map(|it| upload(&emulator, it, "private").status), [403, 200]);
    assert_eq!(read(&emulator, &token_for("bigquery"), "private").status, 403);

    let expression = "resource.name.startsWith('projects/_/buckets/logs/objects/public/')";
    let condition = json!({"title": "public", "expression": expression});
    let role = "roles/storage.objectViewer";
    bind(&emulator, json!({"role": role, "members": [deployer], "condition": condition}));
    let statuses = ["public%2Fa.json", "private"].map(|name| read(&emulator, &reader, name).status);
    assert_eq!(statuses, [200, 403]);

    let anonymous = || send(emulator.request("GET", &format!("{BUCKET}/o/private"))).status;
    bind(&emulator, json!({"role": role, "members": ["allAuthenticatedUsers"]}));
    assert_eq!((anonymous(), read(&emulator, &emulator.federated(), "private").status), (401, 403));
    bind(&emulator, json!({"role": role, "members": ["allUsers"]}));
    assert_eq!((anonymous(), read(&emulator, "expired", "private").status), (200, 401));
}

#[test]
fn objects_outlast_a_restart_and_a_reset_and_are_not_lost_with_their_bucket() {
    let sandbox = sandbox!();
    drop(with_bucket(&sandbox));
    sandbox.run(&["emulate", "--reset", "--", "true"]).success();
    for file in [".federant/federant.yaml", ".federant/state.json"] {
        sandbox.write(file, sandbox.read(&format!("{file}.bak")));
    }
    let emulator = Emulated::start(&sandbox, &[]);
    let admin = emulator.admin();
    assert_eq!(emulator.send_as(admin, &format!("DELETE {BUCKET}"), Value::Null).status, 409);
    assert_eq!(upload(&emulator, admin, "public/a.json&ifGenerationMatch=0").status, 412);
    assert_eq!(read(&emulator, admin, "public%2Fa.json").body, json!({"n": 1}));
}
