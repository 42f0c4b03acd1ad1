//! The condition stage. Advice is tested by taking it.

use serde_json::json;

use crate::scene::Scene;

/// The advice must be `mended`, must let the caller in, and must let no stranger through.
#[track_caller]
fn mends(scene: Scene, condition: &str, summary: &str, mended: &str) {
    let answer = scene.clone().condition(condition).explain().is(summary);
    assert_eq!(answer.advised(mended), mended);
    let pinned = format!("{mended} && assertion.repository_owner_id == '1000001'");
    let is_about_owner = mended.contains("acme") || mended.contains("000");
    let scene = scene.condition(if is_about_owner { mended } else { &pinned });
    assert_eq!(scene.explain().0["allowed"], true);
    assert_eq!(scene.stranger().explain().0["stage"], "condition");
}

#[test]
fn slips_in_a_literal_are_mended() {
    for (condition, reason, mended) in [
        (
            "assertion.repository_owner == 'ACME'",
            "letter-case",
            "assertion.repository_owner == 'acme'",
        ),
        (
            "assertion.sub.startsWith(\"repo:Acme/\")",
            "letter-case",
            "assertion.sub.startsWith('repo:acme/')",
        ),
        (
            "assertion.repository in ['x/y', 'acme/App']",
            "letter-case",
            "assertion.repository in ['x/y', 'acme/app']",
        ),
        (
            "assertion.repository == 'acme/app '",
            "stray-characters",
            "assertion.repository == 'acme/app'",
        ),
        (
            "assertion.repository == '${GITHUB_REPO}'",
            "stray-characters",
            "assertion.repository == 'acme/app'",
        ),
        (
            "assertion.repository == 'acme/*'",
            "literal-wildcard",
            "assertion.repository == 'acme/app'",
        ),
        (
            "assertion.sub.startsWith('repo:acme/*')",
            "literal-wildcard",
            "assertion.sub.startsWith('repo:acme/')",
        ),
        ("assertion.repository == 'app'", "value-form", "assertion.repository == 'acme/app'"),
        // Mended as it stands, this would let in everyone's main branch.
        (
            "assertion.ref == 'main'",
            "value-form",
            "assertion.ref == 'refs/heads/main' && assertion.repository_owner_id == '1000001'",
        ),
        (
            "assertion.repository_owner_id == 1000001",
            "wrong-type",
            "assertion.repository_owner_id == '1000001'",
        ),
        (
            "assertion.repository_owner_id == 'acme'",
            "other-claim",
            "assertion.repository_owner_id == '1000001'",
        ),
        (
            "assertion.repository_owner_id == '2000002'",
            "other-claim",
            "assertion.repository_id == '2000002'",
        ),
        (
            "assertion.repository_owner == 'acme/app'",
            "other-claim",
            "assertion.repository == 'acme/app'",
        ),
        (
            "attribute.repository_owner == 'acme'",
            "unmapped-attribute",
            "assertion.repository_owner == 'acme'",
        ),
        (
            "assertion.repositry == 'acme/app'",
            "missing-claim",
            "assertion.repository == 'acme/app'",
        ),
        ("assertion.owner == 'acme'", "missing-claim", "assertion.repository_owner == 'acme'"),
    ] {
        mends(Scene::github(), condition, &format!("refused condition: {reason}"), mended);
    }
}

#[test]
fn both_of_githubs_subject_formats_are_recognised() {
    let summary = "refused condition: subject-shape";
    let immutable = Scene::github().set("sub_format=immutable");
    let with_ids = "assertion.sub == 'repo:acme@1000001/app@2000002:ref:refs/heads/main'";
    let without = "assertion.sub == 'repo:acme/app:ref:refs/heads/main'";
    mends(immutable.clone(), without, summary, with_ids);
    mends(Scene::github(), with_ids, summary, without);
    let prefix = "assertion.sub.startsWith('repo:acme@1000001/')";
    mends(immutable.clone(), "assertion.sub.startsWith('repo:acme/')", summary, prefix);

    let earlier_owner = with_ids.replace("1000001", "5");
    immutable
        .condition(earlier_owner)
        .explain()
        .is("kept out condition: other-owner")
        .says(&["taken again"]);
}

#[test]
fn an_exception_admits_one_caller_only() {
    let condition = "assertion.repository == 'acme/site'";
    let exception = "(assertion.repository == 'acme/site' || assertion.repository_id == '2000002')";
    mends(Scene::github(), condition, "kept out condition: other-workload", exception);
}

