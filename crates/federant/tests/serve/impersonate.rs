//! The four IAM Credentials methods.

use federant_testkit::google::{BROKER, OUT_OF_REACH};
use federant_testkit::http_client::{CLOUD_PLATFORM, JWT, exchange_fields, send};
use federant_testkit::issuer::merged;
use federant_testkit::{Served, eventually, now};
use serde_json::json;

use crate::rig::{DEPLOYER, PLANNER, Rig, SIGNER, provider};

#[test]
fn each_request_gets_its_own_token_from_google() {
    let rig = Rig::start();
    let token = rig.federated_token();
    let body = json!({"scope": ["openid", CLOUD_PLATFORM], "lifetime": "600s", "delegates": null});
    for name in [DEPLOYER, &DEPLOYER.replace('@', "%40"), "100000000000000000001"] {
        let reply = rig.broker.call(&token, name, "generateAccessToken", body.clone());
        assert_eq!(rig.world.google.account_of(reply.field("accessToken")), DEPLOYER);
        assert_eq!(reply.field("expireTime").len(), "2027-01-02T17:45:24Z".len());
    }
    let calls = rig.world.google.iam.calls();
    assert_eq!(calls.len(), 3);
    assert_eq!(calls[0].json(), json!({"scope": ["openid", CLOUD_PLATFORM], "lifetime": "600s"}));
    assert_eq!(rig.world.google.metadata.calls().len(), 2, "its own email and token, once each");
}

