//! AWS: an STS that recomputes signatures, an instance's metadata service, and a signer.

use aws_lc_rs::{digest, hmac};
use chrono::{DateTime, NaiveDateTime, TimeDelta, Utc};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use crate::fake::{Answer, Call, Fake};

pub const ACCOUNT: &str = "111122223333";
pub const ROLE: &str = "reporter";
pub const ARN: &str = "arn:aws:sts::111122223333:assumed-role/reporter/i-0123456789abcdef0";

/// The role's temporary credentials, all made up.
pub const ACCESS_KEY_ID: &str = "ASIAEXAMPLEEXAMPLE00";
pub const SECRET_ACCESS_KEY: &str = "made-up-secret";
pub const SESSION_TOKEN: &str = "made-up/session+token==";

pub const QUERY: &str = "Action=GetCallerIdentity&Version=2011-06-15";

/// Answers `GetCallerIdentity` for every host.
pub fn sts() -> Fake {
    Fake::http(|call| match verify(call) {
        Ok(()) => Answer::text(200, caller_identity(ARN, ACCOUNT)),
        Err(code) => Answer::text(
            403,
            format!("<ErrorResponse><Error><Code>{code}</Code></Error></ErrorResponse>"),
        ),
    })
}

pub fn caller_identity(arn: &str, account: &str) -> String {
    format!(
        "<GetCallerIdentityResponse xmlns=\"https://sts.amazonaws.com/doc/2011-06-15/\">\n  \
         <GetCallerIdentityResult><Arn>{arn}</Arn><UserId>AROAEXAMPLE:i-0123456789abcdef0</UserId>\
         <Account>{account}</Account></GetCallerIdentityResult>\n</GetCallerIdentityResponse>"
    )
}

fn verify(call: &Call) -> Result<(), &'static str> {
    let field = |name: &str| -> Result<&str, &str> {
        let rest = call.header("authorization").split_once(name).ok_or("IncompleteSignature")?.1;
        Ok(rest.split(',').next().unwrap())
    };
    let (key_id, scope) = field("Credential=")?.split_once('/').ok_or("IncompleteSignature")?;
    if key_id != ACCESS_KEY_ID || call.header("x-amz-security-token") != SESSION_TOKEN {
        return Err("InvalidClientTokenId");
    }
    if (call.method.as_str(), call.path.as_str(), call.query.as_str()) != ("POST", "/", QUERY) {
        return Err("InvalidAction");
    }
    let (date, host) = (call.header("x-amz-date"), call.header("host"));
    let signed_at =
        NaiveDateTime::parse_from_str(date, "%Y%m%dT%H%M%SZ").map_err(|_| "IncompleteSignature")?;
    let headers: Vec<_> =
        field("SignedHeaders=")?.split(';').map(|name| (name, call.header(name))).collect();
    let matches = scope == signing_scope(date, host)
        && field("Signature=")? == signature(&headers, date, scope, &call.body, SECRET_ACCESS_KEY)
        && (Utc::now() - signed_at.and_utc()).abs() < TimeDelta::minutes(15);
    matches.then_some(()).ok_or("SignatureDoesNotMatch")
}

fn signing_scope(date: &str, host: &str) -> String {
    let region =
        host.split('.').nth(1).filter(|_| host != "sts.amazonaws.com").unwrap_or("us-east-1");
    format!("{}/{region}/sts/aws4_request", &date[..8])
}

/// SigV4 of a POST of [`QUERY`]. `headers` are in order, with names in lower case.
pub fn signature(
    headers: &[(&str, &str)],
    date: &str,
    scope: &str,
    body: &str,
    secret: &str,
) -> String {
    let hash = |text: &str| const_hex::encode(digest::digest(&digest::SHA256, text.as_bytes()));
    let lines: String = headers.iter().map(|(name, value)| format!("{name}:{value}\n")).collect();
    let request = format!("POST\n/\n{QUERY}\n{lines}\n{}\n{}", names(headers), hash(body));
    let to_sign = format!("AWS4-HMAC-SHA256\n{date}\n{scope}\n{}", hash(&request));
    let signature = scope.split('/').chain([&*to_sign]).fold(
        format!("AWS4{secret}").into_bytes(),
        |key, part| {
            hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, &key), part.as_bytes()).as_ref().to_vec()
        },
    );
    const_hex::encode(signature)
}

fn names(headers: &[(&str, &str)]) -> String {
    headers.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(";")
}

/// How to sign a subject token. The defaults are what Google's Go library does.
pub struct Signing<'a> {
    pub host: &'a str,
    pub target: &'a str,
    pub sign_target: bool,
    pub secret: &'a str,
    pub time: DateTime<Utc>,
}

impl<'a> Signing<'a> {
    pub fn new(target: &'a str) -> Self {
        let host = "sts.us-east-1.amazonaws.com";
        Self { host, target, sign_target: true, secret: SECRET_ACCESS_KEY, time: Utc::now() }
    }

    /// The request as JSON, for [`subject_token`].
    pub fn request(&self) -> Value {
        let date = self.time.format("%Y%m%dT%H%M%SZ").to_string();
        let headers = [
            ("host", self.host),
            ("x-amz-date", &date),
            ("x-amz-security-token", SESSION_TOKEN),
            ("x-goog-cloud-target-resource", self.target),
        ];
        let (signed, scope) =
            (&headers[..3 + usize::from(self.sign_target)], signing_scope(&date, self.host));
        let authorization = format!(
            "AWS4-HMAC-SHA256 Credential={ACCESS_KEY_ID}/{scope}, SignedHeaders={}, Signature={}",
            names(signed),
            signature(signed, &date, &scope, "", self.secret),
        );
        let headers = [("Authorization", &*authorization)].into_iter().chain(headers);
        let headers: Vec<Value> =
            headers.map(|(key, value)| json!({"key": key, "value": value})).collect();
        json!({"url": format!("https://{}?{QUERY}", self.host), "method": "POST", "headers": headers})
    }
}

pub fn subject_token(request: &Value) -> String {
    utf8_percent_encode(&request.to_string(), NON_ALPHANUMERIC).to_string()
}

/// IMDSv2, which gives nothing without a session token.
pub fn instance_metadata() -> Fake {
    const SESSION: &str = "imds-session";
    Fake::http(|call| match (call.method.as_str(), call.path.trim_end_matches('/')) {
        ("PUT", "/latest/api/token") => match call.header("x-aws-ec2-metadata-token-ttl-seconds") {
            "" => Answer::text(400, ""),
            ttl => {
                Answer::text(200, SESSION).with_header("x-aws-ec2-metadata-token-ttl-seconds", ttl)
            }
        },
        _ if call.header("x-aws-ec2-metadata-token") != SESSION => Answer::text(401, ""),
        (_, "/latest/meta-data/placement/availability-zone") => Answer::text(200, "eu-west-1b"),
        (_, "/latest/meta-data/placement/region") => Answer::text(200, "eu-west-1"),
        (_, "/latest/meta-data/iam/security-credentials") => Answer::text(200, ROLE),
        (_, "/latest/meta-data/iam/security-credentials/reporter") => {
            Answer::json(200, role_credentials())
        }
        _ => Answer::text(404, ""),
    })
}

/// The reply of the instance's and the container's credential endpoints.
pub fn role_credentials() -> Value {
    json!({
        "Code": "Success",
        "AccessKeyId": ACCESS_KEY_ID,
        "SecretAccessKey": SECRET_ACCESS_KEY,
        "Token": SESSION_TOKEN,
        "Expiration": (Utc::now() + TimeDelta::hours(6)).format("%FT%TZ").to_string(),
    })
}
