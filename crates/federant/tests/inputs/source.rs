//! The ways in which Terraform source declares things.

use crate::*;

#[test]
fn count_for_each_and_dynamic_make_their_instances() {
    let sandbox = terraform(
        r#"
resource "google_service_account_iam_member" "counted" {
  count              = 2
  service_account_id = google_service_account.deployer.id
  role               = "roles/iam.workloadIdentityUser"
  member             = "${local.repo}/acme/${count.index}"
}

resource "google_service_account_iam_member" "none" {
  count              = 0
  service_account_id = google_service_account.deployer.id
  role               = "roles/iam.workloadIdentityUser"
  member             = "${local.repo}/acme/never"
}

resource "google_service_account_iam_member" "each" {
  for_each           = { api = true, web = false }
  service_account_id = "projects/-/serviceAccounts/${google_service_account.deployer.email}"
  role               = "roles/iam.workloadIdentityUser"
  member             = "${local.repo}/acme/${each.key}"
  dynamic "condition" {
    for_each = each.value ? [2040] : []
    iterator = year
    content {
      title      = "expires"
      expression = "request.time < timestamp('${year.value}-01-01T00:00:00Z')"
    }
  }
}
"#,
    );
    let ran = export(&sandbox, &["."]);
    assert_eq!(repositories(&ran), ["acme/0", "acme/1", "acme/web", "acme/api"]);
    assert_has(&ran, "acme/api\n        condition:\n          title: expires\n");
    assert_has(&ran, "timestamp('2040-01-01T00:00:00Z')");
}

#[test]
fn a_reference_may_start_with_resource_unless_a_loop_has_that_name() {
    let sandbox = terraform(
        r#"
resource "google_service_account_iam_binding" "prefixed" {
  service_account_id = resource.google_service_account.deployer.name
  role               = "roles/iam.workloadIdentityUser"
  members = [
    for resource in [{ repository = { name = "api" } }] :
    "${local.repo}/acme/${resource.repository.name}"
  ]
}
"#,
    );
    assert_eq!(repositories(&export(&sandbox, &["."])), ["acme/api"]);
}

#[test]
fn policies_custom_roles_and_project_bindings_admit() {
    let sandbox = terraform(
        r#"
resource "google_project_iam_custom_role" "minter" {
  role_id     = "minter"
  permissions = ["iam.serviceAccounts.getAccessToken"]
}

data "google_iam_policy" "own" {
  binding {
    role    = google_project_iam_custom_role.minter.id
    members = ["${local.repo}/acme/by-policy", "user:ann@example.com"]
  }
}

data "google_service_account" "found" {
  account_id = "deployer"
}

resource "google_service_account_iam_policy" "own" {
  service_account_id = data.google_service_account.found.name
  policy_data        = data.google_iam_policy.own.policy_data
}

data "google_project" "this" {}

resource "google_project_iam_policy" "project" {
  project = data.google_project.this.id
  policy_data = jsonencode({ bindings = [{
    role    = "roles/iam.serviceAccountTokenCreator"
    members = ["principalSet://iam.googleapis.com/projects/${data.google_project.this.number}/locations/global/workloadIdentityPools/pipelines/attribute.repository/acme/by-project"]
  }] })
}
"#,
    );
    for (repository, allowed) in
        [("acme/by-policy", true), ("acme/by-project", true), ("acme/other", false)]
    {
        assert_eq!(explain(&sandbox, repository, &["."])["allowed"], allowed, "{repository}");
    }
}

#[test]
fn a_pools_id_holds_the_project_id_and_so_binds_nobody() {
    let member =
        r#"["principalSet://iam.googleapis.com/${google_iam_workload_identity_pool.ci.id}/*"]"#;
    let answer = explain(&terraform(&binding(member)), "acme/app", &["."]);
    assert_eq!(answer["allowed"], false);
    assert_has(&answer["cause"], "projects/acme-prod");
}

