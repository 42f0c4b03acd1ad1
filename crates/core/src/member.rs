//! The members of IAM bindings.

use std::fmt;
use std::str::FromStr;

use crate::names::{IAM_HOST, PoolName, is_number};
use crate::policy::{GROUPS, SUBJECT};

const RESOURCE_MANAGER: &str = "cloudresourcemanager.googleapis.com";
const BASIC_ROLES: [(&str, &str); 3] = [
    ("projectOwner", "roles/owner"),
    ("projectEditor", "roles/editor"),
    ("projectViewer", "roles/viewer"),
];

/// A broker gives something only to the first two.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Member {
    Federated(FederatedMember),
    ServiceAccount(String),
    Gke(GkeMember),
    /// All the service accounts under a full name, such as `folders/12`.
    ServiceAccounts(String),
    Group(String),
    /// `projectEditor:ID` and its kin: whoever holds `role` on the project.
    BasicRole {
        role: &'static str,
        project: String,
    },
    AllUsers,
    /// It takes in every service account, but no federated identity.
    AllAuthenticatedUsers,
    /// A person, an agent or the like: valid, but never a workload of ours.
    Other,
}

/// Some of the pods that use one of GKE's pools.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct GkeMember {
    /// `PROJECT.svc.id.goog`
    pub pool: String,
    pub selector: GkeSelector,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum GkeSelector {
    /// A Kubernetes service account of this name, in any cluster that uses the pool.
    ServiceAccount {
        namespace: String,
        name: String,
    },
    Uid(String),
    Namespace(String),
    /// The cluster's URL.
    Cluster(String),
    WholePool,
}

/// Some of the identities of one pool. It names no provider: a pool's providers share identities.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct FederatedMember {
    pub pool: PoolName,
    pub selector: Selector,
}

/// Values are compared whole and exactly: there is no wildcard inside one.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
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
    #[error(
        "GKE's pool must be followed by `/subject/ns/NAMESPACE/sa/NAME`, `/namespace/NAMESPACE`, \
         `/kubernetes.serviceaccount.uid/UID` or `/kubernetes.cluster/URL`"
    )]
    NoGkeSelector,
    #[error("a Kubernetes account is written `serviceAccount:PROJECT.svc.id.goog[NAMESPACE/NAME]`")]
    GkeAccount,
    #[error("`principal:` goes with one Kubernetes account, and `principalSet:` with several")]
    GkeScheme,
    #[error("`*` is no wildcard in the name of a namespace or a Kubernetes account")]
    GkeWildcard,
    #[error("the number in it is not that of the project `{0}`, which the pool is named after")]
    GkeProjectNumber(String),
}

impl MemberError {
    /// What the member seems to mean, where that is plain.
    pub fn meant(&self) -> Option<&FederatedMember> {
        match self {
            Self::ProjectId(member) | Self::NamesProvider(member) | Self::WrongScheme(member) => {
                Some(member)
            }
            _ => None,
        }
    }
}

impl FromStr for Member {
    type Err = MemberError;

    fn from_str(text: &str) -> Result<Self, MemberError> {
        match text.split_once(':').unwrap_or((text, "")) {
            ("allUsers", "") => Ok(Self::AllUsers),
            ("allAuthenticatedUsers", "") => Ok(Self::AllAuthenticatedUsers),
            (_, "") => Err(MemberError::UnknownType),
            ("serviceAccount" | "user" | "group", rest)
                if rest.contains("/workloadIdentityPools/") =>
            {
                Err(MemberError::PoolOfOtherType)
            }
            ("serviceAccount", rest) if let Some(member) = GkeMember::legacy(rest) => {
                member.without_wildcard()
            }
            ("serviceAccount", email) => Ok(Self::ServiceAccount(email.to_ascii_lowercase())),
            ("group", email) => Ok(Self::Group(email.to_ascii_lowercase())),
            ("user" | "domain" | "deleted", _) => Ok(Self::Other),
            (kind, project)
                if let Some((_, role)) = BASIC_ROLES.iter().find(|(it, _)| *it == kind) =>
            {
                Ok(Self::BasicRole { role, project: project.to_owned() })
            }
            (scheme @ ("principal" | "principalSet"), rest) => parse_principal(scheme, rest),
            _ => Err(MemberError::UnknownType),
        }
    }
}

