# What a report must not hide: an open provider with a chain behind it, an open member after four
# pinned ones, two pools of one name, things that are disabled, and values that are hard to show.

provider "google" {}

locals {
  providers = {
    acme-prod = "assertion.repository_owner_id == '1000001'"
    acme-labs = null
  }
  pools = { for project, pool in google_iam_workload_identity_pool.all : project => "principalSet://iam.googleapis.com/${pool.name}" }
  members = merge(
    { for n in range(4) : "pinned-${n}" => ["shared", "${local.pools.acme-prod}/attribute.repository/acme/app-${n}"] },
    { for name in ["open-one", "open-two", "shared"] : "z-${name}" => [name, "${local.pools.acme-labs}/*"] },
    {
      ticks  = ["awkward", "${local.pools.acme-prod}/attribute.environment/fix`x`y"]
      unseen = ["awkward", "${local.pools.acme-prod}/attribute.environment/a\u200bb\u202ec"]
      markup = ["awkward", "${local.pools.acme-prod}/attribute.environment/<b id=injected>"]
      long   = ["awkward", "${local.pools.acme-prod}/attribute.environment/${join("", [for n in range(60) : "long"])}"]
    },
  )
}

resource "google_iam_workload_identity_pool" "all" {
  for_each                  = local.providers
  project                   = each.key
  workload_identity_pool_id = "github"
}

resource "google_iam_workload_identity_pool" "old" {
  project                   = "acme-prod"
  workload_identity_pool_id = "retired"
  disabled                  = true
}

resource "google_iam_workload_identity_pool_provider" "all" {
  for_each                           = local.providers
  project                            = each.key
  workload_identity_pool_id          = "github"
  workload_identity_pool_provider_id = "actions"
  attribute_condition                = each.value
  attribute_mapping = {
    "google.subject"        = "assertion.repository_id"
    "attribute.repository"  = "assertion.repository"
    "attribute.environment" = "has(assertion.environment) ? assertion.environment : 'none'"
  }
  oidc { issuer_uri = "https://token.actions.githubusercontent.com" }
}

resource "google_service_account" "all" {
  for_each   = toset(["open-one", "open-two", "shared", "behind", "awkward", "switched-off"])
  project    = "acme-prod"
  account_id = each.key
  disabled   = each.key == "switched-off"
}

resource "google_service_account_iam_member" "all" {
  for_each           = local.members
  service_account_id = google_service_account.all[each.value[0]].name
  role               = "roles/iam.workloadIdentityUser"
  member             = each.value[1]
}

resource "google_service_account_iam_member" "chain" {
  service_account_id = google_service_account.all["behind"].name
  role               = "roles/iam.serviceAccountTokenCreator"
  member             = google_service_account.all["shared"].member
}

resource "google_project_iam_member" "editor" {
  project = "acme-data"
  role    = "roles/editor"
  member  = google_service_account.all["behind"].member
}
