//! A certificate is public. Only the handshake shows who holds its key.

use federant_testkit::certificates::{
    Draft, TLS12, TLS13, asks_for_certificate, rsa_key, token, x509_block,
};
use federant_testkit::http_client::{client, exchange_fields, send};

use super::{MTLS, leaf, root};
use crate::certificate_rig::{CertificateRig, own_provider, setup};
use crate::rig::{Rig, assert_oauth_error};

#[test]
fn both_versions_of_tls_prove_the_key() {
    let root = root();
    let rig = CertificateRig::trusting(&[&root]);
    let (ec, rsa) = (leaf().signed_by(&root), leaf().with_key(rsa_key()).signed_by(&root));
    for version in [&TLS12, &TLS13] {
        for leaf in [&ec, &rsa] {
            let holder = leaf.client_with(leaf.key(), version);
            rig.assert_gets_the_deployer(&rig.show_as(&holder, &token(&[leaf])));
        }
        let with_another_key = ec.client_with(&leaf().key, version);
        assert!(with_another_key.get(format!("{}/health", rig.broker.url)).send().is_err());
    }
}

#[test]
fn the_token_must_start_with_the_handshakes_certificate() {
    let root = root();
    let rig = CertificateRig::trusting(&[&root]);
    let (wanted, own) = (leaf().signed_by(&root), Draft::client("build-02").signed_by(&root));
    for chain in [&[&wanted][..], &[&wanted, &own]] {
        let reply = rig.show_as(&own.client(), &token(chain));
        rig.assert_refused(&reply, "x509_other_certificate", "`CN=build-01`");
    }
    let reply = rig.show_as(client(), &token(&[&wanted]));
    rig.assert_refused(&reply, "x509_no_handshake", "showed no certificate");
    assert_oauth_error(&reply, "invalid_grant", "No client certificate was presented");
}

#[test]
fn a_header_from_a_proxy_is_never_believed() {
    let root = root();
    let leaf = leaf().signed_by(&root);
    let rig = CertificateRig::start_with(&setup(&[&x509_block(&[&root], &[])]), |_, command| {
        command.env("FEDERANT_TRUSTED_PROXIES", "1");
    });
    let escaped = leaf.pem().replace('\n', "%0A").replace('\r', "");
    let request = (rig.broker.post("/v1/token"))
        .header("Client-Cert", format!(":{}:", leaf.base64()))
        .header("X-Forwarded-Client-Cert", format!("Cert=\"{escaped}\""))
        .header("X-SSL-Client-Cert", &escaped)
        .header("X-Client-Cert-Chain-Verified", "true")
        .form(&exchange_fields(&own_provider(), &token(&[&leaf]), MTLS));
    rig.assert_refused(&send(request), "x509_no_handshake", "showed no certificate");
    assert!(rig.broker.output().contains("needs `--tls-cert`"), "{}", rig.broker.output());
}

#[test]
fn a_certificate_is_asked_for_only_while_a_provider_takes_one() {
    let rig = Rig::start_with(|world, command| {
        world.sandbox.with_tls(command);
    });
    let is_asked = || asks_for_certificate(&format!("{}/health", rig.broker.url));
    assert!(!is_asked());

    let added = format!(
        "providers:\n          certificates:\n            {}\n",
        x509_block(&[&root()], &[])
    );
    rig.world.edit("providers:\n", &added);
    rig.broker.await_message("reloaded the set-up", 1);
    assert!(is_asked());
    // Other kinds of credential work as before, with no certificate or with a stranger's.
    let fields = exchange_fields(
        &crate::rig::provider("builds"),
        &rig.world.token(serde_json::json!({})),
        super::JWT,
    );
    let without = federant_testkit::http_client::trusting(&federant_testkit::pki::authority_pem());
    for client in [without.build().unwrap(), leaf().self_signed().client()] {
        send(client.post(format!("{}/v1/token", rig.broker.url)).form(&fields))
            .field("access_token");
    }

    rig.world.edit(
        "providers:\n",
        &added.replace("certificates:\n", "certificates:\n            disabled: true\n"),
    );
    rig.broker.await_message("reloaded the set-up", 2);
    assert!(!is_asked());
}

#[test]
fn a_removed_anchor_ends_the_trust_of_open_connections() {
    let (old, new) = (root(), Draft::authority("Acme Root 2").self_signed());
    let rig = CertificateRig::trusting(&[&old, &new]);
    let leaf = leaf().signed_by(&old);
    let holder = leaf.client();
    rig.assert_gets_the_deployer(&rig.show_as(&holder, &token(&[&leaf])));

    rig.sandbox.write("federant.yaml", setup(&[&x509_block(&[&new], &[])]));
    rig.broker.await_message("reloaded the set-up", 1);
    let reply = rig.show_as(&holder, &token(&[&leaf]));
    rig.assert_refused(&reply, "x509_untrusted", "the provider trusts [`CN=Acme Root 2`]");
}
