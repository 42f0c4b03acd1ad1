//! Who is a stranger at each issuer, and which forms of `sub` there are.

use crate::findings::findings;
use crate::{ACCOUNT, Example, GITHUB, OWNER};

const NONE: [&str; 0] = [];
const OPEN: [&str; 1] = ["error open-issuer"];
const GITLAB: &str = "https://gitlab.com";
const UUID: &str = "00000000-0000-4000-8000-000000000001";

/// A provider whose one member takes in every token that passes the condition.
fn admitting(issuer: &str, condition: &str) -> Example {
    Example::new(issuer, condition, &["subject/all"]).map("google.subject", "'all'")
}

#[test]
fn each_shared_issuer_is_open_until_an_id_pins_it() {
    for (issuer, loose, pin) in [
        (
            "https://oidc.codefresh.io",
            "assertion.scm_ref == 'main'",
            "assertion.account_id == '5f30eb'".to_owned(),
        ),
        (
            "https://scalr.io",
            "assertion.scalr_workspace_name == 'network'",
            "assertion.scalr_account_id == 'acc-v0o9'".to_owned(),
        ),
        (
            "https://login.app.env0.com/",
            "assertion.environmentName == 'production'",
            format!("assertion['https://env0.com/organization'] == '{UUID}'"),
        ),
        (
            "https://oidc.vercel.com",
            "assertion.environment == 'production'",
            "assertion.owner_id == 'team_7Gw5'".to_owned(),
        ),
        (
            "https://agent.buildkite.com",
            "assertion.cluster_name == 'default'",
            format!("assertion.cluster_id == '{UUID}'"),
        ),
        (
            "https://agent.buildkite.com",
            "assertion.pipeline_slug == 'app'",
            format!("assertion.sub == '{UUID}'"),
        ),
        (
            "https://oidc.circleci.com",
            "assertion['oidc.circleci.com/vcs-ref'] == 'refs/heads/main'",
            format!("assertion['oidc.circleci.com/org-id'] == '{UUID}'"),
        ),
        (
            "https://oidc.deno.com",
            "assertion.sub != ''",
            "assertion.sub == 'deployment:acme/app/production'".to_owned(),
        ),
        (
            "https://accounts.google.com",
            "assertion.email.endsWith('@appspot.gserviceaccount.com')",
            "assertion.sub == '1000001'".to_owned(),
        ),
    ] {
        assert_eq!(findings(&admitting(issuer, loose)), OPEN, "{loose}");
        assert_eq!(findings(&admitting(issuer, &pin)), NONE, "{pin}");
    }
}

#[test]
fn an_audience_pins_where_the_issuer_decides_it() {
    let with_audience = |issuer, audience: &str| {
        findings(
            &admitting(issuer, "")
                .with(|it| it["oidc"]["allowed_audiences"] = vec![audience].into()),
        )
    };
    assert_eq!(with_audience("https://api.pulumi.com/oidc", "gcp:acme"), ["note name-not-id"]);
    assert_eq!(with_audience("https://cognito-identity.amazonaws.com", "us-east-1:pool"), NONE);
    assert_eq!(with_audience("https://oidc.vercel.com", "https://vercel.com/acme"), OPEN);
}

#[test]
fn a_part_of_a_subject_of_unknown_form_is_not_judged() {
    let example =
        admitting("https://oidc.deno.com", "assertion.sub.startsWith('deployment:acme/')");
    assert_eq!(findings(&example), ["warning unknown"]);
}

#[test]
fn an_issuer_without_a_table_is_assumed_to_be_private() {
    let is_assumed = |issuer: &str, condition| {
        let report = admitting(issuer, condition).run(&["check", "--format", "json"]).json();
        report["assumptions"].to_string().contains(&format!("`{issuer}` gives tokens only to you"))
    };
    assert!(is_assumed("https://id.acme.example", "assertion.stage == 'production'"));
    assert!(is_assumed("https://gitlab.acme.example", ""));
    assert!(!is_assumed("https://gitlab.acme.example", "assertion.namespace_id == '1'"));
    assert!(!is_assumed(GITHUB, OWNER));
}