#[test]
fn json_syntax_and_override_files_are_read() {
    let sandbox = terraform(&binding(r#"["${local.repo}/acme/overridden"]"#));
    sandbox.write(
        "more.tf.json",
        r#"{
  "//": "generated",
  "variable": {"extra": {"type": "set(string)", "default": ["acme/json"]}},
  "resource": {"google_service_account_iam_member": {"json": {
    "for_each": "${var.extra}",
    "service_account_id": "${google_service_account.deployer.name}",
    "role": "roles/iam.serviceAccountTokenCreator",
    "member": "${local.repo}/${each.value}",
    "dynamic": {"condition": {"for_each": [1], "content": {"title": "t", "expression": "true"}}}
  }}}
}"#,
    );
    sandbox.write(
        "a_override.tf",
        r#"resource "google_service_account_iam_binding" "deploy" { members = ["${local.repo}/acme/new"] }"#,
    );
    let ran = export(&sandbox, &["."]);
    assert_eq!(repositories(&ran), ["acme/new", "acme/json"]);
    assert_has(&ran, "expression: \"true\"");
}

#[test]
fn data_files_and_templates_are_read_and_keep_their_places() {
    let sandbox = terraform(&binding(
        r#"[for name in fileset(path.module, "apps/*.yaml") : templatefile("member.tftpl", { set = local.repo, app = yamldecode(file(name)) })]"#,
    ));
    sandbox.write("apps/api.yaml", "repository: acme/api\n");
    sandbox.write("apps/old/web.yaml", "repository: acme/web\n");
    sandbox.write("member.tftpl", "${set}/${app.repository}");
    assert_eq!(repositories(&export(&sandbox, &["."])), ["acme/api"]);

    sandbox.write("main.tf", binding(r#"yamldecode(file("members.yaml"))"#));
    sandbox.write("members.yaml", "- user:ann@example.com\n- principalSet://pipelines/*\n");
    assert_has(export(&sandbox, &["."]).stderr, "members.yaml:2:3");
}

#[test]
fn resources_that_undo_each_other_are_reported() {
    let member = r#"
resource "google_service_account_iam_member" "web" {
  service_account_id = google_service_account.deployer.name
  role               = "roles/iam.workloadIdentityUser"
  member             = "${local.repo}/acme/web"
}"#;
    let sandbox = terraform(&(binding(r#"["${local.repo}/acme/api"]"#) + member));
    let message = "`google_service_account_iam_binding.deploy` removes the members that `google_service_account_iam_member.web` adds";
    assert_fails(&export(&sandbox, &["."]), 3, &[message]);
}

#[test]
fn every_way_of_saving_a_file_reads_the_same() {
    let text = [PROJECT, BASE, &binding(r#"["${local.repo}/acme/app"]"#)].concat();
    let utf16 =
        [0xfeff].into_iter().chain(text.encode_utf16()).flat_map(u16::to_le_bytes).collect();
    let forms: [Vec<u8>; 4] = [
        format!("\u{feff}{text}").into(),
        text.replace('\n', "\r\n").into(),
        text.trim().into(),
        utf16,
    ];
    for bytes in forms {
        let sandbox = sandbox!();
        sandbox.write("main.tf", bytes);
        assert_eq!(repositories(&export(&sandbox, &["main.tf"])), ["acme/app"]);
    }
}

#[test]
fn mistakes_that_terraform_refuses_are_located() {
    for (text, parts) in [
        ("resource \"a\" \"b\" {\n  c = \n}\n", ["invalid HCL", "main.tf:2:7"]),
        ("resorce \"a\" \"b\" {}\n", ["did you mean `resource`?", "main.tf:1:1"]),
        ("locals { repo = 1 }\n", ["`local.repo` is already declared at base.tf:", "main.tf:1:10"]),
        (&binding("[local.rep]"), ["did you mean `local.repo`?", "main.tf:5:25"]),
        (&binding("[]").replace("role ", "rank "), ["`role` is missing", "main.tf:2:1"]),
        (&binding("[]\n  conditon {}"), ["did you mean `condition`?", "main.tf:6:3"]),
    ] {
        assert_fails(&export(&terraform(text), &["."]), 2, &parts);
    }
}

#[test]
fn inputs_that_are_no_set_up_say_what_to_pass() {
    let sandbox = sandbox!();
    sandbox.write("empty/README.md", "Nothing yet.");
    sandbox.write("prod.tfvars", "a = 1");
    sandbox.write("tfplan", b"PK\x03\x04\x00\xff");
    for (input, message) in [
        ("empty", "holds no .tf file"),
        ("prod.tfvars", "--var-file"),
        ("tfplan", "terraform show -json tfplan"),
        ("absent", "cannot read absent"),
    ] {
        assert_fails(&export(&sandbox, &[input]), 2, &[message]);
    }
}
