//! The Security Token Service: `/v1/token` and `/v1/introspect`.

use std::borrow::Cow;

use secrecy::SecretString;
use serde::{Deserialize, Serialize};

use crate::policy::SUBJECT;
use crate::refusal::{
    AwsFault, CredentialFault, MappingFault, ProviderFault, Refusal, RunFault, SamlFault, Stage,
    X509Fault,
};

pub const GOOGLE_URL: &str = "https://sts.googleapis.com";
pub const TOKEN_EXCHANGE: &str = "urn:ietf:params:oauth:grant-type:token-exchange";

pub mod token_type {
    pub const ACCESS_TOKEN: &str = "urn:ietf:params:oauth:token-type:access_token";
    pub const AWS: &str = "urn:ietf:params:aws:token-type:aws4_request";
    pub const ID_TOKEN: &str = "urn:ietf:params:oauth:token-type:id_token";
    pub const JWT: &str = "urn:ietf:params:oauth:token-type:jwt";
    pub const MTLS: &str = "urn:ietf:params:oauth:token-type:mtls";
    pub const SAML2: &str = "urn:ietf:params:oauth:token-type:saml2";
}

/// Any field may be missing: which one decides the error. It holds a token, so it has no `Debug`.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, expecting = "an object")]
pub struct ExchangeRequest {
    #[serde(alias = "grantType")]
    pub grant_type: Option<String>,
    pub audience: Option<String>,
    pub scope: Option<String>,
    #[serde(alias = "requestedTokenType")]
    pub requested_token_type: Option<String>,
    #[serde(alias = "subjectToken")]
    pub subject_token: Option<String>,
    #[serde(alias = "subjectTokenType")]
    pub subject_token_type: Option<String>,
    #[serde(alias = "actorToken", skip_serializing_if = "Option::is_none")]
    pub actor_token: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub options: Option<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct ExchangeReply {
    #[serde(serialize_with = "super::expose")]
    pub access_token: SecretString,
    pub issued_token_type: Cow<'static, str>,
    pub token_type: Cow<'static, str>,
    pub expires_in: i64,
}

/// A run's credential: the body of the workspace call, and the subject token of a `terraform_run`
/// provider.
#[derive(Debug, Serialize)]
pub struct RunCredential {
    #[serde(rename = "TFC_TOKEN", serialize_with = "super::expose")]
    pub token: SecretString,
    #[serde(rename = "RUN_ID")]
    pub run_id: String,
}

impl RunCredential {
    pub const SHAPE: &str = "it must be an object with just the strings TFC_TOKEN and RUN_ID";

