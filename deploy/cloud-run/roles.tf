# The least role that lets the broker serve each account, granted on that account alone.

locals {
  setup = yamldecode(var.setup)

  signing_roles = concat(["roles/iam.serviceAccountTokenCreator"], [
    for name, role in try(merge(local.setup.custom_roles), {}) : name
    if length(setintersection(role.permissions, ["iam.serviceAccounts.signJwt", "iam.serviceAccounts.signBlob"])) > 0
  ])

  # The roles in each listed account's own bindings and in its project's.
  bound_roles = {
    for email, account in try(merge(local.setup.service_accounts), {}) : email => concat(
      try(account.bindings[*].role, []),
      try(local.setup.projects[regex("@(.+)\\.iam\\.gserviceaccount\\.com$", email)[0]].bindings[*].role, []),
    )
  }

  workspace_accounts = flatten([
    for accounts in values(merge(try(local.setup.terraform_workspaces, {}), var.workspaces)) :
    try(values(accounts), accounts)
  ])

  target_roles = {
    for email in setunion([for email, roles in local.bound_roles : email if length(roles) > 0], local.workspace_accounts) :
    email => (
      length(setintersection(lookup(local.bound_roles, email, []), local.signing_roles)) > 0
      ? "roles/iam.serviceAccountTokenCreator"
      : "roles/iam.workloadIdentityUser"
    )
  }
}

resource "google_service_account_iam_member" "target" {
  for_each           = local.target_roles
  service_account_id = "projects/-/serviceAccounts/${each.key}"
  role               = each.value
  member             = google_service_account.broker.member
}
