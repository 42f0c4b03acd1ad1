//! AWS STS, as far as `GetCallerIdentity`. It checks signatures as AWS does.

use aws_credential_types::Credentials;
use aws_sigv4::http_request::{SignableBody, SignableRequest, SigningSettings, sign};
use aws_sigv4::sign::v4::SigningParams;
use chrono::serde::ts_seconds;
use chrono::{NaiveDateTime, TimeDelta, Utc};
use federant_broker::server::Response;
use federant_core::Time;
use http::header::AUTHORIZATION;
use http::{HeaderMap, StatusCode};
use secrecy::ExposeSecret;
use serde::{Deserialize, Serialize};

use super::claims::{Claims, required, text};
use super::platforms::{AWS_VARIABLES, no_identity};
use crate::call::{self, Call};
use crate::fingerprint::fingerprint;
use crate::keys::{Sealed, Secret};
use crate::{Error, Variables};

const ALGORITHM: &str = "AWS4-HMAC-SHA256 ";
const SESSION_LIFETIME: TimeDelta = TimeDelta::hours(12);
const SIGNATURE_LIFETIME: TimeDelta = TimeDelta::minutes(15);

#[derive(Serialize, Deserialize)]
struct Session {
    arn: String,
    account: String,
    user_id: String,
    #[serde(with = "ts_seconds")]
    expires: Time,
}

impl Sealed for Session {
    const PREFIX: &str = "federant-aws.";
}

pub(super) fn credentials(secret: &Secret, claims: &Claims) -> Result<Variables, Error> {
    let arn = required(claims, "arn", "aws:role")?;
    let account = text(claims, "account").or(arn.split(':').nth(4)).unwrap_or_default().to_owned();
    let user_id = text(claims, "userid").unwrap_or("AROAFEDERANTEMULATOR0").to_owned();
    let session = Session { arn, account, user_id, expires: Utc::now() + SESSION_LIFETIME };
    let token = secret.seal(&session);
    let keys = keys_of(secret, token.expose_secret());

    let mut variables = no_identity();
    let values = [keys.access_key_id(), keys.secret_access_key(), token.expose_secret()];
    for (name, value) in AWS_VARIABLES.into_iter().zip(values) {
        variables.set(&[name], value);
    }
    // Without a region, Google's libraries ask the instance's metadata server for one.
    variables.set(&["AWS_REGION"], "us-east-1");
    Ok(variables)
}

/// They follow from the session token, so nothing is stored.
fn keys_of(secret: &Secret, session_token: &str) -> Credentials {
    let id = format!("ASIA{:.16}", fingerprint(session_token).to_uppercase());
    let key = format!("{:.40}", secret.derive(session_token).expose_secret());
    Credentials::new(id, key, None, None, "federant")
}

pub(crate) fn is_signed(headers: &HeaderMap) -> bool {
    headers
        .get(AUTHORIZATION)
        .is_some_and(|value| value.as_bytes().starts_with(ALGORITHM.as_bytes()))
}

pub(super) fn respond(secret: &Secret, call: &Call) -> Response {
    const NAMESPACE: &str = r#"xmlns="https://sts.amazonaws.com/doc/2011-06-15/""#;
    let escaped = |text: &str| super::xml::escaped(text, false).unwrap_or_default();
    let (status, xml) = match caller(secret, call) {
        Ok(Session { arn, account, user_id, .. }) => {
            let [arn, account, user_id] = [arn, account, user_id].map(|text| escaped(&text));
            let xml = format!(
                "<GetCallerIdentityResponse {NAMESPACE}><GetCallerIdentityResult><Arn>{arn}</Arn>\
                 <UserId>{user_id}</UserId><Account>{account}</Account>\
                 </GetCallerIdentityResult></GetCallerIdentityResponse>"
            );
            (StatusCode::OK, xml)
        }
        Err(code) => {
            let xml = format!(
                "<ErrorResponse {NAMESPACE}><Error><Type>Sender</Type><Code>{code}</Code><Message>\
                 The Federant emulator answers GetCallerIdentity for the credentials of \
                 `federant mint`.</Message></Error></ErrorResponse>"
            );
            (StatusCode::FORBIDDEN, xml)
        }
    };
    call::text(status, "text/xml", xml)
}

/// The error is AWS's code for it.
fn caller(secret: &Secret, call: &Call) -> Result<Session, &'static str> {
    let signature = Signature::of(call).ok_or("IncompleteSignature")?;
    let token = call.header("x-amz-security-token").unwrap_or_default();
    let keys = keys_of(secret, token);
    let session =
        secret.open::<Session>(token).filter(|_| signature.key_id == keys.access_key_id());
    let session = session.ok_or("InvalidClientTokenId")?;
    let now = Utc::now();
    if (now - signature.time).abs() > SIGNATURE_LIFETIME
        || signature.recompute(call, keys).as_deref() != Some(signature.value)
    {
        Err("SignatureDoesNotMatch")
    } else if session.expires < now {
        Err("ExpiredToken")
    } else if call.parameter("Action").as_deref() != Some("GetCallerIdentity") {
        Err("InvalidAction")
    } else {
        Ok(session)
    }
}

struct Signature<'a> {
    key_id: &'a str,
    region: &'a str,
    signed_headers: &'a str,
    value: &'a str,
    time: Time,
}

impl<'a> Signature<'a> {
    fn of(call: &'a Call) -> Option<Self> {
        let fields = call.header("authorization")?.strip_prefix(ALGORITHM)?;
        let field = |name| fields.split(',').find_map(|field| field.trim().strip_prefix(name));
        let mut scope = field("Credential=")?.split('/');
        let time = NaiveDateTime::parse_from_str(call.header("x-amz-date")?, "%Y%m%dT%H%M%SZ");
        Some(Self {
            key_id: scope.next()?,
            region: scope.nth(1)?,
            signed_headers: field("SignedHeaders=")?,
            value: field("Signature=")?,
            time: time.ok()?.and_utc(),
        })
    }

    fn recompute(&self, call: &Call, keys: Credentials) -> Option<String> {
        let headers = self.signed_headers.split(';').map(|name| Some((name, call.header(name)?)));
        let headers: Vec<_> = headers.collect::<Option<_>>()?;
        let url = format!("https://{}{}", call.header("host")?, call.received().head.uri);
        let body = SignableBody::Bytes(call.received().body().ok()?);
        let request = SignableRequest::new(call.method().as_str(), url, headers.into_iter(), body);

        let (identity, mut settings) = (keys.into(), SigningSettings::default());
        settings.excluded_headers = None;
        let params = SigningParams::builder().identity(&identity).settings(settings);
        let params = params.name("sts").region(self.region).time(self.time.into()).build().ok()?;
        Some(sign(request.ok()?, &params.into()).ok()?.signature().to_owned())
    }
}
