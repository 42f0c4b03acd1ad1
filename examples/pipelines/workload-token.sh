#!/bin/sh
# Hands an HCP Terraform run's OIDC token to Google's provider, by the protocol for executable
# credentials. It needs nothing that HashiCorp's workers lack.
set -eu
printf '{"version":1,"success":true,"token_type":"urn:ietf:params:oauth:token-type:jwt","id_token":"%s"}\n' \
  "${TFC_WORKLOAD_IDENTITY_TOKEN:?is not set: give the workspace TFC_WORKLOAD_IDENTITY_AUDIENCE}"
