//! The errors of the call that turns a federated token into a service account's.

use federant_core::Stage;
use federant_core::diagnostic::Code;

use crate::errors::known::When::{
    Always, FromAws, FromFiles, FromGke, TerraformImpersonates, UnboundAccount, Unjudged,
    UnsureAccount, Vague,
};
use crate::errors::known::{Cause, KnownError, NOT_APPLIED, TOO_SOON, USUAL};

const NO_MEMBER: Cause = Cause(
    Unjudged,
    "No member of the account's policy matches the token. A member needs the project's number, an \
     attribute that the provider maps, and the whole value in the same letter case.",
    "Give `roles/iam.workloadIdentityUser` on `{account}` to a member such as \
     `principalSet://iam.googleapis.com/{pool}/attribute.repository/OWNER/NAME`.",
);

const UNBOUND_ACCOUNT: Cause = Cause(
    UnboundAccount,
    "The workload asks for `{account}`, which the set-up does not have.",
    "Have it ask for {accounts}.",
);

const OTHER_ACCOUNT: Cause = Cause(
    UnsureAccount,
    "The workload asks for another account than the one that it is bound on, as when a secret \
     holds an old or misspelt address.",
    "Have it ask for {accounts}.",
);

const SECOND_TIME: Cause = Cause(
    Always,
    "The workload already acts as the account, and a tool impersonates it a second time.",
    "Remove Terraform's `impersonate_service_account` or gcloud's `--impersonate-service-account`, \
     or leave the account out of the step that authenticates.",
);

const DENY_POLICY: Cause = Cause(
    FromFiles,
    "The account is disabled, or a deny policy refuses the call.",
    "Run `federant explain . gcp://{project}`, which reads both.",
);

const DENIED: KnownError = KnownError {
    id: "impersonation-denied",
    stage: Stage::Binding,
    pattern: r"iam\.serviceAccounts\.(?<call>getAccessToken|getOpenIdToken|implicitDelegation) (denied|access|permission|is required)",
    wording: "403 PERMISSION_DENIED: Permission 'iam.serviceAccounts.{call}' denied on resource \
              (or it may not exist).",
    meaning: "the exchange worked, and the workload may not act as the service account",
    is_whole_stage: true,
    codes: &[
        Code::SecondImpersonation,
        Code::NeverMatches,
        Code::UnmappedAttribute,
        Code::WrongRole,
        Code::LiteralWildcard,
        Code::MalformedPrincipal,
        Code::ProjectIdInPrincipal,
        Code::UnknownPool,
        Code::OverwrittenBinding,
    ],
    causes: &[
        UNBOUND_ACCOUNT,
        NO_MEMBER,
        Cause(
            FromAws,
            "Google's library signs with the role of the machine, and not with that of the pod or \
             the task.",
            "Run the program under `federant exec`, which uses AWS's own chain of credentials.",
        ),
        Cause(
            FromGke,
            "The pod runs as another Kubernetes account, or in another namespace, than the member \
             names.",
            "Check the pod's `serviceAccountName` and that account's annotation \
             `iam.gke.io/gcp-service-account`.",
        ),
        Cause(TerraformImpersonates, SECOND_TIME.1, SECOND_TIME.2),
        OTHER_ACCOUNT,
        Cause(
            Vague,
            "The workload has its token, and lacks a role on what it then calls.",
            "If the step that authenticates passed, give that role to the service account or, \
             where the workload names none, to its `principalSet://` member.",
        ),
        NOT_APPLIED,
        TOO_SOON,
        Cause(
            Always,
            "The real token has other claims than the member names, as after a rename or in a job \
             with an environment.",
            "Pass the real token with `--token`, or its claims with `--claims`.",
        ),
        SECOND_TIME,
        DENY_POLICY,
    ],
    ..USUAL
};

const NO_ACCOUNT: KnownError = KnownError {
    id: "no-such-account",
    stage: Stage::Binding,
    pattern: r"Gaia id not found for email|Invalid form of account ID",
    wording: "404 NOT_FOUND: Gaia id not found for email",
    meaning: "the exchange worked, and Google has no service account of the address that was asked for",
    codes: &[Code::NoSuchAccount],
    causes: &[
        UNBOUND_ACCOUNT,
        OTHER_ACCOUNT,
        NOT_APPLIED,
        Cause(
            Always,
            "The account has been deleted.",
            "Look with `gcloud iam service-accounts list --project {project}`. One that is made \
             anew needs its bindings again.",
        ),
    ],
    ..USUAL
};

