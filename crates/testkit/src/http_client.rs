//! Calls to a broker or an emulator, as a client would make them.

use std::sync::LazyLock;
use std::time::Duration;

use reqwest::blocking::{Client, ClientBuilder, RequestBuilder};
use reqwest::header::HeaderMap;
use serde_json::{Value, json};

use crate::pki;

pub const CLOUD_PLATFORM: &str = "https://www.googleapis.com/auth/cloud-platform";
pub const JWT: &str = "urn:ietf:params:oauth:token-type:jwt";
pub const AWS: &str = "urn:ietf:params:aws:token-type:aws4_request";

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    /// A string if the body is not JSON.
    pub body: Value,
}

impl Reply {
    /// A string field of a reply that must be a success.
    #[track_caller]
    pub fn field(&self, name: &str) -> &str {
        assert_eq!(self.status, 200, "{}", self.body);
        self.body[name].as_str().unwrap_or_else(|| panic!("no {name} in {}", self.body))
    }
}

/// A client that trusts only `authority_pem`.
pub fn trusting(authority_pem: &str) -> ClientBuilder {
    let authority = reqwest::Certificate::from_pem(authority_pem.as_bytes()).unwrap();
    Client::builder().no_proxy().timeout(Duration::from_secs(60)).tls_certs_only([authority])
}

/// A shared client that trusts [`pki`].
pub fn client() -> &'static Client {
    static CLIENT: LazyLock<Client> = LazyLock::new(|| {
        trusting(&pki::authority_pem()).pool_idle_timeout(Duration::from_secs(2)).build().unwrap()
    });
    &CLIENT
}

#[track_caller]
pub fn send(request: RequestBuilder) -> Reply {
    let response = request.send().unwrap();
    let (status, headers) = (response.status().as_u16(), response.headers().clone());
    let text = response.text().unwrap();
    Reply { status, headers, body: serde_json::from_str(&text).unwrap_or(text.into()) }
}

/// The fields of a token exchange at `provider`, which is a `projects/...` name.
pub fn exchange_fields(provider: &str, token: &str, token_type: &str) -> Value {
    json!({
        "grant_type": "urn:ietf:params:oauth:grant-type:token-exchange",
        "audience": audience(provider),
        "scope": CLOUD_PLATFORM,
        "requested_token_type": "urn:ietf:params:oauth:token-type:access_token",
        "subject_token": token,
        "subject_token_type": token_type,
    })
}

pub fn audience(provider: &str) -> String {
    format!("//iam.googleapis.com/{provider}")
}
