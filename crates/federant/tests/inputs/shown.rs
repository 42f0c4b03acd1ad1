//! Plans and states.

use federant_testkit::repository;
use serde_json::json;

use crate::*;

fn fixture(path: &str) -> String {
    repository("crates/federant/tests/fixtures").join(path).display().to_string()
}

fn json_of(path: &str) -> Value {
    serde_json::from_str(&std::fs::read_to_string(fixture(path)).unwrap()).unwrap()
}

/// The lines of an export, but for their order and the unique ids that only a state has.
fn lines(ran: &Ran) -> Vec<&str> {
    let mut lines: Vec<_> =
        ran.success().lines().filter(|line| !line.contains("unique_id")).collect();
    lines.sort_unstable();
    lines
}

#[test]
fn source_gives_what_the_real_provider_put_in_the_state() {
    let sandbox = sandbox!();
    let source = sandbox.run(&[
        "export",
        &fixture("samples/terraform/main.tf"),
        "--project-number=demo-project=123456789012",
    ]);
    let state = sandbox.run(&["export", &fixture("samples/terraform/state.json")]);
    assert_eq!(lines(&source), lines(&state));
    assert_eq!(repositories(&state), ["example-org/app"]);
}

#[test]
fn a_plans_unknown_names_are_recovered_through_modules_and_instances() {
    let sandbox = sandbox!();
    let [source, plan] = ["plan", "plan/plan.json"]
        .map(|input| export(&sandbox, &[&fixture(input), "--include-sensitive"]));
    assert_eq!(lines(&source), lines(&plan));
    assert_has(
        &plan,
        "deploy-web@acme-prod.iam.gserviceaccount.com:\n    bindings:\n      - role: roles/iam.workloadIdentityUser\n        members:\n          - principalSet://iam.googleapis.com/projects/123456789012/locations/global/workloadIdentityPools/pipelines/attribute.repository/acme/web\n",
    );
}

#[test]
fn a_member_that_a_plan_does_not_know_is_unknown() {
    let ran = sandbox!().run(&[
        "export",
        &fixture("samples/terraform/plan.json"),
        "--project-number=demo-project=123456789012",
    ]);
    assert_fails(
        &ran,
        3,
        &["does not know `google_service_account_iam_member.github.member`", "plan.json:542:"],
    );
    assert_eq!(ran.stderr.matches("error:").count(), 1, "{ran}");
}

#[test]
fn what_a_plan_marks_as_sensitive_is_hidden() {
    let answer = explain(&sandbox!(), "acme/api", &[&fixture("plan/plan.json")]).to_string();
    assert_has(&answer, "(sensitive)");
    assert!(!answer.contains("7654321"), "{answer}");
}

#[test]
fn a_plan_keeps_what_it_leaves_alone_and_drops_what_it_deletes() {
    let (sandbox, state) = (sandbox!(), json_of("samples/terraform/state.json"));
    let plan = |changes: Value| {
        let plan = json!({"format_version": "1.2", "planned_values": {"root_module": {}}, "prior_state": state, "resource_changes": changes});
        Ran::with_input(&mut sandbox.federant(&["export", "-"]), &plan.to_string())
    };
    assert_eq!(repositories(&plan(json!([]))), ["example-org/app"]);
    let delete = json!([{"address": "google_service_account_iam_member.github", "change": {"actions": ["delete"]}}]);
    assert_eq!(repositories(&plan(delete)), [""; 0]);
}

#[test]
fn a_state_file_reads_like_its_shown_form() {
    let shown = json_of("samples/terraform/state.json");
    let resources = shown["values"]["root_module"]["resources"].as_array().unwrap().iter().map(|it| {
        json!({"mode": "managed", "type": it["type"], "name": it["name"], "instances": [{"attributes": it["values"]}]})
    });
    let sandbox = sandbox!();
    let state = json!({"version": 4, "lineage": "0", "resources": resources.collect::<Vec<_>>()});
    sandbox.write("terraform.tfstate", state.to_string());
    let shown = sandbox.run(&["export", &fixture("samples/terraform/state.json")]);
    assert_eq!(lines(&sandbox.run(&["export", "terraform.tfstate"])), lines(&shown));
}

#[test]
fn a_failed_plan_and_a_contradicted_number_are_refused() {
    let sandbox = sandbox!();
    sandbox.write("plan.json", r#"{"format_version": "1.2", "errored": true}"#);
    assert_fails(&export(&sandbox, &["plan.json"]), 2, &["could not finish this plan"]);
    let ran = sandbox.run(&[
        "export",
        &fixture("samples/terraform/state.json"),
        "--project-number=demo-project=5",
    ]);
    assert_fails(&ran, 2, &["has the number 123456789012 here, but 5"]);
}
