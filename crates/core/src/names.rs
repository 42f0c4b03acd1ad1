//! Google's names for pools, providers and service accounts.

use std::borrow::Borrow;
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// What precedes a resource name in an audience or a member.
pub const IAM_HOST: &str = "//iam.googleapis.com/";

pub const POOLS: &str = "/locations/global/workloadIdentityPools/";
const PROVIDERS: &str = "/providers/";

macro_rules! name_type {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
        pub struct $name(Arc<str>);

        impl $name {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl Borrow<str> for $name {
            fn borrow(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(&self.0)
            }
        }
    };
}

name_type! {
    /// `projects/NUMBER/locations/global/workloadIdentityPools/POOL`
    PoolName
}

impl PoolName {
    pub fn new(project: &str, id: &str) -> Self {
        Self(format!("projects/{project}{POOLS}{id}").into())
    }

    /// The pool behind the workspace mapping. No parser yields this name, so no audience or member
    /// can refer to it.
    pub(crate) fn workspaces() -> Self {
        Self("terraform_workspaces".into())
    }

    /// Splits a pool's name from the front of `text`. The rest is empty or starts with a slash.
    pub fn split_from(text: &str) -> Option<(Self, &str)> {
        let (project, rest) = text.strip_prefix("projects/")?.split_once(POOLS)?;
        let (id, rest) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        (is_segment(project) && is_segment(id)).then(|| (Self::new(project, id), rest))
    }

    /// The project as written: Google accepts only a number, but people also write the id.
    pub fn project(&self) -> &str {
        self.0.split('/').nth(1).unwrap_or_default()
    }

    pub fn id(&self) -> &str {
        last_segment(&self.0)
    }

    pub fn provider(&self, id: &str) -> ProviderName {
        ProviderName(format!("{self}{PROVIDERS}{id}").into())
    }
}

name_type! {
    /// A [`PoolName`] followed by `/providers/PROVIDER`.
    ProviderName
}

impl ProviderName {
    pub fn parse(text: &str) -> Option<Self> {
        let (_, rest) = PoolName::split_from(text)?;
        is_segment(rest.strip_prefix(PROVIDERS)?).then(|| Self(text.into()))
    }

    /// Also takes the two audience forms, which people copy from credential files and tokens.
    pub fn parse_any_form(text: &str) -> Option<Self> {
        Self::parse(strip_iam_host(text).unwrap_or(text))
    }

    pub fn pool(&self) -> PoolName {
        PoolName(self.0.rsplit_once(PROVIDERS).map_or("", |(pool, _)| pool).into())
    }

    pub fn id(&self) -> &str {
        last_segment(&self.0)
    }

    /// The `audience` of a token exchange.
    pub fn audience(&self) -> String {
        format!("{IAM_HOST}{self}")
    }

    /// The `aud` that workloads usually ask their issuer for.
    pub fn token_audience(&self) -> String {
        format!("https:{IAM_HOST}{self}")
    }

    /// Whether `text` is one of the two audience forms of this name.
    pub fn is_named_by(&self, text: &str) -> bool {
        strip_iam_host(text) == Some(self.as_str())
    }
}

impl<'de> Deserialize<'de> for ProviderName {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::parse(&String::deserialize(deserializer)?)
            .ok_or_else(|| serde::de::Error::custom("not the name of a provider"))
    }
}

name_type! {
    /// A service account's address. Its alphabet is safe in a URL and in a log.
    AccountEmail
}

impl AccountEmail {
    const DOMAIN: &str = ".gserviceaccount.com";

    pub fn parse(text: &str) -> Option<Self> {
        let plain = |part: &str| {
            part.starts_with(|c: char| c.is_ascii_alphanumeric())
                && part.bytes().all(|b| matches!(b, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'.' | b'_'))
        };
        let (id, domain) = text.strip_suffix(Self::DOMAIN)?.split_once('@')?;
        (text.len() <= 254 && plain(id) && plain(domain)).then(|| Self(text.into()))
    }

    /// Whether it is the account that Compute Engine or App Engine makes for a project.
    pub fn is_default(&self) -> bool {
        ["@developer", "@appspot"]
            .iter()
            .any(|domain| self.0.strip_suffix(Self::DOMAIN).is_some_and(|it| it.ends_with(domain)))
    }

    /// Whether Google runs it for one of its services. Nobody else can act as such an account.
    pub fn is_service_agent(&self) -> bool {
        let (id, domain) = self.0.split_once('@').unwrap_or_default();
        let owner = id.strip_prefix("service-").map(|rest| rest.rsplit('-').next().unwrap_or(rest));
        // Project numbers have at least eight digits, which tells these from a `service-1` of one's own.
        self.project().is_none()
            || domain.starts_with("gcp-sa-")
            || owner.is_some_and(|number| is_number(number) && number.len() >= 8)
    }

    /// The id or the number of the project that owns the account, as far as the address tells.
    pub fn project(&self) -> Option<String> {
        let (id, domain) = self.0.strip_suffix(Self::DOMAIN)?.split_once('@')?;
        let project = match domain {
            "appspot" => id,
            "developer" => id.strip_suffix("-compute")?,
            _ => domain.strip_suffix(".iam")?,
        };
        // The project `example.com:app` appears in addresses as `app.example.com`.
        Some(match project.split_once('.') {
            Some((name, organization)) => format!("{organization}:{name}"),
            None => project.to_owned(),
        })
    }
}

/// Whether `text` is a project number, or another of the ids that are all digits.
pub fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|b| b.is_ascii_digit())
}

fn strip_iam_host(text: &str) -> Option<&str> {
    text.strip_prefix("https:").unwrap_or(text).strip_prefix(IAM_HOST)
}

fn is_segment(text: &str) -> bool {
    !text.is_empty() && text.len() <= 128 && text.bytes().all(|b| b.is_ascii_graphic() && b != b'/')
}

fn last_segment(name: &str) -> &str {
    name.rsplit('/').next().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    const PROVIDER: &str =
        "projects/1/locations/global/workloadIdentityPools/pool/providers/github";

    #[test]
    fn a_provider_name_has_exactly_its_parts() {
        let name = ProviderName::parse(PROVIDER).unwrap();
        assert_eq!((name.pool().project(), name.pool().id(), name.id()), ("1", "pool", "github"));
        for text in [&format!("{PROVIDER}/"), &format!("/{PROVIDER}"), name.pool().as_str(), ""] {
            assert_eq!(ProviderName::parse(text), None, "{text}");
        }
        assert_eq!(ProviderName::parse_any_form(&name.token_audience()), Some(name));
    }

    #[test]
    fn the_workspace_pool_cannot_be_parsed() {
        assert_eq!(ProviderName::parse(PoolName::workspaces().provider("runs").as_str()), None);
    }

    #[test]
    fn an_address_names_its_project() {
        let project = |email| AccountEmail::parse(email).unwrap().project().unwrap();
        assert_eq!(project("deployer@acme.iam.gserviceaccount.com"), "acme");
        assert_eq!(project("acme@appspot.gserviceaccount.com"), "acme");
        assert_eq!(project("12-compute@developer.gserviceaccount.com"), "12");
        assert_eq!(project("deployer@app.example.com.iam.gserviceaccount.com"), "example.com:app");
        for text in ["a@example.com", "../a@b.iam.gserviceaccount.com", "a@b@c.gserviceaccount.com"]
        {
            assert_eq!(AccountEmail::parse(text), None, "{text}");
        }
    }
}
