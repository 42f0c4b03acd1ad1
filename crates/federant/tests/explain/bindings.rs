//! The binding stage. Advice is tested by taking it.

use serde_json::{Value, json};

use crate::scene::{ACCOUNT, POOL, Scene, USER, member};

const SUBJECT: &str = "subject/repo:acme/app:ref:refs/heads/main";
const REPOSITORY: &str = "attribute.repository/acme/app";

/// The advice must be the member for `selector`, and must let the caller in.
#[track_caller]
fn mends(scene: Scene, written: &str, reason: &str, selector: &str) -> Scene {
    let answer = scene.clone().binding("members", [written]).explain();
    let answer = answer.is(&format!("refused binding: {reason}")).says(&[written]);
    assert_eq!(answer.advised("principal"), member(selector));
    let mended = scene.bound(selector);
    assert_eq!(mended.explain().0["allowed"], true);
    mended
}

/// With no condition, the member is all that keeps strangers out.
fn unguarded() -> Scene {
    Scene::github().condition(Value::Null).mapping("attribute.ref", "assertion.ref")
}

#[test]
fn slips_in_a_value_are_mended() {
    for (selector, reason, mended) in [
        ("attribute.repository/Acme/App", "letter-case", REPOSITORY),
        ("attribute.repository/acme/*", "literal-wildcard", REPOSITORY),
        ("attribute.repository/*", "literal-wildcard", REPOSITORY),
        ("attribute.repository/app", "value-form", REPOSITORY),
        ("attribute.repository/acme", "value-form", REPOSITORY),
        ("attribute.repository/github.com/acme/app", "value-form", REPOSITORY),
        ("attribute.repository/acme%2Fapp", "stray-characters", REPOSITORY),
        ("attribute.repository/2000002", "other-claim", REPOSITORY),
        ("subject/acme/app", "other-claim", REPOSITORY),
        ("attribute.repo/acme/app", "other-claim", REPOSITORY),
        ("subject/repo:acme/app", "value-form", SUBJECT),
        ("subject/repo:acme/app:*", "literal-wildcard", SUBJECT),
        (
            "attribute.repository/acme/app/attribute.ref/refs/heads/main",
            "chained-attributes",
            SUBJECT,
        ),
        // Mending these as they stand would admit every repository there is.
        ("attribute.ref/main", "value-form", SUBJECT),
        ("attribute.ref_type/branch", "unmapped-attribute", SUBJECT),
    ] {
        let mended = mends(unguarded(), &member(selector), reason, mended);
        mended.stranger().explain().is("kept out binding: other-owner");
    }
}

#[test]
fn slips_in_the_form_are_mended() {
    let (right, whole_pool) = (member(REPOSITORY), member("*"));
    for (written, reason, mended) in [
        (right.replace("123456789012", "acme-prod"), "project-id", REPOSITORY),
        (right.replace("123456789012", "42"), "project-number", REPOSITORY),
        (right.replace("/pool/", "/pool-old/"), "no-such-pool", REPOSITORY),
        (right.replace("/pool/", "/pool/providers/main/"), "malformed-member", REPOSITORY),
        (right.replace(POOL, "pool"), "malformed-member", REPOSITORY),
        (right.replace("principalSet:", "principal:"), "malformed-member", REPOSITORY),
        (right.replace("principalSet:", "principalset:"), "malformed-member", REPOSITORY),
        (format!("serviceAccount:{right}"), "malformed-member", REPOSITORY),
        (member(SUBJECT).replace("principal:", "principalSet:"), "malformed-member", SUBJECT),
        (member("attribute.repository=acme"), "malformed-member", SUBJECT),
        (whole_pool.replace("principalSet:", "principal:"), "malformed-member", SUBJECT),
        (whole_pool.replace("123456789012", "acme-prod"), "project-id", SUBJECT),
        (
            right.replace("123456789012", "acme-prod").replace("acme/", "ACME/"),
            "letter-case",
            REPOSITORY,
        ),
    ] {
        let mended = mends(unguarded(), &written, reason, mended);
        mended.stranger().explain().is("kept out binding: other-owner");
    }
}

#[test]
fn a_mapping_from_the_wrong_claim_does_not_widen_the_member() {
    let scene = Scene::github().mapping("attribute.repository", "assertion.repository_owner");
    let mended = mends(scene.clone(), &member(REPOSITORY), "other-claim", SUBJECT);
    mended.set("repository=acme/site").explain().is("kept out binding: other-workload");
    scene.explain().says(&["mapped from `assertion.repository_owner`"]);

    let scene =
        Scene::github().mapping("attribute.repository", "assertion.sub.extract('repos:{r}:')");
    scene.explain().is("refused binding: no-value").says(&["repos:{r}:"]);
    Scene::private(json!({"oid": "5c1e"}))
        .bound("subject/5c1e")
        .explain()
        .says(&["`assertion.oid`"]);
}

