//! The claims that a made-up credential is to have.

use chrono::{SubsecRound, TimeDelta, Utc};
use federant_core::Time;
use secrecy::SecretString;
use serde_json::{Map, Value};

use crate::Error;
use crate::keys::{Keys, Signer};

pub(super) type Claims = Map<String, Value>;

pub(super) const TOKEN_LIFETIME: TimeDelta = TimeDelta::hours(1);

pub(super) fn sign(
    keys: &Keys,
    mut claims: Claims,
    lifetime: TimeDelta,
) -> Result<SecretString, Error> {
    let now = Utc::now();
    claims.entry("iat").or_insert(now.timestamp().into());
    claims.entry("exp").or_insert((now + lifetime).timestamp().into());
    keys.signing(Signer::TestIssuer)?.sign_jwt(&Value::Object(claims).to_string())
}

/// From `iat` to `exp`, for a credential that keeps its times outside its claims.
pub(super) fn validity(claims: &Claims) -> (Time, Time) {
    // Certificates and XML write a year with four digits.
    const LAST: i64 = 253_402_300_799;
    let time = |name| Time::from_timestamp_secs(claims.get(name)?.as_i64()?.clamp(0, LAST));
    let now = Utc::now().trunc_subsecs(0);
    let end = time("exp").unwrap_or(now + TOKEN_LIFETIME);
    (time("iat").unwrap_or(now.min(end)), end)
}

pub(super) fn text<'a>(claims: &'a Claims, name: &str) -> Option<&'a str> {
    claims.get(name)?.as_str()
}

pub(super) fn required(claims: &Claims, name: &str, shape: &str) -> Result<String, Error> {
    text(claims, name).map(str::to_owned).ok_or_else(|| {
        Error::Usage(format!(
            "this kind of credential needs the claim `{name}`, as `--as {shape}` has"
        ))
    })
}