    /// Not derived, since that would take a list too, and quote the token in its errors.
    pub fn from_json(json: serde_json::Value) -> Option<Self> {
        let fields = json.as_object().filter(|fields| fields.len() == 2)?;
        let text = |name| fields.get(name)?.as_str();
        Some(Self { token: text("TFC_TOKEN")?.into(), run_id: text("RUN_ID")?.to_owned() })
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{error}: {error_description}")]
pub struct OAuthError {
    pub error: String,
    #[serde(default)]
    pub error_description: String,
}

impl OAuthError {
    pub const UNAVAILABLE: &str = "temporarily_unavailable";
    pub const QUOTA_EXCEEDED: &str = "quota_exceeded";

    pub fn new(error: &str, description: impl Into<String>) -> Self {
        Self { error: error.to_owned(), error_description: description.into() }
    }

    pub fn invalid_request(description: impl Into<String>) -> Self {
        Self::new("invalid_request", description)
    }

    pub fn http_status(&self) -> u16 {
        match self.error.as_str() {
            Self::UNAVAILABLE => 503,
            Self::QUOTA_EXCEEDED => 429,
            _ => 400,
        }
    }
}

/// Google's wording, which gives a stranger next to nothing to go on.
impl From<&Refusal> for OAuthError {
    fn from(refusal: &Refusal) -> Self {
        match refusal {
            Refusal::Provider(ProviderFault::MalformedAudience { .. }) => Self::invalid_request(
                "Invalid value for \"audience\". This value should be the full resource name of the Identity \
                 Provider. See https://cloud.google.com/iam/docs/reference/sts/rest/v1/TopLevel/token for the \
                 list of possible formats.",
            ),
            Refusal::Credential(fault) => credential_error(fault),
            Refusal::Mapping(fault) => mapping_error(fault),
            _ => match refusal.stage() {
                Stage::Job | Stage::Provider | Stage::Credential => Self::new(
                    "invalid_target",
                    "The target service indicated by the \"audience\" parameters is invalid. This might either \
                     be because the pool or provider is disabled or deleted or because it doesn't exist.",
                ),
                Stage::Mapping => no_value(SUBJECT),
                Stage::Condition | Stage::Binding | Stage::Resource => Self::new(
                    "unauthorized_client",
                    "The given credential is rejected by the attribute condition.",
                ),
            },
        }
    }
}

fn credential_error(fault: &CredentialFault) -> OAuthError {
    use CredentialFault as Fault;
    const NO_CONNECTION: &str = "Error connecting to the given credential's issuer.";
    let description: Cow<'_, str> = match fault {
        Fault::TokenType { .. } => {
            return OAuthError::invalid_request("Invalid value of subject_token_type in request.");
        }
        Fault::Unreachable { .. } => {
            return OAuthError::new(OAuthError::UNAVAILABLE, NO_CONNECTION);
        }
        Fault::Throttled { .. } => {
            return OAuthError::new(
                OAuthError::QUOTA_EXCEEDED,
                "The request was throttled due to rate limit: sts.googleapis.com/requests. Please retry after a \
                 few seconds.",
            );
        }
        Fault::NotAJwt { .. } | Fault::NoSubject | Fault::FederatedToken { .. } => {
            "Unable to parse the ID Token.".into()
        }
        Fault::Algorithm { .. }
        | Fault::NoKeyId
        | Fault::UnknownKey { .. }
        | Fault::BadSignature { .. } => "Unable to verify the ID Token signature.".into(),
        Fault::KeyNotUploaded { .. } | Fault::KeysUnavailable { .. } => NO_CONNECTION.into(),
        Fault::Issuer { actual, expected } => {
            let actual = actual.as_deref().unwrap_or("null");
            format!("The issuer in ID Token {actual} does not match the expected one in config: {expected}.").into()
        }
        Fault::Audience { actual, .. } => format!(
            "The audience in ID Token [{}] does not match the expected audience.",
            actual.join(", ")
        )
        .into(),
        Fault::Time { issued_at, .. } => {
            let issued_at = issued_at.map_or("null".to_owned(), |seconds| seconds.to_string());
            format!("ID Token issued at {issued_at} is stale to sign-in.").into()
        }
        Fault::Aws(AwsFault::Format { .. }) => "AWS request has invalid format.".into(),
        Fault::Aws(AwsFault::Headers { .. }) => {
            "The given AWS request doesn't contain all the required headers.".into()
        }
        // Google has no such rule, and the caller can mend this alone.
        Fault::Aws(AwsFault::UnsignedTarget) => {
            "The given AWS request does not sign x-goog-cloud-target-resource. Run the client under \
             `federant exec`, or set `require_signed_target: false` on the provider."
                .into()
        }
        Fault::Aws(AwsFault::Target { .. }) => {
            "The given AWS request was not made for this provider.".into()
        }
        Fault::Aws(AwsFault::Stale { .. } | AwsFault::Refused { .. }) => {
            "Unable to verify the given AWS request.".into()
        }
        Fault::Aws(AwsFault::Account { .. }) => {
            "The given AWS request is not from the provider's AWS account.".into()
        }
        Fault::Run(RunFault::Format { .. }) => {
            "Terraform run credential has invalid format.".into()
        }
        Fault::Run(_) => "The given credential is not the token of an active Terraform run.".into(),
        Fault::X509(fault) => x509_description(fault).into(),
        Fault::Saml(fault) => saml_description(fault).into(),
    };
    OAuthError::new("invalid_grant", description)
}

fn x509_description(fault: &X509Fault) -> &'static str {
    match fault {
        X509Fault::Format { .. } => "Unable to parse the certificate chain in subject_token.",
        X509Fault::NoHandshake => "No client certificate was presented in the TLS handshake.",
        X509Fault::OtherCertificate { .. } => {
            "The first certificate in subject_token is not the one presented in the TLS handshake."
        }
        _ => "Unable to verify the client certificate chain.",
    }
}

fn saml_description(fault: &SamlFault) -> &'static str {
    use SamlFault as Fault;
    match fault {
        Fault::Format { .. } | Fault::Structure { .. } => "Unable to parse the SAML credential.",
        Fault::Encrypted { .. } => "Encrypted SAML assertions are not supported by this server.",
        Fault::Unsupported => "SAML credentials are not supported by this build of the server.",
        Fault::Status { .. } => "The status of the SAML response is not Success.",
        Fault::Unsigned
        | Fault::Algorithm { .. }
        | Fault::Altered { .. }
        | Fault::Signature { .. }
        | Fault::CertificateTime { .. } => "Unable to verify the SAML signature.",
        Fault::Issuer { .. } => {
            "The issuer in the SAML credential does not match the expected one."
        }
        Fault::Audience { .. } => {
            "The audience in the SAML assertion does not match the expected audience."
        }
        Fault::Time { .. } => "The SAML credential has expired or is not yet valid.",
        Fault::Content { .. } => "The SAML assertion does not meet the requirements.",
    }
}

fn mapping_error(fault: &MappingFault) -> OAuthError {
    match fault {
        MappingFault::NoValue { key, .. } => no_value(key),
        MappingFault::WrongType { key, .. } => {
            let wanted = if key == crate::policy::GROUPS { "LIST" } else { "STRING" };
            OAuthError::new(
                "unauthorized_client",
                format!("The mapped attribute '{key}' must be of type {wanted}."),
            )
        }
        MappingFault::SubjectTooLong { .. } => OAuthError::invalid_request(
            "The size of mapped attribute google.subject exceeds the 127 bytes limit. Either modify your attribute \
             mapping or the incoming assertion to produce a mapped attribute that is less than 127 bytes.",
        ),
        MappingFault::TooManyGroups { .. } => OAuthError::invalid_request(
            "The mapped attribute google.groups exceeds the limit of 400 groups.",
        ),
        MappingFault::TooLarge { .. } => OAuthError::invalid_request(
            "The size of the mapped attributes exceeds the 8192 bytes limit.",
        ),
    }
}

fn no_value(key: &str) -> OAuthError {
    OAuthError::new(
        "unauthorized_client",
        format!("Could not obtain a value for {key} from the given credential."),
    )
}