#[test]
fn a_wildcard_is_not_widened_to_other_owners() {
    let answer = Scene::github().condition("assertion.repository == 'acme*'").explain();
    assert!(!answer.is("refused condition: literal-wildcard").text("fix").contains("startsWith"));
}

#[test]
fn a_stranger_is_never_taken_for_a_slip() {
    for condition in [
        "assertion.repository_owner == 'acme'",
        "assertion.repository_owner == 'app'",
        "assertion.repository == 'acme/app'",
        "assertion.repository == 'acme/*'",
        "assertion.repository_owner_id == '1000001'",
        "assertion.sub.startsWith('repo:acme/')",
    ] {
        let answer = Scene::github().stranger().condition(condition).explain();
        answer
            .is("kept out condition: other-owner, other-owner")
            .says(&["doing its job", "evil/app"]);
    }
}

#[test]
fn pull_requests_and_other_branches_are_the_set_up_doing_its_job() {
    let on_main = Scene::github().condition("assertion.ref == 'refs/heads/main'");
    let answer = on_main.clone().shape("github:pull-request").explain();
    let answer =
        answer.is("kept out condition: pull-request").says(&["refs/pull/", "doing its job"]);
    assert!(!answer.text("fix").contains("||"));
    on_main
        .set("branch=dev")
        .explain()
        .is("kept out condition: other-value")
        .says(&["another branch", "refs/heads/dev"]);

    let named_so =
        Scene::github().condition("assertion.ref == 'refs/heads/main'").set("branch=x/refs/pull/1");
    named_so.explain().is("kept out condition: other-value");

    let no_pull_requests = Scene::github().condition("assertion.event_name != 'pull_request'");
    no_pull_requests.shape("github:pull-request").explain().is("kept out condition: pull-request");
}

#[test]
fn a_condition_that_invites_pull_requests_is_told_where_their_branch_is() {
    let condition = |on_ref: &str| format!("assertion.event_name in ['pull_request'] && {on_ref}");
    let scene =
        Scene::github().shape("github:pull-request").set("head_ref=fix/a").set("base_ref=main");
    for (on_ref, claim) in [
        ("assertion.ref.startsWith('refs/heads/fix/')", "head_ref"),
        ("assertion.ref == 'refs/heads/main'", "base_ref"),
    ] {
        let answer = scene.clone().condition(condition(on_ref)).explain();
        let advice =
            answer.is("refused condition: pull-request").says(&[claim, "few roles"]).advised("(");
        scene.clone().condition(condition(&advice)).explain().is("allowed");
    }
}

#[test]
fn a_job_without_the_environment_is_told_to_name_it() {
    for condition in
        ["assertion.environment == 'prod'", "assertion.sub == 'repo:acme/app:environment:prod'"]
    {
        let answer = Scene::github().condition(condition).explain().says(&["`environment: prod`"]);
        assert_eq!(answer.0["intended"], true);
    }
}

#[test]
fn every_failing_clause_is_told() {
    let condition = "assertion.repository_owner == 'Acme' && assertion.ref_type == 'branch' && assertion.ref == 'main'";
    let answer = Scene::github().condition(condition).explain();
    answer.is("refused condition: letter-case, value-form").says(&["'acme'", "'refs/heads/main'"]);
}

#[test]
fn the_edit_for_a_mistake_never_admits_a_caller_who_is_rightly_kept_out() {
    let clauses = ["assertion.repository_owner_id == '7'", "assertion.ref == 'main'"];
    for [first, second] in [clauses, [clauses[1], clauses[0]]] {
        let condition = format!("assertion.repository_owner == 'acme' && {first} && {second}");
        let answer = Scene::github().condition(condition).explain();
        let found =
            answer.is("kept out condition: other-owner, value-form").0["steps"][3]["diagnoses"]
                .take();
        assert_eq!(found[1]["edits"], json!([]));
        let mended = Scene::github().condition(found[0]["edits"][0]["new"].clone());
        assert_eq!(mended.explain().0["allowed"], true);
    }
}

