//! `check`, `who`, `diff` and `report`, through the binary.

#![cfg(test)]

mod cases;
mod changes;
mod findings;
mod git;
mod guards;
mod hcl;
mod issuers;
mod large;
mod naive_iam;
mod output;
mod report;
mod spread;
mod symbols;
mod unreviewed;

use federant_testkit::{Ran, Sandbox};
use serde_json::{Value, json};

const POOL: &str = "projects/1/locations/global/workloadIdentityPools/pool";
const ACCOUNT: &str = "deployer@acme.iam.gserviceaccount.com";
const GITHUB: &str = "https://token.actions.githubusercontent.com";
const OWNER: &str = "assertion.repository_owner_id == '1000001'";

/// One pool and one account, as a `federant.yaml`. Tests change what they are about.
#[derive(Clone)]
struct Example(Value);

impl Example {
    fn new(issuer: &str, condition: &str, members: &[&str]) -> Self {
        let mut example = Self(json!({
            "version": 1,
            "projects": { "acme": { "number": "1", "pools": { "pool": { "providers": {} } } } },
            "service_accounts": { ACCOUNT: { "bindings": [] } },
        }));
        example = example.provider("first", issuer, condition);
        members
            .iter()
            .fold(example, |example, member| example.bind(ACCOUNT, "workloadIdentityUser", member))
    }

    /// Its subject is the repository's id, so that no branch is too long for it.
    fn github(condition: &str, members: &[&str]) -> Self {
        let example =
            Self::new(GITHUB, condition, members).map("google.subject", "assertion.repository_id");
        ["sub", "repository", "repository_id", "ref"].into_iter().fold(example, |example, claim| {
            example.map(&format!("attribute.{claim}"), &format!("assertion.{claim}"))
        })
    }

    fn provider(mut self, id: &str, issuer: &str, condition: &str) -> Self {
        self.providers()[id] = json!({
            "oidc": { "issuer_uri": issuer },
            "attribute_mapping": { "google.subject": "assertion.sub" },
            "attribute_condition": condition,
        });
        self
    }

    fn providers(&mut self) -> &mut Value {
        &mut self.0["projects"]["acme"]["pools"]["pool"]["providers"]
    }

    fn map(self, key: &str, expression: &str) -> Self {
        self.with(|provider| provider["attribute_mapping"][key] = expression.into())
    }

    /// Changes the first provider.
    fn with(mut self, change: impl FnOnce(&mut Value)) -> Self {
        change(&mut self.providers()["first"]);
        self
    }

    fn bind(mut self, account: &str, role: &str, member: &str) -> Self {
        let member = match member {
            _ if ["serviceAccount:", "principal", "all"]
                .iter()
                .any(|it| member.starts_with(it)) =>
            {
                member.to_owned()
            }
            _ if member.starts_with("subject/") => {
                format!("principal://iam.googleapis.com/{POOL}/{member}")
            }
            _ => format!("principalSet://iam.googleapis.com/{POOL}/{member}"),
        };
        let bindings = &mut self.0["service_accounts"][account]["bindings"];
        let binding = json!({ "role": format!("roles/iam.{role}"), "members": [member] });
        *bindings = bindings.as_array().into_iter().flatten().cloned().chain([binding]).collect();
        self
    }

    fn write(&self, sandbox: &Sandbox, name: &str) {
        sandbox.write(name, format!("{:#}", self.0));
    }

    fn run(&self, command: &[&str]) -> Ran {
        let sandbox = federant_testkit::sandbox!();
        self.write(&sandbox, "federant.yaml");
        sandbox.run(&[command, &["federant.yaml"]].concat())
    }
}

/// Whether `explain` finds a witness allowed.
fn is_allowed(sandbox: &Sandbox, setup: &[&str], witness: &Value) -> bool {
    sandbox.write("witness.json", witness["claims"].to_string());
    let [provider, account] =
        ["provider", "service_account"].map(|key| witness[key].as_str().unwrap());
    let question =
        ["--provider", provider, "--service-account", account, "--claims", "witness.json"];
    let ran = sandbox.run(&[&["explain", "--format", "json"], setup, &question].concat());
    ran.json()["allowed"] == true
}

/// Terraform for one GitHub provider and one account. The arguments are HCL.
fn terraform(condition: &str, selector: &str) -> String {
    format!(
        r#"resource "google_iam_workload_identity_pool" "pool" {{
  project                   = "acme"
  workload_identity_pool_id = "pool"
}}

resource "google_iam_workload_identity_pool_provider" "github" {{
  project                            = "acme"
  workload_identity_pool_id          = google_iam_workload_identity_pool.pool.workload_identity_pool_id
  workload_identity_pool_provider_id = "github"
  attribute_condition                = {condition}
  attribute_mapping = {{
    "google.subject"       = "assertion.repository_id"
    "attribute.repository" = "assertion.repository"
  }}
  oidc {{
    issuer_uri = "{GITHUB}"
  }}
}}

resource "google_service_account" "deployer" {{
  project    = "acme"
  account_id = "deployer"
}}

resource "google_service_account_iam_member" "deployer" {{
  service_account_id = google_service_account.deployer.name
  role               = "roles/iam.workloadIdentityUser"
  member             = "principalSet://iam.googleapis.com/${{google_iam_workload_identity_pool.pool.name}}/{selector}"
}}
"#
    )
}
