//! What `mint` and the local minter make.

use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD};
use federant_core::jose::{Jwt, KeySet};
use federant_testkit::http_client::{CLOUD_PLATFORM, JWT};
use federant_testkit::{now, sandbox};
use insta::assert_snapshot;
use serde_json::{Value, json};

use crate::emulated::{DEPLOYER, Emulated, GITHUB, quickstart};

fn claims_of(token: &str) -> Value {
    serde_json::from_str(Jwt::parse(token).unwrap().payload()).unwrap()
}

fn is_signed_by(emulator: &Emulated<'_>, path: &str, token: &str) -> bool {
    let (keys, _) = KeySet::parse(emulator.get(path).body.to_string().as_bytes()).unwrap();
    assert_eq!(keys.ids().len(), 1);
    keys.verify(&Jwt::parse(token).unwrap()).is_ok()
}

#[test]
fn mint_fills_in_only_what_is_missing() {
    let sandbox = sandbox!();
    let emulator = Emulated::with_setup(&sandbox, &quickstart());
    sandbox.write("claims.json", "\u{feff}{\"sub\": \"me\", \"exp\": 5}\r\n");
    let claims =
        claims_of(&emulator.mint(&format!("--provider {GITHUB} --claims claims.json --set ref=x")));
    assert!((claims["iat"].as_i64().unwrap() - now()).abs() < 60);
    let expected = json!({
        "sub": "me", "exp": 5, "ref": "x", "iat": claims["iat"],
        "iss": "https://token.actions.githubusercontent.com",
        "aud": format!("https://iam.googleapis.com/{GITHUB}"),
    });
    assert_eq!(claims, expected);

    for (setting, error) in
        [("aud=other", "invalid_grant"), ("repository_owner=other", "unauthorized_client")]
    {
        let token = emulator.mint(&format!("--as github:push --set {setting}"));
        assert_eq!(emulator.exchange(GITHUB, &token, JWT).body["error"], error);
    }
}

