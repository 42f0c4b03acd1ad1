#!/bin/sh
# Hands this run's credential to Google's provider, by the protocol for executable credentials.
set -eu
# The `id_token` is a string that holds the JSON object {"TFC_TOKEN": ..., "RUN_ID": ...}.
printf '{"version":1,"success":true,"token_type":"urn:ietf:params:oauth:token-type:jwt",'
printf '"id_token":"{\\"TFC_TOKEN\\":\\"%s\\",\\"RUN_ID\\":\\"%s\\"}"}\n' "$ATLAS_TOKEN" "$TFC_RUN_ID"
