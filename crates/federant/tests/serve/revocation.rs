//! What a new set-up does to the federated tokens that are already out.

use federant_testkit::Served;
use federant_testkit::http_client::JWT;
use federant_testkit::issuer::Key;
use serde_json::json;

use crate::rig::{DEPLOYER, Rig, World, provider};

const CONDITION: &str = "assertion.org == 'acme'";

fn token(rig: &Rig, claims: serde_json::Value) -> String {
    rig.exchange_claims(claims).field("access_token").to_owned()
}

#[test]
fn a_tighter_condition_ends_just_the_tokens_that_it_would_refuse() {
    let rig = Rig::start();
    let [main, other] = ["main", "other"].map(|branch| token(&rig, json!({"branch": branch})));
    rig.reload(&rig.world.setup().replace(CONDITION, "assertion.branch == 'main'"));
    assert_eq!(rig.broker.impersonate(&main, DEPLOYER).status, 200);
    let refused = rig.broker.impersonate(&other, DEPLOYER);
    assert_eq!((refused.status, rig.reason(&refused).as_str()), (401, "condition_not_met"));
    assert_eq!(rig.broker.record_of(&refused)["subject"], "job-1");
}

#[test]
fn each_change_that_takes_access_away_ends_the_token() {
    let rig = Rig::start();
    let (token, setup) = (rig.federated_token(), rig.world.setup());
    let in_oidc =
        |line: String| setup.replacen("oidc:\n", &format!("oidc:\n              {line}\n"), 1);
    let only_key = |key: Key| in_oidc(format!("jwks_json: '{}'", key.jwks()));
    for (changed, reason) in [
        (setup.replace("builds:", "renamed:"), "unknown_provider"),
        (setup.replace(&rig.world.issuer.fake.url, "https://other.example"), "issuer"),
        (in_oidc("allowed_audiences: [other]".to_owned()), "audience"),
        (only_key(Key::ec(&rig.world.issuer.key().id)), "federated_token"),
        (setup.replace("assertion.team", "assertion.org"), "no_binding"),
    ] {
        rig.reload(&changed);
        assert_eq!(rig.reason(&rig.broker.impersonate(&token, DEPLOYER)), reason);
    }
    rig.reload(&only_key(rig.world.issuer.key()));
    assert_eq!(rig.broker.impersonate(&token, DEPLOYER).status, 200);
}

#[test]
fn a_token_of_an_uploaded_key_lasts_only_if_the_issuer_publishes_that_key() {
    let (rig, private) = (Rig::start(), Key::ec("private"));
    let keys = json!({"keys": [private.jwk(), rig.world.issuer.key().jwk()]});
    let uploaded = format!("oidc:\n              jwks_json: '{keys}'\n");
    rig.reload(&rig.world.setup().replacen("oidc:\n", &uploaded, 1));
    let replies = [private, rig.world.issuer.key()]
        .map(|key| rig.exchange(&key.sign(&rig.world.claims(json!({})))));
    rig.reload(&rig.world.setup());
    let uses = replies.map(|reply| rig.broker.impersonate(reply.field("access_token"), DEPLOYER));
    assert_eq!(uses.map(|reply| reply.status), [401, 200]);
}

#[test]
fn a_rollout_fails_no_caller_whom_both_versions_admit() {
    let world = World::new();
    let keys = world.sandbox.run(&["keygen"]).success().to_owned();
    // The new version renames an attribute, and reads a claim that the old one ignored.
    let new = (world.setup().replace("attribute.team", "attribute.squad"))
        .replace(CONDITION, "assertion.branch == 'main'");
    let replicas = [("old.yaml", world.setup()), ("new.yaml", new)].map(|(file, setup)| {
        world.sandbox.write(file, setup);
        let mut command = world.sandbox.federant(&["serve", file]);
        let usual = world.command("");
        command.envs(usual.get_envs().filter_map(|(name, value)| Some((name, value?))));
        Served::start(command.env("FEDERANT_TOKEN_KEYS", &keys))
    });
    let groups = Vec::from_iter((0..400).map(|n| format!("group-number-{n}")));
    for claims in [
        json!({"branch": "main"}),
        json!({"branch": "main", "groups": groups}),
        json!({"branch": "main", "groups": [], "unread": "x".repeat(30_000)}),
    ] {
        for [issuer, opener] in [[&replicas[0], &replicas[1]], [&replicas[1], &replicas[0]]] {
            let reply = issuer.exchange(&provider("builds"), &world.token(claims.clone()), JWT);
            assert_eq!(opener.impersonate(reply.field("access_token"), DEPLOYER).status, 200);
        }
    }
}

#[test]
fn a_claim_that_is_too_large_for_the_token_is_never_taken_for_absent() {
    let rig = Rig::start_edited(CONDITION, "assertion.large.startsWith('x')");
    let token = token(&rig, json!({"large": "x".repeat(30_000)}));
    assert!(token.len() < 8000, "it must fit a proxy's header");
    assert_eq!(rig.broker.impersonate(&token, DEPLOYER).status, 200);
    rig.reload(&rig.world.setup().replace(CONDITION, "has(assertion.large) == false"));
    assert_eq!(rig.reason(&rig.broker.impersonate(&token, DEPLOYER)), "federated_token");
}
