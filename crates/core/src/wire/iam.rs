//! The IAM Service Account Credentials API.

use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize, Serializer};
use serde_json::{Value, json};

use crate::Time;
use crate::refusal::{BindingFault, Refusal, Stage};
use crate::roles::Permission;

pub const GOOGLE_URL: &str = "https://iamcredentials.googleapis.com";

/// The verb after the colon in `/v1/projects/-/serviceAccounts/EMAIL:METHOD`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    GenerateAccessToken,
    GenerateIdToken,
    SignJwt,
    SignBlob,
}

impl Method {
    pub fn parse(name: &str) -> Option<Self> {
        [Self::GenerateAccessToken, Self::GenerateIdToken, Self::SignJwt, Self::SignBlob]
            .into_iter()
            .find(|method| method.name() == name)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::GenerateAccessToken => "generateAccessToken",
            Self::GenerateIdToken => "generateIdToken",
            Self::SignJwt => "signJwt",
            Self::SignBlob => "signBlob",
        }
    }

    pub fn permission(self) -> Permission {
        match self {
            Self::GenerateAccessToken => Permission::GetAccessToken,
            Self::GenerateIdToken => Permission::GetOpenIdToken,
            Self::SignJwt => Permission::SignJwt,
            Self::SignBlob => Permission::SignBlob,
        }
    }

    /// The method's URL on the server at `base`.
    pub fn url(
        self,
        base: &crate::secure_url::SecureUrl,
        account: &str,
    ) -> crate::secure_url::SecureUrl {
        base.with_path([
            "v1",
            "projects",
            "-",
            "serviceAccounts",
            &format!("{account}:{}", self.name()),
        ])
    }
}

/// The body of one of the four methods, without `delegates`.
#[derive(Clone, Serialize)]
#[serde(untagged, rename_all_fields = "camelCase")]
pub enum Call {
    AccessToken {
        scope: Vec<String>,
        #[serde(serialize_with = "seconds")]
        lifetime: u32,
    },
    IdToken {
        audience: String,
        include_email: bool,
        #[serde(skip_serializing_if = "std::ops::Not::not")]
        organization_number_included: bool,
        /// Undocumented, but sent by Google's libraries: puts the email in `azp`, as IAP needs.
        #[serde(skip_serializing_if = "std::ops::Not::not")]
        use_email_azp: bool,
    },
    SignJwt {
        payload: String,
    },
    SignBlob {
        /// In standard base64.
        payload: String,
    },
}

impl Call {
    pub const DEFAULT_LIFETIME: u32 = 3600;
    /// Beyond the default, an organization policy must allow it.
    pub const MAX_LIFETIME: u32 = 12 * 3600;

    pub fn method(&self) -> Method {
        match self {
            Self::AccessToken { .. } => Method::GenerateAccessToken,
            Self::IdToken { .. } => Method::GenerateIdToken,
            Self::SignJwt { .. } => Method::SignJwt,
            Self::SignBlob { .. } => Method::SignBlob,
        }
    }
}

fn seconds<S: Serializer>(seconds: &u32, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&format_args!("{seconds}s"))
}

/// The reply of one of the four methods.
#[derive(Debug, Serialize, Deserialize)]
#[serde(untagged, rename_all_fields = "camelCase")]
pub enum Minted {
    AccessToken {
        #[serde(serialize_with = "super::expose")]
        access_token: SecretString,
        #[serde(serialize_with = "whole_seconds")]
        expire_time: Time,
    },
    IdToken {
        #[serde(serialize_with = "super::expose")]
        token: SecretString,
    },
    SignedJwt {
        key_id: String,
        #[serde(serialize_with = "super::expose")]
        signed_jwt: SecretString,
    },
    SignedBlob {
        key_id: String,
        #[serde(serialize_with = "super::expose")]
        signed_blob: SecretString,
    },
}