#[test]
fn signing_takes_the_token_creator_role() {
    let rig = Rig::start();
    let token = rig.federated_token();
    let id_token = json!({"audience": "https://app.example", "includeEmail": "true"});
    assert!(
        rig.broker
            .call(&token, DEPLOYER, "generateIdToken", id_token)
            .field("token")
            .starts_with("ey")
    );
    assert_eq!(rig.world.google.iam.calls()[0].json()["includeEmail"], true);

    for (method, payload, field, start) in [
        ("signJwt", r#"{"a":1}"#, "signedJwt", "ey"),
        ("signBlob", "-_8", "signedBlob", "c2lnbmVkOvv/"),
    ] {
        let body = json!({"payload": payload});
        assert!(
            rig.broker.call(&token, SIGNER, method, body.clone()).field(field).starts_with(start)
        );
        let permission = format!("iam.serviceAccounts.{method}");
        let denied = json!({"error": {
            "code": 403,
            "message": format!("Permission '{permission}' denied on resource (or it may not exist)."),
            "status": "PERMISSION_DENIED",
            "details": [{
                "@type": "type.googleapis.com/google.rpc.ErrorInfo",
                "reason": "IAM_PERMISSION_DENIED",
                "domain": "iam.googleapis.com",
                "metadata": {"permission": permission},
            }],
        }});
        assert_eq!(rig.broker.call(&token, DEPLOYER, method, body).body, denied);
    }
}

#[test]
fn a_bad_request_never_reaches_google() {
    let rig = Rig::start();
    let token = rig.federated_token();
    let scope = |rest| merged(json!({"scope": [CLOUD_PLATFORM]}), rest);
    for (method, body) in [
        ("generateAccessToken", json!({"scope": null})),
        ("generateAccessToken", json!([])),
        ("generateAccessToken", scope(json!({"lifetime": "0s"}))),
        ("generateAccessToken", scope(json!({"lifetime": "-5s"}))),
        ("generateAccessToken", scope(json!({"lifetime": "NaNs"}))),
        ("generateAccessToken", scope(json!({"lifetime": "1h"}))),
        ("generateAccessToken", scope(json!({"lifetime": "43201s"}))),
        ("generateAccessToken", scope(json!({"delegates": vec![SIGNER; 11]}))),
        ("generateIdToken", json!({"audience": ""})),
        ("signJwt", json!({"payload": "[]"})),
        ("signJwt", json!({"payload": json!({"exp": now() + 86_400}).to_string()})),
        ("signBlob", json!({"payload": "not base64!"})),
    ] {
        let reply = rig.broker.call(&token, SIGNER, method, body.clone());
        assert_eq!(
            (reply.status, &reply.body["error"]["status"]),
            (400, &json!("INVALID_ARGUMENT")),
            "{body}"
        );
    }

    let odd = [
        "",
        "%00",
        "%FF",
        "..%2F..%2Fx",
        "a%0D%0Ab",
        &format!("{DEPLOYER}%3Fx"),
        &DEPLOYER.to_uppercase(),
    ];
    for account in odd.into_iter().chain(["unlisted@acme-prod.iam.gserviceaccount.com"]) {
        let reply = rig.broker.impersonate(&token, account);
        assert_eq!(
            (reply.status, &reply.body["error"]["status"]),
            (404, &json!("NOT_FOUND")),
            "{account}"
        );
    }
    assert_eq!(rig.broker.call(&token, SIGNER, "setIamPolicy", json!({})).status, 404);
    let named_project =
        format!("/v1/projects/acme-prod/serviceAccounts/{SIGNER}:generateAccessToken");
    assert_eq!(
        send(rig.broker.post(&named_project).bearer_auth(&token).json(&scope(json!({})))).status,
        400
    );

    let stranger = rig.exchange_claims(json!({"team": "data"}));
    assert_eq!(rig.broker.impersonate(stranger.field("access_token"), DEPLOYER).status, 403);
    rig.assert_google_was_not_called();
}

#[test]
fn only_this_brokers_live_tokens_authenticate() {
    let rig = Rig::start();
    let (token, elsewhere) = (rig.federated_token(), Rig::start().federated_token());
    let mut altered = token.clone().into_bytes();
    altered[40] = if altered[40] == b'A' { b'B' } else { b'A' };
    for bad in [
        "",
        token.split_at(token.len() - 2).0,
        str::from_utf8(&altered).unwrap(),
        &elsewhere,
        &rig.world.token(json!({})),
    ] {
        let reply = rig.broker.impersonate(bad, DEPLOYER);
        assert_eq!(
            (reply.status, &reply.body["error"]["status"]),
            (401, &json!("UNAUTHENTICATED"))
        );
    }

    let fields = exchange_fields(&provider("builds"), &rig.world.token(json!({})), JWT);
    let narrow =
        send(rig.broker.post("/v1/token").form(&merged(fields, json!({"scope": "openid"}))));
    assert_eq!(rig.broker.impersonate(narrow.field("access_token"), DEPLOYER).status, 403);
    rig.assert_google_was_not_called();

    let short = rig.exchange_claims(json!({"exp": now() + 3}));
    let token = short.field("access_token");
    eventually("the expiry", || {
        (rig.broker.impersonate(token, "unlisted").status == 401).then_some(())
    });
}

#[test]
fn delegates_are_checked_here_and_not_forwarded() {
    let rig = Rig::start();
    let token = rig.federated_token();
    let through = |delegate: &str| {
        let body = json!({"scope": [CLOUD_PLATFORM], "delegates": [format!("projects/-/serviceAccounts/{delegate}")]});
        rig.broker.call(&token, PLANNER, "generateAccessToken", body)
    };
    assert_eq!(rig.broker.impersonate(&token, PLANNER).status, 403);
    assert_eq!(through(DEPLOYER).status, 403, "workloadIdentityUser cannot delegate");
    assert_eq!(through(OUT_OF_REACH).status, 403, "it holds no role on the target");
    assert_eq!(rig.reason(&through(BROKER)), "own_account");
    let reply = through(SIGNER);
    assert_eq!(rig.world.google.account_of(reply.field("accessToken")), PLANNER);
    assert_eq!(rig.broker.record_of(&reply)["delegates"], json!([SIGNER]));
}

#[test]
fn the_broker_never_acts_for_its_own_account() {
    let rig = Rig::start();
    let token = rig.federated_token();
    assert_eq!(rig.reason(&rig.broker.impersonate(&token, BROKER)), "own_account");
    assert_eq!(rig.broker.call(&token, BROKER, "signBlob", json!({"payload": "AA=="})).status, 403);
    assert!(rig.world.google.iam.calls().is_empty());
}

#[test]
fn a_credential_file_names_the_brokers_own_account() {
    // A second broker logs in through the first, as the deployer.
    let rig = Rig::start();
    let file = json!({
        "type": "external_account",
        "audience": federant_testkit::http_client::audience(&provider("builds")),
        "subject_token_type": JWT,
        "token_url": format!("{}/v1/token", rig.broker.url),
        "service_account_impersonation_url":
            format!("{}/v1/projects/-/serviceAccounts/{DEPLOYER}:generateAccessToken", rig.broker.url),
        "credential_source": {"file": rig.world.sandbox.write("token", rig.world.token(json!({})))},
    });
    let mut command = rig.world.command(&rig.world.setup());
    let second = Served::start(command.env(
        "GOOGLE_APPLICATION_CREDENTIALS",
        rig.world.sandbox.write("adc.json", format!("\u{feff}{file}")),
    ));
    let token = second.exchange(&provider("builds"), &rig.world.token(json!({})), JWT);
    let reply = second.impersonate(token.field("access_token"), DEPLOYER);
    assert_eq!(second.record_of(&reply)["evidence"]["reason"], "own_account");
}

#[test]
fn the_log_says_which_role_the_broker_lacks() {
    let rig = Rig::start();
    let reply = rig.broker.call(
        &rig.federated_token(),
        OUT_OF_REACH,
        "signBlob",
        json!({"payload": "AA=="}),
    );
    assert_eq!(reply.status, 403);
    let record = rig.broker.record_of(&reply);
    assert_eq!((&record["severity"], &record["outcome"]), (&json!("ERROR"), &json!("failed")));
    assert_eq!(
        record["cause"],
        format!(
            "Google refused the broker itself: the broker's account {BROKER} needs \
             roles/iam.serviceAccountTokenCreator on {OUT_OF_REACH}"
        )
    );
}
