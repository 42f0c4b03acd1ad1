//! The members of IAM bindings.

use std::fmt;
use std::str::FromStr;

use crate::names::{IAM_HOST, PoolName, is_number};
use crate::policy::{GROUPS, SUBJECT};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Member {
    Federated(FederatedMember),
    ServiceAccount(String),
    /// All the service accounts of a project, a folder or an organization.
    ServiceAccounts,
    /// `allUsers` or `allAuthenticatedUsers`. The broker gives them nothing.
    Everyone,
    /// A user, a group, a GKE workload or the like: valid, but never a federated workload.
    Other,
}

/// Some of the identities of one pool. It names no provider: a pool's providers share identities.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FederatedMember {
    pub pool: PoolName,
    pub selector: Selector,
}

/// Values are compared whole and exactly: there is no wildcard inside one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Selector {
    Subject(String),
    Group(String),
    Attribute { name: String, value: String },
    WholePool,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum MemberError {
    #[error(
        "it starts with no known type, such as `principal:`, `principalSet:` or `serviceAccount:`"
    )]
    UnknownType,
    #[error("it names a pool, so it must start with `principal:` or `principalSet:`")]
    PoolOfOtherType,
    #[error(
        "`iam.googleapis.com/` must be followed by the pool's full name, \
         `projects/NUMBER/locations/global/workloadIdentityPools/POOL`"
    )]
    NoPool,
    #[error("it has the project id in `projects/{}`, where Google requires the project number", .0.pool.project())]
    ProjectId(FederatedMember),
    #[error("it names a provider, but a member names only the pool")]
    NamesProvider(FederatedMember),
    #[error("`principal:` goes with `/subject/`, and `principalSet:` with everything else")]
    WrongScheme(FederatedMember),
    #[error(
        "the pool must be followed by `/subject/VALUE`, `/group/VALUE`, `/attribute.NAME/VALUE` or `/*`"
    )]
    NoSelector,
}

impl MemberError {
    /// What the member seems to mean, where that is plain.
    pub fn meant(&self) -> Option<&FederatedMember> {
        match self {
            Self::ProjectId(member) | Self::NamesProvider(member) | Self::WrongScheme(member) => {
                Some(member)
            }
            Self::UnknownType | Self::PoolOfOtherType | Self::NoPool | Self::NoSelector => None,
        }
    }
}

impl FromStr for Member {
    type Err = MemberError;

    fn from_str(text: &str) -> Result<Self, MemberError> {
        match text.split_once(':').unwrap_or((text, "")) {
            ("allUsers" | "allAuthenticatedUsers", "") => Ok(Self::Everyone),
            (_, "") => Err(MemberError::UnknownType),
            ("serviceAccount" | "user" | "group", rest)
                if rest.contains("/workloadIdentityPools/") =>
            {
                Err(MemberError::PoolOfOtherType)
            }
            ("serviceAccount", email) => Ok(Self::ServiceAccount(email.to_ascii_lowercase())),
            ("user" | "group" | "domain" | "deleted", _) => Ok(Self::Other),
            ("projectOwner" | "projectEditor" | "projectViewer", _) => Ok(Self::Other),
            (scheme @ ("principal" | "principalSet"), rest) => parse_principal(scheme, rest),
            _ => Err(MemberError::UnknownType),
        }
    }
}

fn parse_principal(scheme: &str, rest: &str) -> Result<Member, MemberError> {
    const OTHER_PRINCIPALS: [&str; 4] = [
        "//iam.googleapis.com/locations/global/workforcePools/",
        "//iam.googleapis.com/projects/-/serviceAccounts/",
        "//cloudresourcemanager.googleapis.com/",
        "//goog/",
    ];
    if OTHER_PRINCIPALS.iter().any(|prefix| rest.starts_with(prefix)) {
        let is_accounts = rest.ends_with("/type/ServiceAccount");
        return Ok(if is_accounts { Member::ServiceAccounts } else { Member::Other });
    }
    let (pool, path) =
        rest.strip_prefix(IAM_HOST).and_then(PoolName::split_from).ok_or(MemberError::NoPool)?;
    if pool.id().ends_with(".id.goog") && is_number(pool.project()) {
        return Ok(Member::Other);
    }
    let after_provider = path.strip_prefix("/providers/").and_then(|rest| rest.split_once('/'));
    let selector = after_provider.map_or(path.strip_prefix('/'), |(_, selector)| Some(selector));
    let selector = selector.and_then(Selector::parse).ok_or(MemberError::NoSelector)?;
    let member = FederatedMember { pool, selector };
    if !is_number(member.pool.project()) {
        Err(MemberError::ProjectId(member))
    } else if after_provider.is_some() {
        Err(MemberError::NamesProvider(member))
    } else if scheme != member.selector.scheme() {
        Err(MemberError::WrongScheme(member))
    } else {
        Ok(Member::Federated(member))
    }
}

