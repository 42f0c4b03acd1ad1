"""Prints what Google's Python libraries get from their default credentials."""

import datetime

import google.auth
from google.auth.transport.requests import Request
from google.cloud import storage
from google.oauth2 import id_token

credentials, project = google.auth.default()
credentials.refresh(Request())
print("access", credentials.token)
print("id", id_token.fetch_id_token(Request(), "https://app.example"))
blob = storage.Client().bucket("acme-reports").blob("january.csv")
url = blob.generate_signed_url(
    datetime.timedelta(minutes=5),
    version="v4",
    service_account_email=credentials.service_account_email,
    access_token=credentials.token,
)
print("signature", url)
print("email", credentials.service_account_email)
print("project", project)
