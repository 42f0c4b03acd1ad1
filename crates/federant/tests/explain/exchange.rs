//! The provider, credential and mapping stages.

use federant_testkit::sandbox;
use serde_json::{Value, json};

use crate::scene::{POOL, PROVIDER, Scene, member};

#[test]
fn a_provider_may_be_named_as_in_a_credential_file() {
    let scene = Scene::github().asking(&format!("//iam.googleapis.com/{PROVIDER}"));
    assert_eq!(scene.explain().is("allowed").text("provider"), PROVIDER);
}

#[test]
fn for_a_typical_token_an_id_that_is_not_ambiguous_will_do() {
    let sandbox = sandbox!();
    let scene = Scene::github();
    let ask = |scene: &Scene, name| {
        sandbox.write("federant.yaml", scene.setup.to_string());
        sandbox.run(&[
            "explain",
            "federant.yaml",
            "--as",
            "github:push",
            "--provider",
            name,
            "--format",
            "json",
        ])
    };
    assert_eq!(ask(&scene, "main").json()["provider"], PROVIDER);
    sandbox.write("claims.json", "{}");
    let real = sandbox.run(&[
        "explain",
        "federant.yaml",
        "--claims",
        "claims.json",
        "--provider",
        "main",
        "--format",
        "json",
    ]);
    assert_eq!(real.json()["stage"], "provider", "a real request is judged as it was sent");

    let pool = scene.setup["projects"]["acme-prod"]["pools"]["pool"].clone();
    let scene = scene.pools(&["second"], pool);
    let ambiguous = ask(&scene, "main");
    assert!(
        ambiguous.code == Some(2) && ambiguous.stderr.contains("second/providers/main"),
        "{ambiguous}"
    );
    assert_eq!(
        ask(&scene, "second/main").json()["provider"],
        PROVIDER.replace("/pool/", "/second/")
    );
}

#[test]
fn a_misnamed_provider_is_diagnosed_with_the_right_name() {
    for (name, reason) in [
        (POOL.to_owned(), "pool-for-provider"),
        ("pool".to_owned(), "pool-for-provider"),
        (PROVIDER.replace("123456789012", "acme-prod"), "project-id"),
        (PROVIDER.replace("123456789012", "42"), "project-number"),
        (PROVIDER.replace("/pool/", "/pools/"), "no-such-pool"),
        (PROVIDER.replace("/main", "/github"), "no-such-provider"),
        (PROVIDER.replace("global", "us-central1"), "malformed-name"),
        (PROVIDER.replace("/providers/", "/provider/"), "malformed-name"),
        (format!("{PROVIDER}/"), "malformed-name"),
        (format!("/{PROVIDER}"), "malformed-name"),
        (format!("{PROVIDER} "), "malformed-name"),
        (format!("https://iam.googleapis.com/{PROVIDER}"), "malformed-name"),
        ("nonsense".to_owned(), "malformed-name"),
    ] {
        let answer =
            Scene::github().asking(&name).explain().is(&format!("refused provider: {reason}"));
        assert_eq!(answer.says(&[&name]).advised("projects/"), PROVIDER);
    }
}

#[test]
fn a_pool_in_an_undeclared_project_is_unknown_if_it_could_help() {
    let elsewhere = |name: &str| name.replace("123456789012", "42");
    let scene = Scene::github().asking(&elsewhere(PROVIDER));
    let bound = scene.clone().binding("members", [elsewhere(&member("subject/x"))]);
    bound.explain().is("unknown provider: undeclared-project");
    let unrelated = scene.asking(&elsewhere(PROVIDER).replace("/pool/", "/vendors/"));
    unrelated.explain().is("refused binding: undeclared-project, other-pool");
}

#[test]
fn later_stages_are_judged_past_a_refusal() {
    let scene = Scene::github().pools(&["pool", "disabled"], true).provider(&["disabled"], true);
    let scene =
        scene.set("aud=x").condition("assertion.ref == 'main'").binding("role", "roles/viewer");
    scene.explain().is("refused provider: disabled, disabled, audience, value-form, wrong-role");
}

#[test]
fn issuers() {
    let enterprise = "https://token.actions.githubusercontent.com/acme";
    Scene::github()
        .set(&format!("iss={enterprise}"))
        .explain()
        .is("refused credential: issuer")
        .says(&[enterprise, "whole URI"]);
    Scene::private(json!({"iss": null}))
        .explain()
        .is("refused credential: issuer")
        .says(&["no `iss`"]);

    let shared =
        Scene::private(json!({"iss": "https://gitlab.com", "namespace_id": "77"})).explain();
    shared.says(&["`assertion.namespace_id == '77'`"]);

    let scene = Scene::private(json!({"iss": "https://other.example"}));
    let other = json!({"oidc": {"issuer_uri": "https://other.example/"}, "attribute_mapping": {"google.subject": "assertion.sub"}});
    let answer = scene.pools(&["pool", "providers", "other"], other).explain();
    assert_eq!(answer.advised("projects/"), format!("{POOL}/providers/other"));

    Scene::github().shape("gitlab:push").explain().says(&["https://gitlab.com"]);
}

