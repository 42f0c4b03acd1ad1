//! Errors that stop a job before Google is called, or after it has given a token.

use federant_core::Stage;
use federant_core::diagnostic::Code;

use crate::errors::known::When::{Always, Unjudged};
use crate::errors::known::{Cause, KnownError, USUAL};

pub(super) const ERRORS: &[KnownError] = &[
    KnownError {
        id: "no-id-token",
        stage: Stage::Job,
        pattern: r"(Unable to get|did not inject) \$?ACTIONS_ID_TOKEN_REQUEST_|ACTIONS_ID_TOKEN_REQUEST_(URL|TOKEN) is not set|requesting id-token: write, but is only allowed",
        wording: "Unable to get ACTIONS_ID_TOKEN_REQUEST_URL env variable",
        meaning: "GitHub gave the job no token, so Google was never called",
        codes: &[Code::NoIdToken],
        causes: &[
            Cause(
                Unjudged,
                "The job lacks the permission `id-token: write`.",
                "Give the job `permissions` with `id-token: write` and `contents: read`. A job \
                 that calls a reusable workflow needs them too.",
            ),
            Cause(
                Always,
                "The run is for a pull request from a fork, which gets no token even with \
                 `id-token: write`.",
                "Skip the step for forks, or run it after the merge.",
            ),
            Cause(
                Always,
                "The run used another version of the workflow, or a caller without the permission.",
                "Add `id-token: write` on the branch that ran, and to the job that calls the workflow.",
            ),
        ],
        ..USUAL
    },
    KnownError {
        id: "no-provider-input",
        stage: Stage::Job,
        pattern: r"must specify exactly one of workload_identity_provider or credentials_json",
        wording: "the GitHub Action workflow must specify exactly one of \
                  \"workload_identity_provider\" or \"credentials_json\"",
        meaning: "the step got no provider, or both a provider and a key",
        codes: &[Code::ActionInput],
        causes: &[
            Cause(
                Always,
                "The secret or variable behind `workload_identity_provider` is empty in this run. \
                 Forks and Dependabot get no secrets, a reusable workflow gets only those that are \
                 passed, and an environment's need `environment` on the job.",
                "Write the provider's name into the workflow, since it is no secret: {providers}.",
            ),
            Cause(Unjudged, "The step also has `credentials_json`.", "Remove `credentials_json`."),
        ],
        ..USUAL
    },
    KnownError {
        id: "no-account-input",
        stage: Stage::Job,
        pattern: r"must specify a service_account to use when generating",
        wording: "the GitHub Action workflow must specify a \"service_account\" to use when \
                  generating an OAuth 2.0 Access Token",
        meaning: "the step has a `token_format`, and got no service account",
        codes: &[Code::ActionInput],
        causes: &[Cause(
            Always,
            "`service_account` is left out, or its secret or variable is empty in this run.",
            "Set `service_account` to {accounts}, or remove `token_format` and use the output \
             `auth_token`.",
        )],
        ..USUAL
    },
    KnownError {
        id: "no-password",
        stage: Stage::Job,
        pattern: r"Username and password required|Error: Password required",
        wording: "Username and password required",
        meaning: "the login to the registry got no access token",
        codes: &[Code::EmptyOutput],
        causes: &[Cause(
            Always,
            "The step that authenticates gives the output `access_token` only if it is asked to.",
            "Give that step an `id` and `token_format: access_token`. Then give the login \
             `username: oauth2accesstoken` and `password: ${{ steps.ID.outputs.access_token }}`.",
        )],
        ..USUAL
    },
    KnownError {
        id: "no-credential-file",
        stage: Stage::Job,
        pattern: r"gha-creds-[0-9a-f]+\.json[^.]{0,80}(does not exist|was not found|no such file)|(ENOENT|no such file)[^.]{0,200}gha-creds-",
        wording: "gha-creds-….json does not exist",
        meaning: "the credential file that the job wrote is gone",
        causes: &[
            Cause(
                Always,
                "A later checkout emptied the workspace, which holds the file.",
                "Put `actions/checkout` before the step that authenticates.",
            ),
            Cause(
                Always,
                "The tool runs in a container or in another job, which does not see the file.",
                "Mount the file at the same path, or authenticate in that job too.",
            ),
        ],
        ..USUAL
    },
    KnownError {
        id: "no-credentials",
        stage: Stage::Job,
        pattern: r"could not (find|load the) default credentials|default credentials were not found|do not currently have an active account selected|Anonymous caller does not have|Unauthenticated requests do not have permission",
        wording: "could not find default credentials",
        meaning: "the tool found no credentials, and called Google as nobody or not at all",
        codes: &[Code::EmptyOutput],
        causes: &[
            Cause(
                Always,
                "The step that authenticates did not run before this one, in the same job.",
                "Check out the code, authenticate, and then run the tool, all in one job.",
            ),
            Cause(
                Always,
                "The tool does not read `GOOGLE_APPLICATION_CREDENTIALS`, as gsutil and Docker do not.",
                "Run `gcloud auth login --cred-file=\"$GOOGLE_APPLICATION_CREDENTIALS\"` first, and \
                 for Docker also `gcloud auth configure-docker REGISTRY`.",
            ),
        ],
        ..USUAL
    },
    KnownError {
        id: "unsupported-credential-file",
        stage: Stage::Job,
        pattern: r"unknown credential type: external_account|Type is external_account, expected|value external_account not recognized|does not contain a client_email field|Cannot sign data without client_email|need a private key to sign",
        wording: "unknown credential type: \"external_account\"",
        meaning: "the tool expects a service account key, and got a file for federation",
        causes: &[Cause(
            Always,
            "The tool or its Google library is too old for federation, or signs with a private key.",
            "Update it, or give it an access token. To sign, have it call `signBlob`, which takes \
             `roles/iam.serviceAccountTokenCreator` on `{account}`.",
        )],
        ..USUAL
    },
    KnownError {
        id: "executables-forbidden",
        stage: Stage::Job,
        pattern: r"Executables need to be explicitly allowed",
        wording: "Executables need to be explicitly allowed",
        meaning: "Google's library will not run the program that the credential file names",
        causes: &[Cause(
            Always,
            "It runs one only where a variable allows that.",
            "Set `GOOGLE_EXTERNAL_ACCOUNT_ALLOW_EXECUTABLES=1`.",
        )],
        ..USUAL
    },
    KnownError {
        id: "no-subject-token",
        stage: Stage::Job,
        pattern: r"Unable to retrieve Identity Pool subject token",
        wording: "Unable to retrieve Identity Pool subject token",
        meaning: "Google's library could not get the workload's own token",
        causes: &[Cause(
            Always,
            "The address in the credential file refused it. On GitHub, that address works only \
             during the job that wrote the file.",
            "Authenticate in the job that uses the credentials, and try again if the platform \
             had an outage.",
        )],
        ..USUAL
    },
    KnownError {
        id: "no-aws-credentials",
        stage: Stage::Job,
        pattern: r"Unable to (retrieve|determine the) AWS (role name|region|security credentials|metadata)",
        wording: "Unable to retrieve AWS role name",
        meaning: "Google's library found no AWS credentials",
        causes: &[Cause(
            Always,
            "It reads only AWS's variables and EC2's metadata server, and so misses the roles of \
             ECS tasks and EKS pods. It also needs `--enable-imdsv2` where IMDSv2 is required.",
            "Run the program under `federant exec`, or export `AWS_REGION` and the output of \
             `aws configure export-credentials --format env` first.",
        )],
        ..USUAL
    },
];
