//! `federant subject-token`.

use std::path::Path;

use federant_client::source::ambient::{Choice, Platform, Search};
use federant_client::source::executable::{AUDIENCE, OUTPUT_FILE, Response, TOKEN_TYPE};
use federant_client::{Error, private_file, variable};
use federant_core::names::ProviderName;
use federant_core::secure_url::SecureUrl;
use federant_core::wire::sts::token_type;

use super::failure::Failure;
use super::identity::Ambient;
use super::runtime::block_on;
use super::values;
use crate::commands::Outcome;
use crate::print;

#[derive(clap::Args)]
#[command(after_help = "\
Example:
  federant credential-config PROVIDER --service-account EMAIL --output-file credentials.json \\
      --executable-command '/usr/local/bin/federant subject-token'
  export GOOGLE_APPLICATION_CREDENTIALS=credentials.json GOOGLE_EXTERNAL_ACCOUNT_ALLOW_EXECUTABLES=1")]
pub(crate) struct SubjectToken {
    /// The provider that the token is for [default: the one that the calling library names]
    #[arg(long, value_name = "NAME", value_parser = values::provider)]
    provider: Option<ProviderName>,
    /// The broker that the credential file names. Only then is a Terraform run's own token supplied
    #[arg(long, value_name = "URL", value_parser = SecureUrl::parse_base)]
    broker: Option<SecureUrl>,
    #[command(flatten)]
    ambient: Ambient,
}

impl SubjectToken {
    pub(crate) fn run(self) -> anyhow::Result<Outcome> {
        let (response, outcome) = match block_on(self.respond())? {
            Ok(response) => (response, Outcome::Success),
            Err(error) => {
                let failure = Failure::from(&error);
                let message = [vec![failure.headline.clone()], failure.summary.clone()].concat();
                failure.print();
                (Response::failure(code(&error), message.join(": ")), Outcome::Failure)
            }
        };
        print::data_verbatim(serde_json::to_string(&response)?)?;
        Ok(outcome)
    }

    async fn respond(&self) -> Result<Response, Error> {
        let named = || ProviderName::parse_any_form(&variable(AUDIENCE)?);
        let (provider, requested) = (self.provider.clone().or_else(named), variable(TOKEN_TYPE));
        let for_aws = requested.as_deref() == Some(token_type::AWS);
        let search = Search {
            provider: provider.as_ref(),
            audience: self.ambient.subject_audience.as_deref(),
            for_broker: self.broker.is_some(),
            takes_aws: for_aws,
        };
        let choice = self.ambient.source.clone().or(for_aws.then(|| Choice::from(Platform::Aws)));
        let subject = search.find(choice.as_ref()).await?.source.subject().await?;
        let response = Response::success(&subject, requested.as_deref());
        let Some(path) = variable(OUTPUT_FILE) else { return Ok(response) };

        let response = response.with_expiry();
        private_file::write(Path::new(&path), &serde_json::json!(response).to_string())
            .map_err(|error| Error::Invalid(format!("cannot write {path}: {error}")))?;
        Ok(response)
    }
}

fn code(error: &Error) -> &'static str {
    match error {
        Error::Invalid(_) => "invalid",
        Error::NoIdentity(_) => "no-identity",
        Error::NoSubject(_) | Error::Refused(_) => "refused",
        Error::Unavailable { .. } => "unavailable",
    }
}
