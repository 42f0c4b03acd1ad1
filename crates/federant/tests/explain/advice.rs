//! Over generated set-ups, for every shared issuer: `explain` and `check` agree on strangers, and
//! advice that is taken works and lets no stranger in.

use std::cell::Cell;
use std::collections::BTreeMap;

use federant_analysis::Analysis;
use federant_analysis::explain::{
    Base, Credential, Description, Diagnosis, Explainer, Explanation, Kind, Request, Target,
};
use federant_core::diagnostic::{Addition, Code, Edit};
use federant_core::issuers::{GITHUB, IssuerModel, Shape};
use federant_core::source::Source;
use federant_core::{Model, Stage, Time};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{RngSeed, TestRunner};
use serde_json::{Map, Value, json};

use crate::scene::{ACCOUNT, PROVIDER, Scene, USER, member};

const WRITTEN_PROVIDER: &str = "/projects/acme-prod/pools/pool/providers/main";

/// What else is wrong, beside the values in the condition and the member.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Fault {
    None,
    SwappedEntry,
    SwappedMapping,
    Issuer,
    ListedAudience,
    OwnAudience,
}

/// A claim, and how its value is written in the set-up.
type Test = (Index, u8);

/// The claims of a token that the set-up's author owns, and that all have plain names.
fn own_claims(issuer: &'static IssuerModel) -> Map<String, Value> {
    let mut claims = Shape::of(issuer).claims([]);
    claims.retain(|_, value| value.as_str().is_none_or(|text| !text.is_empty()));
    claims.insert("iss".into(), issuer.shared_uris[0].into());
    claims.entry("aud").or_insert("https://acme.example".into());
    claims
}

