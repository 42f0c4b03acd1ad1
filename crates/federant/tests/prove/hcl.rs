//! Terraform for tests of what accounts can do: one pinned provider, and whatever a test adds.

use federant_testkit::{Ran, Sandbox, sandbox};
use serde_json::Value;

pub(crate) const POOL: &str = "principalSet://iam.googleapis.com/projects/123456789012/locations/global/workloadIdentityPools/ci-pool";
const NUMBER: [&str; 2] = ["--project-number", "acme=123456789012"];

const BASE: &str = r#"
provider "google" {
  project = "acme"
}
resource "google_iam_workload_identity_pool" "ci" {
  workload_identity_pool_id = "ci-pool"
}
resource "google_iam_workload_identity_pool_provider" "github" {
  workload_identity_pool_id          = "ci-pool"
  workload_identity_pool_provider_id = "github"
  attribute_condition                = "assertion.repository_owner_id == '1000001'"
  attribute_mapping = {
    "google.subject"          = "assertion.repository_id"
    "attribute.repository_id" = "assertion.repository_id"
    "attribute.ref"           = "assertion.ref"
  }
  oidc {
    issuer_uri = "https://token.actions.githubusercontent.com"
  }
}
resource "google_service_account" "deployer" {
  account_id = "deployer"
}
resource "google_service_account" "admin" {
  account_id = "admin"
}
"#;

pub(crate) fn email(name: &str) -> String {
    format!("{name}@acme.iam.gserviceaccount.com")
}

pub(crate) fn account(name: &str) -> String {
    format!("serviceAccount:{}", email(name))
}

pub(crate) fn repository(id: usize) -> String {
    format!("{POOL}/attribute.repository_id/{id}")
}

/// One `_iam_member` resource. `on` has the attributes that name its target.
pub(crate) fn member_of(kind: &str, on: &str, role: &str, member: &str) -> String {
    let label: String =
        format!("{on}{role}{member}").chars().filter(char::is_ascii_alphanumeric).collect();
    let role = if role.contains('/') { role.to_owned() } else { format!("roles/{role}") };
    format!(
        "resource \"google_{kind}_iam_member\" \"m{label}\" {{\n  {on}\n  role = \"{role}\"\n  member = \"{member}\"\n}}\n"
    )
}

pub(crate) fn on_project(role: &str, member: &str) -> String {
    member_of("project", "project = \"acme\"", role, member)
}

pub(crate) fn on_account(name: &str, role: &str, member: &str) -> String {
    let on = format!("service_account_id = \"projects/acme/serviceAccounts/{}\"", email(name));
    member_of("service_account", &on, role, member)
}

/// The provider and two accounts, which nobody can act as yet.
pub(crate) fn bare(more: &str) -> String {
    format!("{BASE}{more}")
}

/// The same, where the repository 2 acts as `deployer`.
pub(crate) fn with(more: &str) -> String {
    bare(&(on_account("deployer", "iam.workloadIdentityUser", &repository(2)) + more))
}

pub(crate) fn run(sandbox: &Sandbox, arguments: &[&str]) -> Ran {
    sandbox.run(&[arguments, &NUMBER].concat())
}

pub(crate) fn json(command: &str, setup: &str) -> Value {
    let sandbox = sandbox!();
    sandbox.write("main.tf", setup);
    run(&sandbox, &[command, "--format", "json"]).json()
}

pub(crate) fn diff(old: &str, new: &str) -> Value {
    let sandbox = sandbox!();
    sandbox.write("old/main.tf", old);
    sandbox.write("new/main.tf", new);
    run(&sandbox, &["diff", "old", "new", "--format", "json"]).json()
}

pub(crate) fn target<'a>(who: &'a Value, name: &str) -> &'a Value {
    let targets = who["targets"].as_array().unwrap();
    targets.iter().find(|it| it["name"] == name).unwrap_or_else(|| panic!("no {name} in {who:#}"))
}
