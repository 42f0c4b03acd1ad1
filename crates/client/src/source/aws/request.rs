//! The signed `GetCallerIdentity` request that serves as a subject token.

use std::time::Duration;

use aws_sigv4::http_request::{SignableBody, SignableRequest, SigningSettings, sign};
use aws_sigv4::sign::v4::SigningParams;
use chrono::{TimeDelta, Utc};
use federant_core::Time;
use federant_core::secure_url::SecureUrl;
use federant_outbound::{self as outbound, Method};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use secrecy::SecretString;
use serde_json::{Map, Value, json};

use super::role::Role;
use crate::{Error, variable};

/// Its STS answers for the keys of every commercial region.
pub(super) const DEFAULT_REGION: &str = "us-east-1";

/// The partitions on the internet whose domain is not `amazonaws.com`, by their regions' prefix.
const OTHER_DOMAINS: [(&str, &str); 2] = [("cn-", "amazonaws.com.cn"), ("eusc-", "amazonaws.eu")];

const ACTION: [(&str, &str); 2] = [("Action", "GetCallerIdentity"), ("Version", "2011-06-15")];
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

/// Whoever holds it can prove the signer's identity, so it has no `Debug`.
pub struct SignedRequest {
    url: SecureUrl,
    headers: Vec<(String, String)>,
    signed_at: Time,
}

impl SignedRequest {
    pub(super) fn new(role: &Role, template: Option<&str>, target: &str) -> Result<Self, Error> {
        let region = role.region.as_deref().unwrap_or(DEFAULT_REGION);
        if !region.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-') {
            return Err(Error::Invalid("the AWS region is not a name like eu-west-1".to_owned()));
        }
        let url = match template {
            // gcloud's files name the commercial domain, whatever the region.
            Some(template) => template
                .replace("//sts.{region}.amazonaws.com?", &format!("//{}?", sts_host(region)))
                .replace("{region}", region)
                .parse(),
            None => format!("https://{}", sts_host(region)).parse().map(with_action),
        };
        let url: SecureUrl = url
            .map_err(|error| Error::Invalid(format!("regional_cred_verification_url: {error}")))?;
        let host = url.as_url().authority();
        let region = if host == "sts.amazonaws.com" { DEFAULT_REGION } else { region };

        let signed_at = Utc::now();
        let given = [("host", host), ("x-goog-cloud-target-resource", target)];
        let identity = role.credentials.clone().into();
        let signing = || -> Result<_, Box<dyn std::error::Error>> {
            let parameters = SigningParams::builder()
                .identity(&identity)
                .region(region)
                .name("sts")
                .time(signed_at.into())
                .settings(SigningSettings::default())
                .build()?;
            let uri = url.as_url().as_str();
            let request =
                SignableRequest::new("POST", uri, given.into_iter(), SignableBody::empty())?;
            Ok(sign(request, &parameters.into())?.into_parts().0)
        };
        let added = signing()
            .map_err(|error| Error::NoSubject(format!("cannot sign the AWS request: {error}")))?;
        // Google's documentation spells this one name with a capital.
        let spelled = |name: &str| name.replace("authorization", "Authorization");
        let headers = added.headers().chain(given);
        let headers = headers.map(|(name, value)| (spelled(name), value.to_owned())).collect();
        Ok(Self { url, headers, signed_at })
    }

    pub(crate) fn subject_token(&self) -> SecretString {
        let headers = self.headers.iter().map(|(key, value)| json!({"key": key, "value": value}));
        let headers: Vec<Value> = headers.collect();
        let request = json!({"url": self.url.to_string(), "method": "POST", "headers": headers});
        utf8_percent_encode(&request.to_string(), RESERVED).to_string().into()
    }

    /// AWS takes a signature for 15 minutes, but the keys behind it may be in their last five.
    pub(crate) fn expires(&self) -> Time {
        self.signed_at + TimeDelta::minutes(5)
    }

    /// The claims that a provider sees. Only AWS knows them, so this sends it the request.
    pub(crate) async fn caller_identity(&self) -> Option<Map<String, Value>> {
        let moved = ["FEDERANT_AWS_STS_URL", "AWS_ENDPOINT_URL_STS", "AWS_ENDPOINT_URL"];
        let url = match moved.into_iter().find_map(variable) {
            Some(base) => with_action(SecureUrl::parse_base(&base).ok()?),
            None => self.url.clone(),
        };
        let request = outbound::request(Method::POST, &url).ok()?.header("content-length", "0");
        let request =
            self.headers.iter().fold(request, |request, (name, value)| request.header(name, value));
        let reply = outbound::send(request, Duration::from_secs(3)).await.ok()?;
        let xml = roxmltree::Document::parse(str::from_utf8(&reply.body).ok()?).ok()?;
        let claim = |element: &str| {
            let text = xml.descendants().find(|node| node.has_tag_name(element))?.text()?;
            Some((element.to_lowercase(), text.into()))
        };
        ["Arn", "Account", "UserId"].into_iter().map(claim).collect()
    }
}

fn sts_host(region: &str) -> String {
    let partition = OTHER_DOMAINS.iter().find(|(prefix, _)| region.starts_with(prefix));
    format!("sts.{region}.{}", partition.map_or("amazonaws.com", |(_, domain)| domain))
}

fn with_action(base: SecureUrl) -> SecureUrl {
    ACTION.into_iter().fold(base, |url, (name, value)| url.with_query(name, value))
}
