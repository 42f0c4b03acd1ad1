//! Reading set-ups as people have them, and `export`.

#![cfg(test)]

mod config;
mod datasets;
mod export;
mod expressions;
mod gcloud;
mod limits;
mod modules;
mod projects;
mod secrets;
mod shown;
mod source;
mod unknowns;
mod variables;

use federant_testkit::{Ran, Sandbox, sandbox};
use serde_json::Value;

const NUMBER: &str = "--project-number=acme-prod=123456789012";
const POOL: &str = "projects/123456789012/locations/global/workloadIdentityPools/pipelines";
const DEPLOYER: &str = "deployer@acme-prod.iam.gserviceaccount.com";

const PROJECT: &str = r#"
provider "google" {
  project = "acme-prod"
}
"#;

/// A pool, a provider and an account, with nothing bound. `local.repo` starts a member.
const BASE: &str = r#"
resource "google_iam_workload_identity_pool" "ci" {
  workload_identity_pool_id = "pipelines"
}

resource "google_iam_workload_identity_pool_provider" "github" {
  workload_identity_pool_id          = google_iam_workload_identity_pool.ci.workload_identity_pool_id
  workload_identity_pool_provider_id = "github"
  attribute_condition                = "assertion.repository_owner == 'acme'"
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

locals {
  repo = "principalSet://iam.googleapis.com/${google_iam_workload_identity_pool.ci.name}/attribute.repository"
}
"#;

/// A sandbox whose folder holds [`BASE`] in `acme-prod`, and `more`.
fn terraform(more: &str) -> Sandbox {
    let sandbox = sandbox!();
    sandbox.write("base.tf", [PROJECT, BASE].concat());
    sandbox.write("main.tf", more);
    sandbox
}

/// A binding of `members`, which is an expression, on the deployer.
fn binding(members: &str) -> String {
    format!(
        r#"
resource "google_service_account_iam_binding" "deploy" {{
  service_account_id = google_service_account.deployer.name
  role               = "roles/iam.workloadIdentityUser"
  members            = {members}
}}
"#
    )
}

fn export(sandbox: &Sandbox, args: &[&str]) -> Ran {
    sandbox.run(&[&["export", NUMBER], args].concat())
}

/// The repositories that an export binds, in its order.
#[track_caller]
fn repositories(export: &Ran) -> Vec<&str> {
    let members =
        export.success().lines().filter_map(|line| line.split_once("/attribute.repository/"));
    members.map(|(_, repository)| repository).collect()
}

/// Explains a push to `repository` that asks for the deployer.
fn explain(sandbox: &Sandbox, repository: &str, args: &[&str]) -> Value {
    let (provider, repository) =
        (format!("{POOL}/providers/github"), format!("repository={repository}"));
    let request = ["--provider", &provider, "--service-account", DEPLOYER, "--as", "github:push"];
    sandbox
        .run(&[&["explain", "--format=json", "--set", &repository], &request[..], args].concat())
        .json()
}

#[track_caller]
fn assert_has(text: impl ToString, part: &str) {
    let text = text.to_string();
    assert!(text.contains(part), "`{part}` is not in:\n{text}");
}

#[track_caller]
fn assert_fails(ran: &Ran, code: i32, parts: &[&str]) {
    assert_eq!((ran.code, &*ran.stdout), (Some(code), ""), "{ran}");
    parts.iter().for_each(|part| assert_has(&ran.stderr, part));
}
