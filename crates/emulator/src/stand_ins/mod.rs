//! The places where workloads get their credentials, and where a broker checks them.

mod aws;
mod claims;
mod github;
mod platforms;
mod saml;
mod terraform;
mod x509;
mod xml;

use std::path::Path;

use federant_broker::server::Response;
use federant_core::Setup;
use federant_core::names::AccountEmail;
use federant_core::text::redacted;
use federant_core::wire::iam::GOOGLE_URL;
use federant_core::wire::sts::RunCredential;
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Value, json};

use crate::call::Call;
use crate::fingerprint::fingerprint;
use crate::folder::{ADMIN_CREDENTIALS, Folder, KEYS, SETUP};
use crate::keys::{Keys, Signer};
use crate::ports::Ports;
use crate::services::Services;
use crate::{Error, Variables};
pub(crate) use aws::is_signed as is_for_aws;
use claims::{Claims, TOKEN_LIFETIME, sign, text};
pub(crate) use github::usual_runner;
use platforms::{TERRAFORM_IDENTITY, no_identity};
use x509::ClientCertificate;

pub(crate) fn respond(services: &Services, call: &Call) -> Option<Response> {
    match call.segments()[..] {
        ["api", "v2", kind, id] => Some(terraform::respond(&services.keys.secret, call, kind, id)),
        _ if call.path() == github::PATH => Some(github::respond(&services.keys, call)),
        _ if is_for_aws(&call.received().head.headers) => {
            Some(aws::respond(&services.keys.secret, call))
        }
        _ => None,
    }
}

/// Makes credentials that the emulator of one folder accepts, whether or not it is running.
pub struct Mint {
    folder: Folder,
    keys: Keys,
    ports: Ports,
}

impl Mint {
    pub fn open(dir: &Path) -> Result<Self, Error> {
        let folder = Folder::visit(dir)?;
        let ports = Ports::last(&folder).ok_or_else(|| Error::NeverRan(dir.to_owned()))?;
        Ok(Self { keys: Keys::open(&folder)?, folder, ports })
    }

    /// The emulator's state, as of its last acknowledged write.
    pub(crate) fn setup(&self) -> Result<Setup, Error> {
        let text = self.folder.read(SETUP)?;
        let text = text.ok_or_else(|| Error::NeverRan(self.folder.root().to_owned()))?;
        match crate::store::read(&self.folder, &text) {
            (_, problems) if problems.iter().any(|it| it.is_error()) => {
                Err(Error::Mistakes(problems))
            }
            (setup, _) => Ok(setup),
        }
    }

    /// Fills in a missing `iat` and `exp`.
    pub(crate) fn oidc_token(&self, claims: Claims) -> Result<SecretString, Error> {
        sign(&self.keys, claims, TOKEN_LIFETIME)
    }

    /// A job that gets tokens with these claims, for any audience, from its runner.
    pub(crate) fn github_job(&self, claims: Claims) -> Variables {
        github::runner(&self.keys.secret, &self.ports, claims)
    }

    /// A run that has workload identity turned on.
    pub(crate) fn terraform_job(&self, claims: Claims) -> Result<Variables, Error> {
        let mut variables = no_identity();
        variables.set(&[TERRAFORM_IDENTITY], self.oidc_token(claims)?.expose_secret());
        Ok(variables)
    }

    pub(crate) fn terraform_run(
        &self,
        claims: &Claims,
    ) -> Result<(RunCredential, Variables), Error> {
        terraform::run(&self.keys.secret, self.ports, claims)
    }

    pub(crate) fn aws_role(&self, claims: &Claims) -> Result<Variables, Error> {
        aws::credentials(&self.keys.secret, claims)
    }

    /// Writes a new key and its certificate into the folder.
    pub(crate) fn client_certificate(&self, claims: &Claims) -> Result<ClientCertificate, Error> {
        x509::issue(&*self.keys.signing(Signer::TestIssuer)?, &self.folder, claims)
    }

    /// A program to which the account is attached. Its credential file has the admin impersonate it.
    pub fn service_account(&self, email: &str) -> Result<Variables, Error> {
        let email = AccountEmail::parse(email).ok_or_else(|| {
            Error::Usage(format!("`{}` is not a service account's email", redacted(email)))
        })?;
        let url = format!("{GOOGLE_URL}/v1/projects/-/serviceAccounts/{email}:generateAccessToken");
        let credentials = json!({
            "type": "impersonated_service_account",
            "service_account_impersonation_url": url,
            "source_credentials": self.folder.read_json::<Value>(ADMIN_CREDENTIALS)?,
        });
        let name = format!("{KEYS}/default-credentials-{:.12}.json", fingerprint(email.as_str()));
        self.folder.write(&name, credentials.to_string())?;
        let mut variables = no_identity();
        variables.set(&["GOOGLE_APPLICATION_CREDENTIALS"], self.folder.path(&name).display());
        Ok(variables)
    }

    pub(crate) fn saml_assertion(&self, claims: &Claims) -> Result<SecretString, Error> {
        saml::assertion(&*self.keys.signing(Signer::TestIssuer)?, claims)
    }
}
