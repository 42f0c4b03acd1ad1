#!/usr/bin/env bash
# Turns the action's inputs into the options of `federant github-login`.
set -euo pipefail

arguments=(github-login)
option() {
  if [[ -n $2 ]]; then arguments+=("--$1=$2"); fi
}
option_for_each_line() {
  while read -r line; do option "$1" "${line%$'\r'}"; done <<<"$2"
}

option provider "${INPUT_PROVIDER-}"
option service-account "${INPUT_SERVICE_ACCOUNT-}"
option_for_each_line delegates "$(tr ', ' '\n' <<<"${INPUT_DELEGATES-}")"
option project "${INPUT_PROJECT-}"
option broker "${INPUT_BROKER-}"
option subject-audience "${INPUT_SUBJECT_AUDIENCE-}"
option scope "${INPUT_SCOPES-}"
option lifetime "${INPUT_LIFETIME-}"
option audience "${INPUT_AUDIENCE-}"
option_for_each_line setup "${INPUT_SETUP-}"
# The later option wins, and a single value should override a file.
option_for_each_line var-file "${INPUT_VAR_FILE-}"
option_for_each_line var "${INPUT_VAR-}"
option_for_each_line project-number "${INPUT_PROJECT_NUMBER-}"
option_for_each_line setup-project "${INPUT_SETUP_PROJECT-}"
option_for_each_line policy-of "${INPUT_POLICY_OF-}"

case $INPUT_EXPORT in
  true | True | TRUE) ;;
  false | False | FALSE) arguments+=(--no-export) ;;
  *)
    echo "::error::The input export must be true or false."
    exit 2
    ;;
esac

exec federant "${arguments[@]}"
