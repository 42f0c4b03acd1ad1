//! Whatever the values, the verdict is the engine's, and the advice keeps its promises.

use federant_analysis::explain::{Credential, Explainer, Request, Target};
use federant_core::policy::Access;
use federant_core::roles::Permission;
use federant_core::source::Source;
use federant_core::{Claims, Model, Time};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use serde_json::json;

use crate::scene::{ACCOUNT, POOL, PROVIDER, Scene, USER, member};

/// Pieces of the values that diagnoses look into, so that near misses are common.
fn value() -> impl Strategy<Value = String> {
    #[rustfmt::skip]
    const PIECES: &[&str] = &[
        "acme", "Acme", "acme/app", "app", "repo:", "@1", "/", ":", "*", " ", "é", "İ", "refs/heads/",
        "main", ":environment:", ":pull_request", "/attribute.ref/", "%2F", "${", "}", "`", "1",
    ];
    prop::collection::vec(select(PIECES), 0..4).prop_map(|pieces| pieces.concat())
}

fn clause() -> impl Strategy<Value = String> {
    let names = &[
        "assertion.sub",
        "assertion.repository",
        "attribute.ref",
        "google.subject",
        "assertion.x",
    ];
    let forms =
        &["N == 'V'", "N != 'V'", "N.startsWith('V')", "N in ['V', 'acme']", "N == 1", "true"];
    (select(names), select(forms), value())
        .prop_map(|(name, form, value)| form.replace('N', name).replace('V', &value))
}

fn written_member() -> impl Strategy<Value = String> {
    let selectors =
        &["subject/V", "attribute.repository/V", "attribute.ref/V", "group/V", "*", "V"];
    let slips =
        &[("", ""), ("", ""), ("123456789012", "acme-prod"), ("/pool/", "/old/"), ("Set:", ":")];
    (select(selectors), select(slips), value()).prop_map(|(selector, (right, wrong), value)| {
        member(&selector.replace('V', &value)).replacen(right, wrong, 1)
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 100,
        rng_seed: RngSeed::Fixed(4),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn the_verdict_is_the_engines(
        clauses in prop::collection::vec(clause(), 0..3),
        members in prop::collection::vec(written_member(), 0..4),
        role in select(&[USER, USER, "roles/viewer"]),
        [sub, repository, reference] in [value(), value(), value()],
    ) {
        let scene = Scene::github().mapping("attribute.ref", "assertion.ref").condition(clauses.join(" && "));
        let scene = scene.binding("members", members).binding("role", role);
        let (setup, _) = federant_setup::config::read(&Source::new("s", scene.setup.to_string()));
        let model = Model::new(setup);
        let policy = model.policy();
        let (audience, now) = (format!("//iam.googleapis.com/{PROVIDER}"), Time::UNIX_EPOCH);
        let claims = json!({
            "iss": "https://token.actions.githubusercontent.com", "aud": audience, "iat": 0, "exp": 9,
            "sub": sub, "repository": repository, "repository_owner": "acme", "repository_id": "1",
            "ref": reference,
        });
        let access = Access { account: ACCOUNT, permission: Permission::GetAccessToken, delegates: &[] };

        let json = claims.to_string();
        let trace = policy.provider(&audience).unwrap().trace(&Claims::parse(&json).unwrap(), now);
        let verdict = trace.verdict().and_then(|identity| policy.authorize(&identity, access, now));
        let explanation = Explainer::new(&model).explain(&Request {
            provider: Some(audience),
            credential: Credential::Presented { claims: claims.as_object().unwrap().clone(), fault: None },
            target: Target { service_account: Some(ACCOUNT.into()), ..Target::default() },
            now,
        }).unwrap();

        prop_assert_eq!(explanation.allowed, Some(verdict.is_ok()));
        prop_assert_eq!(explanation.stage, verdict.err().map(|refusal| refusal.stage()));
        prop_assert!((explanation.cause + &explanation.fix).chars().count() < 1200);
        let whole_pool = format!("{POOL}/*");
        for diagnosis in explanation.steps.iter().flat_map(|step| &step.diagnoses) {
            prop_assert_ne!(diagnosis.code.id(), "unexplained");
            prop_assert!(!diagnosis.fix.text.is_empty() && !diagnosis.fix.text.contains(&whole_pool));
        }
    }
}
