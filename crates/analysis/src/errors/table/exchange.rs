//! The errors of the Security Token Service, which exchanges a credential for a federated token.

use federant_core::Stage;
use federant_core::diagnostic::Code;

use crate::errors::known::When::{Always, FetchedKeys, FromGitHub, Unjudged, UploadedKeys};
use crate::errors::known::{Cause, KnownError, NOT_APPLIED, TOO_SOON, USUAL};

const ROTATED_KEYS: Cause = Cause(
    UploadedKeys,
    "The provider has uploaded keys, and the issuer now signs with one that is not among them.",
    "Upload the issuer's current keys as `jwks_json`, or empty that if Google can reach the issuer.",
);

const OTHER_TOKEN: Cause = Cause(
    Always,
    "The real token has other claims than were judged, as after a rename, on another branch, or \
     in a job with an environment.",
    "Pass the real token with `--token`, or its claims with `--claims`.",
);

pub(super) const ERRORS: &[KnownError] = &[
    KnownError {
        id: "malformed-audience",
        stage: Stage::Provider,
        pattern: r"Invalid value for audience",
        wording: "Invalid value for \"audience\". This value should be the full resource name of \
                  the Identity Provider.",
        meaning: "what the workload sent is not a provider's full name",
        codes: &[Code::MalformedName, Code::PoolForProvider],
        causes: &[Cause(
            Always,
            "The setting, or the secret behind it, holds a pool's name, an id alone, a name that \
             starts with `https:`, or stray spaces or quotes.",
            "Set it to {providers}. A credential file has `//iam.googleapis.com/` before that, and \
             Google's GitHub action does not.",
        )],
        ..USUAL
    },
    KnownError {
        id: "invalid-target",
        stage: Stage::Provider,
        pattern: r"target service indicated by the audience parameters? is invalid|\binvalid_target\b",
        wording: "invalid_target: The target service indicated by the \"audience\" parameters is \
                  invalid.",
        meaning: "Google has no enabled provider of the name that the workload sent",
        is_whole_stage: true,
        codes: &[Code::InvalidSetting, Code::InvalidSetup, Code::InvalidMappingKey],
        causes: &[
            Cause(
                Always,
                "The name that is sent, perhaps from a secret, has the project's id for its \
                 number, or a wrong pool or provider.",
                "Set it to {providers}.",
            ),
            NOT_APPLIED,
            Cause(
                Always,
                "The pool or the provider is disabled or deleted.",
                "Look with `gcloud iam workload-identity-pools list --location global \
                 --show-deleted --project {project}`, and enable or undelete it.",
            ),
            TOO_SOON,
        ],
        ..USUAL
    },
    KnownError {
        id: "sts-disabled",
        stage: Stage::Provider,
        pattern: r"Security Token Service API has not been used( in project (?<project>[a-z0-9-]+))?|API \[sts\.googleapis\.com\] not enabled",
        wording: "Security Token Service API has not been used in the project before or it is \
                  disabled.",
        meaning: "the API that exchanges tokens is off",
        causes: &[Cause(
            Always,
            "`sts.googleapis.com` is not enabled in the project `{project}`.",
            "Run `gcloud services enable sts.googleapis.com --project {project}`.",
        )],
        ..USUAL
    },
    KnownError {
        id: "malformed-request",
        pattern: r"Scope\(s\) must be provided|Invalid value of (requested|subject)_token_type|\bunsupported_grant_type\b",
        wording: "invalid_request",
        meaning: "the request for the exchange lacks a field, or has a wrong one",
        codes: &[Code::CredentialType],
        causes: &[Cause(
            Always,
            "Its `scope`, `grant_type`, `requested_token_type` or `subject_token_type` is wrong.",
            "Send the scope `https://www.googleapis.com/auth/cloud-platform` and the token type \
             of the provider's kind, or let `federant token` make the request.",
        )],
        ..USUAL
    },
    KnownError {
        id: "not-a-jwt",
        pattern: r"Unable to parse the ID Token",
        wording: "invalid_grant: Unable to parse the ID Token.",
        meaning: "what the workload sent is not a JWT",
        codes: &[Code::CredentialType, Code::MissingClaim],
        causes: &[Cause(
            Always,
            "The token's file or variable is empty, holds JSON around the token, or holds an \
             opaque access token.",
            "Send the ID token alone. If it lies in JSON, give the credential file's \
             `credential_source` a `format` with `subject_token_field_name`.",
        )],
        ..USUAL
    },
    KnownError {
        id: "wrong-audience",
        pattern: r"audience in (ID Token|the SAML).{0,600}?does not match the expected audience",
        wording: "invalid_grant: The audience in ID Token does not match the expected audience.",
        meaning: "the token was issued for an audience that the provider does not take",
        codes: &[Code::Audience],
        causes: &[
            Cause(
                Always,
                "The workload asks its issuer for another `aud` than the provider expects. A list \
                 of `allowed_audiences` replaces the default, which is the provider's name.",
                "Have the workload ask for `{audience}`, or add the token's `aud` to \
                 `allowed_audiences`.",
            ),
            NOT_APPLIED,
        ],
        ..USUAL
    },
    KnownError {
        id: "wrong-issuer",
        pattern: r"issuer in (ID Token|the SAML).{0,600}?does not match the expected",
        wording: "invalid_grant: The issuer in ID Token does not match the expected one in config.",
        meaning: "the provider trusts another issuer than the token's",
        codes: &[Code::Issuer],
        causes: &[
            Cause(
                Always,
                "The token's `iss` is not `{issuer}`. An enterprise's own issuer, a self-hosted \
                 server and Microsoft's two token versions each have their own.",
                "Set `issuer_uri` to the first address in the error, if you trust that issuer.",
            ),
            NOT_APPLIED,
        ],
        ..USUAL
    },
    KnownError {
        id: "stale-token",
        pattern: r"is stale to sign-in",
        wording: "invalid_grant: ID Token is stale to sign-in.",
        meaning: "the workload's own token had expired when it was exchanged",
        codes: &[Code::Expired, Code::TooOld, Code::NotYetValid],
        causes: &[
            Cause(
                Always,
                "The token was saved once and is used later. Google's libraries exchange it again \
                 whenever they need a token, and a CI job's may last only five minutes.",
                "Authenticate just before the step that needs it, or run that step under \
                 `federant exec`, which asks for a new token each time where the platform allows.",
            ),
            Cause(
                Always,
                "The token has no `iat` or `exp`, is more than 24 hours old, or its issuer's clock \
                 is wrong.",
                "Pass it with `--token` to see its times.",
            ),
        ],
        ..USUAL
    },
    KnownError {
        id: "bad-signature",
        pattern: r"Unable to verify the (ID Token|SAML) signature",
        wording: "invalid_grant: Unable to verify the ID Token signature.",
        meaning: "the signature does not hold under any key that Google has for the issuer",
        codes: &[Code::TokenHeader, Code::UnknownKey, Code::NotVerified],
        causes: &[
            ROTATED_KEYS,
            Cause(
                Always,
                "The issuer does not publish the key that signed the token, or the token was \
                 altered on its way.",
                "Compare the token's `kid` with the keys of \
                 `{issuer}/.well-known/openid-configuration`. Google takes only RS256 and ES256.",
            ),
        ],
        ..USUAL
    },
    KnownError {
        id: "issuer-unreachable",
        pattern: r"Error connecting to the given credentials issuer",
        wording: "invalid_grant: Error connecting to the given credential's issuer.",
        meaning: "Google could not get the key that signed the token",
        codes: &[Code::Unreachable, Code::UnknownKey],
        causes: &[
            Cause(
                FromGitHub,
                "GitHub's token service was out of Google's reach for a while.",
                "Run the job again.",
            ),
            Cause(
                FetchedKeys,
                "Google cannot fetch `{issuer}/.well-known/openid-configuration` or its keys from \
                 the internet: the host is private, behind a firewall, or has a certificate that \
                 no public authority signed.",
                "Upload the issuer's keys as the provider's `jwks_json` (in gcloud, \
                 `--jwk-json-path`), and again whenever they change; or make both addresses public.",
            ),
            ROTATED_KEYS,
        ],
        ..USUAL
    },
    KnownError {
        id: "aws-headers",
        pattern: r"AWS request doesnt contain all the required headers",
        wording: "invalid_grant: The given AWS request doesn't contain all the required headers.",
        meaning: "the signed request lacks a header, or has one too many",
        causes: &[Cause(
            Always,
            "Google takes `Authorization`, `host`, `x-amz-date`, `x-goog-cloud-target-resource` and \
             `x-amz-security-token`, and no other header.",
            "Remove the others before signing, or let `federant token` sign the request.",
        )],
        ..USUAL
    },
    KnownError {
        id: "aws-format",
        pattern: r"AWS request has invalid format",
        wording: "AWS request has invalid format.",
        meaning: "what the workload sent is not a signed AWS request",
        codes: &[Code::CredentialType],
        causes: &[Cause(
            Always,
            "The token must be percent-encoded JSON with the `url`, `method` and `headers` of a \
             `GetCallerIdentity` call.",
            "Encode it exactly once, or let `federant token` make it.",
        )],
        ..USUAL
    },
    KnownError {
        id: "no-subject",
        stage: Stage::Mapping,
        pattern: r"Could not obtain a value for (?<attribute>(google|attribute)\.[a-z0-9_]+)",
        wording: "unauthorized_client: Could not obtain a value for {attribute} from the given \
                  credential.",
        meaning: "the mapping of `{attribute}` gives no value for this token",
        codes: &[Code::NoValue, Code::MissingClaim, Code::UnknownClaim],
        causes: &[
            Cause(
                Always,
                "The token lacks a claim that the mapping reads.",
                "Map a claim that every token has, such as `assertion.sub`, or have the issuer add \
                 the other.",
            ),
            NOT_APPLIED,
        ],
        ..USUAL
    },
    KnownError {
        id: "wrong-type",
        stage: Stage::Mapping,
        pattern: r"mapped attribute (?<attribute>(google|attribute)\.[a-z0-9_]+) must be of type",
        wording: "unauthorized_client: The mapped attribute '{attribute}' must be of type STRING.",
        meaning: "the mapping of `{attribute}` gives a value of the wrong type",
        codes: &[Code::WrongType, Code::InvalidExpression],
        causes: &[
            Cause(
                Always,
                "The claim is a number, a boolean or a list. Only `google.groups` takes a list, and \
                 all others take text.",
                "Write `string(assertion.CLAIM)`, or for a list `assertion.CLAIM.join(',')`.",
            ),
            NOT_APPLIED,
        ],
        ..USUAL
    },
    KnownError {
        id: "subject-too-long",
        stage: Stage::Mapping,
        pattern: r"google\.subject exceeds the 127 bytes limit",
        wording: "invalid_request: The size of mapped attribute google.subject exceeds the 127 \
                  bytes limit.",
        meaning: "the token's subject is longer than 127 bytes",
        codes: &[Code::SubjectTooLong],
        causes: &[Cause(
            Always,
            "`google.subject` is mapped from a claim that holds a long name, such as a branch's.",
            "Map it from ids, such as `assertion.repository_id` on GitHub, `assertion.project_id` \
             on GitLab or `assertion.terraform_workspace_id`. Then change each member that names \
             a subject.",
        )],
        ..USUAL
    },
    KnownError {
        id: "attributes-too-large",
        stage: Stage::Mapping,
        pattern: r"mapped attributes exceeds the|google\.groups exceeds the",
        wording: "invalid_request: The size of the mapped attributes exceeds the limit.",
        meaning: "the mapped attributes are too large",
        codes: &[Code::TooLarge, Code::TooManyGroups],
        causes: &[Cause(
            Always,
            "Together they may have 8192 bytes, and 400 groups.",
            "Map only the claims and the groups that a member names.",
        )],
        ..USUAL
    },
    KnownError {
        id: "condition-failed",
        stage: Stage::Condition,
        pattern: r"rejected by the attribute condition",
        wording: "unauthorized_client: The given credential is rejected by the attribute condition.",
        meaning: "the token is genuine, and the provider's condition does not hold for it",
        is_whole_stage: true,
        codes: &[Code::UnknownClaim],
        causes: &[
            Cause(
                Unjudged,
                "The condition names another owner, repository or branch, differs in letter case, \
                 or reads a claim that the token lacks.",
                "Compare the provider's `attribute_condition` with the token's claims.",
            ),
            OTHER_TOKEN,
            NOT_APPLIED,
            TOO_SOON,
        ],
        ..USUAL
    },
    KnownError {
        id: "invalid-grant",
        pattern: r"\binvalid_grant\b",
        is_vague: true,
        wording: "invalid_grant",
        meaning: "Google does not accept the workload's credential",
        is_whole_stage: true,
        causes: &[
            Cause(
                Always,
                "Its issuer, audience, times, signature or AWS account are not what the provider \
                 expects.",
                "Pass the real token with `--token`, or the error's whole `error_description`.",
            ),
            NOT_APPLIED,
        ],
        ..USUAL
    },
    KnownError {
        id: "throttled",
        pattern: r"throttled due to rate limit: sts\.googleapis\.com",
        wording: "quota_exceeded: The request was throttled due to rate limit: \
                  sts.googleapis.com/requests.",
        meaning: "the pool's project has used up its exchanges for this minute",
        causes: &[Cause(
            Always,
            "A project gets 6,000 a minute, and some workload makes one for every call.",
            "Keep each token until it expires, and try again after a pause.",
        )],
        ..USUAL
    },
];