#[test]
fn providers_that_can_pose_as_each_other_are_pointed_out() {
    let beside = |issuer: &str, key: &str, expression: &str| {
        let provider = json!({"oidc": {"issuer_uri": issuer}, "attribute_mapping": {"google.subject": "assertion.sub"}});
        let scene = Scene::github().pools(&["pool", "providers", "other"], provider);
        scene.pools(&["pool", "providers", "other", "attribute_mapping", key], expression)
    };
    let gitlab = beside("https://gitlab.com", "attribute.repository", "assertion.project_path");
    gitlab.explain().is("allowed: subject-collision, name-not-id").says(&["other"]);
    gitlab.bound(SUBJECT).explain().is("allowed");
    let own =
        |expression| beside("https://id.acme.example", "google.subject", expression).bound(SUBJECT);
    own("assertion.sub").explain().is("allowed: subject-collision");
    own("'own:' + assertion.sub").explain().is("allowed");
}

#[test]
fn a_changed_subject_is_recognised() {
    let immutable = "subject/repo:acme@1000001/app@2000002:ref:refs/heads/main";
    mends(
        Scene::github().set("sub_format=immutable"),
        &member(SUBJECT),
        "subject-shape",
        immutable,
    );
    let in_environment = Scene::github().shape("github:environment").set("environment=prod");
    mends(
        in_environment,
        &member(SUBJECT),
        "subject-shape",
        "subject/repo:acme/app:environment:prod",
    );
}

#[test]
fn a_pull_request_is_not_offered_the_account() {
    for scene in [
        Scene::github().shape("github:pull-request"),
        Scene::github().shape("github:pull-request").set("environment=prod"),
    ] {
        let answer = scene.bound(SUBJECT).explain().is("kept out binding: pull-request");
        assert!(!answer.text("fix").contains("principal"));
    }
}

#[test]
fn aws_members_name_the_role_without_its_session() {
    let role = "attribute.aws_role/arn:aws:sts::111122223333:assumed-role/ci";
    for written in [
        "attribute.aws_role/ci",
        "attribute.aws_role/arn:aws:iam::111122223333:role/ci",
        "subject/arn:aws:iam::111122223333:role/ci",
    ] {
        mends(Scene::aws(), &member(written), "value-form", role);
    }
    mends(
        Scene::aws(),
        &member("subject/arn:aws:sts::111122223333:assumed-role/ci"),
        "other-claim",
        role,
    );

    let own_mapping = Scene::aws().mapping("google.subject", "assertion.arn");
    let answer = own_mapping.explain().is("refused binding: unmapped-attribute").says(&["default"]);
    own_mapping
        .mapping("attribute.aws_role", &answer.advised("assertion.arn"))
        .explain()
        .is("allowed");

    let role = "arn:aws-us-gov:sts::111122223333:assumed-role/ci";
    let claims =
        json!({"arn": format!("{role}/i-42"), "account": "111122223333", "userid": "AROA1:i-42"});
    let scene = Scene::aws().mapping("google.subject", "assertion.arn").claims(claims);
    let scene = scene.bound(&format!("attribute.aws_role/{role}"));
    let expression = scene.explain().advised("assertion.arn");
    scene.mapping("attribute.aws_role", &expression).explain().is("allowed");
}

#[test]
fn an_unmapped_attribute_is_traced_to_its_claim() {
    let scene = Scene::private(json!({"kubernetes.io": {"namespace": "pay"}, "teams": ["ops"]}));
    for (selector, key) in
        [("attribute.namespace/pay", "attribute.namespace"), ("group/ops", "google.groups")]
    {
        let scene = scene.clone().bound(selector);
        let answer = scene.explain().is("refused binding: unmapped-attribute").says(&[key]);
        scene.mapping(key, &answer.advised("assertion")).explain().is("allowed");
    }
    let misspelt = Scene::github().mapping("attribute.repository", "assertion.repositroy");
    misspelt.explain().is("refused binding: missing-claim").says(&["write `assertion.repository`"]);
}

