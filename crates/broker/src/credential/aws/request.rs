//! The signed request in an AWS subject token, and all that it may contain.

use std::borrow::Cow;
use std::sync::LazyLock;

use chrono::{NaiveDateTime, TimeDelta};
use federant_core::Time;
use federant_core::names::ProviderName;
use federant_core::refusal::AwsFault;
use federant_core::secure_url::SecureUrl;
use federant_core::text::redacted;
use federant_outbound::header::{HeaderMap, HeaderName, HeaderValue};
use percent_encoding::percent_decode_str;
use regex::Regex;
use serde::Deserialize;

const AUTHORIZATION: &str = "authorization";
const HOST: &str = "host";
const DATE: &str = "x-amz-date";
const TARGET: &str = "x-goog-cloud-target-resource";
const SESSION_TOKEN: &str = "x-amz-security-token";

/// AWS's own limit on the age of a signature.
const MAX_AGE: TimeDelta = TimeDelta::minutes(15);

/// STS's exact hosts. A looser pattern under `amazonaws.com` would take in customers' buckets.
#[expect(clippy::expect_used, reason = "a constant pattern")]
static STS_URL: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?x) ^https://
        ( sts\.amazonaws\.com
        | sts(?:-fips)?\.(?:us|us-gov|eu|ap|sa|ca|me|af|il|mx)-[a-z]+-[0-9]+\.(?:amazonaws\.com|api\.aws)
        | sts\.cn-[a-z]+-[0-9]+\.(?:amazonaws|api\.amazonwebservices)\.com\.cn
        | sts\.eusc-[a-z]+-[a-z]+-[0-9]+\.(?:amazonaws|api\.amazonwebservices)\.eu
        )
        /?\?(?:Action=GetCallerIdentity&Version=2011-06-15|Version=2011-06-15&Action=GetCallerIdentity)$";
    Regex::new(pattern).expect("valid pattern")
});

/// Matched whole, so that AWS cannot find other `SignedHeaders` in it than we do.
#[expect(clippy::expect_used, reason = "a constant pattern")]
static SIGNATURE: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?x) ^AWS4-HMAC-SHA256\x20
        Credential=[A-Za-z0-9_-]+/[0-9]{8}/[a-z0-9-]+/sts/aws4_request,\x20?
        SignedHeaders=([a-z;-]+),\x20?
        Signature=[0-9a-f]+$";
    Regex::new(pattern).expect("valid pattern")
});

pub(super) struct SignedRequest {
    pub(super) endpoint: SecureUrl,
    pub(super) headers: HeaderMap,
    target: String,
    pub(super) target_is_signed: bool,
    signed_at: Time,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    url: String,
    method: String,
    headers: Vec<Header>,
    body: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Header {
    key: String,
    value: String,
}

impl SignedRequest {
    pub(super) fn parse(token: &str) -> Result<Self, AwsFault> {
        let written: Written = serde_json::from_slice(&decode(token)).map_err(|_| {
            malformed("is not percent-encoded JSON with `url`, `method` and `headers`")
        })?;
        if written.method != "POST" || written.body.is_some_and(|body| !body.is_empty()) {
            return Err(malformed("must be a POST without a body"));
        }
        let wrong_url = || malformed("must ask one of AWS's STS hosts for GetCallerIdentity alone");
        let (_, [host]) = STS_URL.captures(&written.url).ok_or_else(wrong_url)?.extract();
        let endpoint =
            SecureUrl::parse_base(&format!("https://{host}")).map_err(|_| wrong_url())?;

        let headers = allowed_headers(&written.headers)?;
        let header = |name| {
            let value = headers.get(name).and_then(|value| value.to_str().ok());
            value.ok_or_else(|| bad_headers(format!("has no `{name}` header")))
        };
        let (target, date) = (header(TARGET)?.to_owned(), header(DATE)?);
        if header(HOST)? != host {
            return Err(malformed("has a `host` header that is not the host of its URL"));
        }
        let signature = SIGNATURE.captures(header(AUTHORIZATION)?);
        let (_, [signed]) =
            signature.ok_or_else(|| malformed("has no SigV4 signature for STS"))?.extract();
        let signed: Vec<&str> = signed.split(';').collect();
        if let Some(name) = [HOST, DATE].into_iter().find(|name| !signed.contains(name)) {
            return Err(bad_headers(format!("does not sign its `{name}` header")));
        }
        let signed_at = NaiveDateTime::parse_from_str(date, "%Y%m%dT%H%M%SZ")
            .map_err(|_| malformed("has an `x-amz-date` that is not like 20270102T150405Z"))?
            .and_utc();
        Ok(Self {
            endpoint,
            target,
            target_is_signed: signed.contains(&TARGET),
            signed_at,
            headers,
        })
    }

    pub(super) fn session_token(&self) -> Option<&[u8]> {
        self.headers.get(SESSION_TOKEN).map(HeaderValue::as_bytes)
    }

    /// Checks that the request is recent and was made for `provider`.
    pub(super) fn check(
        &self,
        provider: &ProviderName,
        must_sign_target: bool,
        now: Time,
    ) -> Result<(), AwsFault> {
        if !provider.is_named_by(&self.target) {
            Err(AwsFault::Target { actual: redacted(&self.target), expected: provider.audience() })
        } else if (now - self.signed_at).abs() > MAX_AGE {
            Err(AwsFault::Stale { at: self.signed_at, now })
        } else if must_sign_target && !self.target_is_signed {
            Err(AwsFault::UnsignedTarget)
        } else {
            Ok(())
        }
    }
}

/// Decodes as a form value, since Go's library writes a space as `+`.
fn decode(token: &str) -> Vec<u8> {
    Cow::from(percent_decode_str(&token.replace('+', " "))).into_owned()
}

fn allowed_headers(written: &[Header]) -> Result<HeaderMap, AwsFault> {
    let mut headers = HeaderMap::new();
    for Header { key, value } in written {
        let name = [AUTHORIZATION, HOST, DATE, TARGET, SESSION_TOKEN]
            .into_iter()
            .find(|name| key.eq_ignore_ascii_case(name))
            .ok_or_else(|| bad_headers(format!("has the extra header `{}`", redacted(key))))?;
        let mut value = HeaderValue::from_str(value)
            .map_err(|_| malformed(&format!("has a control character in its `{name}` header")))?;
        value.set_sensitive(true);
        if headers.insert(HeaderName::from_static(name), value).is_some() {
            return Err(bad_headers(format!("has the header `{name}` twice")));
        }
    }
    Ok(headers)
}

fn malformed(detail: &str) -> AwsFault {
    AwsFault::Format { detail: detail.to_owned() }
}

fn bad_headers(detail: String) -> AwsFault {
    AwsFault::Headers { detail }
}
