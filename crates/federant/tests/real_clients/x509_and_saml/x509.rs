//! Chains that OpenSSL makes, shown by Python's library.

use federant_testkit::{Sandbox, sandbox};
use serde_json::json;

use super::{Deployment, shell};

const MTLS: &str = "urn:ietf:params:oauth:token-type:mtls";

/// `issue NAME ISSUER SUBJECT EXTENSIONS KEY [OPTION...]`; the extensions are a file's name.
const ISSUE: &str = r#"
issue() {
  openssl req -new -newkey $5 -nodes -keyout "$1.key" -subj "$3" |
    openssl x509 -req -CA "$2.pem" -CAkey "$2.key" -extfile "$4" -days 30 -out "$1.pem" "${@:6}"
}
"#;

const P256: &str = "'ec -pkeyopt ec_paramgen_curve:P-256'";

/// An RSA root, and below it the P-384 authority `issuer`.
fn deploy() -> Deployment {
    let sandbox = sandbox!();
    sandbox.write("ca.ext", "basicConstraints=critical,CA:TRUE\nkeyUsage=keyCertSign\nextendedKeyUsage=clientAuth\nnameConstraints=critical,permitted;DNS:acme.example,permitted;DNS:build-01\n");
    sandbox.write("leaf.ext", "basicConstraints=critical,CA:FALSE\nkeyUsage=critical,digitalSignature,keyEncipherment\nsubjectAltName=DNS:build-01.acme.example,URI:spiffe://acme/build-01\n");
    openssl(
        &sandbox,
        "openssl req -x509 -newkey rsa:3072 -nodes -keyout root.key -subj '/CN=Acme Root' -days 3650 -out root.pem
        issue issuer root '/O=Acme/CN=Acme Machines' ca.ext 'ec -pkeyopt ec_paramgen_curve:P-384'",
    );
    let store = json!({"trust_anchors": [{"pem_certificate": sandbox.read("root.pem")}]});
    let deployment = Deployment::start(sandbox, &format!("x509: {{trust_store: {store}}}"));
    let paths =
        json!({"cert_configs": {"workload": {"cert_path": "leaf.pem", "key_path": "leaf.key"}}});
    let location = deployment.sandbox.write("certificate.json", paths.to_string());
    let source = json!({"certificate_config_location": location, "trust_chain_path": "issuer.pem"});
    deployment.write_credentials(MTLS, json!({"certificate": source}));
    deployment
}

#[track_caller]
fn openssl(sandbox: &Sandbox, script: &str) -> String {
    shell(sandbox, &format!("{ISSUE}{script}"))
}

#[test]
fn python_gets_a_token_with_each_kind_of_key() {
    let deployment = deploy();
    for (key, number) in [P256, "rsa:2048", "rsa:4096"].into_iter().zip(0..) {
        let printed = openssl(
            &deployment.sandbox,
            &format!(
                "issue leaf issuer /O=Acme/OU=Engineering/OU=Builds/CN=build-01 leaf.ext {key}
                openssl x509 -in leaf.pem -noout -serial | cut -d= -f2
                openssl x509 -in leaf.pem -outform der | openssl dgst -sha256 -binary | base64 | tr -d ="
            ),
        );
        deployment.assert_gets_the_deployer(&deployment.python());
        let (serial, fingerprint) = printed.split_once('\n').unwrap();
        let expected = json!({
            "serialNumberHex": serial,
            "subject": {"dn": {"cn": "build-01", "o": "Acme", "ou": "Builds"}},
            "issuer": {"dn": {"cn": "Acme Machines", "o": "Acme"}},
            "san": {"dns": "build-01.acme.example", "uri": "spiffe://acme/build-01"},
            "sha256Fingerprint": fingerprint,
        });
        assert_eq!(deployment.exchange_record(number)["claims"], expected);
    }
}

/// The rules that need what the default tests' library cannot make.
#[test]
fn weak_or_outsize_keys_and_signatures_are_refused() {
    let deployment = deploy();
    deployment.sandbox.write("outside.ext", "subjectAltName=DNS:build-01.globex.example\n");
    let leaf = |key, rest| format!("issue leaf issuer /CN=build-01 leaf.ext {key} {rest}");
    let below = |key| format!("issue issuer root /CN=Other ca.ext {key}; {}", leaf(P256, ""));
    let table = [
        (
            leaf(P256, "-extfile outside.ext"),
            "a name is not within an authority's name constraints",
        ),
        (leaf(P256, "-days 391"), "valid for 391 days"),
        (leaf("rsa:4104", ""), "`CN=build-01` is RSA of 4104 bits"),
        (below("rsa:2040"), "`CN=Other` is RSA of 2040 bits"),
        (
            format!("issue issuer root /CN=Other ca.ext rsa:2048 -sha1; {}", leaf(P256, "")),
            "not signed with RSA or ECDSA over SHA-256",
        ),
    ];
    for ((script, evidence), number) in table.into_iter().zip(0..) {
        openssl(&deployment.sandbox, &script);
        let ran = deployment.python();
        assert!(ran.stderr.contains("Unable to verify the client certificate chain"), "{ran}");
        let record = deployment.exchange_record(number);
        assert!(record["message"].as_str().unwrap().contains(evidence), "{record}");
    }
}