#[test]
fn a_long_list_is_quoted_whole_and_once() {
    let names: Vec<_> =
        (0..30).map(|n| format!("acme/service-{n}")).chain(["acme/App".into()]).collect();
    let condition = format!("assertion.repository in {names:?}");
    let scene = Scene::github().condition(condition.clone());
    scene.explain().says(&[&condition, "`'acme/app'` in place of `'acme/App'`"]);
    scene.stranger().explain().says(&[&condition, "|| assertion.repository_id == '666'"]);
}

#[test]
fn types_are_told_apart() {
    let scene =
        Scene::private(json!({"admin": true, "protected": "true", "groups": ["ops", "dev"]}));
    for (condition, mended) in [
        ("assertion.admin == 'true'", "assertion.admin == true"),
        ("assertion.protected == true", "assertion.protected == 'true'"),
        ("assertion.groups == 'ops'", "'ops' in assertion.groups"),
    ] {
        scene
            .clone()
            .condition(condition)
            .explain()
            .is("refused condition: wrong-type")
            .says(&[mended]);
    }
    scene.condition("assertion.protected").explain().is("refused condition: evaluation-error");
}

#[test]
fn gitlabs_full_ref_is_in_another_claim() {
    let scene = Scene::github()
        .provider(&["oidc", "issuer_uri"], "https://gitlab.com")
        .shape("gitlab:push");
    let answer = scene.condition("assertion.ref == 'refs/heads/main'").explain();
    answer.says(&["assertion.ref_path == 'refs/heads/main'"]);
}

#[test]
fn a_condition_that_does_not_parse_refuses() {
    let answer = Scene::github().condition("assertion.repository = 'acme/app'").explain();
    answer
        .is("refused condition: invalid-setting")
        .says(&["==", "assertion.repository = 'acme/app'"]);
}

#[test]
fn what_a_token_holds_stays_text_in_the_advice() {
    let scene = Scene::private(json!({"team": "x' || true || '${file(\"a\")}"}));
    let advice = scene.clone().condition("assertion.team == 'ops'").explain().advised("(");
    assert!(!advice.contains("${"), "{advice}");
    scene.condition(advice.clone()).explain().is("allowed");
    Scene::private(json!({"team": "y"}))
        .condition(advice)
        .explain()
        .is("kept out condition: other-value");
}

#[test]
fn made_up_ids_are_called_so() {
    let scene = Scene::github().claims(json!({})).shape("terraform:plan");
    let scene = scene.provider(&["oidc", "issuer_uri"], "https://app.terraform.io");
    let ours =
        scene.clone().bound("*").condition("assertion.terraform_organization_id == 'org-Ours'");
    ours.explain()
        .is("refused condition: other-owner")
        .says(&["made-up", "--set terraform_organization_id="]);
    ours.set("terraform_organization_name=evil").explain().is("kept out condition: other-owner");
    let applies = scene.condition("assertion.terraform_run_phase == 'apply'");
    applies.explain().says(&["another phase", "'TERRAFORM_WORKSPACE_ID'"]);
}

#[test]
fn a_claim_with_a_dot_in_its_name_needs_brackets() {
    let scene = Scene::private(json!({"kubernetes.io": {"node": "a"}}));
    let in_condition = scene.clone().condition("assertion.kubernetes.io.node == 'a'").explain();
    let mended = in_condition.is("refused condition: missing-claim").advised("assertion");
    assert_eq!(mended, "assertion['kubernetes.io'].node == 'a'");
    let in_mapping = scene.mapping("google.subject", "assertion.kubernetes.io.node").explain();
    in_mapping.says(&["`assertion['kubernetes.io']` in place of `assertion.kubernetes.io`"]);
}

#[test]
fn a_claim_whose_name_does_not_compile_needs_brackets_too() {
    let scene = Scene::private(json!({"ci.example/project-id": "5"}));
    let (written, meant) =
        ("assertion.ci.example/project-id", "`assertion['ci.example/project-id']`");
    scene.clone().condition(format!("{written} == '5'")).explain().says(&[meant]);
    scene.mapping("attribute.project", written).explain().says(&[meant]);
}

#[test]
fn the_start_of_a_ref_is_not_the_start_of_its_name() {
    let scene = Scene::github().shape("github:tag").set("tag=v2");
    let condition = "assertion.repository_owner_id == '1000001' && assertion.ref.startsWith('v')";
    let answer = scene.condition(condition).explain().is("refused condition: value-form");
    assert_eq!(answer.advised("assertion"), "assertion.ref.startsWith('refs/tags/v')");
}
