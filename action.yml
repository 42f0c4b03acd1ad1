name: Federant
description: Keyless access to Google Cloud for the rest of the job, with a refusal explained in the log.
branding:
  icon: lock
  color: blue

inputs:
  provider:
    description: projects/NUMBER/locations/global/workloadIdentityPools/POOL/providers/ID
    required: true
  service-account:
    description: The account to act as. Without one, the job uses its federated identity directly.
  project:
    description: The project for gcloud, Terraform and Google's libraries.
  broker:
    description: The URL of a Federant broker to use in place of Google's service.
  subject-audience:
    description: The aud of GitHub's token, if the provider lists allowed audiences.
  scopes:
    description: The scopes of the access-token output, with commas or white space between.
  lifetime:
    description: How long the access-token output lasts, in seconds or like 30m.
  audience:
    description: Give the id-token output for this audience, in place of access-token.
  setup:
    description: Terraform folders or federant.yaml files, one a line, from which to explain a refusal.
  export:
    description: Whether later steps get the credentials in their environment.
    default: "true"

outputs:
  access-token:
    description: A masked access token.
    value: ${{ steps.login.outputs.access-token }}
  id-token:
    description: A masked ID token, if an audience is given.
    value: ${{ steps.login.outputs.id-token }}
  expires-at:
    description: When that token expires, in RFC 3339.
    value: ${{ steps.login.outputs.expires-at }}
  credentials-file:
    description: The path of the credential file.
    value: ${{ steps.login.outputs.credentials-file }}

runs:
  using: composite
  steps:
    - name: Install federant
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/action/install.sh"
      env:
        ACTION_REPOSITORY: ${{ github.action_repository }}
    # Inputs travel in the environment, so that none can become part of a script.
    - name: Authenticate
      id: login
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/action/login.sh"
      env:
        INPUT_PROVIDER: ${{ inputs.provider }}
        INPUT_SERVICE_ACCOUNT: ${{ inputs.service-account }}
        INPUT_PROJECT: ${{ inputs.project }}
        INPUT_BROKER: ${{ inputs.broker }}
        INPUT_SUBJECT_AUDIENCE: ${{ inputs.subject-audience }}
        INPUT_SCOPES: ${{ inputs.scopes }}
        INPUT_LIFETIME: ${{ inputs.lifetime }}
        INPUT_AUDIENCE: ${{ inputs.audience }}
        INPUT_SETUP: ${{ inputs.setup }}
        INPUT_EXPORT: ${{ inputs.export }}
