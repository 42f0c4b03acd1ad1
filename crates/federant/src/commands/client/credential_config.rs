//! `federant credential-config`: the options and the files of gcloud's `create-cred-config`.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Context;
use clap::ArgGroup;
use federant_client::config::{
    Certificate, CredentialSource, Endpoints, Executable, ExternalAccount, Format, GOOGLE_UNIVERSE,
    Impersonation,
};
use federant_client::gcloud_folder;
use federant_client::source::executable::TIMEOUT_MILLIS;
use federant_client::{duration, private_file, variable};
use federant_core::names::{AccountEmail, ProviderName};
use federant_core::secure_url::SecureUrl;
use federant_core::text::printable;
use federant_core::wire::iam::Call;
use federant_core::wire::sts::token_type;
use serde_json::json;

use super::values;
use crate::commands::Outcome;
use crate::print;

const SOURCE: &str = "The source (give one)";
const DETAILS: &str = "Details of the source";

#[derive(clap::Args)]
#[command(group = ArgGroup::new("kind").required(true))]
pub(crate) struct CredentialConfig {
    /// projects/NUMBER/locations/global/workloadIdentityPools/POOL/providers/ID
    #[arg(value_parser = values::provider)]
    provider: ProviderName,
    /// Where to write the file [default: standard output]
    #[arg(long, short, value_name = "FILE")]
    output_file: Option<PathBuf>,
    /// The account to act as
    #[arg(long, value_name = "EMAIL", value_parser = values::account)]
    service_account: Option<AccountEmail>,
    /// How long its tokens last, from 600 to 43200 [default: 3600]
    #[arg(long, value_name = "SECONDS", requires = "service_account")]
    #[arg(value_parser = |text: &str| duration::seconds(text, 600..=Call::MAX_LIFETIME))]
    service_account_token_lifetime_seconds: Option<u32>,
    /// Use this broker in place of Google's service
    #[arg(long, value_name = "URL", value_parser = SecureUrl::parse_base)]
    #[arg(requires = "service_account", conflicts_with_all = ["sts_location", "universe_domain"])]
    broker: Option<SecureUrl>,
    /// Use the Security Token Service of this region
    #[arg(long, value_name = "REGION")]
    sts_location: Option<String>,
    /// The domain of Google's APIs [default: googleapis.com]
    #[arg(long, value_name = "DOMAIN")]
    universe_domain: Option<String>,

    /// A file that holds the token
    #[arg(long, value_name = "FILE", group = "kind", help_heading = SOURCE)]
    credential_source_file: Option<PathBuf>,
    /// A URL that gives the token
    #[arg(long, value_name = "URL", group = "kind", help_heading = SOURCE)]
    credential_source_url: Option<String>,
    /// A program that prints the token, by its absolute path and with its arguments
    #[arg(long, value_name = "COMMAND", group = "kind", help_heading = SOURCE)]
    executable_command: Option<String>,
    /// The role of an EC2 instance, or AWS keys in the environment
    #[arg(long, group = "kind", help_heading = SOURCE)]
    aws: bool,
    /// The managed identity of an Azure virtual machine
    #[arg(long, group = "kind", help_heading = SOURCE)]
    azure: bool,
    /// An X.509 certificate
    #[arg(long, value_name = "FILE", group = "kind", help_heading = SOURCE)]
    #[arg(requires = "credential_cert_private_key_path")]
    credential_cert_path: Option<PathBuf>,

    /// The type of the token from a file, a URL or a program
    #[arg(long, value_name = "URN", default_value = token_type::JWT, help_heading = DETAILS)]
    subject_token_type: String,
    /// How the file or the reply holds the token
    #[arg(long, value_name = "TYPE", ignore_case = true, help_heading = DETAILS)]
    #[arg(conflicts_with_all = ["aws", "azure"])]
    credential_source_type: Option<SourceType>,
    /// The field that holds the token in JSON
    #[arg(long, value_name = "NAME", help_heading = DETAILS)]
    credential_source_field_name: Option<String>,
    /// Headers for the URL, with commas between
    #[arg(long, value_name = "NAME=VALUE", help_heading = DETAILS)]
    credential_source_headers: Vec<String>,
    /// How long the program may take, from 5000 to 120000 [default: 30000]
    #[arg(long, value_name = "MILLISECONDS", help_heading = DETAILS)]
    #[arg(value_parser = |text: &str| duration::milliseconds(text, TIMEOUT_MILLIS))]
    executable_timeout_millis: Option<u32>,
    /// Where the program keeps its last answer
    #[arg(long, value_name = "FILE", help_heading = DETAILS)]
    executable_output_file: Option<PathBuf>,
    /// Ask AWS's metadata server in a session, as IMDSv2 demands
    #[arg(long, help_heading = DETAILS)]
    enable_imdsv2: bool,
    /// The application ID URI that Azure's token is for [default: the provider's name]
    #[arg(long, value_name = "URI", help_heading = DETAILS)]
    app_id_uri: Option<String>,
    /// The certificate's private key
    #[arg(long, value_name = "FILE", help_heading = DETAILS)]
    credential_cert_private_key_path: Option<PathBuf>,
    /// The certificates between it and the provider's trust store
    #[arg(long, value_name = "FILE", help_heading = DETAILS)]
    credential_cert_trust_chain_path: Option<PathBuf>,
    /// Where to write the file that names the certificate and its key [default: gcloud's folder]
    #[arg(long, value_name = "FILE", help_heading = DETAILS)]
    credential_cert_configuration_output_file: Option<PathBuf>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum SourceType {
    Text,
    Json,
}

impl CredentialConfig {
    pub(crate) fn run(self) -> anyhow::Result<Outcome> {
        self.check_details()?;
        let file = self.file()?;
        if let Some(cert_path) = &self.credential_cert_path {
            self.write_certificate_config(cert_path)?;
        }
        match &self.output_file {
            // Only a header can be secret. Other files are often read by a container's user.
            Some(path) => write(path, &file.to_string(), self.headers().next().is_some())?,
            None => print::data_verbatim(file)?,
        }
        Ok(Outcome::Success)
    }