impl Member {
    /// A principal as a deny policy spells it. One that is not valid takes in nobody.
    pub fn in_deny_policy(text: &str) -> Self {
        if text == "principalSet://goog/public:all" {
            Self::AllUsers
        } else if let Some(email) = text.strip_prefix("principalSet://goog/group/") {
            Self::Group(email.to_ascii_lowercase())
        } else if let Some(email) =
            text.strip_prefix("principal://iam.googleapis.com/projects/-/serviceAccounts/")
        {
            Self::ServiceAccount(email.to_ascii_lowercase())
        } else if text.starts_with("principal") {
            text.parse().unwrap_or(Self::Other)
        } else {
            Self::Other
        }
    }
}

fn parse_principal(scheme: &str, rest: &str) -> Result<Member, MemberError> {
    let (host, path) =
        rest.strip_prefix("//").and_then(|it| it.split_once('/')).ok_or(MemberError::NoPool)?;
    let is_other_kind = match (host, path.split('/').collect::<Vec<_>>().as_slice()) {
        (RESOURCE_MANAGER, [kind, number, "type", "ServiceAccount"]) => {
            return Ok(Member::ServiceAccounts(format!("{kind}/{number}")));
        }
        (
            _,
            ["locations", "global", "workforcePools", ..]
            | ["projects", "-", "serviceAccounts", ..],
        ) => true,
        // The identity of a resource itself, such as a pool or a parameter.
        (_, ["projects", _, "name" | "uid" | "type", ..]) => true,
        // A pool under any other host is a typing mistake.
        (_, ["projects", _, "locations", _, "workloadIdentityPools", ..]) => false,
        _ => {
            host == "goog"
                || host.ends_with(".goog")
                || (host.ends_with(".googleapis.com") && host != "iam.googleapis.com")
        }
    };
    if is_other_kind {
        return Ok(Member::Other);
    }
    let (pool, path) =
        rest.strip_prefix(IAM_HOST).and_then(PoolName::split_from).ok_or(MemberError::NoPool)?;
    if pool.id().ends_with(".id.goog") && is_number(pool.project()) {
        let selector = GkeSelector::parse(path).ok_or(MemberError::NoGkeSelector)?;
        let is_one = matches!(selector, GkeSelector::ServiceAccount { .. } | GkeSelector::Uid(_));
        if is_one != (scheme == "principal") {
            return Err(MemberError::GkeScheme);
        }
        return GkeMember { pool: pool.id().to_owned(), selector }.without_wildcard();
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

impl FederatedMember {
    /// The member that takes in every identity of its pool.
    pub fn whole_pool(&self) -> Self {
        Self { pool: self.pool.clone(), selector: Selector::WholePool }
    }
}

impl GkeMember {
    /// Reads `PROJECT.svc.id.goog[NAMESPACE/NAME]`.
    fn legacy(text: &str) -> Option<Self> {
        let (pool, account) = text.strip_suffix(']')?.split_once('[')?;
        let (namespace, name) = account.split_once('/').filter(|_| pool.ends_with(".id.goog"))?;
        let (namespace, name) = (namespace.to_owned(), name.to_owned());
        Some(Self {
            pool: pool.to_owned(),
            selector: GkeSelector::ServiceAccount { namespace, name },
        })
    }

    fn without_wildcard(self) -> Result<Member, MemberError> {
        let has_wildcard = match &self.selector {
            GkeSelector::ServiceAccount { namespace, name } => {
                namespace.contains('*') || name.contains('*')
            }
            GkeSelector::Namespace(namespace) => namespace.contains('*'),
            _ => false,
        };
        if has_wildcard { Err(MemberError::GkeWildcard) } else { Ok(Member::Gke(self)) }
    }

    /// The id of the project that the pool is named after.
    pub fn project(&self) -> &str {
        self.pool.rsplitn(4, '.').last().unwrap_or_default()
    }
}

impl GkeSelector {
    /// Reads what follows the pool's name.
    fn parse(path: &str) -> Option<Self> {
        let owned = |text: &&str| (*text).to_owned();
        Some(match path.split('/').collect::<Vec<_>>().as_slice() {
            ["", "*"] => Self::WholePool,
            ["", "subject", "ns", namespace, "sa", name] => {
                Self::ServiceAccount { namespace: owned(namespace), name: owned(name) }
            }
            ["", "kubernetes.serviceaccount.uid", uid] => Self::Uid(owned(uid)),
            ["", "namespace", namespace] => Self::Namespace(owned(namespace)),
            ["", "kubernetes.cluster", url @ ..] if !url.is_empty() => Self::Cluster(url.join("/")),
            _ => return None,
        })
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

    /// What an identity must have there.
    pub fn value(&self) -> Option<&str> {
        match self {
            Self::Subject(value) | Self::Group(value) | Self::Attribute { value, .. } => {
                Some(value)
            }
            Self::WholePool => None,
        }
    }

    pub(crate) fn scheme(&self) -> &'static str {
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

/// As an allow policy spells it. GKE's newer forms lack the project's number, which is not kept.
impl fmt::Display for Member {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Federated(member) => member.fmt(f),
            Self::ServiceAccount(email) => write!(f, "serviceAccount:{email}"),
            Self::Gke(GkeMember { pool, selector }) => match selector {
                GkeSelector::ServiceAccount { namespace, name } => {
                    write!(f, "serviceAccount:{pool}[{namespace}/{name}]")
                }
                GkeSelector::Uid(uid) => write!(f, "{pool}/kubernetes.serviceaccount.uid/{uid}"),
                GkeSelector::Namespace(namespace) => write!(f, "{pool}/namespace/{namespace}"),
                GkeSelector::Cluster(url) => write!(f, "{pool}/kubernetes.cluster/{url}"),
                GkeSelector::WholePool => write!(f, "{pool}/*"),
            },
            Self::ServiceAccounts(scope) => {
                write!(f, "principalSet://{RESOURCE_MANAGER}/{scope}/type/ServiceAccount")
            }
            Self::Group(email) => write!(f, "group:{email}"),
            Self::BasicRole { role, project } => {
                let kind =
                    BASIC_ROLES.iter().find(|(_, it)| it == role).map_or("", |(kind, _)| kind);
                write!(f, "{kind}:{project}")
            }
            Self::AllUsers => f.write_str("allUsers"),
            Self::AllAuthenticatedUsers => f.write_str("allAuthenticatedUsers"),
            Self::Other => f.write_str("another kind of principal"),
        }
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
        for text in [
            "user:a@example.com",
            "domain:example.com",
            "principal://parametermanager.googleapis.com/projects/1/uid/locations/global/parameters/x",
            "principalSet://agents.global.org-1.system.id.goog/attribute.platform/aiplatform",
            "principal://iam.googleapis.com/projects/1/name/locations/global/workloadIdentityPools/p",
        ] {
            assert_eq!(text.parse(), Ok(Member::Other), "{text}");
        }
    }

    #[test]
    fn both_spellings_of_a_kubernetes_account_are_one_member() {
        let newer =
            format!("principal:{POOL}.svc.id.goog/subject/ns/shop/sa/api").parse::<Member>();
        assert_eq!(newer, "serviceAccount:pool.svc.id.goog[shop/api]".parse());
        let Ok(Member::Gke(member)) = newer else { panic!() };
        assert_eq!(member.project(), "pool");
    }
}
