//! AWS: credentials from AWS's own chain, with which a `GetCallerIdentity` request is signed.

mod chain;
mod instance;
mod request;
mod transport;

use aws_credential_types::Credentials;
use tokio::sync::Mutex;

pub use request::SignedRequest;

use super::ambient::{Look, Search};
use super::{Kind, Source};
use crate::config::CredentialSource;
use crate::{Error, variable};
use instance::DescribedInstance;

const METADATA_SWITCH: &str = "AWS_EC2_METADATA_DISABLED";

const NO_CREDENTIALS: &str = "no credentials in AWS_ACCESS_KEY_ID, a profile, \
    AWS_WEB_IDENTITY_TOKEN_FILE, a container endpoint or instance metadata; give the workload a role";

pub(super) struct Signer {
    /// The provider's name, which the signature covers.
    target: String,
    /// From a credential file: STS's URL, with `{region}` in it.
    url_template: Option<String>,
    /// From a credential file: replaces the chain's way to the instance's role.
    instance: Option<DescribedInstance>,
    /// What the search came upon, kept so that the first signature need not fetch it again.
    found: Mutex<Option<Role>>,
}

struct Role {
    credentials: Credentials,
    region: Option<String>,
}

/// Credentials that the environment points to.
pub(super) async fn configured(search: &Search<'_>) -> Result<Look, Error> {
    look(chain::configured().await?, search)
}

pub(super) async fn instance(search: &Search<'_>) -> Result<Look, Error> {
    look(chain::instance().await?, search)
}

fn look(role: Option<Role>, search: &Search<'_>) -> Result<Look, Error> {
    if role.is_none() {
        return Ok(Look::absent("AWS_EXECUTION_ENV", NO_CREDENTIALS));
    }
    let target = search.provider()?.audience();
    let signer = Signer { target, url_template: None, instance: None, found: role.into() };
    Ok(Look::Found(signer.into()))
}

pub(super) fn metadata_is_off() -> bool {
    variable(METADATA_SWITCH).is_some_and(|value| value.eq_ignore_ascii_case("true"))
}

pub(super) fn metadata_off_error() -> Error {
    Error::NoSubject(format!("{METADATA_SWITCH} forbids asking the metadata server"))
}

impl From<Signer> for Source {
    fn from(signer: Signer) -> Self {
        Self { name: "AWS".to_owned(), kind: Kind::Aws(Box::new(signer)) }
    }
}

impl Signer {
    pub(super) fn of(described: &CredentialSource, audience: &str) -> Result<Self, Error> {
        if described.environment_id.as_deref() != Some("aws1") {
            return Err(Error::Invalid("the only known environment_id is `aws1`".to_owned()));
        }
        Ok(Self {
            target: audience.to_owned(),
            url_template: described.regional_cred_verification_url.clone(),
            instance: DescribedInstance::of(described)?,
            found: Mutex::default(),
        })
    }

    pub(super) async fn sign(&self) -> Result<SignedRequest, Error> {
        let role = self.role().await?.ok_or_else(|| Error::NoSubject(NO_CREDENTIALS.to_owned()))?;
        SignedRequest::new(&role, self.url_template.as_deref(), &self.target)
    }

    async fn role(&self) -> Result<Option<Role>, Error> {
        if let Some(role) = self.found.lock().await.take() {
            return Ok(Some(role));
        }
        match (chain::configured().await?, &self.instance) {
            (Some(role), _) => Ok(Some(role)),
            (None, Some(instance)) => instance.role().await.map(Some),
            (None, None) => chain::instance().await,
        }
    }
}
