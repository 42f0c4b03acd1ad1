//! Google's protocol for programs that supply a subject token, from both sides.

use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::time::Duration;

use chrono::Utc;
use federant_core::text::redacted;
use federant_core::wire::sts::token_type;
use secrecy::ExposeSecret;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::program::Program;
use crate::text_file::read_file;
use crate::{Error, Federation, Subject, config, variable};

pub const ALLOW: &str = "GOOGLE_EXTERNAL_ACCOUNT_ALLOW_EXECUTABLES";
pub const AUDIENCE: &str = "GOOGLE_EXTERNAL_ACCOUNT_AUDIENCE";
pub const TOKEN_TYPE: &str = "GOOGLE_EXTERNAL_ACCOUNT_TOKEN_TYPE";
pub const OUTPUT_FILE: &str = "GOOGLE_EXTERNAL_ACCOUNT_OUTPUT_FILE";
const IMPERSONATED_EMAIL: &str = "GOOGLE_EXTERNAL_ACCOUNT_IMPERSONATED_EMAIL";
const INTERACTIVE: &str = "GOOGLE_EXTERNAL_ACCOUNT_INTERACTIVE";

pub const TIMEOUT_MILLIS: RangeInclusive<u32> = 5_000..=120_000;

const VERSION: u32 = 1;
const SAML: &str = "urn:ietf:params:oauth:token-type:saml2";

/// What such a program prints. It holds a token, so it has no `Debug`.
#[derive(Default, Serialize, Deserialize)]
pub struct Response {
    version: u32,
    success: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    token_type: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    id_token: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    saml_response: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    expiration_time: Option<i64>,
    /// A string by the protocol, but scripts print numbers too.
    #[serde(skip_serializing_if = "Option::is_none")]
    code: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    message: Option<String>,
}

impl Response {
    /// `requested` is the credential file's `subject_token_type`, which is what the library sends
    /// on. So an AWS request can travel under the name of an ID token.
    pub fn success(subject: &Subject, requested: Option<&str>) -> Self {
        let token = Some(subject.token().expose_secret().to_owned());
        let (token_type, id_token, saml_response) = match requested {
            Some(SAML) => (SAML, None, token),
            Some(token_type::JWT) => (token_type::JWT, token, None),
            _ => (token_type::ID_TOKEN, token, None),
        };
        Self {
            version: VERSION,
            success: true,
            token_type: Some(token_type.to_owned()),
            id_token,
            saml_response,
            expiration_time: subject.expires().map(|time| time.timestamp()),
            ..Self::default()
        }
    }

    pub fn failure(code: &str, message: String) -> Self {
        Self {
            version: VERSION,
            code: Some(code.into()),
            message: Some(message),
            ..Self::default()
        }
    }

    /// Libraries demand an expiry where there is an output file. A token that names none is given a
    /// minute there.
    #[must_use]
    pub fn with_expiry(mut self) -> Self {
        self.expiration_time.get_or_insert_with(|| Utc::now().timestamp() + 60);
        self
    }

    /// The error completes a sentence about the program.
    fn into_token(self) -> Result<String, String> {
        if self.version != VERSION {
            return Err(format!("speaks version {} of the protocol, not {VERSION}", self.version));
        }
        if !self.success {
            let code = self.code.map(|code| code.as_str().map_or(code.to_string(), str::to_owned));
            let words: Vec<String> = code.into_iter().chain(self.message).collect();
            return Err(format!("reports a failure: {}", redacted(&words.join(": "))));
        }
        if self.expiration_time.is_some_and(|time| time <= Utc::now().timestamp()) {
            return Err("gave a token that has expired".to_owned());
        }
        match self.token_type.as_deref() {
            Some(SAML) => self.saml_response.ok_or("gave no `saml_response`"),
            Some(token_type::JWT | token_type::ID_TOKEN) => {
                self.id_token.ok_or("gave no `id_token`")
            }
            _ => Err("gave no `token_type` that ends in jwt, id_token or saml2"),
        }
        .map_err(str::to_owned)
    }
}

pub(super) struct Executable {
    program: Program,
    output_file: Option<PathBuf>,
}

impl Executable {
    pub(super) fn of(
        described: config::Executable,
        federation: &Federation,
    ) -> Result<Self, Error> {
        let invalid = |message: &str| Error::Invalid(message.to_owned());
        if variable(ALLOW).as_deref() != Some("1") {
            return Err(invalid(&format!("it runs a program, which needs {ALLOW}=1")));
        }
        if !TIMEOUT_MILLIS.contains(&described.timeout_millis) {
            return Err(invalid("timeout_millis must be between 5000 and 120000"));
        }
        // A backslash in a Windows path escapes nothing.
        let command = match cfg!(windows) {
            true => described.command.replace('\\', r"\\"),
            false => described.command,
        };
        let words =
            shlex::split(&command).ok_or_else(|| invalid("its command has an open quote"))?;
        let (name, arguments) =
            words.split_first().ok_or_else(|| invalid("its command is empty"))?;

        let mut environment = vec![
            (AUDIENCE, federation.audience.clone()),
            (TOKEN_TYPE, federation.subject_token_type.clone()),
            (INTERACTIVE, "0".to_owned()),
        ];
        environment.extend(federation.account.clone().map(|account| (IMPERSONATED_EMAIL, account)));
        let output_file = described.output_file;
        environment
            .extend(output_file.iter().map(|path| (OUTPUT_FILE, path.display().to_string())));
        let time_limit = Duration::from_millis(described.timeout_millis.into());
        let program =
            Program { name: name.clone(), arguments: arguments.to_vec(), environment, time_limit };
        Ok(Self { program, output_file })
    }

    pub(super) fn name(&self) -> String {
        format!("the program {}", self.program.name)
    }

    pub(super) async fn token(&self) -> Result<String, Error> {
        if let Some(token) = self.saved_token() {
            return Ok(token);
        }
        let output = self.program.output().await?;
        match serde_json::from_slice::<Response>(&output.stdout) {
            Ok(response) if output.status.success() || !response.success => {
                response.into_token().map_err(|fault| self.program.error(&fault))
            }
            _ if !output.status.success() => Err(self.program.failure(&output)),
            _ => Err(self.program.error("printed no JSON object with `version` and `success`")),
        }
    }

    /// What an earlier run left in the output file, if it is still good.
    fn saved_token(&self) -> Option<String> {
        let saved: Response =
            serde_json::from_str(&read_file(self.output_file.as_ref()?).ok()?).ok()?;
        saved.expiration_time?;
        saved.into_token().ok()
    }
}
