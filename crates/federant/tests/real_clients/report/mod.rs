//! A report on 200 accounts, in Chromium. Its screenshots are left in Cargo's temporary folder.

use federant_testkit::{Ran, repository, sandbox};

const SETUP: &str = r#"
provider "google" { project = "acme-prod" }

locals {
  conditions = {
    apps     = "assertion.repository_owner_id == '1000001' && assertion.ref == 'refs/heads/main'"
    data     = "assertion.repository_owner_id == '1000001' && assertion.environment == '<b id=injected>'"
    partners = "assertion.repository_owner.startsWith('acme')"
  }
}

resource "google_iam_workload_identity_pool" "all" {
  for_each                  = local.conditions
  workload_identity_pool_id = each.key
}

resource "google_iam_workload_identity_pool_provider" "all" {
  for_each                           = local.conditions
  workload_identity_pool_id          = each.key
  workload_identity_pool_provider_id = "github"
  attribute_condition                = each.value
  attribute_mapping                  = { "google.subject" = "assertion.repository_id" }
  oidc { issuer_uri = "https://token.actions.githubusercontent.com" }
}

resource "google_service_account" "all" {
  count      = 200
  account_id = "deployer-for-service-${count.index}"
}

resource "google_service_account_iam_member" "all" {
  count              = 199
  service_account_id = google_service_account.all[count.index].name
  role               = count.index == 7 ? "roles/iam.serviceAccountUser" : "roles/iam.workloadIdentityUser"
  member             = "principal://iam.googleapis.com/${google_iam_workload_identity_pool.all[count.index < 150 ? "apps" : "data"].name}/subject/${2000000 + count.index}"
}

resource "google_service_account_iam_member" "partners" {
  service_account_id = google_service_account.all[199].name
  role               = "roles/iam.workloadIdentityUser"
  member             = "principalSet://iam.googleapis.com/${google_iam_workload_identity_pool.all["partners"].name}/*"
}
"#;

#[test]
fn two_hundred_accounts_stay_readable() {
    let sandbox = sandbox!();
    sandbox.write("infra/main.tf", SETUP);
    sandbox.run(&["report", "infra", "-o", "report.html"]).success();
    let script = format!(
        "node {:?} \"$(command -v chromium)\" {:?}",
        repository("crates/federant/tests/real_clients/report/report.cjs"),
        env!("CARGO_TARGET_TMPDIR")
    );
    assert_eq!(Ran::of(sandbox.with_clients("sh").args(["-c", &script])).success(), "checked");
}
