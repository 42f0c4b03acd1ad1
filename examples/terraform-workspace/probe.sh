#!/bin/sh
# Shows what Terraform says of this run's token, and which of the broker's two rules it meets.
# It prints no secret and changes nothing.
set -eu
api=${ATLAS_ADDRESS:-https://app.terraform.io}/api/v2
: "${ATLAS_TOKEN:?is not set: this is not a Terraform run}" "${TFC_RUN_ID:?is not set}"

get() {
  printf 'Authorization: Bearer %s\n' "$ATLAS_TOKEN" |
    curl --silent --show-error --max-time 20 --header @- "$api/$1" | tr -d ' \n'
}

# The value of the field $2 in the JSON $1.
field() {
  printf '%s' "$1" | sed -n "s/.*\"$2\":\"\{0,1\}\([^\",}]*\).*/\1/p"
}

# The fields of the `data` of the relationship $2 in the JSON $1.
related() {
  printf '%s' "$1" | sed -n "s/.*\"$2\":{\(\"links\":{[^}]*},\)\{0,1\}\"data\":{\([^}]*\)}.*/\2/p"
}

# Prints the value $2 of what $1 describes, and whether it matches the pattern $3.
check() {
  if printf '%s\n' "${2:-absent}" | grep -Eqx "$3"; then answer=yes; else answer='NO ' && holds=false; fi
  echo "  $answer  $1: ${2:-absent}"
}

account=$(get account/details)
run=$(get "runs/$TFC_RUN_ID")
workspace=$(get "workspaces/$(field "$(related "$run" workspace)" id)")
resource=$(related "$account" authenticated-resource)

echo 'Both rules:'
holds=true
check 'the token is a service account' "$(field "$account" is-service-account)" true
check 'the status of the run' "$(field "$run" status)" 'planning|applying'
check 'the id of its workspace' "$(printf '%s' "$workspace" | grep -Eo '"id":"ws-[A-Za-z0-9]+' | head -n 1 | cut -d'"' -f4)" 'ws-.+'
both=$holds

echo 'The rule "run":'
check 'the type of its authenticated resource' "$(field "$resource" type)" runs
check 'the id of that resource' "$(field "$resource" id)" "$TFC_RUN_ID"
by_run=$holds

echo 'The rule "workspace":'
holds=$both
check 'the type of its authenticated resource' "$(field "$resource" type)" 'organizations|absent'
check 'its user name' "$(field "$account" username)" 'api-org-.*'
check can-create-state-versions "$(field "$workspace" can-create-state-versions)" true
for permission in can-update can-queue-run can-read-variable; do
  check "$permission" "$(field "$workspace" "$permission")" 'false|absent'
done
check 'the current run of the workspace' "$(field "$(related "$workspace" current-run)" id)" "$TFC_RUN_ID"

if $by_run; then
  echo 'The broker accepts this token by the rule "run".'
elif $holds; then
  echo 'The broker accepts this token by the rule "workspace", so its phase is always plan.'
else
  echo 'The broker refuses this token.'
  exit 1
fi
