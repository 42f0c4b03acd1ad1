//! Why a credential was not accepted.

use std::time::Duration;

use serde::Serialize;

use super::{SamlFault, X509Fault};
use crate::Time;
use crate::text::quoted_list;

#[derive(Clone, Debug, PartialEq, Serialize, thiserror::Error)]
#[serde(tag = "reason", rename_all = "snake_case")]
pub enum CredentialFault {
    #[error("subject_token_type is `{actual}`, but the provider takes `{expected}`")]
    TokenType { actual: String, expected: &'static str },
    #[error("the token is not a JWT: {reason}")]
    NotAJwt {
        #[serde(rename = "detail")]
        reason: String,
    },
    #[error("the token's algorithm is `{actual}`, and only RS256 and ES256 are accepted")]
    Algorithm { actual: String },
    #[error("the token's header has no `kid`")]
    NoKeyId,
    #[error("the issuer has no key `{key_id}`; it has [{}]", quoted_list(.known))]
    UnknownKey { key_id: String, known: Vec<String> },
    #[error("jwks_json has no key `{key_id}`; it has [{}]", quoted_list(.known))]
    KeyNotUploaded { key_id: String, known: Vec<String> },
    #[error("the issuer's keys cannot be fetched: {cause}")]
    KeysUnavailable { cause: String },
    #[error("the signature was not made by the key `{key_id}`")]
    BadSignature { key_id: String },
    #[error("the token's issuer is `{}`, but the provider trusts `{expected}`", .actual.as_deref().unwrap_or("null"))]
    Issuer { actual: Option<String>, expected: String },
    #[error("the token's audience is [{}], but the provider accepts only {}", quoted_list(.actual), quoted_list(.expected))]
    Audience { actual: Vec<String>, expected: Vec<String> },
    #[error("{fault}")]
    Time { issued_at: Option<i64>, fault: TimeFault },
    #[error("the token has no `sub` claim")]
    NoSubject,
    #[error("the federated token {cause}")]
    FederatedToken { cause: FederatedTokenFault },
    #[error("{service} gave no usable answer: {cause}")]
    Unreachable {
        service: &'static str,
        cause: String,
        #[serde(skip)]
        retry_after: Option<Duration>,
    },
    #[error("this caller has had too many credentials refused, so {service} was not asked")]
    Throttled { service: &'static str },
    #[error(transparent)]
    #[serde(untagged)]
    Aws(#[from] AwsFault),
    #[error(transparent)]
    #[serde(untagged)]
    Run(#[from] RunFault),
    #[error(transparent)]
    #[serde(untagged)]
    X509(#[from] X509Fault),
    #[error(transparent)]
    #[serde(untagged)]
    Saml(#[from] SamlFault),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
pub enum FederatedTokenFault {
    #[error("is missing, or is not one that a broker of this version issued")]
    Malformed,
    #[error("was sealed with none of this broker's keys")]
    OtherKey,
    #[error("has expired")]
    Expired,
    #[error("has neither the cloud-platform nor the iam scope")]
    NoIamScope,
    #[error("is for a credential whose signer the provider no longer trusts")]
    NoLongerTrusted,
    #[error("had no room for a claim that the provider's changed mapping or condition reads")]
    ClaimsLeftOut,
}

#[derive(Clone, Debug, PartialEq, Serialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
pub enum TimeFault {
    #[error("the token has no `{0}` claim that is a number of seconds")]
    Missing(&'static str),
    #[error("the token expired at {at:?}, and the time is {now:?}")]
    Expired { at: Time, now: Time },
    #[error("the token is not valid before {at:?}, and the time is {now:?}")]
    NotYetValid { at: Time, now: Time },
    #[error("the token was issued at {at:?}, more than 24 hours before {now:?}")]
    TooOld { at: Time, now: Time },
}

#[derive(Clone, Debug, PartialEq, Serialize, thiserror::Error)]
#[serde(tag = "reason")]
pub enum AwsFault {
    #[serde(rename = "aws_format")]
    #[error("the AWS request {detail}")]
    Format { detail: String },
    #[serde(rename = "aws_headers")]
    #[error("the AWS request {detail}")]
    Headers { detail: String },
    #[serde(rename = "aws_headers")]
    #[error(
        "the AWS request does not sign `x-goog-cloud-target-resource`; run the client under \
         `federant exec`, or set `require_signed_target: false` on the provider"
    )]
    UnsignedTarget,
    #[serde(rename = "aws_target")]
    #[error("the AWS request was made for `{actual}`, not for `{expected}`")]
    Target { actual: String, expected: String },
    #[serde(rename = "aws_date")]
    #[error("the AWS request was signed at {at:?}, and the time is {now:?}")]
    Stale { at: Time, now: Time },
    #[serde(rename = "aws_refused")]
    #[error("AWS refused the request with `{code}`")]
    Refused { code: String },
    #[serde(rename = "aws_account")]
    #[error("the caller belongs to AWS account `{actual}`, but the provider trusts `{expected}`")]
    Account { actual: String, expected: String },
}

#[derive(Clone, Debug, PartialEq, Serialize, thiserror::Error)]
#[serde(tag = "reason")]
pub enum RunFault {
    #[serde(rename = "run_format")]
    #[error("the run credential is malformed: {detail}")]
    Format { detail: String },
    #[serde(rename = "run_unauthorized")]
    #[error("Terraform does not accept the token")]
    Unauthorized,
    #[serde(rename = "run_user_token")]
    #[error("the token is a user's, not a run's")]
    UserToken,
    #[serde(rename = "run_other_token")]
    #[error("the token's authenticated resource is of type `{resource_type}`, not a run")]
    NotARun { resource_type: String },
    #[serde(rename = "run_other_token")]
    #[error(
        "the token names no run, and its permission `{permission}` on the workspace is not a run's"
    )]
    NotARunsPermission { permission: &'static str },
    #[serde(rename = "run_mismatch")]
    #[error("the token names no run, and `{run}` is not its workspace's current run")]
    NotCurrent { run: String },
    #[serde(rename = "run_mismatch")]
    #[error("the token belongs to the run `{actual}`, not to `{claimed}`")]
    OtherRun { actual: String, claimed: String },
    #[serde(rename = "run_unknown")]
    #[error("Terraform does not show the run `{run}` to this token")]
    UnknownRun { run: String },
    #[serde(rename = "run_inactive")]
    #[error("the run `{run}` is `{status}`, not planning or applying")]
    Inactive { run: String, status: String },
}

impl CredentialFault {
    pub fn key_not_uploaded<'a>(key_id: &str, uploaded: impl Iterator<Item = &'a str>) -> Self {
        let known = uploaded.map(str::to_owned).collect();
        Self::KeyNotUploaded { key_id: crate::text::redacted(key_id), known }
    }
}
