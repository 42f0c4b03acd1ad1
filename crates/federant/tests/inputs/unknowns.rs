//! What cannot be known spoils only the answers that depend on it.

use std::sync::Arc;

use federant_core::setup::Unknown;
use federant_setup::{Input, Options};

use crate::*;

const VARIABLES: &str = "variable \"a\" {}\nvariable \"b\" {}\n";

fn verdicts(more: &str, repositories: [&str; 2]) -> [Option<bool>; 2] {
    let sandbox = terraform(&[VARIABLES, more].concat());
    repositories.map(|repository| explain(&sandbox, repository, &["."])["allowed"].as_bool())
}

#[test]
fn the_known_part_of_a_member_rules_others_out() {
    let members = binding(r#"[format("%s/acme/team-%s", local.repo, var.a)]"#);
    assert_eq!(verdicts(&members, ["acme/team-x", "acme/other"]), [None, Some(false)]);
    let answer = explain(&terraform(&[VARIABLES, &members].concat()), "acme/team-x", &["."]);
    assert_has(&answer["fix"], "--var a=VALUE");
}

#[test]
fn the_known_part_of_a_list_still_counts() {
    let members = binding(r#"distinct(flatten(concat(["${local.repo}/acme/app"], var.a)))"#);
    assert_eq!(verdicts(&members, ["acme/app", "acme/other"]), [Some(true), None]);
    let members = binding(r#"[for name in var.a : "${local.repo}/acme/team-${name}"]"#);
    assert_eq!(verdicts(&members, ["acme/team-x", "acme/other"]), [None, Some(false)]);
}

#[test]
fn a_resource_that_may_not_exist_spoils_only_what_it_would_grant() {
    let members = binding("[\"${local.repo}/acme/app\"]\n  count = var.a ? 1 : 0");
    assert_eq!(verdicts(&members, ["acme/app", "acme/other"]), [None, Some(false)]);
}

#[test]
fn an_unknown_map_may_override_what_it_is_merged_with() {
    let member = |maps| binding(&format!(r#"["${{local.repo}}/acme/${{merge({maps}).name}}"]"#));
    assert_eq!(
        verdicts(&member(r#"{ name = "app" }, var.a"#), ["acme/app", "acme/x"]),
        [None, None]
    );
    assert_eq!(
        verdicts(&member(r#"var.a, { name = "app" }"#), ["acme/app", "acme/x"]),
        [Some(true), Some(false)]
    );
}

#[test]
fn try_does_not_assume_that_an_instance_exists() {
    let more = "resource \"null_resource\" \"x\" {\n  count = var.a ? 1 : 0\n  name = \"app\"\n}";
    let members = binding(r#"["${local.repo}/acme/${try(null_resource.x[0].name, "other")}"]"#);
    assert_eq!(verdicts(&(members + more), ["acme/app", "acme/other"]), [None, None]);
}

#[test]
fn unknowns_that_have_no_part_in_access_do_not_stop_an_export() {
    let more = r#"
resource "google_project_iam_member" "own_roles" {
  for_each = var.a
  role     = each.value
  member   = google_service_account.deployer.member
}
resource "google_storage_bucket_iam_member" "people" {
  bucket = var.b
  role   = "roles/storage.admin"
  member = "group:${var.b}"
}
resource "google_service_account_iam_member" "gke" {
  service_account_id = google_service_account.deployer.name
  role               = "roles/iam.workloadIdentityUser"
  member             = "serviceAccount:${var.b}.svc.id.goog[default/app]"
}
resource "google_compute_instance" "broken" {
  name = var.undeclared
}"#;
    let members = binding(r#"["${local.repo}/acme/app", "user:${var.a}"]"#);

    let sandbox = terraform(&[VARIABLES, &members, more].concat());
    assert_eq!(repositories(&export(&sandbox, &["."])), ["acme/app"]);
}

#[test]
fn each_kind_of_unknown_says_what_to_supply() {
    let more = "resource \"random_id\" \"x\" {}\n";
    for (expression, parts) in [
        ("random_id.x.hex", ["`random_id.x.hex` is known only to Terraform", "pass the state"]),
        ("uuid()", ["does not evaluate the function `uuid`", "pass a plan"]),
        ("{ a = 1 }.b", ["there is no element `b`", "main.tf:"]),
        ("terraform.workspace", ["taken to be `default`", "TF_WORKSPACE"]),
    ] {
        let members = binding(&format!(r#"["${{local.repo}}/${{{expression}}}"]"#));
        assert_fails(&export(&terraform(&(members + more)), &["."]), 3, &parts);
    }
}

#[test]
fn one_file_of_a_folder_leaves_the_rest_unknown() {
    let sandbox = terraform(&binding("[local.repo]"));
    assert_fails(
        &export(&sandbox, &["main.tf"]),
        3,
        &["is not declared in this file", "pass the whole folder"],
    );
}

#[test]
fn unknowns_are_equal_only_if_they_are_computed_alike() {
    let unknown = |before: &str, expression: &str| -> Arc<Unknown> {
        let members = binding(&format!(r#"["${{local.repo}}/${{{expression}}}"]"#));
        let sandbox = terraform(&[before, VARIABLES, &members].concat());
        let input = Input { path: sandbox.path(""), ..Input::default() };
        let options = Options { real_values_only: true, ..Options::default() };
        let setup = federant_setup::read(&[input], &options).unwrap();
        setup.service_accounts[0].bindings[0].members[0].value.clone().unwrap_err()
    };
    let expressions = [
        "var.a",
        "lower(var.a)",
        "upper(var.a)",
        "var.a.x",
        "var.a.y",
        r#"var.a ? "x" : "y""#,
        r#"var.a ? "x" : "z""#,
        r#""${var.a}${var.b}""#,
        r#""${var.a}${var.a}""#,
        r#"try(var.a.x, "y")"#,
        r#"try(var.a.x, "z")"#,
        r#"join(",", [for x in var.a : x if x != "y"])"#,
        r#"join(",", [for x in var.a : x if x != "z"])"#,
    ];
    let all = expressions.map(|expression| unknown("", expression));
    for (at, expression) in expressions.iter().enumerate() {
        assert_eq!(unknown("\n# moved\n", expression), all[at], "{expression}");
        assert!(!all[..at].contains(&all[at]), "{expression}");
    }
}
