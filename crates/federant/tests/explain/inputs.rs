//! Tokens, claims, and the arguments that may be left out.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use federant_testkit::{Ran, Sandbox, sandbox};
use serde_json::{Value, json};

use crate::scene::{ACCOUNT, Answer, POOL, PROVIDER, Scene, USER, member};

const SIGNATURE: &str = "c2lnbmF0dXJlLW9mLXRoZS10b2tlbg";

fn claims() -> Value {
    let now = chrono::Utc::now().timestamp();
    json!({
        "iss": "https://id.acme.example", "aud": format!("https://iam.googleapis.com/{PROVIDER}"),
        "sub": "job:7", "iat": now, "exp": now + 300,
    })
}

fn token_with(header: &Value, claims: &Value) -> String {
    let [header, claims] = [header, claims].map(|it| BASE64_URL_SAFE_NO_PAD.encode(it.to_string()));
    format!("{header}.{claims}.{SIGNATURE}")
}

fn token(claims: &Value) -> String {
    token_with(&json!({"alg": "RS256", "kid": "k1"}), claims)
}

fn holding(scene: &Scene) -> Sandbox {
    let sandbox = sandbox!();
    sandbox.write("federant.yaml", scene.setup.to_string());
    sandbox
}

fn explain_token(token: &str, format: &str) -> Ran {
    let sandbox = holding(&Scene::private(json!({})));
    let arguments = ["explain", "federant.yaml", "--token", "-", "--format", format];
    let ran = Ran::with_input(&mut sandbox.federant(&arguments), token);
    let output = ran.to_string();
    assert!(!output.contains(SIGNATURE) && !output.contains("eyJ"), "{ran}");
    ran
}

#[test]
fn a_token_is_read_as_people_save_it_and_never_shown() {
    let token = token(&claims());
    let (front, back) = token.split_at(76);
    for saved in [
        format!("\u{feff}{token}\r\n"),
        format!("Bearer {token}"),
        format!("\"{token}\""),
        format!("{front}\n{back}\n"),
        json!({"count": 1, "value": token}).to_string(),
    ] {
        assert!(explain_token(&saved, "text").success().contains("signature was not checked"));
        let answer = Answer::of(&explain_token(&saved, "json")).is("allowed");
        assert!(answer.0["assumptions"].to_string().contains("signature was not checked"));
    }
}

#[test]
fn a_real_token_gets_no_benefit_of_the_doubt() {
    let mut timeless = claims();
    timeless.as_object_mut().unwrap().remove("exp");
    Answer::of(&explain_token(&token(&timeless), "json")).is("refused credential: missing-claim");
    for header in [json!({"alg": "HS256", "kid": "k1"}), json!({"alg": "RS256"})] {
        let ran = explain_token(&token_with(&header, &claims()), "json");
        Answer::of(&ran).is("refused credential: token-header");
    }
}

#[test]
fn what_is_not_a_token_is_named_without_being_shown() {
    for (text, says) in [
        (token(&claims()).replace('.', ":"), "three parts"),
        (claims().to_string(), "--claims"),
        ("%7B%22url%22".to_owned(), "--as aws:role"),
        (String::new(), "three parts"),
    ] {
        let ran = explain_token(&text, "json");
        assert_eq!((ran.code, ran.stdout.as_str()), (Some(2), ""));
        assert!(ran.stderr.contains(says), "{ran}");
    }
}

#[test]
fn a_token_in_the_wrong_place_is_not_shown_either() {
    let (sandbox, token) = (holding(&Scene::private(json!({}))), token(&claims()));
    sandbox.write("token", &token);
    sandbox.write("quoted", format!("\"{token}\""));
    sandbox.write("claims.json", claims().to_string());
    let payload = token.split('.').nth(1).unwrap();
    for arguments in [
        ["--token", &token].as_slice(),
        &["--claims", "token"],
        &["--claims", "quoted"],
        &["--claims", "claims.json", "--provider", &token],
        &["--claims", "claims.json", "--service-account", &token],
        &["--claims", "claims.json", "--resource", &token],
    ] {
        let ran = Ran::of(sandbox.federant(&["explain", "federant.yaml"]).args(arguments));
        assert_ne!(ran.code, Some(0));
        assert!(!ran.to_string().contains(payload), "{ran}");
    }
}

#[test]
fn claims_must_be_one_unambiguous_object() {
    let sandbox = holding(&Scene::private(json!({})));
    for (text, says) in
        [("[]", "JSON object"), (r#"{"sub": "a", "sub": "b"}"#, "twice"), ("{", "line 1")]
    {
        sandbox.write("claims.json", text);
        let ran = sandbox.run(&["explain", "federant.yaml", "--claims", "claims.json"]);
        assert_eq!(ran.code, Some(2));
        assert!(ran.stderr.contains(says) && ran.stderr.contains("claims.json"), "{ran}");
    }
}

#[test]
fn what_is_obvious_may_be_left_out() {
    let gitlab = json!({"oidc": {"issuer_uri": "https://gitlab.com"}, "attribute_mapping": {"google.subject": "assertion.sub"}});
    let other = "builder@acme-prod.iam.gserviceaccount.com";
    let scene = Scene::github()
        .pools(&["pool", "providers", "gitlab"], gitlab)
        .with(&["service_accounts", other], json!({}));
    let ask = |scene: &Scene, shape| {
        holding(scene).run(&["explain", "federant.yaml", "--format", "json", "--as", shape])
    };

    let answer = ask(&scene, "github:push").json();
    assert_eq!(
        (&answer["provider"], &answer["service_account"]),
        (&PROVIDER.into(), &ACCOUNT.into())
    );
    assert_eq!(ask(&scene, "gitlab:push").json()["provider"], format!("{POOL}/providers/gitlab"));
    assert!(ask(&scene, "aws:role").stderr.contains("say which provider"));

    let bindings = json!([{"role": USER, "members": [member("subject/x")]}]);
    let ran = ask(&scene.with(&["service_accounts", other, "bindings"], bindings), "github:push");
    assert_eq!(ran.code, Some(2));
    assert!(ran.stderr.contains(other) && ran.stderr.contains(ACCOUNT), "{ran}");
}

#[test]
fn every_shape_passes_a_provider_of_its_kind() {
    for (shape, issuer) in [
        ("github:tag", "https://token.actions.githubusercontent.com"),
        ("github:push", "https://git.acme.example/_services/token"),
        ("gitlab:push", "https://gitlab.com"),
        ("terraform:apply", "https://app.eu.terraform.io"),
        ("kubernetes:pod", "https://oidc.acme.example/prod"),
    ] {
        let scene = Scene::private(json!({})).provider(&["oidc", "issuer_uri"], issuer);
        assert_eq!(scene.bound("*").shape(shape).explain().0["allowed"], true, "{shape}");
    }
    Scene::aws()
        .shape("aws:role")
        .set("account=111122223333")
        .set("role=ci")
        .explain()
        .is("allowed");
}

#[test]
fn a_misspelt_setting_is_pointed_out() {
    let answer = Scene::github().set("brnach=dev").explain();
    assert!(answer.0["assumptions"].to_string().contains("Did you mean `branch`?"));
}