impl Selector {
    /// Reads what follows the pool's name and its slash.
    pub fn parse(text: &str) -> Option<Self> {
        if text == "*" {
            return Some(Self::WholePool);
        }
        let (kind, value) = text.split_once('/').filter(|(_, value)| !value.is_empty())?;
        let value = value.to_owned();
        match kind {
            "subject" => Some(Self::Subject(value)),
            "group" => Some(Self::Group(value)),
            _ => Some(Self::Attribute { name: attribute_name(kind)?.to_owned(), value }),
        }
    }

    /// The key of the mapping that it looks at.
    pub fn key(&self) -> Option<String> {
        match self {
            Self::Subject(_) => Some(SUBJECT.to_owned()),
            Self::Group(_) => Some(GROUPS.to_owned()),
            Self::Attribute { name, .. } => Some(format!("attribute.{name}")),
            Self::WholePool => None,
        }
    }

    fn scheme(&self) -> &'static str {
        match self {
            Self::Subject(_) => "principal",
            _ => "principalSet",
        }
    }
}

/// The `NAME` of a valid `attribute.NAME`.
pub fn attribute_name(key: &str) -> Option<&str> {
    const MAX_KEY_LENGTH: usize = 100;
    let name = key.strip_prefix("attribute.")?;
    let plain = name.bytes().all(|b| matches!(b, b'a'..=b'z' | b'0'..=b'9' | b'_'));
    (plain && !name.is_empty() && key.len() <= MAX_KEY_LENGTH).then_some(name)
}

impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Subject(value) => write!(f, "subject/{value}"),
            Self::Group(value) => write!(f, "group/{value}"),
            Self::Attribute { name, value } => write!(f, "attribute.{name}/{value}"),
            Self::WholePool => f.write_str("*"),
        }
    }
}

impl fmt::Display for FederatedMember {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{IAM_HOST}{}/{}", self.selector.scheme(), self.pool, self.selector)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const POOL: &str =
        "//iam.googleapis.com/projects/1/locations/global/workloadIdentityPools/pool";

    #[test]
    fn the_four_forms_print_as_they_were_written() {
        for text in [
            format!("principal:{POOL}/subject/repo:a/b:ref:refs/heads/main"),
            format!("principalSet:{POOL}/group/admins"),
            format!("principalSet:{POOL}/attribute.repository/a/b/attribute.ref/main"),
            format!("principalSet:{POOL}/*"),
        ] {
            let Ok(Member::Federated(member)) = text.parse() else { panic!("{text}") };
            assert_eq!(member.to_string(), text);
        }
    }

    #[test]
    fn mistakes_are_told_apart() {
        let error = |text: String| text.parse::<Member>().unwrap_err();
        assert_eq!(error("repo:a/b".into()), MemberError::UnknownType);
        assert_eq!(error("principalSet://iam.googleapis.com/pool/*".into()), MemberError::NoPool);
        assert_eq!(error(format!("principalSet:{POOL}")), MemberError::NoSelector);
        assert_eq!(error(format!("principalSet:{POOL}/attribute.repo/")), MemberError::NoSelector);
        assert!(matches!(error(format!("principal:{POOL}/*")), MemberError::WrongScheme(_)));
        assert!(matches!(
            error(format!("principalSet:{POOL}/providers/p/*")),
            MemberError::NamesProvider(_)
        ));
        let by_id = format!("principalSet:{POOL}/*").replace("/1/", "/acme/");
        assert!(matches!(error(by_id), MemberError::ProjectId(_)));
    }

    #[test]
    fn other_principals_are_valid() {
        let gke = format!("principalSet:{POOL}.svc.id.goog/namespace/default");
        for text in ["user:a@example.com", "domain:example.com", &gke] {
            assert_eq!(text.parse(), Ok(Member::Other), "{text}");
        }
    }
}
