//! The emulator's project, read as a live one with nothing but what `emulate` sets.

use federant_testkit::{Ran, Sandbox};

use crate::{DENIED, DEPLOYER, PROVIDER, TERRAFORM, assert_mentions, checkout};

const MORE: &str = r#"
resource "google_project" "prod" {
  project_id = "acme-prod"
  name       = "prod"
  folder_id  = "4321"
}
resource "google_folder_iam_member" "viewer" {
  folder = "folders/4321"
  role   = "roles/viewer"
  member = "serviceAccount:${google_service_account.deployer.email}"
}
resource "google_project_iam_custom_role" "release" {
  role_id     = "release"
  title       = "Release"
  permissions = ["run.services.get"]
}
resource "google_project_iam_member" "release" {
  project = "acme-prod"
  role    = google_project_iam_custom_role.release.name
  member  = "serviceAccount:${google_service_account.deployer.email}"
  condition {
    title      = "until"
    expression = "request.time < timestamp('2100-01-01T00:00:00Z')"
  }
}
resource "google_storage_bucket" "site" {
  name     = "acme-site"
  location = "EU"
}
resource "google_storage_bucket_iam_member" "site" {
  bucket = google_storage_bucket.site.name
  role   = "roles/storage.objectViewer"
  member = "principalSet://iam.googleapis.com/${google_iam_workload_identity_pool.ci.name}/attribute.repository/acme/site"
}
resource "google_secret_manager_secret_iam_member" "password" {
  project   = "acme-prod"
  secret_id = "password"
  role      = "roles/secretmanager.secretAccessor"
  member    = "serviceAccount:${google_service_account.deployer.email}"
}
"#;

const DENY: &str = r#"
resource "google_iam_deny_policy" "no_tokens" {
  parent = "cloudresourcemanager.googleapis.com%2Fprojects%2Facme-prod"
  name   = "no-tokens"
  rules {
    deny_rule {
      denied_principals  = ["principalSet://goog/public:all"]
      denied_permissions = ["iam.googleapis.com/serviceAccounts.getAccessToken"]
    }
  }
}
"#;

/// Runs `federant` with the emulator holding the folder `applied`.
fn against(sandbox: &Sandbox, arguments: &[&str]) -> Ran {
    let emulate = ["emulate", "applied", "--project-number", "acme-prod=123456789012"];
    sandbox.run(&[&emulate[..], &["--", "federant"], arguments, &["--format", "json"]].concat())
}

fn applied(repository: &str, terraform: &str) -> Sandbox {
    let sandbox = checkout(repository, &[("deploy", DEPLOYER)]);
    sandbox.write("applied/main.tf", terraform);
    sandbox
}

#[test]
fn a_project_is_the_same_as_what_was_applied_and_drift_is_shown() {
    let terraform = [TERRAFORM, MORE].concat();
    let sandbox = applied("acme/app", &terraform);
    sandbox.write("applied/setup.sh", "gcloud iam workload-identity-pools create github\n");
    for sides in [["applied", "gcp://acme-prod"], ["gcp://123456789012", "applied"]] {
        let ran = against(&sandbox, &["diff", sides[0], sides[1]]);
        assert_eq!((ran.code, &ran.json()["verdict"]), (Some(0), &"same".into()), "{ran}");
    }

    sandbox.write(
        "infra/main.tf",
        terraform.replace("'1000001'", "'1000001' && assertion.ref == 'refs/heads/main'"),
    );
    let ran = against(&sandbox, &["diff", "infra", "gcp://acme-prod"]);
    assert_eq!((ran.code, &ran.json()["verdict"]), (Some(1), &"wider".into()), "{ran}");
}

