//! `/v1/token` and `/v1/introspect` with OIDC tokens.

use federant_testkit::http_client::{JWT, audience, exchange_fields, send};
use federant_testkit::issuer::{Key, encode, merged};
use federant_testkit::now;
use serde_json::{Value, json};

use crate::rig::{DEPLOYER, POOL, Rig, assert_oauth_error, provider};

#[test]
fn both_algorithms_give_a_token_that_ends_with_the_subject_token() {
    let rig = Rig::start();
    for key in [rig.world.issuer.key(), Key::rsa()] {
        rig.world.issuer.rotate_to(key);
        let reply = rig.exchange(&format!("{}\r\n", rig.world.token(json!({}))));
        assert_eq!(reply.field("token_type"), "Bearer");
        assert_eq!(
            reply.field("issued_token_type"),
            "urn:ietf:params:oauth:token-type:access_token"
        );
        assert!((240..=300).contains(&reply.body["expires_in"].as_i64().unwrap()));
        assert_eq!(reply.headers["cache-control"], "no-store");
    }
    assert_eq!(rig.exchange_claims(json!({"exp": now() + 86_400 * 4000})).body["expires_in"], 3600);
    rig.assert_google_was_not_called();
}

#[test]
fn a_token_inside_the_allowance_for_skew_is_usable() {
    let rig = Rig::start();
    for times in [json!({"exp": now() - 5}), json!({"iat": now() + 30, "nbf": now() + 30})] {
        let reply = rig.exchange_claims(times);
        assert_eq!(rig.broker.impersonate(reply.field("access_token"), DEPLOYER).status, 200);
    }
}

#[test]
fn each_bad_claim_gets_googles_error() {
    let rig = Rig::start();
    let (stale, rejected) =
        ("ID Token issued at", "The given credential is rejected by the attribute condition.");
    for (changes, error, description, reason) in [
        (
            json!({"iss": "https://other.example"}),
            "invalid_grant",
            "The issuer in ID Token https://other.example does",
            "issuer",
        ),
        (json!({"iss": null}), "invalid_grant", "The issuer in ID Token null does", "issuer"),
        (
            json!({"aud": "other"}),
            "invalid_grant",
            "The audience in ID Token [other] does",
            "audience",
        ),
        (json!({"aud": null}), "invalid_grant", "The audience in ID Token [] does", "audience"),
        (
            json!({"aud": audience(&provider("machines"))}),
            "invalid_grant",
            "The audience",
            "audience",
        ),
        (json!({"exp": now() - 61}), "invalid_grant", stale, "time"),
        (json!({"exp": null}), "invalid_grant", stale, "time"),
        (json!({"exp": "9999999999"}), "invalid_grant", stale, "time"),
        (json!({"exp": 1e300}), "invalid_grant", stale, "time"),
        (
            json!({"iat": null}),
            "invalid_grant",
            "ID Token issued at null is stale to sign-in.",
            "time",
        ),
        (json!({"iat": now() + 600}), "invalid_grant", stale, "time"),
        (json!({"nbf": now() + 600}), "invalid_grant", stale, "time"),
        (json!({"iat": now() - 90_000}), "invalid_grant", stale, "time"),
        (json!({"sub": null}), "invalid_grant", "Unable to parse", "no_subject"),
        (
            json!({"sub": "é".repeat(64)}),
            "invalid_request",
            "The size of mapped attribute google.subject",
            "subject_too_long",
        ),
        (
            json!({"team": ["web"]}),
            "unauthorized_client",
            "The mapped attribute 'attribute.team' must be of type STRING",
            "wrong_type",
        ),
        (
            json!({"groups": "admins"}),
            "unauthorized_client",
            "The mapped attribute 'google.groups'",
            "wrong_type",
        ),
        (
            json!({"groups": vec!["g"; 401]}),
            "invalid_request",
            "The mapped attribute google.groups exceeds",
            "too_many_groups",
        ),
        (
            json!({"team": "x".repeat(8192)}),
            "invalid_request",
            "The size of the mapped attributes",
            "too_large",
        ),
        (json!({"org": "ACME"}), "unauthorized_client", rejected, "condition_not_met"),
        (json!({"org": null}), "unauthorized_client", rejected, "condition_not_met"),
    ] {
        let reply = rig.exchange_claims(changes);
        assert_oauth_error(&reply, error, description);
        assert_eq!(rig.reason(&reply), reason);
    }
    rig.assert_google_was_not_called();
}

#[test]
fn the_largest_identity_is_accepted_and_can_impersonate() {
    let rig = Rig::start();
    let groups: Vec<String> = (0..400).map(|n| format!("group-{n:014}")).collect();
    let reply = rig.exchange_claims(json!({"sub": "x".repeat(127), "groups": groups}));
    assert_eq!(rig.broker.impersonate(reply.field("access_token"), DEPLOYER).status, 200);
}

