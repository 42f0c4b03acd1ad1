//! One request to a part of the emulator other than the broker.

use std::borrow::Cow;

use federant_broker::server::{Received, Request, Response};
use federant_core::wire::iam::ApiError;
use http::header::{CACHE_CONTROL, CONTENT_TYPE};
use http::{HeaderValue, Method, StatusCode};
use percent_encoding::percent_decode_str;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::access::Caller;

pub(crate) const GOOGLE_DOMAIN: &str = "googleapis.com";

/// The first labels of the hosts that are emulated.
const APIS: [&str; 12] = [
    "cloudasset",
    "cloudbilling",
    "cloudresourcemanager",
    "iam",
    "iamcredentials",
    "oauth2",
    "openidconnect",
    "orgpolicy",
    "serviceusage",
    "storage",
    "sts",
    "www",
];

pub(crate) struct Call {
    received: Received,
    path: String,
    /// In lower case, and without a port.
    host: String,
    caller: Caller,
}

impl Call {
    pub(crate) async fn read(request: Request, host: String, caller: Caller) -> Self {
        let path = percent_decode_str(request.uri().path()).decode_utf8_lossy().into_owned();
        Self { received: Received::read(request).await, path, host, caller }
    }

    pub(crate) fn caller(&self) -> &Caller {
        &self.caller
    }

    pub(crate) fn host(&self) -> &str {
        &self.host
    }

    /// Such as `run`, also for the host `europe-west1-run.googleapis.com`.
    pub(crate) fn api(&self) -> &str {
        api_of(&self.host)
    }

    pub(crate) fn is_emulated(&self) -> bool {
        is_emulated(&self.host)
    }

    pub(crate) fn method(&self) -> &Method {
        &self.received.head.method
    }

    /// With its escapes decoded.
    pub(crate) fn path(&self) -> &str {
        &self.path
    }

    pub(crate) fn segments(&self) -> Vec<&str> {
        self.path.split('/').skip(1).collect()
    }

    pub(crate) fn received(&self) -> &Received {
        &self.received
    }

    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        self.received.head.headers.get(name)?.to_str().ok()
    }

    pub(crate) fn bearer_token(&self) -> Option<&str> {
        self.received.bearer_token()
    }

    /// Google takes a parameter's name in camelCase or in snake_case.
    pub(crate) fn query(&self, name: &str) -> Option<Cow<'_, str>> {
        find(self.received.head.uri.query().unwrap_or_default().as_bytes(), name)
    }

    /// A parameter of the query or of a form body.
    pub(crate) fn parameter(&self, name: &str) -> Option<Cow<'_, str>> {
        self.query(name).or_else(|| find(self.received.body().ok()?, name))
    }

    /// The body as protobuf's JSON allows it: none is `{}`, and a `null` is no field.
    pub(crate) fn json<T: DeserializeOwned>(&self) -> Result<T, ApiError> {
        let mut json = Value::Object(self.verbatim_json()?);
        normalize(&mut json);
        serde_json::from_value(json).map_err(invalid_json)
    }

    /// The body with its keys and nulls as they were sent.
    pub(crate) fn verbatim_json(&self) -> Result<Map<String, Value>, ApiError> {
        let body = self.received.body().map_err(ApiError::invalid_argument)?.trim_ascii();
        serde_json::from_slice(if body.is_empty() { b"{}" } else { body }).map_err(invalid_json)
    }
}

pub(crate) fn is_google(host: &str) -> bool {
    host.strip_suffix(GOOGLE_DOMAIN).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
}

/// Every API that is emulated is also served at the emulator's own addresses.
pub(crate) fn is_emulated(host: &str) -> bool {
    !is_google(host) || APIS.contains(&api_of(host))
}

fn api_of(host: &str) -> &str {
    host.split('.').next().and_then(|label| label.rsplit('-').next()).unwrap_or_default()
}

/// Not a 501, which clients retry for minutes, nor a 404, which Terraform takes for a deletion.
pub(crate) fn not_emulated(what: &str) -> ApiError {
    let message =
        format!("The Federant emulator does not implement {what}. No call reached Google.");
    ApiError::new(400, "UNIMPLEMENTED", message)
}

pub(crate) fn invalid_json(error: serde_json::Error) -> ApiError {
    let cause = federant_core::text::redacted(&error.to_string());
    ApiError::invalid_argument(format!("Invalid JSON payload received. {cause}"))
}

fn find<'a>(form: &'a [u8], name: &str) -> Option<Cow<'a, str>> {
    let name = camel_case(name);
    form_urlencoded::parse(form).find(|(key, _)| camel_case(key) == name).map(|(_, value)| value)
}

/// The parser has already bounded the depth.
fn normalize(json: &mut Value) {
    match json {
        Value::Array(items) => items.iter_mut().for_each(normalize),
        Value::Object(fields) => {
            for (key, mut value) in std::mem::take(fields) {
                let key = camel_case(&key);
                // Its keys are the user's own, not the names of fields.
                if !matches!(key.as_str(), "annotations" | "attributeMapping" | "labels") {
                    normalize(&mut value);
                }
                if !value.is_null() {
                    fields.insert(key, value);
                }
            }
        }
        _ => {}
    }
}

pub(crate) fn camel_case(name: &str) -> String {
    let mut words = name.split('_');
    let mut camel = words.next().unwrap_or_default().to_owned();
    for mut letters in words.map(str::chars) {
        camel.extend(letters.next().map(|first| first.to_ascii_uppercase()));
        camel.extend(letters);
    }
    camel
}

pub(crate) fn text(status: StatusCode, media_type: &'static str, body: String) -> Response {
    let mut response = Response::new(body.into());
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(media_type));
    response.headers_mut().insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
    response
}