#[test]
fn chained_attributes_keep_their_authors_values() {
    let scene = unguarded().bound("attribute.repository/acme/app/attribute.ref/refs/heads/main");
    let answer =
        scene.clone().set("branch=dev").explain().is("refused binding: chained-attributes");
    let mended = scene.mapping(&answer.advised("attribute."), &answer.advised("assertion."));
    let mended = mended.binding("members", [answer.advised("principal")]);
    assert_eq!(mended.explain().0["allowed"], true);
    assert_eq!(mended.set("branch=dev").explain().0["allowed"], false);
}

#[test]
fn the_role_must_hold_the_permission() {
    for role in [
        "roles/iam.serviceAccountUser",
        "roles/owner",
        "roles/iam.serviceAccountOpenIdTokenCreator",
        "iam.workloadIdentityUser",
    ] {
        Scene::github()
            .binding("role", role)
            .explain()
            .is("refused binding: wrong-role")
            .says(&[role, USER]);
    }
    let signing = Scene::github().and(&["--for", "sign-blob"]).explain();
    signing
        .is("refused binding: wrong-role")
        .says(&["signBlob", "roles/iam.serviceAccountTokenCreator"]);

    let whole_pool = Scene::github().bound("*").binding("role", "roles/viewer").explain();
    assert_eq!(whole_pool.advised("principal"), member(SUBJECT));

    let both =
        Scene::github().bound("attribute.repository/Acme/app").binding("role", "roles/viewer");
    both.explain().is("refused binding: letter-case, wrong-role");
}

#[test]
fn a_member_that_names_nobody_is_not_mended_for_a_stranger_unasked() {
    let stranger = || unguarded().stranger();
    stranger()
        .bound("attribute.repository/app")
        .explain()
        .says(&["Check first that the caller is yours"]);
    stranger()
        .bound("*")
        .binding("role", "roles/viewer")
        .explain()
        .says(&["If this caller is meant to get in"]);
    stranger()
        .binding("members", [member("*").replace("Set:", ":")])
        .explain()
        .says(&["If this caller is meant to get in"]);
}

#[test]
fn a_fix_that_would_open_the_way_for_strangers_says_so() {
    let answer = unguarded().bound("*").provider(&["disabled"], true).explain();
    answer
        .is("refused provider: disabled, open-issuer")
        .says(&["`assertion.repository_owner_id == "]);
}

#[test]
fn custom_roles_count_by_what_they_hold() {
    let role = "projects/acme-prod/roles/minter";
    let scene = Scene::github().binding("role", role);
    let holding =
        |permission: &str| scene.clone().with(&["custom_roles", role, "permissions"], [permission]);
    holding("iam.serviceAccounts.getAccessToken").explain().is("allowed");
    holding("iam.serviceAccounts.actAs").explain().is("refused binding: wrong-role");
    scene.explain().is("unknown binding: undeclared-role").says(&[role]);
    scene.set("repository=acme/site").explain().is("kept out binding: other-workload");
}

#[test]
fn conditions_on_bindings() {
    let under =
        |expression: &str| Scene::github().binding("condition", json!({"expression": expression}));
    let until = under("request.time < timestamp('2026-01-01T00:00:00Z')");
    until
        .clone()
        .and(&["--at", "2025-12-31"])
        .explain()
        .is("allowed")
        .says(&["while `request.time"]);
    until
        .and(&["--at", "2026-01-02"])
        .explain()
        .is("kept out binding: iam-condition")
        .says(&["2026-01-02T00:00:00Z", "2026-01-01"]);
    for claims in
        ["assertion.ref == 'refs/heads/main'", "request.auth.claims.ref == 'refs/heads/main'"]
    {
        under(claims)
            .explain()
            .is("refused binding: iam-condition")
            .says(&[claims, "attribute_condition"]);
    }
    under("resource.name.endsWith('deployer')").explain().is("refused binding: iam-condition");
    under("resource.matchTag('1/env', 'prod')").explain().is("unknown binding: iam-condition");
}

#[test]
fn the_nearest_of_many_members_is_chosen() {
    let members = ["other/app", "acme/site", "acme/apps", "acme/docs"]
        .map(|it| member(&format!("attribute.repository/{it}")));
    let answer = Scene::github().binding("members", members).explain();
    answer
        .is("kept out binding: other-workload")
        .says(&["where `acme/apps` is expected", "`acme/site`"]);
}

#[test]
fn a_binding_on_another_account_is_pointed_out() {
    let other = "builder@acme-prod.iam.gserviceaccount.com";
    let scene = Scene::github()
        .with(&["service_accounts", other], json!({}))
        .wanting(&["--service-account", other]);
    scene.explain().is("refused binding: no-binding").says(&[ACCOUNT, USER, SUBJECT]);
}