#[test]
fn only_the_issuers_signature_counts() {
    let rig = Rig::start();
    let (key, genuine) = (rig.world.issuer.key(), rig.world.token(json!({})));
    let [header, payload, signature] = genuine.split('.').collect::<Vec<_>>()[..] else { panic!() };
    let claims = rig.world.claims(json!({})).to_string();
    let other_payload = encode(rig.world.claims(json!({"sub": "admin"})).to_string());
    let (unverified, unparsed) =
        ("Unable to verify the ID Token signature.", "Unable to parse the ID Token.");
    let stranger = Key::ec("first");
    for (token, description) in [
        (stranger.sign(&rig.world.claims(json!({}))), unverified),
        (
            stranger.sign_text(
                &json!({"alg": "ES256", "kid": "first", "jwk": stranger.jwk()}),
                &claims,
            ),
            unverified,
        ),
        (format!("{header}.{other_payload}.{signature}"), unverified),
        (format!("{header}.{payload}."), unverified),
        (format!("{}.{payload}.", encode(r#"{"alg":"none","kid":"first"}"#)), unverified),
        (key.sign_text(&json!({"alg": "HS256", "kid": "first"}), &claims), unverified),
        (key.sign_text(&json!({"alg": "RS256", "kid": "first"}), &claims), unverified),
        (key.sign_text(&json!({"alg": "ES256"}), &claims), unverified),
        (key.sign_text(&json!({"alg": "ES256", "kid": "first", "crit": ["x"]}), &claims), unparsed),
        (key.sign_text(&json!({"alg": "ES256", "kid": "first"}), "[]"), unparsed),
        (
            key.sign_text(
                &json!({"alg": "ES256", "kid": "first"}),
                &claims.replacen('{', r#"{"sub":"a","#, 1),
            ),
            unparsed,
        ),
        (format!("{genuine}.x"), unparsed),
        ("not a token".to_owned(), unparsed),
    ] {
        assert_oauth_error(&rig.exchange(&token), "invalid_grant", description);
    }
}

#[test]
fn allowed_audiences_replace_the_defaults() {
    let usual = Rig::start();
    let https = format!("https:{}", audience(&provider("builds")));
    assert_eq!(usual.exchange_claims(json!({"aud": ["other", https]})).status, 200);

    let rig = Rig::start_edited("oidc:\n", "oidc:\n              allowed_audiences: [one, two]\n");
    assert_eq!(rig.exchange_claims(json!({"aud": "two"})).status, 200);
    assert_eq!(rig.reason(&rig.exchange_claims(json!({}))), "audience");
}

#[test]
fn each_bad_field_gets_googles_error() {
    let rig = Rig::start();
    let good = exchange_fields(&provider("builds"), &rig.world.token(json!({})), JWT);
    let exchange =
        |changes: Value| send(rig.broker.post("/v1/token").form(&merged(good.clone(), changes)));
    let (request, target, bad_audience) =
        ("invalid_request", "invalid_target", "Invalid value for \"audience\".");
    for (changes, error, description) in [
        (
            json!({"grant_type": "password"}),
            "unsupported_grant_type",
            "Invalid value of grant_type",
        ),
        (json!({"scope": null}), request, "Scope(s) must be provided."),
        (
            json!({"requested_token_type": JWT}),
            request,
            "Invalid value of requested_token_type in request.",
        ),
        (json!({"subject_token": " "}), request, "subject_token must be nonempty."),
        (
            json!({"subject_token_type": "urn:other"}),
            request,
            "Invalid value of subject_token_type",
        ),
        (json!({"actor_token": "x"}), request, "This broker does not take an actor_token."),
        (json!({"options": r#"{"accessBoundary":{}}"#}), request, "Invalid value of options"),
        (json!({"audience": null}), request, bad_audience),
        (
            json!({"audience": format!("https:{}", audience(&provider("builds")))}),
            request,
            bad_audience,
        ),
        (json!({"audience": audience(POOL)}), request, bad_audience),
        (
            json!({"audience": audience("terraform_workspaces/providers/runs")}),
            request,
            bad_audience,
        ),
        (json!({"audience": audience(&provider("other"))}), target, "The target service"),
        (
            json!({"audience": audience(&provider("builds")).replace("123456789012", "acme-prod")}),
            target,
            "The target",
        ),
    ] {
        assert_oauth_error(&exchange(changes), error, description);
    }
    assert_eq!(
        exchange(json!({"options": "%7B%22userProject%22%3A%20%22p%22%7D", "unknown": "x"})).status,
        200
    );

    for (content_type, body) in [
        ("application/json", &b"{"[..]),
        ("application/json", b"{\"scope\": 1}"),
        ("application/json", b"\xff\xfe"),
        ("application/x-www-form-urlencoded", b"scope=a&scope=b"),
    ] {
        let reply =
            send(rig.broker.post("/v1/token").header("content-type", content_type).body(body));
        assert_oauth_error(&reply, request, "");
    }
}

#[test]
fn a_disabled_pool_or_provider_looks_like_a_missing_one() {
    for (line, indent, reason) in
        [("pipelines:\n", 8, "pool_disabled"), ("builds:\n", 12, "provider_disabled")]
    {
        let rig = Rig::start_edited(line, &format!("{line}{}disabled: true\n", " ".repeat(indent)));
        let reply = rig.exchange_claims(json!({}));
        assert_oauth_error(&reply, "invalid_target", "The target service");
        assert_eq!(rig.reason(&reply), reason);
    }
}

#[test]
fn introspection_names_the_principal() {
    let rig = Rig::start();
    let introspect =
        |token: &str| send(rig.broker.post("/v1/introspect").form(&[("token", token)]));
    let reply = introspect(&rig.federated_token());
    assert_eq!(reply.body["active"], true);
    assert_eq!(
        reply.field("username"),
        format!("principal://iam.googleapis.com/{POOL}/subject/job-1")
    );
    assert!(reply.field("exp").parse::<i64>().unwrap() > now());
    assert_eq!(introspect("other").body, json!({"active": false}));
}