impl Minted {
    /// Whether this has the shape of `method`'s reply, and is not empty.
    pub fn is_answer_to(&self, method: Method) -> bool {
        let answers = match self {
            Self::AccessToken { .. } => Method::GenerateAccessToken,
            Self::IdToken { .. } => Method::GenerateIdToken,
            Self::SignedJwt { .. } => Method::SignJwt,
            Self::SignedBlob { .. } => Method::SignBlob,
        };
        answers == method && !self.secret().expose_secret().is_empty()
    }

    /// The token or the signature.
    pub fn secret(&self) -> &SecretString {
        match self {
            Self::AccessToken { access_token: secret, .. }
            | Self::IdToken { token: secret }
            | Self::SignedJwt { signed_jwt: secret, .. }
            | Self::SignedBlob { signed_blob: secret, .. } => secret,
        }
    }
}

/// Google's Python library rejects fractions and numeric offsets.
fn whole_seconds<S: Serializer>(time: &Time, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&time.to_rfc3339_opts(chrono::SecondsFormat::Secs, true))
}

/// `{"error": {...}}`, the error of every Google API but STS.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[error("{} {}: {}", .error.code, .error.status, .error.message)]
pub struct ApiError {
    pub error: ErrorBody,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ErrorBody {
    pub code: u16,
    #[serde(default)]
    pub message: String,
    #[serde(default)]
    pub status: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub details: Vec<Value>,
}

impl ApiError {
    pub fn new(code: u16, status: &str, message: impl Into<String>) -> Self {
        Self {
            error: ErrorBody {
                code,
                message: message.into(),
                status: status.to_owned(),
                details: Vec::new(),
            },
        }
    }

    pub fn invalid_argument(message: impl Into<String>) -> Self {
        Self::new(400, "INVALID_ARGUMENT", message)
    }

    pub fn not_found(message: impl Into<String>) -> Self {
        Self::new(404, "NOT_FOUND", message)
    }

    pub fn unavailable() -> Self {
        Self::new(503, "UNAVAILABLE", "The service is currently unavailable.")
    }

    pub fn unauthenticated() -> Self {
        Self::new(
            401,
            "UNAUTHENTICATED",
            "Request had invalid authentication credentials. Expected OAuth 2 access token, login cookie or other \
             valid authentication credential. See https://developers.google.com/identity/sign-in/web/devconsole-project.",
        )
    }

    pub fn permission_denied(permission: impl std::fmt::Display) -> Self {
        let message =
            format!("Permission '{permission}' denied on resource (or it may not exist).");
        let mut denied = Self::new(403, "PERMISSION_DENIED", message);
        denied.error.details.push(json!({
            "@type": "type.googleapis.com/google.rpc.ErrorInfo",
            "reason": "IAM_PERMISSION_DENIED",
            "domain": "iam.googleapis.com",
            "metadata": {"permission": permission.to_string()},
        }));
        denied
    }

    pub fn lifetime_too_long(account: &str) -> Self {
        Self::invalid_argument(format!(
            "Access tokens of the service account {account} can not have lifetimes of more than 1 hour. Use the Org \
             Policy Constraint constraints/iam.allowServiceAccountCredentialLifetimeExtension to allow up to 12 hours."
        ))
    }

    /// What Google tells a caller who asked for `permission`.
    pub fn refused(refusal: &Refusal, permission: Permission) -> Self {
        match refusal {
            Refusal::Binding(BindingFault::UnknownAccount { account }) => {
                Self::not_found(format!("Not found; Gaia id not found for email {account}"))
            }
            Refusal::Binding(BindingFault::NoBinding { permission, .. }) => {
                Self::permission_denied(*permission)
            }
            _ if refusal.stage() == Stage::Binding => Self::permission_denied(permission),
            _ => Self::unauthenticated(),
        }
    }

    /// The machine-readable reason in the details, such as `SERVICE_DISABLED`.
    pub fn reason(&self) -> Option<&str> {
        self.error.details.iter().find_map(|detail| detail.get("reason")?.as_str())
    }
}
