//! What a diagnostic is about, as a name that programs can rely on.

use std::fmt;

use serde::{Serialize, Serializer};

macro_rules! codes {
    (findings { $($finding:ident $id:literal $summary:literal)* } reasons { $($reasons:tt)* }) => {
        codes! { $($finding $id $summary)* $($reasons)* }

        impl Code {
            /// The codes that `check` reports. The others are reasons that only `explain` gives.
            pub const ALL: &[Self] = &[$(Self::$finding),*];
        }
    };
    ($($name:ident $id:literal $summary:literal)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Code {
            $(#[doc = $summary] $name,)*
        }

        impl Code {
            pub fn id(self) -> &'static str {
                match self {
                    $(Self::$name => $id,)*
                }
            }

            pub fn summary(self) -> &'static str {
                match self {
                    $(Self::$name => $summary,)*
                }
            }
        }
    };
}

codes! { findings {
    OpenIssuer "open-issuer" "A provider trusts a shared issuer without pinning the tenant"
    WholePool "whole-pool" "A binding takes in every identity of a pool"
    PublicAccount "public-account" "Anyone with a Google account can create a service account's tokens"
    LoosePrefix "loose-prefix" "A test of a name also passes longer names"
    PullRequestAccess "pull-request-access" "Pull requests or plans reach what is otherwise tied to a branch or to apply"
    UnreviewedAccess "unreviewed-access" "Any branch, pull request or plan reaches a basic role, other accounts or more grants"
    SubjectCollision "subject-collision" "Two providers of one pool can give the same subject or attribute"
    NameNotId "name-not-id" "Trust rests on a name that someone else can register"
    ServiceAccountKey "service-account-key" "A long-lived service account key is created"
    InvalidExpression "invalid-expression" "An expression does not compile, or cannot give the required type"
    InvalidSetup "invalid-setup" "Google would refuse to create this"
    MalformedPrincipal "malformed-principal" "A member is not a valid principal identifier"
    ProjectIdInPrincipal "project-id-in-principal" "A member has the project id where the number belongs"
    UnknownPool "unknown-pool" "A member names a pool that the set-up does not declare"
    UnmappedAttribute "unmapped-attribute" "A binding or a condition uses an attribute that is not mapped"
    UnknownClaim "unknown-claim" "An expression reads a claim that the issuer does not have"
    WrongRole "wrong-role" "A federated member has no role that can create an account's tokens"
    OverwrittenBinding "overwritten-binding" "Two resources remove each other's members"
    NeverMatches "never-matches" "No token can match a member or pass a provider"
    LiteralWildcard "literal-wildcard" "A member has a `*` that is compared literally"
    SubjectTooLong "subject-too-long" "A branch or tag name can push the subject past 127 bytes"
    LegacySubject "legacy-subject" "A rule breaks on GitHub's immutable `sub`"
    JobRefused "job-refused" "A job cannot authenticate on one of its triggers"
    UnusedAccess "unused-access" "A repository is admitted on refs or events that none of its jobs use"
    Unknown "unknown" "A question could not be settled"
} reasons {
    IssuerNotHttps "issuer-not-https" "A provider's issuer is not an HTTPS address"
    MalformedJwks "malformed-jwks" "A provider's `jwks_json` is not a JWK set"
    InvalidMappingKey "invalid-mapping-key" "A mapping has a key that Google does not know"
    NoIdToken "no-id-token" "The job lacks the permission `id-token: write`"
    ActionInput "action-input" "The inputs of the step that authenticates do not fit together"
    EmptyOutput "empty-output" "A later step needs a token that the job does not ask for"
    SecondImpersonation "second-impersonation" "A tool goes on to an account that the job cannot become"
    MalformedName "malformed-name" "The request's provider is not a provider's name"
    PoolForProvider "pool-for-provider" "The request names a pool in place of a provider"
    ProjectId "project-id" "A name or a member has the project's id where its number belongs"
    ProjectNumber "project-number" "A name or a member has another project's number"
    NoSuchPool "no-such-pool" "The pool is not there"
    NoSuchProvider "no-such-provider" "The provider is not there"
    NoSuchAccount "no-such-account" "The service account is not there"
    Disabled "disabled" "A pool, a provider or an account is switched off"
    OrgPolicy "org-policy" "An organization policy forbids the provider"
    Issuer "issuer" "The provider trusts another issuer"
    Audience "audience" "The token was issued for another audience"
    AwsAccount "aws-account" "The caller is in another AWS account"
    CredentialType "credential-type" "The provider takes another kind of credential"
    Expired "expired" "The credential has expired"
    TooOld "too-old" "The token was issued more than 24 hours ago"
    NotYetValid "not-yet-valid" "The credential is not valid yet"
    TokenHeader "token-header" "The token's algorithm or key id is not acceptable"
    UnknownKey "unknown-key" "The provider does not have the key that signed the credential"
    NotVerified "not-verified" "The credential's signature does not hold"
    Unreachable "unreachable" "The issuer or AWS could not be reached"
    Certificate "certificate" "A certificate breaks one of Google's rules"
    Assertion "assertion" "A SAML assertion breaks one of Google's rules"
    UnreadableAssertion "unreadable-assertion" "A SAML assertion cannot be checked here"
    MissingClaim "missing-claim" "The token lacks a claim that Google or an expression needs"
    NoValue "no-value" "A mapping gives no value"
    WrongType "wrong-type" "An expression gives or compares the wrong type"
    EvaluationError "evaluation-error" "An expression fails for this token"
    InvalidSetting "invalid-setting" "Google would refuse a setting that the request needs"
    TooManyGroups "too-many-groups" "The token maps to more than 400 groups"
    TooLarge "too-large" "The mapped attributes are too large"
    LetterCase "letter-case" "Two values differ only in letter case"
    StrayCharacters "stray-characters" "Two values differ by spaces, quotes, escapes or a placeholder"
    SubjectShape "subject-shape" "The token's `sub` has another form than is expected"
    ValueForm "value-form" "The expected value is a shorter or longer form of the actual one"
    OtherClaim "other-claim" "The expected value belongs to another claim"
    MalformedMember "malformed-member" "A member that was meant for the caller is not valid"
    ChainedAttributes "chained-attributes" "A member names two attributes"
    OtherPool "other-pool" "The member is for another pool"
    IamCondition "iam-condition" "A binding's condition does not hold, or may not"
    NoBinding "no-binding" "No binding admits the caller"
    Denied "denied" "A deny policy refuses the caller"
    OtherOwner "other-owner" "The set-up names another owner"
    OtherWorkload "other-workload" "The set-up names another workload of the same owner"
    OtherValue "other-value" "The set-up names another branch, phase or the like"
    PullRequest "pull-request" "The set-up keeps out pull requests"
    UnknownValue "unknown-value" "The answer needs a value that the inputs do not give"
    UnreadInput "unread-input" "The answer may lie in an input that could not be read"
    UndeclaredProject "undeclared-project" "No input declares the pools of the project"
    UndeclaredAccount "undeclared-account" "No input declares the service account"
    UndeclaredRole "undeclared-role" "No input says what a role holds"
    UndeclaredResource "undeclared-resource" "No input declares the resource"
    ProjectGrant "project-grant" "The answer depends on which project a resource is in"
    LoggedError "logged-error" "The log has an error that the inputs do not give"
    Unexplained "unexplained" "The request is refused, and no diagnosis applies"
} }

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.id())
    }
}

impl Serialize for Code {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.id())
    }
}
