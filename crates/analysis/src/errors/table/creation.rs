//! Errors with which Google refuses to create a provider or a binding.

use federant_core::Stage;
use federant_core::diagnostic::Code;

use crate::errors::known::When::Always;
use crate::errors::known::{Cause, KnownError, USUAL};

pub(super) const ERRORS: &[KnownError] = &[
    KnownError {
        id: "aws-account-forbidden",
        stage: Stage::Provider,
        pattern: r"constraints/iam\.workloadIdentityPoolAwsAccounts",
        wording: "Org Policy violated: constraints/iam.workloadIdentityPoolAwsAccounts",
        meaning: "an organization policy forbids this provider, so Google did not create it",
        codes: &[Code::OrgPolicy],
        causes: &[Cause(
            Always,
            "`constraints/iam.workloadIdentityPoolAwsAccounts` does not allow its AWS account.",
            "Ask the policy's owner to allow the account's id for the project `{project}`.",
        )],
        ..USUAL
    },
    KnownError {
        id: "issuer-forbidden",
        stage: Stage::Provider,
        pattern: r"constraints/iam\.workloadIdentityPoolProviders",
        wording: "Org Policy violated: constraints/iam.workloadIdentityPoolProviders",
        meaning: "an organization policy forbids this provider, so Google did not create it",
        codes: &[Code::OrgPolicy],
        causes: &[Cause(
            Always,
            "`constraints/iam.workloadIdentityPoolProviders` does not allow `{issuer}`.",
            "Have someone with `roles/orgpolicy.policyAdmin` run `gcloud resource-manager \
             org-policies allow constraints/iam.workloadIdentityPoolProviders {issuer} \
             --project {project}`, and create the provider again.",
        )],
        ..USUAL
    },
    KnownError {
        id: "org-policy",
        stage: Stage::Provider,
        pattern: r"Org Policy violated|Operation denied by (custom )?org polic",
        is_vague: true,
        wording: "Org Policy violated",
        meaning: "an organization policy forbids this provider, so Google did not create it",
        codes: &[Code::OrgPolicy],
        causes: &[Cause(
            Always,
            "`constraints/iam.workloadIdentityPoolProviders` does not allow `{issuer}`, or a \
             custom constraint forbids one of the provider's settings.",
            "Find it with `gcloud org-policies list --project {project}`, and ask its owner for \
             an exception.",
        )],
        ..USUAL
    },
    KnownError {
        id: "member-forbidden",
        stage: Stage::Binding,
        pattern: r"do not belong to a permitted customer|constraints/iam\.(managed\.allowedPolicyMembers|allowedPolicyMemberDomains)",
        wording: "One or more users named in the policy do not belong to a permitted customer.",
        meaning: "an organization policy forbids the member, so Google did not add the binding",
        causes: &[Cause(
            Always,
            "`constraints/iam.allowedPolicyMemberDomains` admits only members of your \
             organization, and the pool lies outside it.",
            "Use a pool in one of the organization's projects, or ask the policy's owner to allow \
             the pool's organization.",
        )],
        ..USUAL
    },
    KnownError {
        id: "condition-required",
        stage: Stage::Condition,
        pattern: r"attribute condition must reference one of the providers claims",
        wording: "The attribute condition must reference one of the provider's claims.",
        meaning: "Google did not create the provider, because anyone could have used it",
        codes: &[Code::OpenIssuer],
        causes: &[Cause(
            Always,
            "Its issuer serves other customers too, and its `attribute_condition` is missing or \
             tests no claim.",
            "Add a condition that names you, such as `assertion.repository_owner_id == 'ID'` for \
             GitHub or `assertion.namespace_id == 'ID'` for GitLab.",
        )],
        ..USUAL
    },
    KnownError {
        id: "invalid-mapping-key",
        stage: Stage::Mapping,
        pattern: r"Invalid mapped attribute key",
        wording: "Invalid mapped attribute key",
        meaning: "Google did not create the provider, because a mapping has a wrong key",
        codes: &[Code::InvalidMappingKey, Code::InvalidExpression, Code::InvalidSetting],
        causes: &[Cause(
            Always,
            "A key must be `google.subject`, `google.groups` or `attribute.NAME`, in lower case. \
             The claim belongs on the other side.",
            "Write each mapping as in `attribute.project=assertion.project`.",
        )],
        ..USUAL
    },
    KnownError {
        id: "issuer-not-https",
        stage: Stage::Provider,
        pattern: r"Invalid OIDC issuer URI",
        wording: "Invalid OIDC issuer URI. The scheme must be https.",
        meaning: "Google did not create the provider, because its issuer is no HTTPS address",
        codes: &[Code::IssuerNotHttps, Code::InvalidSetup, Code::InvalidSetting],
        causes: &[Cause(
            Always,
            "`issuer_uri` does not start with `https://`.",
            "Have the issuer name itself by an HTTPS address, and write that as `issuer_uri`.",
        )],
        ..USUAL
    },
    KnownError {
        id: "invalid-keys",
        stage: Stage::Provider,
        pattern: r"Input JWK is not in a valid json format",
        wording: "Input JWK is not in a valid json format",
        meaning: "Google did not take the uploaded keys",
        codes: &[Code::MalformedJwks, Code::InvalidSetup, Code::InvalidSetting],
        causes: &[Cause(
            Always,
            "A key in `jwks_json` has a field that Google does not take, such as `x5c` or `x5t`.",
            "Keep only `kty`, `alg`, `use`, `kid`, `n`, `e`, `x`, `y` and `crv` in each key.",
        )],
        ..USUAL
    },
    KnownError {
        id: "invalid-member",
        stage: Stage::Binding,
        pattern: r"is of an unknown type\. Please set a valid type prefix|Invalid principalSet member",
        wording: "The member is of an unknown type. Please set a valid type prefix for the member.",
        meaning: "Google did not add the binding, because its member is malformed",
        codes: &[
            Code::MalformedMember,
            Code::MalformedPrincipal,
            Code::ProjectIdInPrincipal,
            Code::ProjectId,
        ],
        causes: &[Cause(
            Always,
            "A part of the member is missing or misspelt, or it has the project's id for its number.",
            "Write `principalSet://iam.googleapis.com/projects/NUMBER/locations/global/\
             workloadIdentityPools/POOL/attribute.NAME/VALUE`, or `principal://` with \
             `/subject/VALUE`.",
        )],
        ..USUAL
    },
    KnownError {
        id: "no-such-pool",
        stage: Stage::Binding,
        pattern: r"Identity Pool does not exist",
        wording: "Identity Pool does not exist",
        meaning: "Google did not add the binding, because the member's pool is not there",
        codes: &[
            Code::UnknownPool,
            Code::OtherPool,
            Code::ProjectIdInPrincipal,
            Code::ProjectId,
            Code::ProjectNumber,
        ],
        causes: &[
            Cause(
                Always,
                "The member has a wrong pool or project number, or is added before its pool is made.",
                "Build the member from the pool's `name`, which also makes Terraform wait for it.",
            ),
            Cause(
                Always,
                "The pool is GKE's `PROJECT.svc.id.goog`, which comes with the first cluster that \
                 has a `workload_pool`.",
                "Name the cluster's project, and give the binding a `depends_on` for the cluster.",
            ),
        ],
        ..USUAL
    },
    KnownError {
        id: "already-exists",
        stage: Stage::Provider,
        pattern: r"workload.?identity.?pool.{0,160}Requested entity already exists",
        wording: "Requested entity already exists",
        meaning: "Google did not create the pool or the provider, because its id is taken",
        causes: &[Cause(
            Always,
            "One of that id exists, or was deleted less than 30 days ago.",
            "Restore it with gcloud's `undelete` if it is deleted, and import it; or choose \
             another id.",
        )],
        ..USUAL
    },
];
