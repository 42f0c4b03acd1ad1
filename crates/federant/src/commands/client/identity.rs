//! The options that say who the workload is and whom it wants to be.

use std::path::PathBuf;

use federant_client::config::Endpoints;
use federant_client::source::ambient::{self, Choice, Missing, Platform, Search};
use federant_client::{Credential, Error, Route, variable};
use federant_core::gcloud::CREDENTIALS_VARIABLE;
use federant_core::names::{AccountEmail, ProviderName};
use federant_core::secure_url::SecureUrl;
use federant_core::wire::{iam, sts};
use federant_exec::EXEC_CREDENTIALS_VARIABLE;

use super::failure::Failure;
use super::session::{Diagnosing, Session};
use super::values;

const HEADING: &str = "The identity";

#[derive(clap::Args)]
pub(super) struct Identity {
    /// An `external_account` credential file [default: $GOOGLE_APPLICATION_CREDENTIALS]
    #[arg(long, value_name = "FILE", help_heading = HEADING)]
    #[arg(conflicts_with_all = ["provider", "source", "subject_audience"])]
    credentials: Option<PathBuf>,
    /// Exchange the platform's own identity at
    /// projects/NUMBER/locations/global/workloadIdentityPools/POOL/providers/ID
    #[arg(long, value_name = "NAME", value_parser = values::provider, help_heading = HEADING)]
    pub(super) provider: Option<ProviderName>,
    /// The account to act as. Without one, the token is the workload's federated token
    #[arg(long, value_name = "EMAIL", value_parser = values::account, help_heading = HEADING)]
    pub(super) service_account: Option<AccountEmail>,
    /// The accounts through which to reach that one, in order, with commas between
    #[arg(long, value_name = "EMAILS", value_parser = values::account, help_heading = HEADING)]
    #[arg(value_delimiter = ',')]
    pub(super) delegates: Vec<AccountEmail>,
    /// Use this broker in place of Google's service
    #[arg(long, value_name = "URL", value_parser = SecureUrl::parse_base, help_heading = HEADING)]
    broker: Option<SecureUrl>,
    #[command(flatten)]
    pub(super) ambient: Ambient,
    /// Where Google's Security Token Service is, for --provider
    #[arg(long, value_name = "URL", env = "FEDERANT_STS_URL", help_heading = HEADING)]
    #[arg(value_parser = SecureUrl::parse_base, default_value = sts::GOOGLE_URL)]
    sts_url: SecureUrl,
    /// Where Google's IAM Credentials API is, for --provider
    #[arg(long, value_name = "URL", env = "FEDERANT_IAM_CREDENTIALS_URL", help_heading = HEADING)]
    #[arg(value_parser = SecureUrl::parse_base, default_value = iam::GOOGLE_URL)]
    iam_credentials_url: SecureUrl,
    #[command(flatten)]
    diagnosing: Diagnosing,
}

#[derive(clap::Args)]
pub(super) struct Ambient {
    /// Where the workload's own token is [default: the first that is found]
    ///
    /// env[:NAME], file:PATH, github, terraform[:TAG], terraform-run, gitlab[:NAME], buildkite,
    /// circleci, bitbucket, spacelift, azure-pipelines[:CONNECTION], kubernetes[:PATH], aws or azure
    #[arg(long, value_name = "SOURCE", help_heading = HEADING)]
    pub(super) source: Option<Choice>,
    /// The `aud` of the workload's own token, if the provider lists allowed audiences
    #[arg(long, value_name = "AUD", help_heading = HEADING)]
    pub(super) subject_audience: Option<String>,
}

impl Identity {
    pub(super) async fn open(self) -> Result<Session, Failure> {
        let (mut credential, passed_over) = self.find().await?;
        if !self.delegates.is_empty() {
            credential.delegate(&self.delegates)?;
        }
        if self.broker.is_some() && credential.takes_scopes() && credential.account().is_none() {
            let message = "a broker's federated tokens are good only at the broker: add \
                           --service-account";
            return Err(Error::Invalid(message.to_owned()).into());
        }
        Ok(Session { credential: credential.into(), passed_over, diagnosing: self.diagnosing })
    }

    pub(super) fn endpoints(&self) -> Endpoints {
        self.broker.clone().map(Endpoints::at).unwrap_or_else(|| Endpoints {
            sts: self.sts_url.clone(),
            iam_credentials: self.iam_credentials_url.clone(),
        })
    }

    async fn find(&self) -> Result<(Credential, Vec<Missing>), Error> {
        let Some(provider) = &self.provider else {
            return Ok((self.without_provider()?, Vec::new()));
        };
        let search = Search {
            provider: Some(provider),
            audience: self.ambient.subject_audience.as_deref(),
            for_broker: self.broker.is_some(),
            takes_aws: true,
        };
        let found = search.find(self.ambient.source.as_ref()).await?;
        let account = self.service_account.as_ref();
        let credential = Credential::at_provider(found.source, provider, account, self.endpoints());
        Ok((credential, found.passed_over))
    }

    fn without_provider(&self) -> Result<Credential, Error> {
        let needs_provider = |what| Err(Error::Invalid(format!("{what} needs --provider")));
        let (account, broker) = (self.service_account.as_ref(), self.broker.as_ref());
        let workspace = |broker: &SecureUrl| {
            let source = ambient::terraform_run()?;
            Ok(Credential { source, route: Route::Workspace(broker.clone()) })
        };
        if let Some(file) = &self.credentials {
            return Credential::from_file(file, account, broker);
        }
        if self.ambient.subject_audience.is_some() {
            return needs_provider("--subject-audience");
        }
        let file = variable(CREDENTIALS_VARIABLE).or_else(|| variable(EXEC_CREDENTIALS_VARIABLE));
        let platform = self.ambient.source.as_ref().map(|choice| choice.platform);
        match (platform, broker, account) {
            (Some(Platform::TerraformRun), Some(broker), None) => workspace(broker),
            (Some(Platform::TerraformRun), None, _) => {
                Err(Error::Invalid("a run's own token is sent only to a --broker".to_owned()))
            }
            (Some(_), ..) => needs_provider("--source"),
            (None, Some(broker), None) if ambient::terraform_run().is_ok() => workspace(broker),
            (None, ..) => match (file, broker, account) {
                (Some(file), ..) => Credential::from_file(file.as_ref(), account, broker),
                (None, _, Some(_)) => needs_provider("--service-account"),
                (None, Some(_), None) => {
                    needs_provider("outside a Terraform run (TFC_RUN_ID is not set), --broker")
                }
                (None, None, None) => Err(Error::Invalid(format!(
                    "give --provider or --credentials, or set {CREDENTIALS_VARIABLE}"
                ))),
            },
        }
    }
}
