//! The analyser at the root of a repository: what it finds, in which environments, and what it skips.

#![cfg(test)]

mod changes;
mod defaults;
mod environments;
mod modules;
mod roots;
mod search;

use federant_testkit::{Ran, Sandbox, sandbox};
use serde_json::Value;

const PINNED: &str = r#""assertion.repository_owner_id == '1000001'""#;
const OPEN: &str = r#""assertion.ref == 'refs/heads/main'""#;
const ACME: &str = r#""acme-prod""#;

/// A pool `ci` and its provider. The arguments are HCL.
fn pool(project: &str, condition: &str) -> String {
    format!(
        r#"provider "google" {{
  project = {project}
}}

resource "google_iam_workload_identity_pool" "ci" {{
  workload_identity_pool_id = "ci-pool"
}}

resource "google_iam_workload_identity_pool_provider" "github" {{
  workload_identity_pool_id          = google_iam_workload_identity_pool.ci.workload_identity_pool_id
  workload_identity_pool_provider_id = "github"
  attribute_condition                = {condition}
  attribute_mapping = {{
    "google.subject" = "assertion.repository_id"
    "attribute.ref"  = "assertion.ref"
  }}
  oidc {{
    issuer_uri = "https://token.actions.githubusercontent.com"
  }}
}}
"#
    )
}

/// An account that the main branch reaches through the pool of this name.
fn account(pool_name: &str) -> String {
    format!(
        r#"resource "google_service_account" "deployer" {{
  account_id = "deployer"
}}

resource "google_service_account_iam_member" "deployer" {{
  service_account_id = google_service_account.deployer.name
  role               = "roles/iam.workloadIdentityUser"
  member             = "principalSet://iam.googleapis.com/{pool_name}/attribute.ref/refs/heads/main"
}}
"#
    )
}

fn root(project: &str, condition: &str) -> String {
    pool(project, condition) + &account("${google_iam_workload_identity_pool.ci.name}")
}

/// A root whose project and condition are left to variables.
fn root_with_variables() -> String {
    root("var.project", "var.condition") + "variable \"project\" {}\nvariable \"condition\" {}\n"
}

fn values(project: &str, condition: &str) -> String {
    format!("project = \"{project}\"\ncondition = {condition}\n")
}

fn with(files: &[(&str, &str)]) -> Sandbox {
    let sandbox = sandbox!();
    for (name, text) in files {
        sandbox.write(name, text);
    }
    sandbox
}

fn git(sandbox: &Sandbox, args: &[&str]) {
    let identity = ["-c", "user.name=Test", "-c", "user.email=test@acme.example"];
    Ran::of(sandbox.program("git").args(identity).args(args)).success();
}

fn committed(files: &[(&str, &str)]) -> Sandbox {
    let sandbox = with(files);
    git(&sandbox, &["init", "--quiet"]);
    git(&sandbox, &["add", "."]);
    git(&sandbox, &["commit", "--quiet", "--message", "Start"]);
    sandbox
}

/// The exit code and the JSON of a command.
#[track_caller]
fn run(sandbox: &Sandbox, args: &[&str]) -> (i32, Value) {
    let ran = sandbox.run(&[args, &["--format=json"]].concat());
    (ran.code.unwrap(), ran.json())
}

/// The findings of one kind, each as `FILE in ENVIRONMENT, ...`.
fn found(report: &Value, id: &str) -> Vec<String> {
    let findings = report["findings"].as_array().unwrap().iter().filter(|it| it["id"] == id);
    let place = |finding: &Value| {
        let file = finding["file"].as_str().unwrap();
        match texts(&finding["environments"]).join(", ") {
            names if names.is_empty() => file.to_owned(),
            names => format!("{file} in {names}"),
        }
    };
    findings.map(place).collect()
}

fn skipped(report: &Value) -> Vec<&str> {
    report["skipped"].as_array().unwrap().iter().map(|it| it["path"].as_str().unwrap()).collect()
}

fn texts(list: &Value) -> Vec<&str> {
    list.as_array().unwrap().iter().map(|it| it.as_str().unwrap()).collect()
}

#[track_caller]
fn assert_has(text: impl ToString, part: &str) {
    let text = text.to_string();
    assert!(text.contains(part), "`{part}` is not in:\n{text}");
}
