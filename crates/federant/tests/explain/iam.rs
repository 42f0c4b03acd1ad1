//! What lies beyond one binding on one account: resources, inheritance, deny policies and GKE.

use federant_testkit::{Ran, sandbox};
use serde_json::json;

use crate::scene::{ACCOUNT, Answer, Scene};

const BASE: &str = r#"
provider "google" { project = "acme-prod" }
locals {
  ci       = "principalSet://iam.googleapis.com/${google_iam_workload_identity_pool.p.name}/attribute.repository/acme/octo-app"
  deployer = google_service_account.deployer.member
}
resource "google_iam_workload_identity_pool" "p" { workload_identity_pool_id = "pool" }
resource "google_iam_workload_identity_pool_provider" "p" {
  workload_identity_pool_id          = "pool"
  workload_identity_pool_provider_id = "main"
  attribute_mapping   = { "google.subject" = "assertion.sub", "attribute.repository" = "assertion.repository" }
  attribute_condition = "assertion.repository_owner_id == '1000001'"
  oidc { issuer_uri = "https://token.actions.githubusercontent.com" }
}
resource "google_service_account" "deployer" { account_id = "deployer" }
"#;

const USER: &str = "iam.workloadIdentityUser";
const ON_ACCOUNT: &str = "service_account_id = google_service_account.deployer.name";

fn grant(kind: &str, on: &str, role: &str, member: &str) -> String {
    let name = role.replace('.', "_");
    format!(
        "resource \"google_{kind}_iam_member\" \"{name}\" {{\n{on}\nrole = \"roles/{role}\"\nmember = {member}\n}}\n"
    )
}

#[track_caller]
fn explain(terraform: &str, arguments: &str) -> Answer {
    let sandbox = sandbox!();
    sandbox.write("main.tf", format!("{BASE}{terraform}"));
    let fixed = ["explain", ".", "--format", "json", "--service-account", ACCOUNT];
    Answer::of(&Ran::of(sandbox.federant(&fixed).args(arguments.split(' '))))
}

#[test]
fn a_request_is_followed_through_the_account_to_the_resource() {
    let viewer = json!([{"role": "roles/storage.objectViewer", "members": [format!("serviceAccount:{ACCOUNT}")]}]);
    let scene = Scene::github().with(&["projects", "acme-prod", "bindings"], viewer);
    let ask = |more: &str| scene.clone().and(&Vec::from_iter(more.split(' '))).explain();
    let project = "--resource projects/acme-prod";
    ask(&format!("{project} --permission storage.objects.get"))
        .is("allowed")
        .says(&["objectViewer"]);
    ask(&format!("{project} --permission storage.objects.delete"))
        .is("refused resource: wrong-role");
    ask(&format!("{project} --role roles/run.admin"))
        .is("refused resource: wrong-role")
        .says(&[ACCOUNT]);
    ask("--resource gs://assets").is("unknown resource: project-grant");
    ask("--resource projects/acme-dev/secrets/key").is("unknown resource: undeclared-resource");
}

#[test]
fn other_grants_than_the_usual_one_count() {
    let allows = |terraform: String| {
        let answer = explain(&terraform, "--as github:push");
        assert_eq!(answer.0["allowed"], true);
        answer.0["assumptions"].to_string().contains("federant serve")
    };
    assert!(allows(grant("service_account", ON_ACCOUNT, USER, "\"allUsers\"")));
    assert!(allows(grant("project", "project = \"acme-prod\"", "run.serviceAgent", "local.ci")));
    assert!(!allows(grant("project", "project = \"acme-prod\"", USER, "local.ci")));
}

#[test]
fn a_pod_is_judged_by_gkes_pool() {
    let pool = "iam.googleapis.com/projects/1/locations/global/workloadIdentityPools/acme-prod.svc.id.goog";
    let pod = "--as kubernetes:pod --set namespace=shop --set service_account=api";
    for member in [
        "serviceAccount:acme-prod.svc.id.goog[shop/api]".to_owned(),
        format!("principal://{pool}/subject/ns/shop/sa/api"),
        format!("principalSet://{pool}/namespace/shop"),
    ] {
        let terraform = grant("service_account", ON_ACCOUNT, USER, &format!("{member:?}"));
        explain(&terraform, pod).is("allowed");
        explain(&terraform, &pod.replace("shop", "pay")).is("kept out binding: other-owner");
        let elsewhere = format!("{pod} --provider acme-clusters.svc.id.goog");
        explain(&terraform, &elsewhere).is("refused binding: other-pool").says(&["acme-clusters"]);
    }
}

