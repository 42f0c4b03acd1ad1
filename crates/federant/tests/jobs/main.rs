//! The jobs of pipelines, through the binary.

#![cfg(test)]

mod findings;
mod github;
mod others;
mod steps;
mod values;

use federant_testkit::{Sandbox, sandbox};
use serde_json::Value;

const PROVIDER: &str =
    "projects/123456789012/locations/global/workloadIdentityPools/ci/providers/actions";
const DEPLOYER: &str = "deployer@acme-prod.iam.gserviceaccount.com";
const WORKFLOW: &str = ".github/workflows/deploy.yml";
const OWNER: &str = "assertion.repository_owner_id == '1000001'";
const MAIN_ONLY: &str =
    "assertion.repository_owner_id == '1000001' && assertion.ref == 'refs/heads/main'";
const REPOSITORY: &str = "attribute.repository/acme/app";

/// A checkout of `acme/app`.
struct Repository(Sandbox);

impl Repository {
    /// One provider for GitHub, and one account with one member.
    fn new(condition: &str, member: &str) -> Self {
        let mapping = r#""attribute.repository" = "assertion.repository"
    "attribute.repository_id" = "assertion.repository_id"
    "attribute.job_workflow_ref" = "assertion.job_workflow_ref""#;
        Self::trusting("https://token.actions.githubusercontent.com", mapping, condition, member)
    }

    fn trusting(issuer: &str, mapping: &str, condition: &str, member: &str) -> Self {
        let sandbox = sandbox!();
        sandbox.write(".git/config", "[remote \"origin\"]\n\turl = git@github.com:acme/app.git\n");
        let terraform = format!(
            r#"provider "google" {{
  project = "acme-prod"
}}
resource "google_iam_workload_identity_pool" "ci" {{
  workload_identity_pool_id = "ci"
}}
resource "google_iam_workload_identity_pool_provider" "actions" {{
  workload_identity_pool_id          = google_iam_workload_identity_pool.ci.workload_identity_pool_id
  workload_identity_pool_provider_id = "actions"
  attribute_condition                = "{condition}"
  attribute_mapping = {{
    "google.subject" = "assertion.sub"
    {mapping}
  }}
  oidc {{
    issuer_uri = "{issuer}"
  }}
}}
"#
        );
        sandbox.write("main.tf", terraform);
        Self(sandbox).account("deployer", member)
    }

    fn account(self, id: &str, member: &str) -> Self {
        let scheme = if member.starts_with("subject/") { "principal" } else { "principalSet" };
        let terraform = format!(
            r#"resource "google_service_account" "{id}" {{
  account_id = "{id}"
}}
resource "google_service_account_iam_member" "{id}" {{
  service_account_id = google_service_account.{id}.name
  role               = "roles/iam.workloadIdentityUser"
  member             = "{scheme}://iam.googleapis.com/${{google_iam_workload_identity_pool.ci.name}}/{member}"
}}
"#
        );
        self.file(&format!("{id}.tf"), &terraform)
    }

    /// `AUTH` stands for a step with the usual provider, and `LOGIN` for one with the account too.
    fn file(self, name: &str, text: &str) -> Self {
        let text = text
            .replace("LOGIN", &format!("AUTH, service_account: {DEPLOYER}}}"))
            .replace("AUTH,", "uses: google-github-actions/auth@v3, with: {workload_identity_provider: FULL_NAME,")
            .replace("FULL_NAME", PROVIDER)
            .replace("DEPLOYER", DEPLOYER);
        self.0.write(name, text);
        self
    }

    /// A workflow whose one job has `id-token: write`, these other keys and these steps.
    fn job(self, on: &str, keys: &str, steps: &[&str]) -> Self {
        let steps: String = steps.iter().map(|step| format!("      - {{{step}}}\n")).collect();
        let text = format!(
            "on: {on}\npermissions: {{id-token: write}}\njobs:\n  deploy:\n    {keys}\n    steps:\n{steps}"
        );
        self.file(WORKFLOW, &text)
    }

    fn json(&self, command: &[&str]) -> Value {
        self.0.run(&[command, &["--format", "json"]].concat()).json()
    }

    /// `JOB EVENT REF VERDICT` for each answer, where a refusal's verdict is its stage.
    fn verdicts(&self, options: &[&str]) -> Vec<String> {
        let answer = self.json(&[&["explain"], options].concat());
        let line = |job: &Value| {
            let verdict = match job["allowed"].as_bool() {
                Some(true) => "allowed",
                Some(false) => job["stage"].as_str().unwrap(),
                None => "unknown",
            };
            let [name, event, git_ref] =
                ["job", "event", "ref"].map(|key| job[key].as_str().unwrap_or("-"));
            format!("{name} {event} {git_ref} {verdict}")
        };
        answer["jobs"].as_array().unwrap().iter().map(line).collect()
    }

    #[track_caller]
    fn expect(&self, verdicts: &[&str]) -> &Self {
        assert_eq!(self.verdicts(&[]), verdicts, "{}", self.0.run(&["explain"]));
        self
    }

    /// Checks that some cause, fix or assumption has each of the texts.
    #[track_caller]
    fn mentions(&self, texts: &[&str]) -> &Self {
        let answer = self.json(&["explain"]);
        let jobs = answer["jobs"].as_array().unwrap().iter();
        let said: String =
            jobs.map(|it| format!("{} {} {}", it["cause"], it["fix"], it["assumptions"])).collect();
        texts.iter().for_each(|text| assert!(said.contains(text), "no {text} in {said}"));
        self
    }
}
