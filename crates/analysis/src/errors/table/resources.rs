//! The errors of the APIs that a workload calls once it has its token.

use federant_core::Stage;
use federant_core::diagnostic::Code;

use crate::errors::known::When::{Always, WithAccount, WithoutAccount};
use crate::errors::known::{Cause, KnownError, NOT_APPLIED, TOO_SOON, USUAL};

pub(super) const ERRORS: &[KnownError] = &[
    KnownError {
        pattern: r"API has not been used in project (?<project>[a-z0-9-]+)(.{0,160}?apis/api/(?<api>[a-z0-9.-]+\.googleapis\.com))?",
        ..API_DISABLED
    },
    KnownError {
        pattern: r"API \[(?<api>[a-z0-9.-]+\.googleapis\.com)\] not enabled on project \[(?<project>[a-z0-9-]+)",
        ..API_DISABLED
    },
    KnownError {
        id: "perimeter",
        stage: Stage::Resource,
        pattern: r"prohibited by organizations policy|vpcServiceControlsUniqueIdentifier",
        wording: "403 PERMISSION_DENIED: Request is prohibited by organization's policy.",
        meaning: "a VPC Service Controls perimeter stopped the call",
        causes: &[Cause(
            Always,
            "The workload calls from outside the perimeter, and no ingress rule lets it in.",
            "Give the error's `vpcServiceControlsUniqueIdentifier` to the perimeter's owner, and \
             ask for an ingress rule for `{account}`.",
        )],
        ..USUAL
    },
    KnownError {
        id: "scope",
        stage: Stage::Resource,
        pattern: r"insufficient authentication scopes|ACCESS_TOKEN_SCOPE_INSUFFICIENT",
        wording: "403 PERMISSION_DENIED: Request had insufficient authentication scopes.",
        meaning: "authentication worked, and the token lacks the scope of this API",
        causes: &[Cause(
            Always,
            "Drive, Sheets and the like need a scope of their own beside `cloud-platform`.",
            "Ask for that scope too (`access_token_scopes` in Google's action), as a service account.",
        )],
        ..USUAL
    },
    KnownError {
        id: "act-as-denied",
        stage: Stage::Resource,
        pattern: r"iam\.serviceAccounts\.actAs",
        wording: "403 PERMISSION_DENIED: Permission 'iam.serviceAccounts.actAs' denied",
        meaning: "authentication worked, and the workload may not deploy code that runs as \
                  another account",
        causes: &[Cause(
            Always,
            "To deploy a service, a function or a build, the caller needs a role on the account \
             that it will run as.",
            "Give `roles/iam.serviceAccountUser` on the account that the error names to the caller, \
             `{account}`.",
        )],
        ..USUAL
    },
    KnownError {
        id: "unauthenticated",
        stage: Stage::Resource,
        pattern: r"Request had invalid authentication credentials|ACCESS_TOKEN_(EXPIRED|TYPE_UNSUPPORTED)",
        wording: "401 UNAUTHENTICATED: Request had invalid authentication credentials.",
        meaning: "the API does not accept the token that it was sent",
        codes: &[Code::EmptyOutput],
        causes: &[
            Cause(
                Always,
                "The token has expired. A federated token ends with the workload's own, which on \
                 GitHub is after about five minutes, and an account's after an hour.",
                "Let the tool read the credential file, or run it under `federant exec`, so that \
                 it gets new tokens.",
            ),
            Cause(
                WithoutAccount,
                "The API does not take federated tokens.",
                "Have the workload act as a service account.",
            ),
            Cause(
                Always,
                "What was sent is empty, an ID token, or of a pool or an account that has since \
                 been disabled.",
                "Send an access token (`token_format: access_token` in Google's action).",
            ),
        ],
        ..USUAL
    },
    KnownError {
        pattern: r"(Permission|does not have|Required) (?<permission>[a-z]+(\.[a-z]+){2}) (denied|access|permission)",
        ..PERMISSION_DENIED
    },
    KnownError {
        pattern: r"requires one of \[(?<permission>[a-z]+(\.[a-z]+){2})",
        ..PERMISSION_DENIED
    },
];

const API_DISABLED: KnownError = KnownError {
    id: "api-disabled",
    stage: Stage::Resource,
    wording: "403 PERMISSION_DENIED: The API has not been used in the project before or it is \
              disabled.",
    meaning: "authentication worked, and the API that the workload then calls is off",
    causes: &[Cause(
        Always,
        "`{api}` is not enabled in the project `{project}`, which may be the service account's \
         and not the resource's.",
        "Run `gcloud services enable {api} --project {project}`.",
    )],
    ..USUAL
};

const PERMISSION_DENIED: KnownError = KnownError {
    id: "permission-denied",
    stage: Stage::Resource,
    wording: "403 PERMISSION_DENIED: Permission '{permission}' denied on resource (or it may not \
              exist).",
    meaning: "authentication worked, and the caller lacks `{permission}` on what it then uses",
    is_whole_stage: true,
    causes: &[
        Cause(
            WithAccount,
            "The service account has no role with that permission there. Roles of the federated \
             member do not count once it acts as an account.",
            "Give `serviceAccount:{account}` a role that holds `{permission}` on the resource.",
        ),
        Cause(
            WithoutAccount,
            "The workload names no service account, so only the roles of its federated identity \
             count.",
            "Have it act as {accounts}, or give the role to its `principalSet://` member.",
        ),
        Cause(
            Always,
            "The resource does not exist, or lies in another project than the tool assumes.",
            "Check its name, and give the tool the project.",
        ),
        NOT_APPLIED,
        TOO_SOON,
    ],
    ..USUAL
};
