use regex::Regex;
use serde_json::{Value, json};

use super::*;

fn claims(shape: &str, settings: &[(&str, &str)]) -> Value {
    shape.parse::<Shape>().unwrap().claims(settings.iter().copied()).into()
}

#[test]
fn every_model_is_well_formed() {
    for model in IssuerModel::all() {
        let kinds = model.unreviewed.iter();
        for (name, values) in kinds
            .clone()
            .flat_map(|runs| runs.when)
            .chain(model.reviewed)
            .chain(model.usual_pull_request)
        {
            let examples = model.part(name).unwrap().examples;
            assert!(values.iter().all(|value| examples.contains(value)), "{name}");
        }
        assert!(kinds.flat_map(|runs| runs.any).all(|name| model.part(name).is_some()));
        assert_eq!(IssuerModel::all().filter(|other| *other == model).count(), 1, "{}", model.id);
        for level in [model.owner, model.workload] {
            let is_claim = |name| model.claims().contains(&name);
            assert!(level.name.is_none_or(|name| is_claim(name) || model.part(name).is_some()));
            assert!(level.id.is_none_or(is_claim), "{}", model.id);
        }
        let RunClaims { event, git_ref, full_ref, phase, pull_request_branches, .. } = model.run;
        let branches = pull_request_branches.into_iter().flatten();
        for claim in [event, git_ref, full_ref, phase].into_iter().flatten().chain(branches) {
            assert!(model.claims().contains(&claim), "{}: {claim}", model.id);
        }
        for part in model.parts {
            let regex = Regex::new(&format!("^(?:{})$", part.regex())).unwrap();
            assert_eq!(regex.captures_len(), 1, "{} has a group", part.name);
            for example in part.examples {
                assert!(regex.is_match(example) && example.len() <= part.max_length, "{example}");
            }
            assert!(part.id_of.is_none_or(|name| model.part(name).is_some()), "{}", part.name);
        }
        let custom = model.subject_keys.iter().map(|(key, text)| (*key, model.expand(&[], text)));
        for (name, cases) in model.paths().map(|path| (path, model.cases(path))).chain(custom) {
            assert!(!cases.is_empty(), "{name}");
            for (switch, value) in cases.iter().flat_map(|case| &case.when) {
                assert!(model.part(switch).unwrap().examples.contains(value), "{switch}={value}");
            }
        }
        assert!(model.claims().contains(&model.tenant_claim), "{}", model.name);
    }
}

#[test]
fn each_shape_has_its_subject() {
    let subjects = Shape::names().into_iter().map(|shape| {
        let claims = claims(shape, &[]);
        assert_eq!(claims.get("aud"), None);
        let places = ["/sub", "/arn", "/subject/dn/cn", "/subject"];
        places.iter().find_map(|place| claims.pointer(place)).unwrap().as_str().unwrap().to_owned()
    });
    let expected = [
        "repo:acme/octo-app:ref:refs/heads/main",
        "repo:acme/octo-app:pull_request",
        "repo:acme/octo-app:ref:refs/tags/v1.0.0",
        "repo:acme/octo-app:environment:production",
        "project_path:acme/octo-app:ref_type:branch:ref:main",
        "organization:acme:project:platform:workspace:network:run_phase:plan",
        "organization:acme:project:platform:workspace:network:run_phase:apply",
        "system:serviceaccount:default:octo-app",
        "arn:aws:sts::111122223333:assumed-role/ci-runner/build-1042",
        "build-01",
        "build-01@acme.example",
    ];
    assert_eq!(Vec::from_iter(subjects), expected);
}

