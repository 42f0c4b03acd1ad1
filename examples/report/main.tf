# A set-up with a hole: `startsWith('acme')` also admits an owner called `acme-evil`, and the account
# that such a stranger gets can act as another.

provider "google" {
  project = "acme-prod"
}

locals {
  conditions = {
    releases = "assertion.repository_owner_id == '1000001' && assertion.ref == 'refs/heads/main'"
    partners = "assertion.repository_owner.startsWith('acme')"
  }
  pools = { for id, pool in google_iam_workload_identity_pool.all : id => "principalSet://iam.googleapis.com/${pool.name}" }
}

resource "google_iam_workload_identity_pool" "all" {
  for_each                  = local.conditions
  workload_identity_pool_id = each.key
}

resource "google_iam_workload_identity_pool_provider" "github" {
  for_each                           = local.conditions
  workload_identity_pool_id          = google_iam_workload_identity_pool.all[each.key].workload_identity_pool_id
  workload_identity_pool_provider_id = "github"
  attribute_condition                = each.value

  attribute_mapping = {
    "google.subject"       = "assertion.repository_id"
    "attribute.repository" = "assertion.repository"
  }

  oidc {
    issuer_uri = "https://token.actions.githubusercontent.com"
  }
}

resource "google_service_account" "all" {
  for_each   = toset(["billing", "deployer", "log-reader", "previews"])
  account_id = each.key
}

resource "google_service_account_iam_member" "workloads" {
  for_each = {
    billing    = "${local.pools.releases}/attribute.repository/acme/billing-api"
    log-reader = "${local.pools.releases}/*"
    previews   = "${local.pools.partners}/*"
  }
  service_account_id = google_service_account.all[each.key].name
  role               = "roles/iam.workloadIdentityUser"
  member             = each.value
}

resource "google_service_account_iam_member" "chain" {
  service_account_id = google_service_account.all["deployer"].name
  role               = "roles/iam.serviceAccountTokenCreator"
  member             = google_service_account.all["previews"].member
}

resource "google_project_iam_member" "all" {
  for_each = {
    billing    = "roles/cloudsql.client"
    deployer   = "roles/storage.admin"
    log-reader = "roles/logging.viewer"
    previews   = "roles/artifactregistry.reader"
  }
  project = "acme-prod"
  role    = each.value
  member  = google_service_account.all[each.key].member
}
