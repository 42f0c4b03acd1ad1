output "url" {
  description = "The broker's address, for `--broker` and for credential files."
  value       = google_cloud_run_v2_service.broker.uri
}

output "service_account" {
  description = "The broker's own account."
  value       = google_service_account.broker.email
}