#[test]
fn dependent_claims_follow_what_is_set() {
    #[rustfmt::skip]
    let table = [
        ("github:push", ("repository", "globex/app"), "repository_owner", "globex"),
        ("github:push", ("repository", "globex/app"), "repository_owner_id", "9000009"),
        ("github:push", ("repository", "acme/app"), "repository_owner_id", "1000001"),
        ("github:push", ("repository_owner", "globex"), "repository", "globex/octo-app"),
        ("github:push", ("ref", "refs/tags/v2"), "ref_type", "tag"),
        ("github:push", ("ref", "refs/pull/7/merge"), "sub", "repo:acme/octo-app:pull_request"),
        ("github:push", ("event_name", "pull_request"), "ref", "refs/pull/42/merge"),
        ("github:push", ("event_name", "pull_request_target"), "ref", "refs/heads/main"),
        ("github:push", ("environment", "eu:prod"), "sub", "repo:acme/octo-app:environment:eu%3Aprod"),
        ("github:push", ("sub_format", "immutable"), "sub", "repo:acme@1000001/octo-app@2000002:ref:refs/heads/main"),
        ("github:push", ("sub", "repo:a@1/b@2:environment:x"), "repository_id", "2"),
        ("github:push", ("ref", "main"), "ref", "main"),
        ("github:tag", ("ref_type", "tag"), "ref", "refs/tags/v1.0.0"),
        ("gitlab:push", ("project_path", "a/b/c"), "namespace_path", "a/b"),
        ("terraform:plan", ("terraform_workspace_name", "db"), "terraform_full_workspace", "organization:acme:project:platform:workspace:db"),
        ("kubernetes:pod", ("kubernetes.io.namespace", "pay"), "sub", "system:serviceaccount:pay:octo-app"),
        ("aws:role", ("arn", "arn:aws:sts::444455556666:assumed-role/r/s"), "account", "444455556666"),
    ];
    for (shape, setting, claim, expected) in table {
        assert_eq!(claims(shape, &[setting])[claim], expected, "{shape} with {setting:?}");
    }
}

#[test]
fn other_claims_are_added_as_they_are() {
    let claims = claims("kubernetes:pod", &[("groups", r#"["a"]"#), ("exp", "5"), ("n", "5")]);
    assert_eq!(json!([claims["groups"], claims["exp"], claims["n"]]), json!([["a"], 5, "5"]));
    assert_eq!(claims["kubernetes.io"]["serviceaccount"]["name"], "octo-app");
}

#[test]
fn a_saml_attribute_is_always_a_list() {
    let settings = [("attributes.urn:oid:2.5.4.11", "ops"), ("attributes.groups", r#"["a","b"]"#)];
    let expected = json!({"urn:oid:2.5.4.11": ["ops"], "groups": ["a", "b"]});
    assert_eq!(claims("saml:assertion", &settings)["attributes"], expected);
}

#[test]
fn a_shape_takes_a_self_hosted_issuer_but_not_another_product() {
    let shape: Shape = "github:push".parse().unwrap();
    let own = "https://git.acme.example/_services/token";
    assert_eq!((shape.issuer(own), shape.issuer(GITLAB_URI)), (own, GITHUB_URI));
}

#[test]
fn a_shape_keeps_its_usual_issuer_where_the_provider_has_a_slip() {
    let issuer = |shape: &str, trusted| shape.parse::<Shape>().unwrap().issuer(trusted);
    for slip in [
        "https://token.action.githubusercontent.com",
        "https://token.actions.githubusercontent.co/",
        "https://github.com",
        "https://api.github.com/acme",
    ] {
        assert_eq!(issuer("github:push", slip), GITHUB_URI, "{slip}");
    }
    assert_eq!(issuer("gitlab:push", "https://gitlb.com"), GITLAB_URI);
    assert_eq!(issuer("terraform:plan", "https://terraform.io"), "https://app.terraform.io");
    for own in ["https://code.acme.example", "https://notgithub.com"] {
        assert_eq!(issuer("github:push", own), own);
    }
}

#[test]
fn a_name_is_read_from_its_claim_or_from_within_another() {
    let name = |model: &'static IssuerModel, claims: Value| {
        model.name_in(model.workload, claims.as_object().unwrap())
    };
    assert_eq!(name(&GITHUB, json!({"repository": "a/b"})).unwrap(), "a/b");
    assert_eq!(name(&KUBERNETES, json!({"sub": "system:serviceaccount:pay:api"})).unwrap(), "api");
    assert_eq!(name(&AWS, json!({"arn": "arn:aws:sts::1:assumed-role/ci/s"})).unwrap(), "ci");
    assert_eq!(name(&AWS, json!({"arn": "arn:aws:iam::1:root"})), None);
}
