//! `token` with credential files, and the tokens that it can ask for.

use std::process::Command;

use federant_testkit::fake::{Answer, Fake};
use federant_testkit::http_client::{CLOUD_PLATFORM, audience};
use federant_testkit::{Ran, now};
use serde_json::{Value, json};

use crate::rig::{ACCOUNT, NOWHERE, OIDC, Rig, assert_fails, claims_of, form, strict_sts};

fn token(rig: &Rig, more: &[&str]) -> Command {
    rig.federant(&[&["token", "--credentials", "credentials.json"], more].concat())
}

fn with_token_file(changes: Value) -> Rig {
    let rig = Rig::start();
    rig.sandbox.write("token", format!("{}\n", rig.job_token(json!({}))));
    rig.write_credentials(json!({"file": "token"}), changes);
    rig
}

fn last_mint(rig: &Rig) -> Value {
    rig.google.iam.calls().pop().unwrap().json()
}

#[test]
fn the_file_may_be_named_by_the_usual_variable() {
    let rig = with_token_file(json!({}));
    rig.assert_granted(
        rig.federant(&["token"]).env("GOOGLE_APPLICATION_CREDENTIALS", "credentials.json"),
    );
    assert_eq!(last_mint(&rig), json!({"scope": [CLOUD_PLATFORM], "lifetime": "3600s"}));
    assert_fails(&mut rig.federant(&["token"]), 2, "give --provider or --credentials");
}