#[test]
fn advice_for_a_pod_names_a_malformed_member_and_asks_whose_a_new_cluster_is() {
    let pod = "--as kubernetes:pod --set namespace=shop --set service_account=api";
    let bound = |account: &str| {
        let member = format!("\"serviceAccount:acme-prod.svc.id.goog[{account}]\"");
        grant("service_account", ON_ACCOUNT, USER, &member)
    };
    let in_pool = |project: &str| format!("{pod} --provider {project}.svc.id.goog");
    let answer = explain(&bound("shop/*"), &in_pool("acme-prod"));
    answer.is("refused binding: malformed-member").says(&["no wildcard", "[shop/api]`"]);
    explain(&bound("shop/api"), &in_pool("evil")).says(&["`evil.svc.id.goog` are yours"]);
}

#[test]
fn a_made_up_token_says_which_variations_are_refused() {
    let subject = "replace(replace(local.ci, \"Set\", \"\"), \"attribute.repository/acme/octo-app\", \
                   \"subject/repo:acme/octo-app:ref:refs/heads/main\")";
    let answer = explain(&grant("service_account", ON_ACCOUNT, USER, subject), "--as github:push");
    let refused = answer.0["refused_variations"].to_string();
    for options in ["--as github:environment", "--set sub_format=immutable", "--set branch="] {
        assert!(refused.contains(options), "{refused}");
    }
    let by_repository = grant("service_account", ON_ACCOUNT, USER, "local.ci");
    assert!(explain(&by_repository, "--as github:push").0["refused_variations"].is_null());
}

#[test]
fn only_the_known_part_of_a_member_keeps_a_caller_out() {
    let member = "\"principal://iam.googleapis.com/${google_iam_workload_identity_pool.p.name}\
                  /subject/repo:${var.repo}:ref:refs/heads/main\"";
    let terraform = grant("service_account", ON_ACCOUNT, USER, member) + "variable \"repo\" {}";
    explain(&terraform, "--as github:push").is("unknown binding: unknown-value");
    let answer = explain(&terraform, "--as github:push --set branch=dev");
    answer.is("kept out binding: other-value").says(&["another branch"]);
}

#[test]
fn no_role_is_advised_for_an_account_that_a_stranger_can_take_over() {
    const OPEN_POOL: &str = r#"
resource "google_iam_workload_identity_pool" "open" { workload_identity_pool_id = "open" }
resource "google_iam_workload_identity_pool_provider" "open" {
  workload_identity_pool_id          = "open"
  workload_identity_pool_provider_id = "open"
  attribute_mapping   = { "google.subject" = "assertion.sub", "attribute.ref" = "assertion.ref" }
  attribute_condition = "assertion.ref_type == 'branch'"
  oidc { issuer_uri = "https://token.actions.githubusercontent.com" }
}
resource "google_service_account" "other" { account_id = "other" }
"#;
    let stranger = r#""principalSet://iam.googleapis.com/${google_iam_workload_identity_pool.open.name}/attribute.ref/refs/heads/main""#;
    let (on_other, other) = (
        "service_account_id = google_service_account.other.name",
        "google_service_account.other.member",
    );
    let project = "project = \"acme-prod\"";
    let advice = |more: &[String]| {
        let own = grant("service_account", ON_ACCOUNT, USER, "local.ci");
        let terraform = format!("{OPEN_POOL}{own}{}", more.concat());
        let question =
            "--provider main --as github:push --resource projects/acme-prod --role roles/run.admin";
        let answer = explain(&terraform, question);
        assert_eq!(answer.text("stage"), "resource");
        answer.text("fix").to_owned()
    };
    let as_other = grant("service_account", on_other, "iam.serviceAccountTokenCreator", stranger);
    for harmless in [vec![], vec![as_other.clone()]] {
        assert!(advice(&harmless).contains("grant `roles/run.admin`"), "{harmless:?}");
    }
    for way_in in [
        vec![grant("service_account", ON_ACCOUNT, "iam.serviceAccountKeyAdmin", stranger)],
        vec![grant("project", project, "iam.serviceAccountAdmin", stranger)],
        vec![as_other, grant("project", project, "editor", other)],
    ] {
        assert!(advice(&way_in).contains("could let strangers in"), "{way_in:?}");
    }
}