fn setup(issuer: &'static IssuerModel, tests: &[Test; 3], joint: &str, fault: Fault) -> Value {
    let claims = own_claims(issuer);
    let mut names: Vec<_> =
        claims.keys().filter(|name| *name != "iss" && claims[*name].is_string()).collect();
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
    let (uri, audience) = (issuer.shared_uris[0], &claims["aud"]);
    let provider = json!({
        "oidc": match fault {
            Fault::Issuer => json!({"issuer_uri": "https://id.acme.example", "allowed_audiences": [audience]}),
            Fault::ListedAudience => json!({"issuer_uri": uri, "allowed_audiences": ["https://other.example"]}),
            Fault::OwnAudience => json!({"issuer_uri": uri}),
            _ => json!({"issuer_uri": uri, "allowed_audiences": [audience]}),
        },
        "attribute_mapping": match fault {
            Fault::SwappedEntry => json!({"google.subject": "assertion.sub", &bound.0: "attribute.bound"}),
            Fault::SwappedMapping => json!({"assertion.sub": "google.subject", &bound.0: "attribute.bound"}),
            _ => json!({"google.subject": "assertion.sub", "attribute.bound": bound.0}),
        },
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
fn judge(claims: &Map<String, Value>, provider: &str, setup: &Value) -> (Explanation, [bool; 2]) {
    let model = Model::new(federant_setup::config::read(&Source::new("s", format!("{setup:#}"))).0);
    let claims = Description { base: Base::Claims(claims.clone()), settings: Vec::new() };
    let request = Request {
        provider: Some(provider.into()),
        credential: Credential::Written(claims),
        target: Target { service_account: Some(ACCOUNT.into()), ..Target::default() },
        now: Time::UNIX_EPOCH,
    };
    let mut findings = Analysis::new(&model, request.now).check();
    findings.retain(|finding| finding.diagnostic.code == Code::OpenIssuer);
    let strangers = [!findings.is_empty(), findings.iter().any(|it| it.witness.is_some())];
    (Explainer::new(&model).explain(&request).unwrap(), strangers)
}

/// Takes the advice for one stage, if all of it comes as data.
fn take_advice(setup: &Value, explanation: &Explanation, stage: Stage) -> Option<Value> {
    let found =
        explanation.steps.iter().filter(|it| it.stage == stage).flat_map(|it| &it.diagnoses);
    let found: Vec<_> = found.filter(|it| it.kind != Kind::Caution).collect();
    let has_data = |it: &&Diagnosis| it.fix.new_values().next().is_some();
    let is_whole =
        found.iter().all(|it| has_data(it) && !it.fix.text.contains("That alone does not"));
    if !is_whole {
        return None;
    }
    let fixes: Vec<_> = found.iter().map(|it| &it.fix).collect();
    // From the end, so that the places stay right. Of two edits of one place, the later counts.
    let edits = fixes.iter().flat_map(|fix| &fix.edits);
    let edits: BTreeMap<_, _> = edits.map(|edit| (edit.span.range().start, edit)).collect();
    let mut text = format!("{setup:#}");
    for Edit { span, old, new } in edits.into_values().rev() {
        let (old, start) = (json!(old).to_string(), span.range().start);
        let at = start - usize::from(text.as_bytes()[start] != b'"');
        assert!(text.split_at(at).1.starts_with(&old), "no {old} at {span}");
        text.replace_range(at..at + old.len(), &json!(new).to_string());
    }
    let mut setup: Value = serde_json::from_str(&text).unwrap();
    let push = |list: &mut Value, item: Value| match list.as_array_mut() {
        Some(list) => list.push(item),
        None => *list = json!([item]),
    };
    for addition in fixes.iter().flat_map(|fix| &fix.additions) {
        match (addition, setup.pointer_mut(WRITTEN_PROVIDER).unwrap()) {
            (Addition::Mapping { key, expression, .. }, provider) => {
                provider["attribute_mapping"][key] = json!(expression);
            }
            (Addition::Condition { expression, .. }, provider) => {
                provider["attribute_condition"] = json!(expression);
            }
            (Addition::Audience { audience, .. }, provider) => {
                push(&mut provider["oidc"]["allowed_audiences"], json!(audience));
            }
            (Addition::Grant { role, member, .. }, _) => {
                let binding = json!({"role": role, "members": [member]});
                push(&mut setup["service_accounts"][ACCOUNT]["bindings"], binding);
            }
        }
    }
    Some(setup)
}

fn runner(cases: u32, seed: u64) -> TestRunner {
    TestRunner::new(ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(seed),
        failure_persistence: None,
        max_shrink_iters: 0,
        ..ProptestConfig::default()
    })
}

/// Counts how often `explain` is quiet, warns, and advises something that can be taken.
fn try_every_issuer(fault: Fault, cases: u32) -> [usize; 3] {
    let counts = [const { Cell::new(0) }; 3];
    let is_oidc = |issuer: &&'static IssuerModel| Shape::of(issuer).claims([]).contains_key("sub");
    let issuers = IssuerModel::all().filter(|it| !it.shared_uris.is_empty()).filter(is_oidc);
    for (position, issuer) in issuers.enumerate() {
        let inputs = (prop::array::uniform3((any::<Index>(), 0..7_u8)), select(&["&&", "||"]));
        let outcome = runner(cases, position as u64).run(&inputs, |(tests, joint)| {
            let (claims, mut setup) = (own_claims(issuer), setup(issuer, &tests, joint, fault));
            let (mut explanation, mut before) = judge(&claims, PROVIDER, &setup);
            if explanation.allowed == Some(true) {
                let mut found = explanation.steps.iter().flat_map(|step| &step.diagnoses);
                let warns = found.any(|it| it.code == Code::OpenIssuer);
                prop_assert_eq!(warns, before[0], "{}", setup);
                counts[usize::from(warns)].update(|count| count + 1);
            }
            let first = explanation.stage;
            while let Some(stage) = explanation.stage
                && let Some(mended) = take_advice(&setup, &explanation, stage)
            {
                let (later, after) = judge(&claims, PROVIDER, &mended);
                prop_assert!(later.stage.is_none_or(|it| it > stage), "{setup}\n{mended}");
                // `check` can tell that a condition is open only once the provider can be created.
                let opens_pool = after[0] && !before[0] && stage != Stage::Mapping;
                prop_assert!(!opens_pool && after[1] <= before[1], "{setup}\n{mended}");
                counts[2].update(|count| count + usize::from(Some(stage) == first));
                (setup, explanation, before) = (mended, later, after);
            }
            Ok(())
        });
        outcome.unwrap_or_else(|failure| panic!("{}, {fault:?}: {failure}", issuer.name));
    }
    counts.map(Cell::into_inner)
}

#[test]
fn explain_agrees_with_check_and_its_advice_is_safe() {
    let counts = try_every_issuer(Fault::None, 12);
    assert!(counts[0] >= 5 && counts[1] >= 5 && counts[2] >= 20, "{counts:?}");
}

#[test]
fn advice_on_swapped_entries_issuers_and_audiences_is_safe() {
    use Fault::{Issuer, ListedAudience, OwnAudience, SwappedEntry, SwappedMapping};
    for fault in [SwappedEntry, SwappedMapping, Issuer, ListedAudience, OwnAudience] {
        let [.., advised] = try_every_issuer(fault, 4);
        assert!(advised >= 20, "{fault:?}: {advised}");
    }
}

#[test]
fn a_member_for_a_pod_admits_that_pod_alone() {
    const POOLS: [&str; 2] = ["acme-prod.svc.id.goog", "acme-clusters.svc.id.goog"];
    let pod = || (select(&POOLS), select(&["shop", "pay"]), select(&["api", "web", "*"]));
    let roles = select(&[USER, USER, "roles/viewer"]);
    let advised = Cell::new(0);
    let outcome =
        runner(60, 14).run(&(pod(), pod(), pod(), roles), |(bound, caller, other, role)| {
            let ask = |(pool, namespace, name): (&str, &str, &str), setup: &Value| {
                let claims = json!({"sub": format!("system:serviceaccount:{namespace}:{name}")});
                judge(claims.as_object().unwrap(), pool, setup).0
            };
            let written = format!("serviceAccount:{}[{}/{}]", bound.0, bound.1, bound.2);
            let setup = Scene::github().binding("members", [written]).binding("role", role).setup;
            let explanation = ask(caller, &setup);
            let mended = explanation.stage.and_then(|it| take_advice(&setup, &explanation, it));
            let Some(mended) = mended else { return Ok(()) };
            prop_assert_eq!(ask(caller, &mended).allowed, Some(true), "{}", mended);
            let gains = ask(other, &mended).allowed > ask(other, &setup).allowed;
            prop_assert_eq!(gains, other == caller, "{}", mended);
            advised.update(|count| count + 1);
            Ok(())
        });
    outcome.unwrap();
    assert!(advised.get() >= 20, "{advised:?}");
}

#[test]
fn a_correction_does_not_open_an_account_to_pull_requests() {
    let members = ["subject/repo:acme/site:ref:refs/heads/main", "attribute.repository/acme/app"];
    let scene = Scene::github().binding("members", members.map(member));
    for scene in [
        scene.clone().condition("assertion.repository in ['acme/site', 'acme/App']"),
        scene.clone().condition("assertion.repository == 'acme/site'"),
        scene.clone().provider(&["attribute_mapping", "attribute.repository"], Value::Null),
        scene.binding("members", members.map(|it| member(&it.replace("/app", "%2Fapp")))),
    ] {
        let claims = |shape: &str| {
            let ids = [("repository_owner_id", "1000001"), ("repository_id", "2000002")];
            let mut claims = shape
                .parse::<Shape>()
                .unwrap()
                .claims([("repository", "acme/app")].into_iter().chain(ids));
            claims.insert("iss".into(), GITHUB.shared_uris[0].into());
            claims.insert("aud".into(), format!("//iam.googleapis.com/{PROVIDER}").into());
            claims
        };
        let (explanation, _) = judge(&claims("github:push"), PROVIDER, &scene.setup);
        let mended = take_advice(&scene.setup, &explanation, explanation.stage.unwrap()).unwrap();
        let allowed = |shape| judge(&claims(shape), PROVIDER, &mended).0.allowed;
        assert_eq!(
            ["github:push", "github:pull-request"].map(allowed),
            [Some(true), Some(false)],
            "{mended}"
        );
    }
}