#[test]
fn mint_says_what_it_lacks() {
    let sandbox = sandbox!();
    let mint = |arguments: &[&str]| sandbox.run(&[&["mint"], arguments].concat());
    assert_snapshot!(mint(&["--as", "github:push"]), @r"
    exit code 2
    --- stderr
    error: no emulator has run in .federant; start `federant emulate`, or set FEDERANT_DIR
    ");
    sandbox.write("setup.yaml", quickstart());
    sandbox.run(&["emulate", "setup.yaml", "--", "true"]).success();
    assert_snapshot!(mint(&["--provider", "githb", "--as", "github:push"]), @r"
    exit code 2
    --- stderr
    error: the emulator has no provider `githb`; it has `projects/123456789012/locations/global/workloadIdentityPools/pipelines/providers/github`
    ");
    assert_snapshot!(mint(&["--as", "kubernetes:pod", "--format", "env"]), @r"
    exit code 2
    --- stderr
    error: only GitHub, Terraform, AWS and X.509 workloads have their credential in set variables; leave out `--format env`, and put the token where the workload reads it
    ");
}

#[test]
fn the_test_key_outranks_uploaded_keys_and_is_never_saved() {
    let (sandbox, other) = (sandbox!(), sandbox!());
    let stranger = Emulated::with_setup(&other, &quickstart());
    // With uploaded keys, a token by an unknown key is no reason to ask GitHub.
    let keys = stranger.get("/oauth2/v3/certs").body;
    let setup = quickstart()
        .replace("  issuer_uri:", &format!("  jwks_json: {keys}\n              issuer_uri:"));
    let emulator = Emulated::with_setup(&sandbox, &setup);
    emulator.federated();
    assert_eq!(emulator.exchange(GITHUB, &stranger.mint("--as github:push"), JWT).status, 400);
    let test_key = emulator.get("/emulator/issuer/jwks").body;
    assert!(!emulator.state().contains(test_key["keys"][0]["n"].as_str().unwrap()));
}

#[test]
fn access_tokens_follow_googles_limits_and_work_with_tokeninfo() {
    let sandbox = sandbox!();
    let emulator = Emulated::with_setup(&sandbox, &quickstart());
    let federated = emulator.federated();
    let ask = |scope, lifetime| {
        emulator.call(
            &federated,
            "generateAccessToken",
            json!({"scope": scope, "lifetime": lifetime}),
        )
    };
    let info = |token: &str| emulator.get(&format!("/tokeninfo?access_token={token}")).body;

    let token = ask(json!([CLOUD_PLATFORM, "email"]), "600s").field("accessToken").to_owned();
    let found = info(&token);
    assert_eq!((&found["email"], &found["email_verified"]), (&json!(DEPLOYER), &json!("true")));
    assert!((540..=600).contains(&found["expires_in"].as_str().unwrap().parse().unwrap()));
    let plain = info(ask(json!([CLOUD_PLATFORM]), "3600s").field("accessToken"));
    assert_eq!((&plain["scope"], &plain["email"]), (&json!(CLOUD_PLATFORM), &Value::Null));

    let altered = token.replacen("ya29.emulated.e", "ya29.emulated.f", 1);
    let brief = ask(json!([CLOUD_PLATFORM]), "1s").field("accessToken").to_owned();
    federant_testkit::eventually("the token's end", || info(&brief).get("error").map(drop));
    for bad in [&altered, &federated, ""] {
        assert_eq!(info(bad)["error"], "invalid_token");
    }
    let too_long = ask(json!([CLOUD_PLATFORM]), "3601s");
    assert!(too_long.status == 400 && too_long.body.to_string().contains("more than 1 hour"));
    assert_eq!(ask(json!(["cloud-platform"]), "60s").status, 400);
}

#[test]
fn signatures_verify_against_the_published_keys() {
    let sandbox = sandbox!();
    let setup = quickstart().replace("workloadIdentityUser", "serviceAccountTokenCreator")
        + "  other@acme-prod.iam.gserviceaccount.com: {}\n";
    let emulator = Emulated::with_setup(&sandbox, &setup);
    let federated = emulator.federated();
    let own_keys = format!("/service_accounts/v1/metadata/jwk/{DEPLOYER}");

    let body = json!({"audience": "https://app.example.com", "includeEmail": true});
    let id_token = emulator.call(&federated, "generateIdToken", body).field("token").to_owned();
    assert!(is_signed_by(&emulator, "/oauth2/v3/certs", &id_token));
    let info = emulator.get(&format!("/tokeninfo?id_token={id_token}"));
    assert_eq!((info.field("email"), info.field("iss")), (DEPLOYER, "https://accounts.google.com"));

    let signed = emulator.call(&federated, "signJwt", json!({"payload": "{\"a\": 1}"}));
    let jwt = signed.field("signedJwt");
    assert_eq!(claims_of(jwt), json!({"a": 1}));
    assert!(is_signed_by(&emulator, &own_keys, jwt));
    assert!(!is_signed_by(&emulator, &own_keys.replace("deployer", "other"), jwt));
    assert_eq!(emulator.get(&format!("/tokeninfo?id_token={jwt}")).status, 400);

    // RS256 is deterministic, so a blob that is a token's signed part gets that token's signature.
    let (input, signature) = jwt.rsplit_once('.').unwrap();
    let blob =
        emulator.call(&federated, "signBlob", json!({"payload": BASE64_STANDARD.encode(input)}));
    assert_eq!(
        BASE64_STANDARD.decode(blob.field("signedBlob")),
        BASE64_URL_SAFE_NO_PAD.decode(signature)
    );
    let certificates = emulator.get(&own_keys.replace("jwk", "x509"));
    assert!(certificates.field(blob.field("keyId")).starts_with("-----BEGIN CERTIFICATE"));
}