#[test]
fn files_may_be_saved_by_powershell() {
    let rig = with_token_file(json!({}));
    for name in ["token", "credentials.json"] {
        let text = format!("\u{feff}{}\r\n", rig.sandbox.read(name).trim());
        rig.sandbox.write(name, text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    }
    rig.assert_granted(&mut token(&rig, &[]));
}

#[test]
fn a_url_gets_its_headers_and_gives_a_field() {
    let rig = Rig::start();
    let reply = json!({"id_token": rig.job_token(json!({}))});
    let server = Fake::http(move |call| match call.header("x-secret") {
        "open" => Answer::json(200, reply.clone()),
        _ => Answer::text(403, ""),
    });
    let source = |secret, field| {
        let format = json!({"type": "json", "subject_token_field_name": field});
        json!({"url": server.url, "headers": {"X-Secret": secret}, "format": format})
    };
    rig.write_credentials(source("open", "id_token"), json!({}));
    rig.assert_granted(&mut token(&rig, &[]));
    rig.write_credentials(source("open", "value"), json!({}));
    assert_fails(&mut token(&rig, &[]), 1, "gave no JSON object with the string `value`");
    rig.write_credentials(source("shut", "id_token"), json!({}));
    assert_fails(&mut token(&rig, &[]), 1, "answered 403 Forbidden");
}

#[test]
fn options_outrank_the_files_lifetime() {
    let rig =
        with_token_file(json!({"service_account_impersonation": {"token_lifetime_seconds": 900}}));
    rig.assert_granted(&mut token(&rig, &[]));
    assert_eq!(last_mint(&rig)["lifetime"], "900s");

    let options = ["--scope", "openid, pubsub", "--scope", CLOUD_PLATFORM, "--lifetime", "20m"];
    let reply = Ran::of(token(&rig, &options).args(["--format", "json"])).json();
    let scopes = ["openid", "https://www.googleapis.com/auth/pubsub", CLOUD_PLATFORM];
    assert_eq!(last_mint(&rig), json!({"scope": scopes, "lifetime": "1200s"}));
    assert_eq!(rig.google.account_of(reply["token"].as_str().unwrap()), ACCOUNT);
    assert!((1100..=1200).contains(&reply["expires_in"].as_i64().unwrap()), "{reply}");
}

#[test]
fn an_id_token_has_its_audience_and_the_email() {
    let rig = with_token_file(json!({}));
    let ran = Ran::of(&mut token(&rig, &["--audience", "https://app.example"]));
    let claims = claims_of(ran.success());
    assert_eq!(
        (&claims["aud"], &claims["email"]),
        (&json!("https://app.example"), &json!(ACCOUNT))
    );
}

#[test]
fn a_broker_and_an_account_replace_the_files() {
    let elsewhere = json!({"token_url": NOWHERE, "service_account_impersonation_url": null});
    let rig = with_token_file(elsewhere);
    assert_fails(&mut token(&rig, &["--broker", &rig.broker.url]), 2, "add --service-account");
    let both = ["--broker", &rig.broker.url, "--service-account", ACCOUNT];
    rig.assert_granted(&mut token(&rig, &both));
}

#[test]
fn without_an_account_the_federated_token_is_printed() {
    let (rig, sts, expiry) = (Rig::start(), strict_sts(), now() + 300);
    let subject = rig.job_token(json!({"exp": expiry}));
    rig.sandbox.write("token", format!("{subject}\n"));
    let direct = json!({
        "token_url": format!("{}/v1/token", sts.url),
        "service_account_impersonation_url": null,
    });
    rig.write_credentials(json!({"file": "token"}), direct);
    let ran = Ran::of(&mut token(&rig, &["--scope", "pubsub"]));
    assert_eq!(ran.stdout, format!("federated.{expiry}\n"));
    let sent = form(&sts.calls()[0].body);
    assert_eq!(
        [&sent["audience"], &sent["scope"], &sent["subject_token"]],
        [&audience(OIDC), "https://www.googleapis.com/auth/pubsub", &subject]
    );
    assert_fails(&mut token(&rig, &["--audience", "x"]), 2, "an ID token needs a service account");
    assert_fails(&mut token(&rig, &["--lifetime", "60"]), 2, "lifetime needs a service account");
}

#[test]
fn a_saml_assertion_passes_through() {
    const SAML: &str = "urn:ietf:params:oauth:token-type:saml2";
    let (rig, sts) = (Rig::start(), strict_sts());
    rig.sandbox.write("assertion", "PHNhbWw+/w==\n");
    let changes = json!({"token_url": format!("{}/v1/token", sts.url), "subject_token_type": SAML});
    rig.write_credentials(json!({"file": "assertion"}), changes);
    Ran::of(&mut token(&rig, &[]));
    let sent = form(&sts.calls()[0].body);
    assert_eq!([&sent["subject_token"], &sent["subject_token_type"]], ["PHNhbWw+/w==", SAML]);
}

#[test]
fn a_faulty_file_is_refused_with_its_cause() {
    let rig = Rig::start();
    rig.sandbox.write("empty", "\n");
    let file = json!({"file": "empty"});
    let cases = [
        (file.clone(), json!({"type": "service_account", "private_key": "SECRET"})),
        (file.clone(), json!({"audience": null})),
        (file.clone(), json!({"token_url": "http://sts.invalid/v1/token"})),
        (file.clone(), json!({"service_account_impersonation_url": "https://iam.invalid/x"})),
        (json!({"url": "http://tokens.invalid/?key=SECRET"}), json!({})),
        (json!({"url": NOWHERE, "headers": "Bearer SECRET"}), json!({})),
        (json!({"file": "empty", "format": {"type": "xml"}}), json!({})),
        (json!({"environment_id": "aws2"}), json!({})),
        (json!({}), json!({})),
        (file, json!({})),
    ];
    let messages = cases.map(|(source, changes)| {
        rig.write_credentials(source, changes);
        let ran = Ran::of(&mut token(&rig, &[]));
        format!("{} {}", ran.code.unwrap(), ran.stderr)
    });
    insta::assert_snapshot!(messages.concat(), @r#"
    2 error: credentials.json: it is a service account key, not an `external_account` file
    2 error: credentials.json: missing field `audience`
    2 error: credentials.json: token_url: credentials travel only over https, or over http to a loopback address
    2 error: credentials.json: service_account_impersonation_url must end in /v1/projects/-/serviceAccounts/EMAIL:generateAccessToken
    2 error: credentials.json: credential_source.url: credentials travel only over https, or over http to a loopback address
    2 error: credentials.json: `credential_source.headers` must be a map
    2 error: credentials.json: `credential_source.format.type` must be `text` or `json`
    2 error: credentials.json: the only known environment_id is `aws1`
    2 error: credentials.json: credential_source has no `file`, `url`, `executable`, `certificate` or `environment_id`
    1 error: the file empty gave an empty token
    "#);
}
