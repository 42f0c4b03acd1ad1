//! What a diagnostic is about, as a name that programs can rely on.

use std::fmt;

use serde::{Serialize, Serializer};

macro_rules! codes {
    ($($name:ident $id:literal $summary:literal)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Code {
            $(#[doc = $summary] $name,)*
        }

        impl Code {
            pub const ALL: &[Self] = &[$(Self::$name),*];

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

codes! {
    OpenIssuer "open-issuer" "A provider trusts a shared issuer without pinning the tenant"
    WholePool "whole-pool" "A binding takes in every identity of a pool"
    PublicAccount "public-account" "Anyone with a Google account can create a service account's tokens"
    LoosePrefix "loose-prefix" "A test of a name also passes longer names"
    PullRequestAccess "pull-request-access" "Pull requests or plans reach what is otherwise tied to a branch or to apply"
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
    NeverMatches "never-matches" "No token can match a member or pass a provider"
    LiteralWildcard "literal-wildcard" "A member has a `*` that is compared literally"
    SubjectTooLong "subject-too-long" "A branch or tag name can push the subject past 127 bytes"
    LegacySubject "legacy-subject" "A rule breaks on GitHub's immutable `sub`"
    Unknown "unknown" "A question could not be settled"
}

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
