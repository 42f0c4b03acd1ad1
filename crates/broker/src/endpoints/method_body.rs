//! The bodies of the IAM Credentials methods, judged here so that a bad one never reaches Google.

use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD};
use federant_core::Time;
use federant_core::wire::iam::{Call, Method};
use serde::Deserialize;
use serde_json::{Map, Value};

const MAX_DELEGATES: usize = 10;

/// The fields of all four methods, as protobuf's JSON allows them: `null` means absent, and a name
/// may be in either case.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct MethodBody {
    delegates: Option<Vec<String>>,
    scope: Option<Scopes>,
    lifetime: Option<String>,
    audience: Option<String>,
    #[serde(alias = "includeEmail")]
    include_email: Value,
    #[serde(alias = "organizationNumberIncluded")]
    organization_number_included: Value,
    #[serde(alias = "useEmailAzp")]
    use_email_azp: Value,
    payload: Option<String>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Scopes {
    Many(Vec<String>),
    One(String),
}

impl MethodBody {
    pub fn parse(body: &[u8]) -> Result<Self, &'static str> {
        match body.trim_ascii() {
            [] => Some(Self::default()),
            json @ [b'{', ..] => serde_json::from_slice(json).ok(),
            _ => None,
        }
        .ok_or("Invalid JSON payload received.")
    }

    /// Their emails or unique ids.
    pub fn delegates(&self) -> Result<Vec<&str>, &'static str> {
        let names = self.delegates.as_deref().unwrap_or_default();
        if names.len() > MAX_DELEGATES {
            return Err("A request may name at most 10 delegates.");
        }
        Ok(names
            .iter()
            .map(|name| name.strip_prefix("projects/-/serviceAccounts/").unwrap_or(name))
            .collect())
    }

    pub fn call(&self, method: Method, now: Time) -> Result<Call, &'static str> {
        let filled = |field: &Option<String>| field.clone().filter(|text| !text.is_empty());
        let payload = || filled(&self.payload).ok_or("Payload is required.");
        Ok(match method {
            Method::GenerateAccessToken => Call::AccessToken {
                scope: self.scopes()?,
                lifetime: self.lifetime.as_deref().map_or(Ok(Call::DEFAULT_LIFETIME), lifetime)?,
            },
            Method::GenerateIdToken => Call::IdToken {
                audience: filled(&self.audience).ok_or("Audience is required.")?,
                include_email: flag(&self.include_email)?,
                organization_number_included: flag(&self.organization_number_included)?,
                use_email_azp: flag(&self.use_email_azp)?,
            },
            Method::SignJwt => Call::SignJwt { payload: claim_set(payload()?, now)? },
            Method::SignBlob => Call::SignBlob { payload: standard_base64(&payload()?)? },
        })
    }

    fn scopes(&self) -> Result<Vec<String>, &'static str> {
        let scopes = match &self.scope {
            Some(Scopes::Many(scopes)) => scopes.as_slice(),
            Some(Scopes::One(scope)) => std::slice::from_ref(scope),
            None => &[],
        };
        if scopes.iter().all(|scope| scope.trim().is_empty()) {
            return Err("Scope(s) must be provided.");
        }
        Ok(scopes.to_vec())
    }
}

fn lifetime(text: &str) -> Result<u32, &'static str> {
    let seconds = text.strip_suffix('s').and_then(|seconds| seconds.parse::<f64>().ok());
    match seconds.filter(|seconds| seconds.is_finite()) {
        None => {
            Err("Invalid value at 'lifetime'. It must be a number of seconds, such as \"3600s\".")
        }
        Some(..1.0) => Err("Lifetime of access token must be larger then zero."),
        Some(seconds) if seconds > Call::MAX_LIFETIME.into() => {
            Err("Access tokens can not have lifetimes of more than 12 hours.")
        }
        Some(seconds) => Ok(seconds as u32),
    }
}

/// Python's library writes these as strings.
fn flag(value: &Value) -> Result<bool, &'static str> {
    match (value, value.as_str()) {
        (Value::Bool(true), _) | (_, Some("true")) => Ok(true),
        (Value::Bool(false) | Value::Null, _) | (_, Some("false")) => Ok(false),
        _ => Err("Invalid JSON payload received. A flag must be true or false."),
    }
}

fn claim_set(payload: String, now: Time) -> Result<String, &'static str> {
    let claims: Map<String, Value> =
        serde_json::from_str(&payload).map_err(|_| "The payload must be a JSON object.")?;
    let allowed = now.timestamp()..=now.timestamp() + i64::from(Call::MAX_LIFETIME);
    match claims.get("exp").map(Value::as_i64) {
        None => Ok(payload),
        Some(Some(expiry)) if allowed.contains(&expiry) => Ok(payload),
        Some(_) => Err(
            "The exp claim must be an integer timestamp, not in the past and at most 12 hours ahead.",
        ),
    }
}

/// Protobuf's JSON takes bytes in either alphabet, padded or not.
fn standard_base64(payload: &str) -> Result<String, &'static str> {
    let bare = payload.trim_end_matches('=');
    let bytes =
        BASE64_STANDARD_NO_PAD.decode(bare).or_else(|_| BASE64_URL_SAFE_NO_PAD.decode(bare));
    Ok(BASE64_STANDARD.encode(bytes.map_err(|_| "Invalid value at 'payload'. It must be base64.")?))
}
