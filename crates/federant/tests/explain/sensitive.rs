//! Sensitive values and control characters, in every command and format.

use federant_testkit::{Sandbox, sandbox};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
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
fn a_name_that_only_a_workflow_writes_stays_readable() {
    let sandbox = written(SETUP);
    let workflow = "
on: push
jobs:
  deploy:
    permissions: {id-token: write}
    steps:
      - uses: google-github-actions/auth@v2
        with:
          workload_identity_provider: projects/123456789012/locations/global/workloadIdentityPools/pool/providers/github
          service_account: releaser@other-prod.iam.gserviceaccount.com
";
    sandbox.write("infra/.github/workflows/deploy.yml", workflow);
    let output = run(&sandbox, "explain . --repository acme/app --format json", "rele").stdout;
    assert!(output.contains("releaser@other-prod") && !output.contains("'rele'"), "{output}");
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

/// Where the value goes: what to replace in [`SETUP`], once its condition has no variable.
const PLACES: &[(&str, &str)] = &[
    ("== 'example'", "== '${var.secret}'"),
    (" == 'example'", ".startsWith('${var.secret}')"),
    (" == 'example'", ".endsWith('${var.secret}')"),
    ("'example'", "'example' && assertion.ref == 'refs/heads/${var.secret}'"),
    ("/*\"", "/subject/example/${var.secret}\""),
    ("\"acme-prod\"", "\"${var.secret}-staging\""),
    ("\"pool\"", "\"pool-${var.secret}\""),
    ("account_id = \"deployer\"", "account_id = \"${var.secret}-runner\""),
];

/// Short ones, words of Federant's own, and the starts of names that are written in the open.
const VALUES: &[&str] = &[
    "q",
    "zq",
    "7",
    "error",
    "note",
    "warning",
    "wider",
    "the",
    "token",
    "provider",
    "open",
    "acme",
    "depl",
    "hush-corp",
];

/// The words of an answer, without the times, the made-up numbers and the padding of long subjects.
fn words(sandbox: &Sandbox, command: &str, secret: &str) -> Vec<String> {
    let ran = run(sandbox, command, secret);
    if command.ends_with("json") || command.ends_with("sarif") {
        ran.json();
    }
    let text = ran.to_string().replace(|c: char| c.is_ascii_digit(), "");
    let words = text.split_whitespace().filter_map(|word| word.split("-with-a-very-long").next());
    words.map(str::to_owned).collect()
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: std::env::var("PROPTEST_CASES").map_or(12, |cases| cases.parse().unwrap()),
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    /// An answer that is the same for every value cannot show it, nor have lost a word to it.
    #[test]
    fn set_ups_that_differ_only_in_a_sensitive_value_get_the_same_answers(
        (old, new) in select(PLACES),
        secret in select(VALUES),
    ) {
        let open = SETUP.replace(".startsWith('${var.secret}')", " == 'example'");
        let sandbox = written(&open.replace(old, new));
        for command in COMMANDS.into_iter().chain(["report ."]) {
            let command = command.replace("SECRET/", "example/");
            let [usual, actual] = ["zqhushcorp", secret].map(|it| words(&sandbox, &command, it));
            prop_assert!(!usual.concat().to_lowercase().contains("hush"), "{command}");
            let difference = usual.iter().zip(&actual).find(|(usual, actual)| usual != actual);
            prop_assert_eq!((difference, usual.len()), (None, actual.len()), "{}", command);
        }
    }
}
