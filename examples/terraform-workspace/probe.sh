#!/bin/sh
# Shows whether this run's token meets the broker's rule. It prints no secret and changes nothing.
set -eu
api=${ATLAS_ADDRESS:-https://app.terraform.io}/api/v2
: "${ATLAS_TOKEN:?is not set: this is not a Terraform run}" "${TFC_RUN_ID:?is not set}"

get() {
  printf 'Authorization: Bearer %s\n' "$ATLAS_TOKEN" |
    curl --silent --max-time 20 --header @- "$api/$1" | tr -d ' \n'
}

verdict=0
check() {
  if printf '%s' "$2" | grep -Eq "$3"; then echo "yes  $1"; else echo "NO   $1" && verdict=1; fi
}

account=$(get account/details)
run=$(get "runs/$TFC_RUN_ID")
resource=$(printf '%s' "$account" | sed -n 's/.*"authenticated-resource":{[^{]*{\([^}]*\)}.*/\1/p')
workspace=$(printf '%s' "$run" | sed -n 's/.*"workspace":{[^}]*"\(ws-[A-Za-z0-9]*\)".*/\1/p')

check 'the token belongs to a service account' "$account" '"is-service-account":true'
check 'its authenticated resource is a run' "$resource" '"type":"runs"'
check 'that run is this one' "$resource" "\"id\":\"$TFC_RUN_ID\""
check 'it can read the run, which is active' "$run" '"status":"(planning|applying)"'
check 'it can read the workspace' "$(get "workspaces/$workspace")" '"organization":'
exit $verdict