#[test]
fn a_project_that_was_not_read_is_no_loss() {
    let sandbox = applied("acme/app", TERRAFORM);
    sandbox.write("infra/main.tf", TERRAFORM);
    sandbox.write("infra/other/main.tf", TERRAFORM.replace("acme-prod", "acme-other"));
    let ran = against(&sandbox, &["diff", "infra", "gcp://acme-prod"]);
    assert_eq!(ran.json()["verdict"], "unknown", "{ran}");
    assert!(ran.stdout.contains("gcp://acme-prod,acme-other"), "{ran}");

    let account_elsewhere = TERRAFORM
        .replace("account_id = \"deployer\"", "account_id = \"deployer\"\nproject = \"acme-apps\"");
    let sandbox = applied("acme/app", &account_elsewhere);
    for (live, verdict) in [("gcp://acme-prod", "unknown"), ("gcp://acme-prod,acme-apps", "same")] {
        let ran = against(&sandbox, &["diff", "applied", live]);
        assert_eq!(ran.json()["verdict"], verdict, "{ran}");
    }
}

#[test]
fn who_sees_inherited_roles_custom_roles_and_resources() {
    let sandbox = applied("acme/app", &[TERRAFORM, MORE].concat());
    let ran = against(&sandbox, &["who", "gcp://acme-prod"]);
    for text in ["folders/4321", "roles/release", "secrets/password", "acme-site", "acme/site"] {
        assert!(ran.success().contains(text), "no {text} in {ran}");
    }
    assert_eq!(ran.json()["skipped"], serde_json::json!([]));
}

#[test]
fn beside_it_a_folder_gives_only_its_jobs() {
    let sandbox = applied("Acme/app", TERRAFORM);
    sandbox.write("infra/main.tf", TERRAFORM.replace("acme/app", "Acme/app"));
    sandbox.write("job.log", DENIED);
    let ran = against(&sandbox, &["explain", ".", "gcp://acme-prod", "--error", "job.log"]);
    let answer = ran.json();
    assert_eq!(
        (ran.code, &answer["read"]["roots"][0]),
        (Some(1), &"gcp://acme-prod".into()),
        "{ran}"
    );
    assert_eq!(answer["error"]["reproduced"], true, "{ran}");
    assert_mentions(&answer, &["attribute.repository/Acme/app"]);
}

#[test]
fn a_deny_policy_refuses_and_an_account_that_is_not_listed_does_not_exist() {
    let sandbox = applied("acme/app", &[TERRAFORM, DENY].concat());
    let job = against(&sandbox, &["explain", ".", "gcp://acme-prod"]).json()["jobs"][0].clone();
    assert_eq!(job["allowed"], false);
    assert_mentions(&job, &["deny"]);

    let other = ["--service-account", "old@acme-prod.iam.gserviceaccount.com"];
    let token = ["--as", "github:push", "--set", "repository_owner_id=1000001"];
    let ran = against(&sandbox, &[&["explain", "gcp://acme-prod"], &other[..], &token].concat());
    assert_eq!(ran.code, Some(1), "{ran}");
    assert_mentions(&ran.json(), &["no account", DEPLOYER]);
}

#[test]
fn a_workload_reads_as_much_as_its_role_allows() {
    for (role, code) in [("roles/iam.securityAuditor", 0), ("roles/browser", 3)] {
        let grant = format!(
            "resource \"google_project_iam_member\" \"reader\" {{\n  project = \"acme-prod\"\n  \
             role = \"{role}\"\n  member = \"serviceAccount:{DEPLOYER}\"\n}}\n"
        );
        let sandbox = applied("acme/app", &[TERRAFORM, &grant].concat());
        let script = format!(
            "federant mint --as github:push --set repository=acme/app --set repository_owner_id=1000001 > jwt
             CLOUDSDK_AUTH_ACCESS_TOKEN=$(FEDERANT_ID_TOKEN=$(cat jwt) federant token --provider {PROVIDER} \
             --service-account {DEPLOYER}) federant who gcp://acme-prod"
        );
        let emulate = ["emulate", "applied", "--project-number", "acme-prod=123456789012"];
        let ran = sandbox.run(&[&emulate[..], &["--", "sh", "-c", &script]].concat());
        assert_eq!((ran.code, ran.stderr.contains("skipped:")), (Some(code), code == 3), "{ran}");
    }
}
