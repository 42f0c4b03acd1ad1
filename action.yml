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
  delegates:
    description: The accounts through which to reach that one, in order, with commas or white space between.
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
    description: Also give the id-token output, for this audience.
  setup:
    description: Terraform folders or federant.yaml files, one a line, from which to explain a refusal.
  var:
    description: Values for the set-up's Terraform variables, as NAME=VALUE, one a line.
  var-file:
    description: The set-up's .tfvars files, one a line.
  project-number:
    description: The numbers of the set-up's projects, as ID=NUMBER, one a line.
  setup-project:
    description: The project of the set-up's resources that name none.
  policy-of:
    description: Whose policy each of gcloud's exports is, as SETUP:EMAIL, one a line.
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
    description: When the first of those tokens expires, in RFC 3339.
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
        INPUT_DELEGATES: ${{ inputs.delegates }}
        INPUT_PROJECT: ${{ inputs.project }}
        INPUT_BROKER: ${{ inputs.broker }}
        INPUT_SUBJECT_AUDIENCE: ${{ inputs.subject-audience }}
        INPUT_SCOPES: ${{ inputs.scopes }}
        INPUT_LIFETIME: ${{ inputs.lifetime }}
        INPUT_AUDIENCE: ${{ inputs.audience }}
        INPUT_SETUP: ${{ inputs.setup }}
        INPUT_VAR: ${{ inputs.var }}
        INPUT_VAR_FILE: ${{ inputs.var-file }}
        INPUT_PROJECT_NUMBER: ${{ inputs.project-number }}
        INPUT_SETUP_PROJECT: ${{ inputs.setup-project }}
        INPUT_POLICY_OF: ${{ inputs.policy-of }}
        INPUT_EXPORT: ${{ inputs.export }}
