//! Sensitive values and control characters, in every command and format.

use federant_testkit::{Sandbox, sandbox};
use serde_json::Value;

const SETUP: &str = r#"
variable "secret" { sensitive = true }
provider "google" { project = "acme-prod" }
resource "google_iam_workload_identity_pool" "ci" { workload_identity_pool_id = "pool" }
resource "google_iam_workload_identity_pool_provider" "github" {
  workload_identity_pool_id          = "pool"
  workload_identity_pool_provider_id = "github"
  attribute_mapping                  = { "google.subject" = "assertion.repository" }
  attribute_condition                = "assertion.repository_owner.startsWith('${var.secret}')"
  oidc { issuer_uri = "https://token.actions.githubusercontent.com" }
}
resource "google_service_account" "deployer" { account_id = "deployer" }
resource "google_service_account_iam_member" "deployer" {
  service_account_id = google_service_account.deployer.name
  role               = "roles/iam.workloadIdentityUser"
  member             = "principalSet://iam.googleapis.com/${google_iam_workload_identity_pool.ci.name}/*"
}
"#;

const COMMANDS: [&str; 11] = [
    "explain . --as github:push --set repository=SECRET/app",
    "explain . --as github:push --set repository=SECRET/app --format json",
    "explain . --as github:push --set repository=other/app",
    "check .",
    "check . --format json",
    "check . --format sarif",
    "who .",
    "who . --format json",
    "diff empty .",
    "diff empty . --format markdown",
    "diff empty . --format json",
];

fn written(setup: &str) -> Sandbox {
    let sandbox = sandbox!();
    sandbox.write("infra/main.tf", setup);
    sandbox.write("empty/main.tf", "provider \"google\" { project = \"acme-prod\" }");
    sandbox
}

fn run(sandbox: &Sandbox, command: &str, secret: &str) -> federant_testkit::Ran {
    let line = format!("{} --var secret=SECRET", command.replace(" .", " infra"));
    let line = line.replace("SECRET", secret).replace("--var ", "--var infra:");
    sandbox.run(&line.split(' ').collect::<Vec<_>>())
}

#[test]
fn a_value_of_any_length_is_hidden_with_all_that_is_made_of_it() {
    for setup in [SETUP.to_owned(), SETUP.replace("\"acme-prod\"", "\"${var.secret}-prod\"")] {
        let sandbox = written(&setup);
        for (secret, command) in ["zq", "zq7", "ZqHushCorp"].into_iter().cycle().zip(COMMANDS) {
            let output = run(&sandbox, command, secret).to_string().to_lowercase();
            assert!(output.contains("(sensitive)") && !output.contains("zq"), "{output}");
            assert!(!output.contains("(sensitive)-"), "{output}");
        }
        assert!(!run(&sandbox, "report .", "zq7").to_string().contains("zq7"));
    }
}

#[test]
fn open_names_and_our_own_words_stay_as_they_are() {
    let sandbox = written(SETUP);
    for command in COMMANDS {
        let output = run(&sandbox, command, "acme").stdout;
        assert!(!output.contains("@(sensitive)") && !output.contains("'acme'"), "{output}");
    }
    assert!(run(&sandbox, "who .", "acme").stdout.contains("deployer@acme-prod.iam"));

    let text = run(&sandbox, "check .", "error").stdout;
    assert!(text.contains("error[") && !text.contains("'error'"), "{text}");
    let sarif = run(&sandbox, "check . --format sarif", "error").json();
    assert_eq!(sarif["runs"][0]["results"][0]["level"], "error");
    assert_eq!(run(&sandbox, "diff empty . --format json", "wider").json()["verdict"], "wider");
}

#[test]
fn a_value_that_no_setting_uses_hides_nothing() {
    let sandbox = written(&(SETUP.replace("${var.secret}", "acme") + "locals { a = var.secret }"));
    for command in COMMANDS {
        assert!(!run(&sandbox, command, "acme").to_string().contains("(sensitive)"));
    }
}

#[test]
fn control_and_bidirectional_characters_are_escaped() {
    let sandbox = written(&SETUP.replace(
        "repository_owner.startsWith('${var.secret}')",
        "environment == 'a\u{9b}b\u{202e}c'",
    ));
    for command in COMMANDS.into_iter().chain(["report ."]) {
        let ran = run(&sandbox, command, "x");
        assert!(!ran.to_string().contains(['\u{9b}', '\u{202e}']), "{command}: {ran}");
        if command.ends_with("json") {
            serde_json::from_str::<Value>(&ran.stdout).unwrap();
        }
    }
}