    /// The two that gcloud refuses. It ignores any other detail that does not fit the source.
    fn check_details(&self) -> anyhow::Result<()> {
        anyhow::ensure!(self.aws || !self.enable_imdsv2, "--enable-imdsv2 needs --aws");
        anyhow::ensure!(
            self.credential_cert_path.is_some() || self.credential_cert_private_key_path.is_none(),
            "--credential-cert-private-key-path needs --credential-cert-path"
        );
        Ok(())
    }

    fn file(&self) -> anyhow::Result<ExternalAccount> {
        let universe = self.universe_domain.clone();
        let universe = universe.or_else(|| variable("CLOUDSDK_CORE_UNIVERSE_DOMAIN"));
        let universe = universe.unwrap_or(GOOGLE_UNIVERSE.to_owned());
        let (location, mtls) = (self.sts_location.as_deref(), self.credential_cert_path.is_some());
        let endpoints = match &self.broker {
            Some(broker) => Endpoints::at(broker.clone()),
            None => Endpoints::google(&universe, location, mtls)
                .context("--universe-domain and --sts-location must be parts of a host's name")?,
        };
        let (token_type, source) = self.source()?;
        let account = self.service_account.as_ref();
        let mut file =
            ExternalAccount::new(&endpoints, &self.provider, account, token_type, source);
        file.universe_domain = Some(universe);
        file.service_account_impersonation = (self.service_account_token_lifetime_seconds)
            .map(|seconds| Impersonation { token_lifetime_seconds: Some(seconds) });
        Ok(file)
    }

    fn source(&self) -> anyhow::Result<(&str, CredentialSource)> {
        let mut source = CredentialSource::default();
        if self.aws {
            return Ok((token_type::AWS, CredentialSource::aws(self.enable_imdsv2)));
        } else if self.azure {
            let resource = self.app_id_uri.clone().unwrap_or(self.provider.token_audience());
            return Ok((token_type::JWT, CredentialSource::azure(&resource)));
        } else if self.credential_cert_path.is_some() {
            let location = self.credential_cert_configuration_output_file.clone();
            source.certificate = Some(Certificate {
                use_default_certificate_config: location.is_none(),
                certificate_config_location: location,
                trust_chain_path: self.credential_cert_trust_chain_path.clone(),
            });
            return Ok((token_type::MTLS, source));
        } else if let Some(command) = self.executable_command.clone() {
            source.executable = Some(Executable {
                command,
                timeout_millis: (self.executable_timeout_millis)
                    .unwrap_or(Executable::default_timeout_millis()),
                output_file: self.executable_output_file.clone(),
            });
        } else {
            source.file.clone_from(&self.credential_source_file);
            source.url.clone_from(&self.credential_source_url);
            source.format = self.format()?;
            if source.url.is_some() && !self.credential_source_headers.is_empty() {
                source.headers = Some(self.headers().collect::<anyhow::Result<_>>()?);
            }
        }
        Ok((&self.subject_token_type, source))
    }

    fn format(&self) -> anyhow::Result<Option<Format>> {
        Ok(match (self.credential_source_type, &self.credential_source_field_name) {
            (None, _) => None,
            (Some(SourceType::Text), _) => Some(Format::Text),
            (Some(SourceType::Json), field) => {
                let field = field.as_ref().context("JSON needs --credential-source-field-name")?;
                Some(Format::json_field(field))
            }
        })
    }

    /// As in gcloud, a list that starts with `^;^` has `;` between its items.
    fn headers(&self) -> impl Iterator<Item = anyhow::Result<(String, String)>> {
        let items = self.credential_source_headers.iter().flat_map(|list| {
            let chosen = list.strip_prefix('^').and_then(|rest| rest.split_once('^'));
            let (separator, list) = chosen.unwrap_or((",", list));
            list.split(separator).filter(|item| !item.is_empty())
        });
        items.map(|item| {
            let pair = item.split_once('=').filter(|(name, _)| !name.is_empty());
            let (name, value) = pair.context("--credential-source-headers takes NAME=VALUE")?;
            Ok((name.to_owned(), value.to_owned()))
        })
    }

    fn write_certificate_config(&self, cert_path: &Path) -> anyhow::Result<()> {
        let path = match self.credential_cert_configuration_output_file.clone() {
            Some(path) => path,
            None => {
                let folder = gcloud_folder().context("gcloud's folder is not known: set HOME")?;
                fs::create_dir_all(&folder)?;
                folder.join("certificate_config.json")
            }
        };
        let workload =
            json!({"cert_path": cert_path, "key_path": self.credential_cert_private_key_path});
        write(&path, &format!("{:#}", json!({"cert_configs": {"workload": workload}})), false)
    }
}

fn write(path: &Path, content: &str, is_secret: bool) -> anyhow::Result<()> {
    let written =
        if is_secret { private_file::write(path, content) } else { fs::write(path, content) };
    written.with_context(|| format!("cannot write {}", path.display()))?;
    print::status(printable(&format!("wrote {}", path.display())));
    Ok(())
}
