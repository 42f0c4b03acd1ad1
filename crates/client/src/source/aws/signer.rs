//! Signs a request with whichever role the workload has.

use tokio::sync::Mutex;

use super::chain;
use super::instance::DescribedInstance;
use super::request::SignedRequest;
use super::role::Role;
use crate::Error;
use crate::config::CredentialSource;

pub(super) const NO_CREDENTIALS: &str = "no credentials in AWS_ACCESS_KEY_ID, a profile, \
    AWS_WEB_IDENTITY_TOKEN_FILE, a container endpoint or instance metadata; give the workload a role";

pub(in crate::source) struct Signer {
    /// The provider's name, which the signature covers.
    pub(super) target: String,
    /// From a credential file: STS's URL, with `{region}` in it.
    pub(super) url_template: Option<String>,
    /// From a credential file: replaces the chain's way to the instance's role.
    pub(super) instance: Option<DescribedInstance>,
    /// What the search came upon, kept so that the first signature need not fetch it again.
    pub(super) found: Mutex<Option<Role>>,
}

impl Signer {
    pub(in crate::source) fn of(
        described: &CredentialSource,
        audience: &str,
    ) -> Result<Self, Error> {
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

    pub(in crate::source) async fn sign(&self) -> Result<SignedRequest, Error> {
        let role = self.role().await?.ok_or_else(|| Error::NoSubject(NO_CREDENTIALS.to_owned()))?;
        SignedRequest::new(&role, self.url_template.as_deref(), &self.target)
    }

    pub(super) async fn role(&self) -> Result<Option<Role>, Error> {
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
