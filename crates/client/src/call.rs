//! The client's HTTP calls, and how their failures are told.

use std::net::Ipv6Addr;
use std::time::Duration;

use federant_core::secure_url::{SecureUrl, UrlError};
use federant_core::text::redacted;
use federant_outbound::{self as outbound, Failure, Identity, Method, Reply, RequestBuilder};
use serde_json::Value;
use url::{Host, Url};

use crate::Error;

/// For one call, with all its attempts.
const CALL_TIME: Duration = Duration::from_secs(30);

/// For a metadata server that may not be there at all, where packets vanish without a reply.
pub(crate) const PROBE_TIME: Duration = Duration::from_secs(2);

/// A place that hands out credentials: a [`SecureUrl`], or a metadata server, which has no TLS.
#[derive(Clone)]
pub(crate) enum Address {
    Secure(SecureUrl),
    Metadata(Url),
    /// The call shows a client certificate.
    Mutual(SecureUrl, Identity),
}

impl Address {
    pub(crate) fn parse(text: &str) -> Result<Self, UrlError> {
        match text.parse() {
            Err(UrlError::Insecure) => {
                let url = Url::parse(text)?;
                is_metadata_server(&url).then_some(Self::Metadata(url)).ok_or(UrlError::Insecure)
            }
            secure => secure.map(Self::Secure),
        }
    }

    /// Like [`parse`](Self::parse), for the value of a variable or a field called `name`.
    pub(crate) fn named(name: &str, text: &str) -> Result<Self, Error> {
        Self::parse(text).map_err(|error| Error::Invalid(format!("{name}: {error}")))
    }

    pub(crate) fn url(&self) -> &Url {
        match self {
            Self::Secure(url) | Self::Mutual(url, _) => url.as_url(),
            Self::Metadata(url) => url,
        }
    }

    pub(crate) fn origin(&self) -> String {
        self.url().origin().ascii_serialization()
    }

    #[must_use]
    pub(crate) fn with_query(self, name: &str, value: &str) -> Self {
        match self {
            Self::Secure(url) => Self::Secure(url.with_query(name, value)),
            Self::Mutual(url, identity) => Self::Mutual(url.with_query(name, value), identity),
            Self::Metadata(mut url) => {
                url.query_pairs_mut().append_pair(name, value);
                Self::Metadata(url)
            }
        }
    }

    pub(crate) fn request(&self, method: Method) -> Result<RequestBuilder, Failure> {
        match self {
            Self::Secure(url) => outbound::request(method, url),
            Self::Mutual(url, identity) => identity.request(method, url),
            Self::Metadata(url) => outbound::local_request(method, url),
        }
    }

    /// Makes a call, again while it fails in a way that may pass. A reply is the server's last word.
    pub(crate) async fn call(
        &self,
        method: Method,
        complete: impl FnOnce(RequestBuilder) -> RequestBuilder,
    ) -> Result<Reply, Error> {
        let unavailable = |cause| Error::Unavailable { service: self.origin(), cause };
        let send =
            async { outbound::send_patiently(complete(self.request(method)?), CALL_TIME).await };
        let reply = send.await.map_err(|failure| unavailable(failure.to_string()))?;
        if reply.is_transient() {
            let id = request_id(&reply).map(|id| format!(" (request id {id})")).unwrap_or_default();
            return Err(unavailable(format!("it answered {}{id}", summary(&reply))));
        }
        Ok(reply)
    }

    /// The body of a call that must succeed for there to be a subject token.
    pub(crate) async fn fetch(
        &self,
        method: Method,
        complete: impl FnOnce(RequestBuilder) -> RequestBuilder,
    ) -> Result<String, Error> {
        let reply = self.call(method, complete).await?;
        if !reply.status.is_success() {
            return Err(Error::NoSubject(format!(
                "{} answered {}",
                self.origin(),
                summary(&reply)
            )));
        }
        Ok(String::from_utf8_lossy(&reply.body).into_owned())
    }
}

impl From<SecureUrl> for Address {
    fn from(url: SecureUrl) -> Self {
        Self::Secure(url)
    }
}

fn is_metadata_server(url: &Url) -> bool {
    const AWS_PREFIX: Ipv6Addr = Ipv6Addr::new(0xfd00, 0xec2, 0, 0, 0, 0, 0, 0);
    url.scheme() == "http"
        && match url.host() {
            Some(Host::Ipv4(address)) => address.is_link_local(),
            Some(Host::Ipv6(address)) => address.to_bits() >> 16 == AWS_PREFIX.to_bits() >> 16,
            Some(Host::Domain(name)) => name == "metadata.google.internal",
            None => false,
        }
}

pub(crate) fn request_id(reply: &Reply) -> Option<String> {
    Some(redacted(reply.headers.get("x-request-id")?.to_str().ok()?))
}

/// An error reply's code and message, in whichever of the usual shapes it has.
pub(crate) fn explanation(reply: &Reply) -> Option<String> {
    let body: Value = reply.json()?;
    let first = |places: &[&str]| places.iter().find_map(|place| body.pointer(place)?.as_str());
    let message = first(&["/error_description", "/error/message", "/message", "/msg"]);
    let code = first(&["/error", "/error/status"]);
    Some([code, message].into_iter().flatten().collect::<Vec<_>>().join(": "))
        .filter(|text| !text.is_empty())
}

fn summary(reply: &Reply) -> String {
    match explanation(reply) {
        Some(explanation) => format!("{}: {}", reply.status, redacted(&explanation)),
        None => reply.status.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_http_reaches_only_this_machine_and_its_metadata_server() {
        for host in ["169.254.170.23", "[fd00:ec2::23]", "metadata.google.internal", "localhost"] {
            assert!(Address::parse(&format!("http://{host}/token")).is_ok(), "{host}");
        }
        for host in ["10.0.0.1", "[fd00:ec3::23]", "metadata.google.internal.example.com"] {
            assert!(Address::parse(&format!("http://{host}/token")).is_err(), "{host}");
        }
    }
}
