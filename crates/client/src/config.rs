//! Google's `external_account` credential file (AIP-4117). Fields stand in gcloud's order.

use std::fmt;
use std::path::PathBuf;

use federant_core::names::{AccountEmail, ProviderName};
use federant_core::secure_url::{SecureUrl, UrlError};
use federant_core::wire::iam::Method;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

pub const GOOGLE_UNIVERSE: &str = "googleapis.com";

/// On AWS and on Azure alike.
pub(crate) const METADATA_SERVER: &str = "http://169.254.169.254";
pub(crate) const AZURE_TOKEN_PATH: &str = "/metadata/identity/oauth2/token";

/// It prints as the file's JSON. Its source's headers may be secret, so it has no `Debug`.
#[derive(Clone, Serialize, Deserialize)]
pub struct ExternalAccount {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub universe_domain: Option<String>,
    #[serde(rename = "type")]
    kind: Kind,
    pub audience: String,
    pub subject_token_type: String,
    pub token_url: String,
    pub credential_source: CredentialSource,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub service_account_impersonation_url: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub service_account_impersonation: Option<Impersonation>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub token_info_url: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workforce_pool_user_project: Option<String>,
    /// Our own addition, for `federant exec`: takes the subject token, and gives an ID token.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub federant_id_token_url: Option<String>,
}

/// An account that is reached through others, which an `external_account` file cannot describe.
#[derive(Serialize, Deserialize)]
#[serde(tag = "type", rename = "impersonated_service_account")]
pub struct ImpersonatedAccount {
    pub service_account_impersonation_url: String,
    #[serde(default)]
    pub delegates: Vec<String>,
    pub source_credentials: ExternalAccount,
}

impl ImpersonatedAccount {
    pub fn new(
        endpoints: &Endpoints,
        account: &AccountEmail,
        delegates: &[AccountEmail],
        source_credentials: ExternalAccount,
    ) -> Self {
        Self {
            service_account_impersonation_url: endpoints.impersonation_url(account),
            delegates: delegates.iter().map(delegate_name).collect(),
            source_credentials,
        }
    }
}

pub(crate) fn delegate_name(account: &AccountEmail) -> String {
    format!("projects/-/serviceAccounts/{account}")
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Kind {
    ExternalAccount,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Impersonation {
    pub token_lifetime_seconds: Option<u32>,
}

/// Where the subject token comes from. The fields that are present tell the kind.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct CredentialSource {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub environment_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub region_url: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<PathBuf>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub regional_cred_verification_url: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub imdsv2_session_token_url: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub headers: Option<IndexMap<String, String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub format: Option<Format>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub executable: Option<Executable>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub certificate: Option<Certificate>,
}

impl CredentialSource {
    /// An EC2 instance's role, as gcloud describes it.
    pub fn aws(imdsv2: bool) -> Self {
        let url = |path| Some(format!("{METADATA_SERVER}/latest/{path}"));
        let sts = "https://sts.{region}.amazonaws.com?Action=GetCallerIdentity&Version=2011-06-15";
        Self {
            environment_id: Some("aws1".to_owned()),
            region_url: url("meta-data/placement/availability-zone"),
            url: url("meta-data/iam/security-credentials"),
            regional_cred_verification_url: Some(sts.to_owned()),
            imdsv2_session_token_url: url("api/token").filter(|_| imdsv2),
            ..Self::default()
        }
    }

    /// An Azure virtual machine's managed identity, as gcloud describes it.
    pub fn azure(resource: &str) -> Self {
        let query = format!("api-version=2018-02-01&resource={resource}");
        Self {
            url: Some(format!("{METADATA_SERVER}{AZURE_TOKEN_PATH}?{query}")),
            headers: Some(IndexMap::from([("Metadata".to_owned(), "True".to_owned())])),
            format: Some(Format::json_field("access_token")),
            ..Self::default()
        }
    }
}

/// How a file or a reply holds the token.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum Format {
    #[default]
    Text,
    Json {
        subject_token_field_name: String,
    },
}

impl Format {
    pub fn json_field(name: &str) -> Self {
        Self::Json { subject_token_field_name: name.to_owned() }
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Executable {
    pub command: String,
    #[serde(default = "Executable::default_timeout_millis")]
    pub timeout_millis: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output_file: Option<PathBuf>,
}

impl Executable {
    pub const fn default_timeout_millis() -> u32 {
        30_000
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Certificate {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub certificate_config_location: Option<PathBuf>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub use_default_certificate_config: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trust_chain_path: Option<PathBuf>,
}

/// The schemes and hosts of the two services that a workload calls.
#[derive(Clone, Debug)]
pub struct Endpoints {
    pub sts: SecureUrl,
    pub iam_credentials: SecureUrl,
}

impl Endpoints {
    /// A broker or an emulator, which serves both.
    pub fn at(base: SecureUrl) -> Self {
        Self { sts: base.clone(), iam_credentials: base }
    }

    /// Google's own. A `location` picks a regional STS, and `mtls` the hosts that take certificates.
    pub fn google(universe: &str, location: Option<&str>, mtls: bool) -> Result<Self, UrlError> {
        let domain = if mtls { format!("mtls.{universe}") } else { universe.to_owned() };
        let sts = match location {
            None | Some("global") => format!("https://sts.{domain}"),
            Some(location) => format!("https://sts.{location}.rep.{domain}"),
        };
        Ok(Self {
            sts: SecureUrl::parse_base(&sts)?,
            iam_credentials: SecureUrl::parse_base(&format!("https://iamcredentials.{domain}"))?,
        })
    }

    pub fn token_url(&self) -> SecureUrl {
        self.sts.with_path(["v1", "token"])
    }

    fn impersonation_url(&self, account: &AccountEmail) -> String {
        Method::GenerateAccessToken.url(&self.iam_credentials, account.as_str()).to_string()
    }
}

impl ExternalAccount {
    /// Without an `account` the file gives the federated token itself.
    pub fn new(
        endpoints: &Endpoints,
        provider: &ProviderName,
        account: Option<&AccountEmail>,
        subject_token_type: &str,
        credential_source: CredentialSource,
    ) -> Self {
        let introspection_url = || endpoints.sts.with_path(["v1", "introspect"]).to_string();
        Self {
            universe_domain: Some(GOOGLE_UNIVERSE.to_owned()),
            kind: Kind::ExternalAccount,
            audience: provider.audience(),
            subject_token_type: subject_token_type.to_owned(),
            token_url: endpoints.token_url().to_string(),
            credential_source,
            service_account_impersonation_url: account
                .map(|account| endpoints.impersonation_url(account)),
            service_account_impersonation: None,
            token_info_url: account.is_none().then(introspection_url),
            workforce_pool_user_project: None,
            federant_id_token_url: None,
        }
    }
}

impl fmt::Display for ExternalAccount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&serde_json::to_string_pretty(self).map_err(|_| fmt::Error)?)
    }
}
