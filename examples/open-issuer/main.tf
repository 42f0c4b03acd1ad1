# A set-up with a common hole: the condition is meant for the owner `acme`, but anyone can
# register a name that starts with those letters.

provider "google" {
  project = "acme-prod"
}

resource "google_iam_workload_identity_pool" "ci" {
  workload_identity_pool_id = "pipelines"
}

resource "google_iam_workload_identity_pool_provider" "github" {
  workload_identity_pool_id          = google_iam_workload_identity_pool.ci.workload_identity_pool_id
  workload_identity_pool_provider_id = "github"

  attribute_condition = "assertion.repository.startsWith('acme')"
  attribute_mapping = {
    "google.subject" = "assertion.repository"
    "attribute.ref"  = "assertion.ref"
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
  member             = "principalSet://iam.googleapis.com/${google_iam_workload_identity_pool.ci.name}/attribute.ref/refs/heads/main"
}
