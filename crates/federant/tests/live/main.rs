//! `gcp://PROJECT` and `explain --error`, through the binary.

#![cfg(test)]

mod emulated;
mod errors;
mod fake;
mod faults;
mod login;

use serde_json::Value;

const PROVIDER: &str =
    "projects/123456789012/locations/global/workloadIdentityPools/github/providers/actions";
const DEPLOYER: &str = "deployer@acme-prod.iam.gserviceaccount.com";
const DENIED: &str = "403: Permission 'iam.serviceAccounts.getAccessToken' denied on resource (or it may not exist).";

const TERRAFORM: &str = r#"provider "google" {
  project = "acme-prod"
}
resource "google_iam_workload_identity_pool" "ci" {
  workload_identity_pool_id = "github"
}
resource "google_iam_workload_identity_pool_provider" "actions" {
  workload_identity_pool_id          = google_iam_workload_identity_pool.ci.workload_identity_pool_id
  workload_identity_pool_provider_id = "actions"
  attribute_condition                = "assertion.repository_owner_id == '1000001'"
  attribute_mapping = {
    "google.subject"       = "assertion.sub"
    "attribute.repository" = "assertion.repository"
  }
  oidc {
    issuer_uri = "https://token.actions.githubusercontent.com"
  }
}
resource "google_service_account" "deployer" {
  account_id = "deployer"
}
resource "google_service_account_iam_member" "deployer" {
  service_account_id = google_service_account.deployer.name
  role               = "roles/iam.workloadIdentityUser"
  member             = "principalSet://iam.googleapis.com/${google_iam_workload_identity_pool.ci.name}/attribute.repository/acme/app"
}
"#;

/// A checkout of `repository` with one workflow, whose jobs each ask for an account.
fn checkout(repository: &str, jobs: &[(&str, &str)]) -> federant_testkit::Sandbox {
    let sandbox = federant_testkit::sandbox!();
    let remote = format!("[remote \"origin\"]\n\turl = git@github.com:{repository}.git\n");
    sandbox.write(".git/config", remote);
    let jobs = jobs.iter().map(|(name, account)| {
        format!(
            "  {name}:\n    steps:\n      - uses: google-github-actions/auth@v3\n        with:\n          \
             workload_identity_provider: {PROVIDER}\n          service_account: {account}\n"
        )
    });
    let jobs: String = jobs.collect();
    let workflow = format!("on: push\npermissions: {{id-token: write}}\njobs:\n{jobs}");
    sandbox.write(".github/workflows/deploy.yml", workflow);
    sandbox
}

#[track_caller]
fn assert_mentions(answer: &Value, texts: &[&str]) {
    let said = format!("{} {}", answer["cause"], answer["fix"]);
    texts.iter().for_each(|text| assert!(said.contains(text), "no {text} in {said}"));
}
