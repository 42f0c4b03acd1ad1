//! `diff`'s verdicts against brute force through the real engine, and the solver's languages.

use std::collections::HashMap;

use federant_core::issuers::{GITHUB, GITHUB_URI};
use federant_core::model::Target;
use federant_core::source::Source;
use federant_core::{Model, Time};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::{Edit, Language, Token};
use crate::access::{Right, allows};
use crate::diff::{Verdict, compare};

const NOW: Time = Time::UNIX_EPOCH;
const POOL: &str = "projects/1/locations/global/workloadIdentityPools/pool";
const ACCOUNT: &str = "deployer@acme.iam.gserviceaccount.com";
const PRIVATE: &str = "https://id.acme.example";

#[rustfmt::skip]
const LITERALS: &[&str] = &[
    "", "a", "acme", "Acme", "acme-x", "acme/", "acme/app", "app", "/app", "1", "12", "main", "refs/heads/main",
    "refs/heads/", "refs/tags/v", "refs/pull/", "prod", "a:b", "%3A", "repo:acme", "repo:acme/", "repo:acme@1/",
    "repo:acme/app:ref:refs/heads/main", ":environment:prod", ":pull_request", "branch", "push", "pull_request",
];
#[rustfmt::skip]
const PATTERNS: &[&str] = &[
    "^acme$", "^acme", "acme", "^(acme|globex)/", "(?i)^acme(/|$)", "^acme.x", "^refs/(heads|tags)/[a-z]+$", "^[0-9]$",
    "\\\\bapp\\\\b", "main$", "^repo:acme[@/]", "^$", "^.{4}$", ":[^:]*:ref:",
];
const GITHUB_CLAIMS: &[&str] = &[
    "sub",
    "repository",
    "repository_owner",
    "repository_owner_id",
    "ref",
    "ref_type",
    "environment",
    "event_name",
    "base_ref",
];
const PRIVATE_CLAIMS: &[&str] = &["sub", "team", "team", "org.name", "org"];

fn config(cases: u32) -> ProptestConfig {
    let cases = std::env::var("PROPTEST_CASES").map_or(cases, |cases| cases.parse().unwrap());
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

fn literal() -> impl Strategy<Value = String> + Clone {
    select(LITERALS).prop_map(|text| format!("'{text}'"))
}

fn text(leaves: Vec<String>) -> BoxedStrategy<String> {
    let templates = ["{x}/", "/{x}", "repo:{x}:", ":{x}:ref", "refs/heads/{x}", "a{x}a", "{x}"];
    let derived = select(leaves.clone()).prop_recursive(2, 4, 2, move |text| {
        prop_oneof![
            (text.clone(), literal(), text.clone())
                .prop_map(|(a, glue, b)| format!("({a} + {glue} + {b})")),
            (text.clone(), select(templates.to_vec()))
                .prop_map(|(a, t)| format!("{a}.extract('{t}')")),
            (text.clone(), select(vec!["/", ":", "ac"]), 0..3)
                .prop_map(|(a, s, n)| format!("{a}.split('{s}')[{n}]")),
            (
                text.clone(),
                select(vec![
                    "lowerAscii()",
                    "replace('/', ':')",
                    "split('/').join('')",
                    "substring(1)"
                ])
            )
                .prop_map(|(a, call)| format!("{a}.{call}")),
            (text.clone(), literal(), literal())
                .prop_map(|(a, k, v)| format!("{{{k}: {v}, 'globex': 'acme'}}[{a}]")),
            (text.clone(), literal(), text)
                .prop_map(|(a, l, b)| format!("({a}.startsWith({l}) ? {b} : {l})")),
        ]
    });
    prop_oneof![select(leaves), derived].boxed()
}

fn claims(names: &[&str]) -> Vec<String> {
    names.iter().map(|name| format!("assertion.{name}")).collect()
}

fn condition(names: &'static [&'static str]) -> BoxedStrategy<String> {
    let leaves =
        [claims(names), vec!["attribute.key".to_owned(), "google.subject".to_owned()]].concat();
    let (text, leaf) = (text(leaves.clone()), select(leaves));
    let tests = select(vec!["startsWith", "endsWith", "contains"]);
    let atom = prop_oneof![
        3 => (text.clone(), select(vec!["==", "==", "!="]), literal()).prop_map(|(a, op, b)| format!("{a} {op} {b}")),
        3 => (text.clone(), tests, literal()).prop_map(|(a, test, b)| format!("{a}.{test}({b})")),
        2 => (text.clone(), select(PATTERNS)).prop_map(|(a, pattern)| format!("{a}.matches('{pattern}')")),
        1 => (text.clone(), literal(), literal()).prop_map(|(a, b, c)| format!("{a} in [{b}, {c}]")),
        1 => (text.clone(), literal()).prop_map(|(a, b)| format!("[{b}, 'acme'].exists(x, {a}.startsWith(x))")),
        1 => (literal(), text.clone()).prop_map(|(a, b)| format!("{a} in {b}.split('/')")),
        1 => (text.clone(), select(vec![" == ", " in ", " + '/' == "]), text).prop_map(|(a, op, b)| format!("{a}{op}{b}")),
        1 => (leaf.clone(), select(vec![" == true", " != null", " == 1", "[0] == 'a'", ""])).prop_map(|(a, test)| format!("{a}{test}")),
        1 => (literal(), leaf.clone()).prop_map(|(a, b)| format!("{a} in {b}")),
        1 => leaf.prop_map(|a| format!("has({a})")),
    ];
    let whole = atom.prop_recursive(3, 6, 2, |test| {
        prop_oneof![
            4 => (test.clone(), select(vec!["&&", "||"]), test.clone()).prop_map(|(a, op, b)| format!("({a}) {op} ({b})")),
            1 => test.clone().prop_map(|a| format!("!({a})")),
            1 => (test.clone(), test.clone(), test).prop_map(|(a, b, c)| format!("({a}) ? ({b}) : ({c})")),
        ]
    });
    whole.boxed()
}

