//! Every form of set-up gives the same providers.

use serde_json::{Value, json};

use crate::{NUMBER, POOL, Rig, provider};

impl Rig {
    /// Checks that `input` holds the trust that lets both kinds of credential be exchanged.
    #[track_caller]
    fn assert_trusted_by(&self, input: &str) {
        for credential in [self.leaf().pem(), self.assertion()] {
            self.sandbox.write("token", credential);
            self.sandbox.run(&["explain", input, "--token", "token", NUMBER]).success();
        }
    }
}

#[test]
fn an_export_reads_back_the_same() {
    let rig = Rig::new();
    rig.assert_trusted_by("infra");
    let exported = rig.export("infra");
    rig.sandbox.write("federant.yaml", &exported);
    rig.assert_trusted_by("federant.yaml");
    assert_eq!(rig.export("federant.yaml"), exported);
}

#[test]
fn gclouds_json_and_terraforms_state_and_json_syntax() {
    let rig = Rig::new();
    let (root, issuer, metadata) = (rig.root.pem(), rig.issuer.pem(), rig.signer.metadata());
    let mapping = json!({"google.subject": "assertion.subject"});
    let store = json!({"trustAnchors": [{"pemCertificate": root}], "intermediateCas": [{"pemCertificate": issuer}]});
    let listed = json!([
        {"name": POOL, "state": "ACTIVE"},
        {"name": provider("machines"), "x509": {"trustStore": store}},
        {"name": provider("adfs"), "attributeMapping": mapping, "saml": {"idpMetadataXml": metadata}},
    ]);
    rig.sandbox.write("providers.json", listed.to_string());
    rig.assert_trusted_by("providers.json");

    const TYPE: &str = "google_iam_workload_identity_pool_provider";
    let values = |id: &str, mapping: Value, x509: Value, saml: Value| {
        json!({
            "project": "acme-prod", "workload_identity_pool_id": "company", "workload_identity_pool_provider_id": id,
            "attribute_mapping": mapping, "aws": [], "oidc": [], "x509": x509, "saml": saml,
        })
    };
    let store = json!({"trust_anchors": [{"pem_certificate": root}], "intermediate_cas": [{"pem_certificate": issuer}]});
    let machines = values("machines", Value::Null, json!([{"trust_store": [store]}]), json!([]));
    let adfs = values("adfs", mapping, json!([]), json!([{"idp_metadata_xml": metadata}]));
    let pool = json!({"project": "acme-prod", "workload_identity_pool_id": "company"});
    let resources = [("google_iam_workload_identity_pool", "company", &pool), (TYPE, "machines", &machines), (TYPE, "adfs", &adfs)]
        .map(|(kind, name, values)| json!({"address": format!("{kind}.{name}"), "mode": "managed", "type": kind, "name": name, "values": values}));
    let state = json!({"format_version": "1.0", "terraform_version": "1.9.0", "values": {"root_module": {"resources": resources}}});
    rig.sandbox.write("state.json", state.to_string());
    rig.assert_trusted_by("state.json");

    let source = json!({"resource": {"google_iam_workload_identity_pool": {"company": pool}, TYPE: {"machines": machines, "adfs": adfs}}});
    rig.sandbox.write("json/main.tf.json", source.to_string());
    rig.assert_trusted_by("json");
}

#[test]
fn nothing_is_exported_with_part_of_its_trust_unknown() {
    let rig = Rig::new();
    for (from, to) in [
        (r#"file("${path.module}/root.pem")"#, "data.vault_generic_secret.root.data.pem"),
        (r#"["issuer.pem"]"#, "data.vault_generic_secret.root.data.names"),
        (r#"file("${path.module}/metadata.xml")"#, "data.vault_generic_secret.root.data.xml"),
    ] {
        rig.edit(from, to);
        rig.sandbox
            .write("infra/data.tf", r#"data "vault_generic_secret" "root" { path = "pki" }"#);
        let ran = rig.sandbox.run(&["export", "infra", NUMBER]);
        assert!(
            ran.code != Some(0)
                && ran.stdout.is_empty()
                && ran.stderr.contains("vault_generic_secret"),
            "{ran}"
        );
    }
}

#[test]
fn a_misspelt_block_is_an_error() {
    let rig = Rig::new();
    rig.edit("trust_anchors {", "trust_anchor {");
    let ran = rig.sandbox.run(&["export", "infra", NUMBER]);
    assert!(ran.code == Some(2) && ran.stderr.contains("did you mean `trust_anchors`?"), "{ran}");
}
