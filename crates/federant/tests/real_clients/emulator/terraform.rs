//! Terraform with Google's provider.

use federant_testkit::{repository, sandbox};

use super::{NUMBER, empty};

fn sample(name: &str) -> String {
    let path = format!("crates/federant/tests/fixtures/samples/terraform/{name}");
    std::fs::read_to_string(repository(&path)).unwrap()
}

#[test]
fn applies_plans_no_change_updates_and_destroys() {
    let sandbox = sandbox!();
    let emulator = empty(&sandbox);
    let more = r#"
data "google_project" "this" {}
output "number" { value = data.google_project.this.number }
resource "google_project_service" "sts" { service = "sts.googleapis.com" }
resource "google_project_iam_member" "viewer" {
  project = "demo-project"
  role    = "roles/viewer"
  member  = google_service_account.deployer.member
}
"#;
    sandbox.write("main.tf", sample("main.tf"));
    sandbox.write("more.tf", more);
    let apply = "terraform apply -auto-approve >&2; terraform plan -detailed-exitcode >&2";
    let applied =
        emulator.shell(&format!("terraform init >&2; {apply}; terraform output -raw number"));
    assert_eq!(applied.success(), NUMBER);

    let changed = (sample("main.tf").replace("heads/main", "heads/trunk"))
        .replace("111122223333", "444455556666")
        .replace("\"Pipelines\"", "\"Renamed\"")
        .replace("\"Deployer\"", "\"Releaser\"")
        .replace("demo-role", "next-role");
    sandbox.write("main.tf", changed);
    emulator.shell(apply).success();
    for value in ["heads/trunk", "444455556666", "Renamed", "Releaser", "next-role"] {
        assert!(emulator.state().contains(value), "{value}: {}", emulator.state());
    }
    emulator.shell("terraform destroy -auto-approve").success();
    assert!(
        !emulator.state().contains("pool") && !emulator.state().contains('@'),
        "{}",
        emulator.state()
    );
}

const GRANTS: &str = r#"
variable "permissions" {
  type    = list(string)
  default = ["storage.objects.list"]
}
resource "google_iam_workload_identity_pool" "ci" { workload_identity_pool_id = "ci-pool" }
locals { jobs = "principalSet://iam.googleapis.com/${google_iam_workload_identity_pool.ci.name}/*" }

resource "google_project_iam_custom_role" "reader" {
  role_id     = "reader"
  title       = "Reader"
  permissions = var.permissions
}
resource "google_storage_bucket" "releases" {
  name                        = "releases"
  location                    = "eu"
  labels                      = { permission_count = length(var.permissions) }
  uniform_bucket_level_access = true
  force_destroy               = true
}
resource "google_storage_bucket_object" "notes" {
  bucket  = google_storage_bucket.releases.name
  name    = "v1/notes.txt"
  content = "hello"
}
data "google_storage_bucket_object_content" "notes" {
  bucket = google_storage_bucket_object.notes.bucket
  name   = google_storage_bucket_object.notes.output_name
}
resource "google_storage_bucket_iam_member" "jobs" {
  bucket = google_storage_bucket.releases.name
  role   = google_project_iam_custom_role.reader.id
  member = local.jobs
}
resource "google_folder" "team" {
  display_name        = "Team"
  parent              = "organizations/42"
  deletion_protection = false
}
resource "google_folder_iam_member" "jobs" {
  folder = google_folder.team.name
  role   = "roles/browser"
  member = local.jobs
}
resource "google_organization_iam_member" "jobs" {
  org_id = "42"
  role   = "roles/browser"
  member = local.jobs
}
resource "google_iam_deny_policy" "keys" {
  parent = urlencode("cloudresourcemanager.googleapis.com/projects/demo-project")
  name   = "no-keys"
  rules {
    deny_rule {
      denied_principals  = [local.jobs]
      denied_permissions = ["iam.googleapis.com/serviceAccountKeys.create"]
    }
  }
}
output "notes" { value = data.google_storage_bucket_object_content.notes.content }
"#;

#[test]
fn roles_buckets_folders_and_deny_policies_are_applied_changed_and_destroyed() {
    let sandbox = sandbox!();
    let emulator = empty(&sandbox);
    sandbox.write("main.tf", GRANTS);
    let apply = "terraform apply -auto-approve >&2; terraform plan -detailed-exitcode >&2";
    let applied =
        emulator.shell(&format!("terraform init >&2; {apply}; terraform output -raw notes"));
    assert_eq!(applied.success(), "hello");
    assert_eq!(emulator.state().matches("ci-pool/*").count(), 4, "{}", emulator.state());

    let more = r#"export TF_VAR_permissions='["storage.objects.list", "storage.objects.get"]'"#;
    emulator.shell(&format!("{more}; {apply}")).success();
    assert!(emulator.state().contains("storage.objects.get"));
    emulator.shell("terraform destroy -auto-approve").success();
    assert!(!emulator.state().contains("ci-pool") && !emulator.state().contains("storage"));
    // The provider asks Compute Engine for a bucket's project, and does without an answer.
    let log = sandbox.read("emulator.log");
    let mut missing = log.lines().filter(|line| line.contains("not emulated"));
    assert!(missing.all(|line| line.contains("compute.googleapis.com")), "{log}");
}

#[test]
fn an_account_reads_its_project_and_impersonates_another() {
    let sandbox = sandbox!();
    let setup = "version: 1
projects:
  demo-project:
    number: 123456789012
    bindings: [{role: roles/browser, members: ['serviceAccount:runner@demo-project.iam.gserviceaccount.com']}]
service_accounts:
  runner@demo-project.iam.gserviceaccount.com: {}
  target@demo-project.iam.gserviceaccount.com:
    bindings:
      - role: roles/iam.serviceAccountTokenCreator
        members: ['serviceAccount:runner@demo-project.iam.gserviceaccount.com']";
    let emulator = super::Emulated::with_setup(&sandbox, setup);
    let configuration = r#"
locals { target = "target@demo-project.iam.gserviceaccount.com" }
provider "google" {
  alias                       = "target"
  impersonate_service_account = local.target
}
data "google_project" "this" {}
data "google_client_openid_userinfo" "target" { provider = google.target }
data "google_service_account_id_token" "target" {
  target_service_account = local.target
  target_audience        = "https://example.com"
}
output "seen" {
  value = join(" ", [
    data.google_project.this.number,
    data.google_client_openid_userinfo.target.email,
    nonsensitive(length(split(".", data.google_service_account_id_token.target.id_token))),
  ])
}"#;
    sandbox.write("main.tf", configuration);
    let apply_as = |name: &str| {
        emulator.shell(&format!(
            "eval \"$(federant mint --service-account {name}@demo-project.iam.gserviceaccount.com)\"
terraform init >&2; terraform apply -auto-approve -no-color >&2; terraform output -raw seen"
        ))
    };
    let seen = format!("{NUMBER} target@demo-project.iam.gserviceaccount.com 3");
    assert_eq!(apply_as("runner").success(), seen);
    assert_eq!(apply_as("target").code, Some(1));
    emulator.await_log("Permission 'resourcemanager.projects.get' denied");
}