#[test]
fn only_a_whole_name_is_the_authors_own() {
    let named = ["note name-not-id"];
    for (condition, expected) in [
        ("'acme,acme-labs'.contains(assertion.repository_owner)", &OPEN[..]),
        ("',acme,acme-labs,'.contains(',' + assertion.repository_owner + ',')", &named),
        ("assertion.repository in ['app', 'web'].map(name, 'acme/' + name)", &named),
        ("assertion.repository.substring(0, 5) == 'acme/'", &named),
        ("assertion.repository.substring(0, 4) == 'acme'", &OPEN),
        ("assertion.repository_owner.matches('^acme.$')", &OPEN),
        ("int(assertion.repository_owner_id) == 1000001", &NONE),
        ("int(assertion.repository_owner_id) <= 1000001", &OPEN),
    ] {
        assert_eq!(findings(&admitting(GITHUB, condition)), expected, "{condition}");
    }
    // A stranger's custom property can put this text into `sub`.
    assert_eq!(findings(&admitting(GITHUB, "assertion.sub.contains('repo:acme/')"))[..1], OPEN);
    let member = |mapping: &str, value: &str| {
        let example = Example::github("assertion.ref != ''", &[&format!("attribute.key/{value}")]);
        findings(&example.map("attribute.key", mapping)).remove(0)
    };
    let dashed = "assertion.repository.replace('/', '-')";
    assert_eq!(member("'gh-' + assertion.repository_owner", "gh-acme"), "warning open-issuer");
    assert_eq!(member(dashed, "acme-app"), "warning open-issuer");
    assert_eq!(member(dashed, "acme-labs-app"), "error open-issuer");
}

#[test]
fn an_id_is_the_authors_at_one_issuer_only() {
    let mut example = Example::github(OWNER, &["attribute.repository_id/2000002"]).provider(
        "second",
        GITLAB,
        "assertion.ref_protected == 'true'",
    );
    example.providers()["second"]["attribute_mapping"]["attribute.repository_id"] =
        "assertion.project_id".into();
    assert_eq!(findings(&example)[0], "error open-issuer");
}

#[test]
fn documented_forms_of_sub_are_reached() {
    let spacelift = "https://acme.app.spacelift.io";
    for (issuer, condition, subject) in [
        (GITHUB, OWNER, "repo_property_tier:prod"),
        (GITHUB, OWNER, "environment:production"),
        (GITHUB, OWNER, "repository_id:2:ref_protected:true:base_ref:main"),
        (GITLAB, "assertion.namespace_id == '1'", "job_project_id:2:ref_type:branch:ref:main"),
        (
            spacelift,
            "",
            "space:prod-01:space_path:/root/prod:stack:network:run_type:TRACKED:scope:write",
        ),
    ] {
        let example = Example::new(issuer, condition, &[&format!("subject/{subject}")]);
        let who = example.run(&["who", "--service-account", ACCOUNT, "--format", "json"]);
        assert_eq!(who.code, Some(0), "{subject}");
        assert!(who.stdout.contains(&format!("\"sub\": \"{subject}\"")), "{subject}");
    }
}

#[test]
fn a_form_of_sub_that_a_table_lacks_is_not_called_impossible() {
    let spacelift = "https://acme.app.spacelift.io";
    for example in [
        Example::new(spacelift, "", &["subject/prod-01/network"]),
        admitting(spacelift, "assertion.sub in ['prod-01/network']"),
    ] {
        assert!(!findings(&example).contains(&"error never-matches".to_owned()));
        assert_eq!(example.run(&["who"]).code, Some(3));
    }
    let slip = Example::new(GITHUB, OWNER, &["subject/repo:acme/app:refs/heads/main"]);
    assert_eq!(findings(&slip), ["error never-matches"]);
}

#[test]
fn what_google_may_accept_all_the_same_is_not_nobody() {
    let flag =
        |test: &str| Example::github(OWNER, &["attribute.ok/true"]).map("attribute.ok", test);
    let broken = |member| Example::github("assertion.ref.isProtected()", &[member]);
    for (old, new) in [
        (flag("assertion.ref == 'refs/heads/main'"), flag("assertion.ref != ''")),
        (broken("attribute.repository_id/2"), broken("*")),
    ] {
        let sandbox = federant_testkit::sandbox!();
        old.write(&sandbox, "old.yaml");
        new.write(&sandbox, "new.yaml");
        assert_eq!(sandbox.run(&["diff", "old.yaml", "new.yaml"]).code, Some(3));
        assert_eq!(old.run(&["who"]).code, Some(3));
    }
    assert_eq!(findings(&flag("assertion.ref != ''")), ["warning invalid-expression"]);
    assert_eq!(findings(&broken("attribute.repository_id/2")), ["error invalid-expression"]);
}
