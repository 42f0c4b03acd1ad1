//! Over generated set-ups, for every shared issuer: `explain` and `check` agree on strangers, and
//! advice that is taken works and lets no stranger in.

use federant_analysis::Analysis;
use federant_analysis::explain::{
    Base, Credential, Description, Explainer, Explanation, Kind, Request, Target,
};
use federant_core::diagnostic::{Addition, Code, Edit};
use federant_core::issuers::{IssuerModel, Shape};
use federant_core::source::Source;
use federant_core::{Model, Time};
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{RngSeed, TestRunner};
use serde_json::{Map, Value, json};

use crate::scene::{ACCOUNT, PROVIDER, USER, member};

/// A claim, and how its value is written in the set-up.
type Test = (Index, u8);

/// The claims of a token that the set-up's author owns, and that all have plain names.
fn own_claims(issuer: &'static IssuerModel) -> Map<String, Value> {
    let mut claims = Shape::of(issuer).claims([]);
    claims.retain(|_, value| value.as_str().is_none_or(|text| !text.is_empty()));
    claims
}

fn setup(issuer: &'static IssuerModel, tests: &[Test; 3], joint: &str) -> Value {
    let claims = own_claims(issuer);
    let mut names: Vec<_> = claims.keys().filter(|name| claims[*name].is_string()).collect();
    // The tenant's claim is as likely as all others together, so that some set-ups are sound.
    let tenant = names.iter().copied().find(|name| *name == issuer.tenant_claim);
    names.extend(std::iter::repeat_n(tenant, names.len()).flatten());
    let [first, second, bound] = tests.map(|(claim, slip)| {
        let name = *claim.get(&names);
        let value = claims[name].as_str().unwrap();
        let written = match slip {
            0 => value.to_uppercase(),
            1 => format!("{value} "),
            2 => "other".to_owned(),
            _ => value.to_owned(),
        };
        (format!("assertion['{name}']"), written)
    });
    let provider = json!({
        "oidc": {"issuer_uri": issuer.shared_uris[0]},
        "attribute_mapping": {"google.subject": "assertion.sub", "attribute.bound": bound.0},
        "attribute_condition": format!("{} == '{}' {joint} {} == '{}'", first.0, first.1, second.0, second.1),
    });
    let binding =
        json!({"role": USER, "members": [member(&format!("attribute.bound/{}", bound.1))]});
    json!({
        "version": 1,
        "projects": {"acme-prod": {"number": "123456789012", "pools": {"pool": {"providers": {"main": provider}}}}},
        "service_accounts": {ACCOUNT: {"bindings": [binding]}},
    })
}

/// The explanation, and whether `check` finds strangers at the provider and at the account.
fn judge(issuer: &'static IssuerModel, setup: &Value) -> (Explanation, [bool; 2]) {
    let model = Model::new(federant_setup::config::read(&Source::new("s", setup.to_string())).0);
    let claims = Description { base: Base::Claims(own_claims(issuer)), settings: Vec::new() };
    let request = Request {
        provider: Some(PROVIDER.into()),
        credential: Credential::Addressed(claims),
        target: Target { service_account: Some(ACCOUNT.into()), ..Target::default() },
        now: Time::UNIX_EPOCH,
    };
    let mut findings = Analysis::new(&model, request.now).check();
    findings.retain(|finding| finding.diagnostic.code == Code::OpenIssuer);
    let strangers = [!findings.is_empty(), findings.iter().any(|it| it.witness.is_some())];
    (Explainer::new(&model).explain(&request).unwrap(), strangers)
}

fn take_advice(setup: &Value, explanation: &Explanation) -> Option<Value> {
    let mut setup = setup.clone();
    let found = explanation.steps.iter().flat_map(|step| &step.diagnoses);
    let fixes: Vec<_> = found.filter(|it| it.kind != Kind::Caution).map(|it| &it.fix).collect();
    if fixes.iter().any(|fix| fix.edits.is_empty() && fix.additions.is_empty()) {
        return None;
    }
    let (provider, bindings) = (
        "/projects/acme-prod/pools/pool/providers/main",
        format!("/service_accounts/{ACCOUNT}/bindings"),
    );
    let places = [
        format!("{provider}/attribute_mapping/google.subject"),
        format!("{provider}/attribute_condition"),
        format!("{bindings}/0/members/0"),
    ];
    let before = setup.clone();
    for Edit { old, new, .. } in fixes.iter().flat_map(|fix| &fix.edits) {
        let place = places.iter().find(|place| before.pointer(place).unwrap() == old).unwrap();
        *setup.pointer_mut(place).unwrap() = json!(new);
    }
    for addition in fixes.iter().flat_map(|fix| &fix.additions) {
        match addition {
            Addition::Mapping { key, expression, .. } => {
                setup.pointer_mut(provider).unwrap()["attribute_mapping"][key] = json!(expression);
            }
            Addition::Grant { role, member, .. } => {
                let bindings = setup.pointer_mut(&bindings).unwrap().as_array_mut().unwrap();
                bindings.push(json!({"role": role, "members": [member]}));
            }
        }
    }
    Some(setup)
}

#[test]
fn explain_agrees_with_check_and_its_advice_is_safe() {
    let counts = std::cell::Cell::new((0, 0, 0));
    let is_oidc = |issuer: &&'static IssuerModel| Shape::of(issuer).claims([]).contains_key("sub");
    for issuer in IssuerModel::all().filter(|it| !it.shared_uris.is_empty()).filter(is_oidc) {
        let config = ProptestConfig {
            cases: 12,
            rng_seed: RngSeed::Fixed(14),
            failure_persistence: None,
            max_shrink_iters: 0,
            ..ProptestConfig::default()
        };
        let inputs =
            (prop::array::uniform3((any::<Index>(), 0..7_u8)), prop::sample::select(&["&&", "||"]));
        let outcome = TestRunner::new(config).run(&inputs, |(tests, joint)| {
            let setup = setup(issuer, &tests, joint);
            let (explanation, before) = judge(issuer, &setup);
            let (quiet, warned, advised) = counts.get();
            if explanation.allowed == Some(true) {
                let mut found = explanation.steps.iter().flat_map(|step| &step.diagnoses);
                let warns = found.any(|it| it.code == Code::OpenIssuer);
                prop_assert_eq!(warns, before[0], "{}", setup);
                counts.set((quiet + usize::from(!warns), warned + usize::from(warns), advised));
            } else if let Some(mended) = take_advice(&setup, &explanation) {
                let (explanation, after) = judge(issuer, &mended);
                prop_assert_eq!(explanation.allowed, Some(true), "{}\n{}", setup, mended);
                prop_assert!(after[0] <= before[0] && after[1] <= before[1], "{setup}\n{mended}");
                counts.set((quiet, warned, advised + 1));
            }
            Ok(())
        });
        outcome.unwrap_or_else(|failure| panic!("{}: {failure}", issuer.name));
    }
    let (quiet, warned, advised) = counts.get();
    assert!(quiet >= 5 && warned >= 5 && advised >= 20, "{:?}", counts.get());
}
