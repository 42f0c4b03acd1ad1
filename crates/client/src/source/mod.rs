//! Where subject tokens come from. A source is asked anew for each exchange.

pub mod ambient;
pub(crate) mod aws;
mod azure;
pub(crate) mod certificate;
mod ci;
pub mod executable;
mod kind;
mod kubernetes;
mod platform;
mod program;
mod search;
mod terraform;

use std::path::PathBuf;

use federant_core::wire::sts::token_type;
use federant_outbound::Method;
use serde_json::Value;

use crate::call::Address;
use crate::config::{CredentialSource, Format};
use crate::text_file::read_file;
use crate::{Error, Federation, Subject, variable};
pub use kind::Source;
use kind::{Endpoint, Kind};

impl Source {
    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn token_type(&self) -> &'static str {
        match self.kind {
            Kind::Aws(_) => token_type::AWS,
            Kind::Certificate(_) => token_type::MTLS,
            _ => token_type::JWT,
        }
    }

    pub async fn subject(&self) -> Result<Subject, Error> {
        let text = match &self.kind {
            Kind::Variable(name) => variable(name).unwrap_or_default(),
            Kind::File(path, format) => self.extract(read_file(path)?, format)?,
            Kind::Url(endpoint) => self.extract(endpoint.fetch().await?, &endpoint.format)?,
            Kind::Program(program) => program.stdout().await?,
            Kind::Executable(executable) => executable.token().await?,
            Kind::CircleCi(name) => ci::circleci_token(name).await?,
            Kind::Aws(signer) => return signer.sign().await.map(Subject::Aws),
            Kind::Certificate(files) => return files.read().map(Subject::Certificate),
            Kind::TerraformRun => return terraform::run_credential().map(Subject::Run),
        };
        Subject::new(&text, &self.name)
    }

    /// This source as Google's libraries would read it by themselves, if they can.
    pub fn for_credential_file(&self) -> Option<CredentialSource> {
        let Kind::Url(endpoint) = &self.kind else { return None };
        (endpoint.method == Method::GET).then(|| CredentialSource {
            url: Some(endpoint.address.url().to_string()),
            headers: Some(endpoint.headers.clone()),
            format: Some(endpoint.format.clone()),
            ..CredentialSource::default()
        })
    }

    /// The source that a credential file describes.
    pub(crate) fn of(described: CredentialSource, federation: &Federation) -> Result<Self, Error> {
        let invalid = |message: &str| Err(Error::Invalid(message.to_owned()));
        match described {
            CredentialSource { environment_id: Some(_), .. } => {
                Ok(aws::Signer::of(&described, &federation.audience)?.into())
            }
            CredentialSource { file: Some(path), format, .. } => {
                Ok(Self::file(path, format.unwrap_or_default()))
            }
            CredentialSource { url: Some(url), headers, format, .. } => {
                let address = Address::named("credential_source.url", &url)?;
                let (headers, format) = (headers.unwrap_or_default(), format.unwrap_or_default());
                let name = address.origin();
                Ok(Self::url(&name, Endpoint { method: Method::GET, address, headers, format }))
            }
            CredentialSource { executable: Some(described), .. } => {
                let executable = executable::Executable::of(described, federation)?;
                Ok(Self { name: executable.name(), kind: Kind::Executable(executable) })
            }
            CredentialSource { certificate: Some(described), .. } => {
                let files = certificate::Files::of(described)?;
                let name = format!("the certificate that {} names", files.config.display());
                Ok(Self { name, kind: Kind::Certificate(files) })
            }
            _ => invalid(
                "credential_source has no `file`, `url`, `executable`, `certificate` or `environment_id`",
            ),
        }
    }

    fn variable(name: &str) -> Self {
        Self { name: format!("the variable {name}"), kind: Kind::Variable(name.to_owned()) }
    }

    fn file(path: PathBuf, format: Format) -> Self {
        Self { name: format!("the file {}", path.display()), kind: Kind::File(path, format) }
    }

    fn url(name: &str, endpoint: Endpoint) -> Self {
        Self { name: name.to_owned(), kind: Kind::Url(Box::new(endpoint)) }
    }

    fn extract(&self, text: String, format: &Format) -> Result<String, Error> {
        let Format::Json { subject_token_field_name: field } = format else { return Ok(text) };
        let json = serde_json::from_str::<Value>(&text).ok();
        json.and_then(|json| Some(json.get(field)?.as_str()?.to_owned())).ok_or_else(|| {
            Error::NoSubject(format!("{} gave no JSON object with the string `{field}`", self.name))
        })
    }
}