/// One provider that maps `attribute.key`, and one account.
fn compile(issuer: &str, condition: &str, key: &str, selector: &str) -> Model {
    let provider = json!({
        "oidc": { "issuer_uri": issuer },
        "attribute_mapping": { "google.subject": "assertion.sub", "attribute.key": key },
        "attribute_condition": condition,
    });
    let member = format!("principalSet://iam.googleapis.com/{POOL}/{selector}");
    let file = json!({
        "version": 1,
        "projects": { "acme": { "number": "1", "pools": { "pool": { "providers": { "first": provider } } } } },
        "service_accounts": { ACCOUNT: { "bindings": [{ "role": "roles/iam.workloadIdentityUser", "members": [member] }] } },
    });
    let (setup, problems) =
        federant_setup::config::read(&Source::new("federant.yaml", file.to_string()));
    assert!(problems.is_empty(), "{problems:?}");
    Model::new(setup)
}

fn token(issuer: &str, mut claims: Token) -> Token {
    claims.insert("iss".to_owned(), issuer.into());
    claims.insert("aud".to_owned(), format!("//iam.googleapis.com/{POOL}/providers/first").into());
    claims
}

type Parts = HashMap<&'static str, &'static str>;

/// Every combination of a few values for the parts that the generated expressions read.
fn github_tokens() -> Vec<(Parts, Token)> {
    let owner = |name, id| vec![("repository_owner", name), ("repository_owner_id", id)];
    let choices = [
        vec![
            owner("acme", "1"),
            owner("acme", "12"),
            owner("Acme", "1"),
            owner("acme-x", "9"),
            owner("acme_xyz", "19"),
        ],
        vec![vec![("repository_name", "app")], vec![("repository_name", "acme")]],
        vec![
            vec![("trigger", "branch")],
            vec![("trigger", "branch"), ("branch", "acme/app")],
            vec![("trigger", "tag"), ("tag", "v1")],
            vec![("trigger", "pull_request")],
            vec![("trigger", "base")],
        ],
        vec![
            vec![],
            vec![("has_environment", "yes"), ("environment", "prod")],
            vec![("has_environment", "yes"), ("environment", "a:b")],
        ],
        vec![vec![], vec![("sub_format", "immutable")]],
    ];
    let all = choices.iter().fold(vec![Parts::new()], |all, choice| {
        let with =
            |parts: &Parts, more: &Vec<_>| parts.clone().into_iter().chain(more.clone()).collect();
        all.iter().flat_map(|parts| choice.iter().map(move |more| with(parts, more))).collect()
    });
    let render = |parts: Parts| {
        let claims = GITHUB
            .render(&|part| parts.get(part.name).copied().unwrap_or(part.default_value()), |_| {
                true
            });
        (parts, token(GITHUB_URI, claims))
    };
    all.into_iter().map(render).collect()
}

fn private_tokens() -> Vec<Token> {
    let teams = json!(["", "acme", "acme/app", "a:b", "é/a", true, false, null, 1, 2.5, [], ["a"], ["acme", "a"], { "a": 1 }]);
    let orgs =
        json!(["acme", {}, { "name": "acme" }, { "name": "Acme/" }, { "name": 1 }, ["name"]]);
    let or_none = |values: &Value| {
        Vec::from_iter(values.as_array().unwrap().iter().cloned().map(Some).chain([None]))
    };
    let mut tokens = Vec::new();
    for sub in ["a", "acme/app"] {
        for team in or_none(&teams) {
            for org in or_none(&orgs) {
                let claims = [("sub", Some(sub.into())), ("team", team.clone()), ("org", org)];
                let claims =
                    claims.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?)));
                tokens.push(token(PRIVATE, claims.collect()));
            }
        }
    }
    tokens
}

