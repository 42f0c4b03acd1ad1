#!/bin/sh
# A program for Terraform's `external` data source: prints the broker's reply for this run.
# The run's token goes through a pipe, so that it shows in no process list.
set -eu
broker=${1:?the URL of the broker}
: "${ATLAS_TOKEN:?is not set: this is not a Terraform run}" "${TFC_RUN_ID:?is not set}"

if ! reply=$(printf '{"TFC_TOKEN":"%s","RUN_ID":"%s"}' "$ATLAS_TOKEN" "$TFC_RUN_ID" |
  curl --silent --show-error --fail-with-body --max-time 40 \
    --header 'Content-Type: application/json' --data-binary @- "$broker/generate_token"); then
  printf '%s\n' "$reply" >&2
  exit 1
fi
printf '%s\n' "$reply"
