#!/usr/bin/env bash
# Turns the action's inputs into the options of `federant github-login`.
set -euo pipefail

arguments=(github-login)
option() {
  if [[ -n $2 ]]; then arguments+=("--$1=$2"); fi
}

option provider "$INPUT_PROVIDER"
option service-account "$INPUT_SERVICE_ACCOUNT"
option project "$INPUT_PROJECT"
option broker "$INPUT_BROKER"
option subject-audience "$INPUT_SUBJECT_AUDIENCE"
option scope "$INPUT_SCOPES"
option lifetime "$INPUT_LIFETIME"
option audience "$INPUT_AUDIENCE"
while read -r path; do option setup "${path%$'\r'}"; done <<<"$INPUT_SETUP"

case $INPUT_EXPORT in
  true | True | TRUE) ;;
  false | False | FALSE) arguments+=(--no-export) ;;
  *)
    echo "::error::The input export must be true or false."
    exit 2
    ;;
esac

exec federant "${arguments[@]}"
