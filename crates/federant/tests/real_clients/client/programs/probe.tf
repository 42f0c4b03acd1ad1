# What Google's provider gets from its default credentials.
data "google_client_config" "own" {}

data "google_client_openid_userinfo" "own" {}

data "google_service_account_id_token" "own" {
  target_audience = "https://app.example"
}

data "google_service_account_jwt" "own" {
  target_service_account = data.google_client_openid_userinfo.own.email
  payload                = "{}"
}

output "answers" {
  sensitive = true
  value     = <<-END
    access ${data.google_client_config.own.access_token}
    id ${data.google_service_account_id_token.own.id_token}
    signature ${data.google_service_account_jwt.own.jwt}
    email ${data.google_client_openid_userinfo.own.email}
    project ${data.google_client_config.own.project}
  END
}