thread_local! {
    static GITHUB_TOKENS: Vec<(Parts, Token)> = github_tokens();
}

/// Holds a verdict against what the engine does with each token under the two set-ups.
fn check_verdict(old: &Model, new: &Model, tokens: &[&Token]) -> Result<(), TestCaseError> {
    let comparison = compare(old, new, NOW);
    let right = Right::Permission("iam.serviceAccounts.getAccessToken".to_owned());
    let wanted = (&Target::account(ACCOUNT), &right);
    let allowed = |token: &Token| {
        [old, new].map(|model| {
            allows(model, &model.providers().next().unwrap(), token, wanted, None, NOW).is_some()
        })
    };
    prop_assert!(comparison.gained.iter().filter(|it| it.target.is_some()).all(|change| allowed(
        &change.witness.as_ref().unwrap().claims
    ) == [
        false, true
    ]));
    prop_assert!(comparison.lost.iter().filter(|it| it.target.is_some()).all(|change| allowed(
        &change.witness.as_ref().unwrap().claims
    ) == [
        true, false
    ]));
    let ruled_out: &[[bool; 2]] = match comparison.verdict {
        Verdict::Same => &[[false, true], [true, false]],
        Verdict::Narrower => &[[false, true]],
        Verdict::Wider | Verdict::Unknown => return Ok(()),
    };
    for token in tokens {
        prop_assert!(
            !ruled_out.contains(&allowed(token)),
            "{:?} is false for {token:?}",
            comparison.verdict
        );
    }
    Ok(())
}

proptest! {
    #![proptest_config(config(24))]

    #[test]
    fn no_verdict_on_github_is_false(
        [common, old, new] in prop::array::uniform3(condition(GITHUB_CLAIMS)),
        joint in select(vec!["&&", "||"]),
        keys in prop::array::uniform2(select(claims(GITHUB_CLAIMS))),
        selector in select(vec!["*", "*", "attribute.key/acme", "attribute.key/refs/heads/main"]),
    ) {
        let old = compile(GITHUB_URI, &format!("({common}) && ({old})"), &keys[0], selector);
        let new = compile(GITHUB_URI, &format!("({common}) {joint} ({new})"), &keys[1], selector);
        GITHUB_TOKENS.with(|all| check_verdict(&new, &old, &Vec::from_iter(all.iter().map(|(_, token)| token))))?;
    }

    #[test]
    fn no_verdict_on_a_private_issuer_is_false(
        [a, b] in prop::array::uniform2(condition(PRIVATE_CLAIMS)),
        key in text(claims(PRIVATE_CLAIMS)),
        selector in select(vec!["*", "*", "attribute.key/acme"]),
    ) {
        let tokens = private_tokens();
        let [both, either, neither] = [format!("({a}) && ({b})"), format!("({a}) || ({b})"), "false".to_owned()];
        for (old, new) in [(&a, &both), (&either, &b), (&neither, &both)] {
            let [old, new] = [old, new].map(|condition| compile(PRIVATE, condition, &key, selector));
            check_verdict(&old, &new, &Vec::from_iter(&tokens))?;
        }
    }

    #[test]
    fn languages_agree_with_the_functions_that_they_stand_for(
        needle in "[ab]{1,3}",
        with in "[abB]{0,2}",
        words in prop::collection::vec("[abB]{0,4}", 0..5),
        texts in prop::collection::vec("[abABé \u{a0}]{0,7}", 200),
    ) {
        let words: Vec<&str> = words.iter().map(String::as_str).collect();
        let results = Language::any_of(&words).unwrap().combine(&Language::ending_with(&needle).unwrap(), |a, b| a || b).unwrap();
        let is_result = |text: &str| words.contains(&text) || text.ends_with(&needle);
        let edits = [Edit::Before(needle.clone()), Edit::After(needle.clone()), Edit::Replace(needle.clone(), with), Edit::Lower, Edit::Upper, Edit::Skip(2), Edit::Take(2), Edit::Trim];
        for edit in edits {
            let preimage = edit.preimage(&results).unwrap();
            for text in &texts {
                prop_assert_eq!(preimage.contains(text), is_result(&edit.apply(text)), "{:?} of {}", edit, text);
            }
        }
        // Equal languages are equal values, however they were made.
        prop_assert_eq!(Language::containing(&needle).unwrap(), Language::matching(&needle).unwrap());
    }
}