#[test]
fn a_project_binding_admits_to_its_accounts() {
    let bindings = json!([{"role": USER, "members": [member(REPOSITORY)]}]);
    let scene = Scene::github()
        .bound("subject/other")
        .with(&["projects", "acme-prod", "bindings"], bindings);
    scene
        .explain()
        .is("allowed: unreviewed-access")
        .says(&["on the project `acme-prod`", REPOSITORY]);
}

#[test]
fn a_disabled_account_does_not_hide_a_bad_member() {
    let scene = Scene::github().with(&["service_accounts", ACCOUNT, "disabled"], true);
    scene.explain().is("refused binding: disabled");
    scene.bound("attribute.repository/app").explain().is("refused binding: disabled, value-form");
}

#[test]
fn an_undeclared_account_is_unknown_unless_it_is_a_slip() {
    let ask = |email: &str| Scene::github().wanting(&["--service-account", email]).explain();
    ask("builder@acme-prod.iam.gserviceaccount.com").is("unknown binding: undeclared-account");
    ask("deployer2@acme-prod.iam.gserviceaccount.com").is("unknown binding: undeclared-account");
    ask("deployer@acme-dev.iam.gserviceaccount.com")
        .is("unknown binding: undeclared-account")
        .says(&[ACCOUNT]);
    for slip in [
        "deployr@acme-prod.iam.gserviceaccount.com",
        "deployer",
        "deployer@123456789012.iam.gserviceaccount.com",
    ] {
        ask(slip).is("refused binding: no-such-account").says(&[slip, ACCOUNT]);
    }
    ask(&format!("projects/-/serviceAccounts/{ACCOUNT}")).is("allowed");
}

#[test]
fn a_chain_of_delegates_is_followed() {
    let (target, creator) =
        ("target@acme-prod.iam.gserviceaccount.com", "roles/iam.serviceAccountTokenCreator");
    let scene = Scene::github().wanting(&["--service-account", target, "--delegate", ACCOUNT]);
    let scene = scene.with(&["service_accounts", target], json!({}));
    scene.explain().is("refused binding: wrong-role").says(&["implicitDelegation"]);
    let scene = scene.binding("role", creator);
    scene.explain().is("refused binding: no-binding").says(&[target, ACCOUNT]);
    let link = json!([{"role": creator, "members": [format!("serviceAccount:{ACCOUNT}")]}]);
    scene
        .with(&["service_accounts", target, "bindings"], link)
        .explain()
        .is("allowed: unreviewed-access");
}

#[test]
fn an_allowed_request_shows_what_was_tested_and_what_is_loose() {
    let answer = Scene::github().explain().is("allowed");
    let answer = answer.says(&[
        "`repo:acme/app:ref:refs/heads/main`",
        &member(REPOSITORY),
        "repository_owner_id is `1000001`",
    ]);
    assert!(answer.0["outside_causes"].to_string().contains("iamcredentials.googleapis.com"));

    let warns = |scene: Scene, finding: &str| {
        let answer = scene.explain().0;
        let cautions = answer["steps"][4]["diagnoses"].as_array().unwrap();
        assert!(answer["allowed"] == true && cautions.iter().any(|it| it["reason"] == finding));
    };
    warns(unguarded(), "name-not-id");
    warns(unguarded().bound("*").stranger(), "open-issuer");
    warns(Scene::github().binding("members", [member(REPOSITORY), member("*")]), "whole-pool");
    warns(
        Scene::github().condition("assertion.sub.startsWith('repo:acme')").bound("*"),
        "open-issuer",
    );
}

#[test]
fn an_id_without_its_braces_is_a_slip() {
    let scene = Scene::private(json!({"sub": "{1f}:{2e}"}));
    mends(scene, &member("subject/1f:2e"), "value-form", "subject/{1f}:{2e}");
}

#[test]
fn a_misspelt_mapping_is_not_taken_for_a_member_of_someone_else() {
    let members = ["attribute.repository_id/7", REPOSITORY].map(member);
    let scene = Scene::github().mapping("attribute.repository_id", "assertion.repository_id");
    let scene =
        scene.mapping("attribute.repository", "assertion.repositry").binding("members", members);
    scene.explain().is("refused binding: missing-claim").says(&["write `assertion.repository`"]);
}

#[test]
fn a_value_that_terraform_would_expand_is_never_advised() {
    let expanded = "${file(\"a\")}";
    for claim in ["sub", "iss", "aud"] {
        let answer =
            Scene::private(json!({claim: format!("https://id.example/{expanded}")})).explain();
        assert!(answer.0["allowed"] == false && !answer.text("fix").contains("${"), "{}", answer.0);
    }
}