pub(super) const ERRORS: &[KnownError] = &[
    DENIED,
    NO_ACCOUNT,
    KnownError {
        id: "signing-denied",
        stage: Stage::Binding,
        pattern: r"iam\.serviceAccounts\.(?<call>signJwt|signBlob) (denied|access|permission|is required)",
        wording: "403 PERMISSION_DENIED: Permission 'iam.serviceAccounts.{call}' denied on \
                  resource (or it may not exist).",
        meaning: "the caller may not sign as the service account",
        is_whole_stage: true,
        causes: &[
            Cause(
                Unjudged,
                "`roles/iam.workloadIdentityUser` does not allow `{call}`, which domain-wide \
                 delegation and signed URLs need.",
                "Give `roles/iam.serviceAccountTokenCreator` on `{account}` to the federated member.",
            ),
            Cause(
                Always,
                "A library calls `{call}` when it already acts as the account.",
                "Give `roles/iam.serviceAccountTokenCreator` on `{account}` to \
                 `serviceAccount:{account}` itself.",
            ),
            NOT_APPLIED,
            TOO_SOON,
        ],
        ..USUAL
    },
    KnownError {
        id: "credentials-api-disabled",
        stage: Stage::Binding,
        pattern: r"Service Account Credentials API has not been used( in project (?<project>[a-z0-9-]+))?|API \[iamcredentials\.googleapis\.com\] not enabled",
        wording: "403 PERMISSION_DENIED: IAM Service Account Credentials API has not been used in \
                  the project before or it is disabled.",
        meaning: "the API that creates a service account's tokens is off",
        causes: &[Cause(
            Always,
            "`iamcredentials.googleapis.com` is not enabled in the project `{project}`.",
            "Run `gcloud services enable iamcredentials.googleapis.com --project {project}`, or \
             add a `google_project_service` for it.",
        )],
        ..USUAL
    },
    KnownError {
        id: "self-impersonation",
        stage: Stage::Binding,
        pattern: r"cant create a token for the same service account",
        wording: "FAILED_PRECONDITION: You can't create a token for the same service account that \
                  you used to authenticate the request.",
        meaning: "the service account was asked for a token of its own",
        codes: &[Code::SecondImpersonation],
        causes: &[SECOND_TIME],
        ..USUAL
    },
    KnownError {
        id: "lifetime",
        stage: Stage::Binding,
        pattern: r"lifetimes of more than 1 hour|Lifetime of access token must be larger",
        wording: "400 INVALID_ARGUMENT: Access tokens can not have lifetimes of more than 1 hour.",
        meaning: "Google gives no token of the lifetime that was asked for",
        causes: &[Cause(
            Always,
            "A token lasts from one second to one hour, unless an organization policy allows more.",
            "Ask for at most `3600s` (`access_token_lifetime` in Google's action), or list \
             `{account}` in `constraints/iam.allowServiceAccountCredentialLifetimeExtension`.",
        )],
        ..USUAL
    },
    KnownError {
        id: "delegation-refused",
        stage: Stage::Binding,
        pattern: r"Client is unauthorized to retrieve access tokens using this method",
        wording: "unauthorized_client: Client is unauthorized to retrieve access tokens using this \
                  method, or client not authorized for any of the scopes requested.",
        meaning: "Google Workspace does not let the service account act for its users",
        causes: &[Cause(
            Always,
            "Domain-wide delegation is not set up for the account, or not for every scope that is \
             asked for.",
            "In the Admin console, add the unique id of `{account}` under domain-wide delegation, \
             with each scope in `access_token_scopes`.",
        )],
        ..USUAL
    },
    KnownError {
        pattern: r"(generateAccessToken|generateIdToken|impersonat|access token).{0,200}?\b(404|NOT_FOUND|Requested entity was not found)\b",
        is_vague: true,
        wording: "404 NOT_FOUND",
        ..NO_ACCOUNT
    },
    KnownError {
        pattern: r"The caller does not have permission|(?-i:PERMISSION_DENIED)|googleapi: Error 403|Failed to impersonate|Unable to acquire impersonated credentials|(generateAccessToken|generateIdToken).{0,200}?\b403\b",
        is_vague: true,
        wording: "403 PERMISSION_DENIED: The caller does not have permission",
        meaning: "the exchange worked, and a later call was denied: most often the one for the \
                  service account's token",
        ..DENIED
    },
];
