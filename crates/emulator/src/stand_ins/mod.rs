//! The places where workloads get their credentials, and where a broker checks them.

mod aws;
mod github;
mod saml;
mod terraform;
mod x509;
mod xml;

use std::path::Path;

use chrono::{SubsecRound, TimeDelta, Utc};
use federant_broker::server::Response;
use federant_core::names::AccountEmail;
use federant_core::text::redacted;
use federant_core::wire::iam::GOOGLE_URL;
use federant_core::wire::sts::RunCredential;
use federant_core::{Setup, Time};
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Map, Value, json};

pub(crate) use aws::is_signed as is_for_aws;
pub(crate) use github::usual_runner;
pub use x509::ClientCertificate;

use crate::call::Call;
use crate::folder::{ADMIN_CREDENTIALS, Folder, KEYS, SETUP};
use crate::keys::{Keys, Signer};
use crate::ports::Ports;
use crate::{Error, Services, Variables, fingerprint};

type Claims = Map<String, Value>;

const TOKEN_LIFETIME: TimeDelta = TimeDelta::hours(1);
const TERRAFORM_IDENTITY: &str = "TFC_WORKLOAD_IDENTITY_TOKEN";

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
    pub fn setup(&self) -> Result<Setup, Error> {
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
    pub fn oidc_token(&self, claims: Claims) -> Result<SecretString, Error> {
        sign(&self.keys, claims, TOKEN_LIFETIME)
    }

    /// A job that gets tokens with these claims, for any audience, from its runner.
    pub fn github_job(&self, claims: Claims) -> Variables {
        github::runner(&self.keys.secret, &self.ports, claims)
    }

    /// A run that has workload identity turned on.
    pub fn terraform_job(&self, claims: Claims) -> Result<Variables, Error> {
        let mut variables = no_identity();
        variables.set(&[TERRAFORM_IDENTITY], self.oidc_token(claims)?.expose_secret());
        Ok(variables)
    }

    pub fn terraform_run(&self, claims: &Claims) -> Result<(RunCredential, Variables), Error> {
        terraform::run(&self.keys.secret, self.ports, claims)
    }

    pub fn aws_role(&self, claims: &Claims) -> Result<Variables, Error> {
        aws::credentials(&self.keys.secret, claims)
    }

    /// Writes a new key and its certificate into the folder.
    pub fn client_certificate(&self, claims: &Claims) -> Result<ClientCertificate, Error> {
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

    pub fn saml_assertion(&self, claims: &Claims) -> Result<SecretString, Error> {
        saml::assertion(&*self.keys.signing(Signer::TestIssuer)?, claims)
    }
}

/// Removes the marks of every platform, so that a client finds only the one that is then set.
fn no_identity() -> Variables {
    let mut variables = Variables::default();
    variables.remove(github::VARIABLES);
    variables.remove(aws::VARIABLES);
    variables.remove(terraform::VARIABLES);
    variables.remove(x509::VARIABLES);
    variables.remove([TERRAFORM_IDENTITY, "TFC_ADDRESS", "FEDERANT_ID_TOKEN"]);
    variables
}

fn sign(keys: &Keys, mut claims: Claims, lifetime: TimeDelta) -> Result<SecretString, Error> {
    let now = Utc::now();
    claims.entry("iat").or_insert(now.timestamp().into());
    claims.entry("exp").or_insert((now + lifetime).timestamp().into());
    keys.signing(Signer::TestIssuer)?.sign_jwt(&Value::Object(claims).to_string())
}

/// From `iat` to `exp`, for a credential that keeps its times outside its claims.
fn validity(claims: &Claims) -> (Time, Time) {
    // Certificates and XML write a year with four digits.
    const LAST: i64 = 253_402_300_799;
    let time = |name| Time::from_timestamp_secs(claims.get(name)?.as_i64()?.clamp(0, LAST));
    let now = Utc::now().trunc_subsecs(0);
    let end = time("exp").unwrap_or(now + TOKEN_LIFETIME);
    (time("iat").unwrap_or(now.min(end)), end)
}

fn text<'a>(claims: &'a Claims, name: &str) -> Option<&'a str> {
    claims.get(name)?.as_str()
}

fn required(claims: &Claims, name: &str, shape: &str) -> Result<String, Error> {
    text(claims, name).map(str::to_owned).ok_or_else(|| {
        Error::Usage(format!(
            "this kind of credential needs the claim `{name}`, as `--as {shape}` has"
        ))
    })
}
