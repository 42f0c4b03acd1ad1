//! URLs that a credential may be sent to.

use std::fmt;
use std::str::FromStr;

use url::{Host, Url};

/// An `https` URL, or an `http` URL on loopback.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SecureUrl(Url);

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum UrlError {
    #[error("not a URL with a scheme and a host: {0}")]
    Syntax(#[from] url::ParseError),
    #[error("credentials travel only over https, or over http to a loopback address")]
    Insecure,
    #[error("a URL must not hold a user name or a password")]
    UserInfo,
    #[error("give only a scheme and a host, with no path or query")]
    NotABase,
}

impl SecureUrl {
    /// Parses a scheme and a host, to which [`Self::with_path`] adds the rest.
    pub fn parse_base(text: &str) -> Result<Self, UrlError> {
        let url = Self::from_str(text)?;
        match (url.0.path(), url.0.query(), url.0.fragment()) {
            ("/", None, None) => Ok(url),
            _ => Err(UrlError::NotABase),
        }
    }

    /// Appends segments, each escaped so that it stays one segment.
    #[must_use]
    pub fn with_path<'a>(&self, segments: impl IntoIterator<Item = &'a str>) -> Self {
        let mut url = self.0.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().extend(segments);
        }
        Self(url)
    }

    #[must_use]
    pub fn with_query(mut self, name: &str, value: &str) -> Self {
        self.0.query_pairs_mut().append_pair(name, value);
        self
    }

    pub fn is_loopback(&self) -> bool {
        match self.0.host() {
            Some(Host::Domain(name)) => name == "localhost",
            Some(Host::Ipv4(address)) => address.is_loopback(),
            Some(Host::Ipv6(address)) => address.is_loopback(),
            None => false,
        }
    }

    pub fn as_url(&self) -> &Url {
        &self.0
    }

    /// The scheme, host and port: the part that is always safe to print.
    pub fn origin(&self) -> String {
        self.0.origin().ascii_serialization()
    }
}

impl FromStr for SecureUrl {
    type Err = UrlError;

    fn from_str(text: &str) -> Result<Self, UrlError> {
        let url = Self(Url::parse(text)?);
        if !url.0.username().is_empty() || url.0.password().is_some() {
            return Err(UrlError::UserInfo);
        }
        match url.0.scheme() {
            "https" => Ok(url),
            "http" if url.is_loopback() => Ok(url),
            _ => Err(UrlError::Insecure),
        }
    }
}

impl fmt::Display for SecureUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_http_goes_only_to_loopback() {
        for url in ["https://example.com", "http://127.0.0.1:9", "http://[::1]", "http://localhost"]
        {
            assert!(SecureUrl::parse_base(url).is_ok(), "{url}");
        }
        for url in ["http://example.com", "http://127.0.0.1.example.com", "ftp://localhost"] {
            assert_eq!(SecureUrl::parse_base(url), Err(UrlError::Insecure), "{url}");
        }
        assert_eq!(SecureUrl::parse_base("http://localhost@example.com"), Err(UrlError::UserInfo));
        assert_eq!(SecureUrl::parse_base("https://example.com/v1"), Err(UrlError::NotABase));
    }

    #[test]
    fn a_segment_cannot_leave_its_place() {
        let url =
            SecureUrl::parse_base("https://example.com").unwrap().with_path(["runs", "../x?y#z"]);
        assert_eq!(url.to_string(), "https://example.com/runs/..%2Fx%3Fy%23z");
    }
}
