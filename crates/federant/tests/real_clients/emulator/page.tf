provider "google" {
  project = "acme-prod"
}

resource "google_service_account" "reader" {
  account_id = "reader"
}

resource "google_service_account_iam_member" "reader" {
  service_account_id = google_service_account.reader.name
  role               = "roles/iam.workloadIdentityUser"
  member             = "principalSet://iam.googleapis.com/projects/123456789012/locations/global/workloadIdentityPools/pipelines/*"
}
