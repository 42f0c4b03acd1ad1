#!/bin/sh
# Run it with:  federant emulate examples/quickstart/federant.yaml -- sh examples/quickstart/demo.sh
set -eu
provider=projects/123456789012/locations/global/workloadIdentityPools/pipelines/providers/github
account=deployer@acme-prod.iam.gserviceaccount.com

field() { sed -n "s/.*\"$1\":\"\([^\"]*\)\".*/\1/p"; }

# Google's two calls: trade GitHub's token for a federated one, and that for the account's.
sign_in() {
  federated=$(curl -sS https://sts.googleapis.com/v1/token \
    -d grant_type=urn:ietf:params:oauth:grant-type:token-exchange \
    -d requested_token_type=urn:ietf:params:oauth:token-type:access_token \
    -d subject_token_type=urn:ietf:params:oauth:token-type:jwt \
    -d scope=https://www.googleapis.com/auth/cloud-platform \
    -d "audience=//iam.googleapis.com/$provider" -d "subject_token=$1" | field access_token)
  [ -n "$federated" ] || return 1
  curl -sS "https://iamcredentials.googleapis.com/v1/projects/-/serviceAccounts/$account:generateAccessToken" \
    -H "Authorization: Bearer $federated" -d '{"scope": ["https://www.googleapis.com/auth/cloud-platform"]}' |
    field accessToken
}

echo "1. A push to main trades its GitHub token for a service account token."
token=$(sign_in "$(federant mint --provider github --as github:push)")
printf '   Got %.24s...\n\n' "$token"

echo "2. A pull request tries the same."
sign_in "$(federant mint --provider github --as github:pull-request)" ||
  federant explain "$(dirname "$0")/federant.yaml" --as github:pull-request | sed -n '/^refused/,/^$/p'
