#!/bin/sh
# Run it with:  federant emulate examples/quickstart/federant.yaml -- sh examples/quickstart/demo.sh
set -eu
provider=projects/123456789012/locations/global/workloadIdentityPools/pipelines/providers/github
account=deployer@acme-prod.iam.gserviceaccount.com

echo "1. A push to main trades its GitHub token for a service account token."
eval "$(federant mint --as github:push --format env)" # from here on, this shell is such a job
token=$(federant token --provider $provider --service-account $account)
printf 'Got %.24s...\n\n' "$token"

echo "2. A pull request tries the same, and is told as little as Google would tell it."
eval "$(federant mint --as github:pull-request --format env)"
federant token --provider $provider --service-account $account 2>&1 | sed -n 1p

printf '\n3. federant explain says why:\n'
federant explain "$(dirname "$0")/federant.yaml" --as github:pull-request | sed -n '/^refused/,/^$/p'
