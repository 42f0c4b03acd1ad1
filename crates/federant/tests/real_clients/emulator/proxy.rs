//! The proxy, with real hosts' names. Nothing can leave the suite's network.

use federant_testkit::http_client::send;
use federant_testkit::sandbox;
use serde_json::json;

use super::empty;
use super::emulated::{DEPLOYER, Emulated, quickstart};

#[test]
fn other_hosts_are_refused_and_missing_apis_say_so() {
    let sandbox = sandbox!();
    let emulator = empty(&sandbox);
    for url in [
        "https://s3.amazonaws.com",
        "https://googleapis.com.example.com",
        "https://notgoogleapis.com",
        "http://example.com",
    ] {
        let refused = emulator.shell(&format!("curl -sS --fail {url}"));
        assert!(refused.stderr.contains("403"), "{url}: {refused}");
    }
    emulator.await_log("`--allow s3.amazonaws.com` lets it through");

    let storage = "python -c 'from google.cloud import storage; storage.Client().get_service_account_email()'";
    let deep =
        "curl -sS https://pubsub.europe-west1.rep.googleapis.com/v1/projects/demo-project >&2";
    for client in [storage, "gcloud pubsub topics list", deep] {
        let failed = emulator.shell(client);
        assert!(failed.stderr.contains("The Federant emulator does not implement GET"), "{failed}");
    }
    // Each asked once: none took the error for one that passes.
    emulator.await_log("rep.googleapis.com");
    assert_eq!(sandbox.read("emulator.log").matches("/topics is not emulated").count(), 1);
}

#[test]
fn the_authority_cannot_vouch_for_other_names() {
    let sandbox = sandbox!();
    let emulator = empty(&sandbox);
    let tls: serde_json::Value =
        serde_json::from_str(&sandbox.read(".federant/keys/tls.json")).unwrap();
    sandbox.write("ca.key", tls["key"].as_str().unwrap());
    let verify = |name: &str| {
        emulator.shell(&format!(
            "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -keyout leaf.key -out leaf.pem \
             -subj /O=test -addext subjectAltName={name} -CA .federant/ca.pem -CAkey ca.key\n\
             openssl verify -CAfile .federant/ca.pem leaf.pem"
        ))
    };
    verify("DNS:sts.googleapis.com").success();
    for name in ["DNS:example.com", "IP:192.0.2.1"] {
        assert!(verify(name).stderr.contains("permitted subtree violation"), "{name}");
    }
}

#[test]
fn googles_library_verifies_id_tokens_and_signatures() {
    let sandbox = sandbox!();
    let setup = quickstart().replace("workloadIdentityUser", "serviceAccountTokenCreator");
    let emulator = Emulated::with_setup(&sandbox, &setup);
    let federated = emulator.federated();
    let id = emulator.call(
        &federated,
        "generateIdToken",
        json!({"audience": "app", "includeEmail": true}),
    );
    let blob = emulator.call(&federated, "signBlob", json!({"payload": "aGk="}));
    let script = format!(
        r#"python -c '
import base64, requests
from google.auth import crypt
from google.auth.transport.requests import Request
from google.oauth2 import id_token
print(id_token.verify_oauth2_token("{}", Request(), "app")["email"])
certificates = requests.get("https://www.googleapis.com/robot/v1/metadata/x509/{DEPLOYER}").json()
print(crypt.verify_signature(b"hi", base64.b64decode("{}"), list(certificates.values())))'"#,
        id.field("token"),
        blob.field("signedBlob"),
    );
    assert_eq!(emulator.shell(&script).success(), format!("{DEPLOYER}\nTrue"));
    assert_eq!(send(emulator.request("GET", "/robot/v1/metadata/x509/nobody")).status, 404);
}