#[test]
fn audiences() {
    let summary = "refused credential: audience";
    let own = format!("https://iam.googleapis.com/{PROVIDER}");
    let listing = Scene::github().provider(&["oidc", "allowed_audiences"], ["acme"]);
    listing.explain().is("allowed");
    listing.set(&format!("aud={own}")).explain().is(summary).says(&[
        "replaces the default",
        "`acme`",
        &own,
    ]);
    let with = |aud: Value| Scene::private(json!({"aud": aud})).explain().is(summary).says(&[&own]);
    with(json!(["a", "b"])).says(&["`a`, `b`"]);
    with(Value::Null).says(&["no `aud`"]);
    with(own.replace("123456789012", "acme-prod").into()).says(&["project id"]);
    with(own.replace("/main", "/other").into()).says(&["another provider"]);
}

#[test]
fn times() {
    let at = |claims| Scene::private(claims).and(&["--at", "1800000000"]).explain();
    at(json!({"exp": 1_800_000_100})).is("allowed");
    at(json!({"iat": 1_799_999_000})).is("allowed");
    at(json!({"exp": 1_799_999_950})).is("allowed");
    at(json!({"exp": 1_799_999_000}))
        .is("refused credential: expired")
        .says(&["expired 16 minutes ago"]);
    at(json!({"iat": 1_700_000_000, "exp": 1_900_000_000}))
        .is("refused credential: too-old")
        .says(&["24 hours"]);
    at(json!({"iat": 1_800_000_100, "exp": 1_800_000_400})).is("refused credential: not-yet-valid");
    at(json!({"exp": "tomorrow"})).is("refused credential: missing-claim");
}

#[test]
fn an_old_token_is_also_judged_as_of_its_issue_time() {
    let scene = Scene::private(json!({"iat": 1_700_000_000, "exp": 1_700_000_300}));
    let answer = scene.explain().is("refused credential: expired");
    assert_eq!(answer.0["as_issued"]["at"], "2023-11-14T22:13:20Z");
    assert_eq!(answer.0["as_issued"]["allowed"], true);
    assert_eq!(scene.bound("subject/JOB:7").explain().0["as_issued"]["stage"], "binding");
}

#[test]
fn aws_accounts() {
    let other =
        json!({"arn": "arn:aws:sts::999999999999:assumed-role/ci/x", "account": "999999999999"});
    let answer =
        Scene::aws().claims(other).explain().is("kept out credential: aws-account, other-owner");
    answer.says(&["999999999999", "111122223333"]);
    assert_eq!(
        Scene::aws().shape("github:push").explain().0["steps"][1]["diagnoses"][0]["reason"],
        "credential-type"
    );
}

#[test]
fn mappings_of_the_wrong_type_are_mended() {
    let scene = Scene::private(json!({"level": 3, "admin": true, "roles": ["a"], "team": "ops"}));
    for (key, expression, start) in [
        ("attribute.level", "assertion.level", "string("),
        ("attribute.admin", "assertion.admin", "string("),
        ("attribute.role", "assertion.roles", "assertion.roles["),
        ("google.groups", "assertion.team", "["),
    ] {
        let answer = scene
            .clone()
            .mapping(key, expression)
            .explain()
            .is("refused mapping: wrong-type")
            .says(&[key]);
        scene.clone().mapping(key, &answer.advised(start)).explain().is("allowed");
    }
}

#[test]
fn a_mapped_test_that_a_member_relies_on_is_kept() {
    let scene = Scene::private(json!({"team": "ops"})).bound("attribute.ok/true");
    let answer = scene.clone().mapping("attribute.ok", "assertion.team == 'ops'").explain();
    scene.mapping("attribute.ok", &answer.advised("string(")).explain().is("allowed");
}

#[test]
fn a_subject_that_fails_is_told_once() {
    let scene =
        Scene::private(json!({"email": "a@acme.example"})).condition("google.subject != ''");
    let answer = scene.clone().mapping("google.subject", "assertion.emial").explain();
    let answer =
        answer.is("refused mapping: no-value").says(&["google.subject", "`assertion.email`"]);
    assert_eq!(answer.0["steps"][3]["status"], "skipped");
    assert_eq!(answer.0["steps"][4]["status"], "skipped");
    scene
        .mapping("google.subject", "assertion.sub +")
        .explain()
        .is("refused mapping: invalid-setting");
}

#[test]
fn a_new_subject_for_aws_keeps_the_rest_of_the_default_mapping() {
    let arn = format!("arn:aws:sts::111122223333:assumed-role/ci/{}", "s".repeat(100));
    let claims = json!({"arn": arn, "account": "111122223333", "userid": "AROA1:s"});
    let answer = Scene::aws().claims(claims).explain().is("refused mapping: subject-too-long");
    let added = answer.0["steps"][2]["diagnoses"][0]["additions"].as_array().unwrap().iter();
    assert_eq!(
        Vec::from_iter(added.map(|it| &it["key"])),
        ["attribute.aws_role", "google.subject"]
    );
}

#[test]
fn limits_on_what_is_mapped() {
    let long = Scene::github().set(&format!("branch={}", "b".repeat(100)));
    let answer = long.explain().is("refused mapping: subject-too-long").says(&["127"]);
    long.mapping("google.subject", &answer.advised("assertion.")).explain().is("allowed");

    let scene = Scene::private(json!({"blob": "x".repeat(9000), "many": vec!["g"; 401]}));
    scene
        .clone()
        .mapping("attribute.blob", "assertion.blob")
        .explain()
        .is("refused mapping: too-large")
        .says(&["8192", "attribute.blob"]);
    scene
        .clone()
        .mapping("google.groups", "assertion.many")
        .explain()
        .is("refused mapping: too-many-groups");
    scene.mapping("google.subject", "assertion.blob").explain().says(&["google.subject", "127"]);
}
