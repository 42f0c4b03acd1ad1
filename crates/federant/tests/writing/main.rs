//! The two commands that write files, `init` and `check --fix`, through the binary.

#![cfg(test)]

mod fix;
mod init;
mod jobs;

use federant_testkit::{Ran, Sandbox};

/// A pool, a provider that admits one owner, and an account that one repository can use.
const TERRAFORM: &str = r#"provider "google" {
  project = "acme-prod"
}

resource "google_iam_workload_identity_pool" "ci" {
  workload_identity_pool_id = "ci-pool"
}

resource "google_iam_workload_identity_pool_provider" "github" {
  workload_identity_pool_id          = google_iam_workload_identity_pool.ci.workload_identity_pool_id
  workload_identity_pool_provider_id = "github"
  attribute_condition                = "assertion.repository_owner_id == '1000001'" # ours
  attribute_mapping = {
    "google.subject"       = "assertion.repository_id"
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

const CONDITION: &str = r#""assertion.repository_owner_id == '1000001'" # ours"#;

#[track_caller]
fn changed(text: &str, changes: &[(&str, &str)]) -> String {
    changes.iter().fold(text.to_owned(), |text, (old, new)| {
        assert!(text.contains(old), "{old}");
        text.replace(old, new)
    })
}

/// Runs `check --fix`, and sees to it that a second run changes nothing.
#[track_caller]
fn fix(sandbox: &Sandbox) -> Ran {
    let command = ["check", "--fix", "--repository", "acme/app"];
    let (first, second) = (sandbox.run(&command), sandbox.run(&command));
    assert!(second.stderr.contains("nothing to change"), "{first}\n{second}");
    first
}
