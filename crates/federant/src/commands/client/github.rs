//! `federant github-login`: the work of the GitHub Action, in the runner's own protocol.

use std::fs::OpenOptions;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use federant_client::config::{Endpoints, ExternalAccount, ImpersonatedAccount};
use federant_client::source::ambient::Platform;
use federant_client::tools::{self, Variables};
use federant_client::{Source, Wanted, private_file, variable};
use federant_core::gcloud;
use federant_core::names::{AccountEmail, ProviderName};
use secrecy::ExposeSecret;

use super::failure::Failure;
use super::identity::Identity;
use super::runtime::{block_on, random_hex};
use super::token::{self, Access};
use super::values;
use crate::commands::Outcome;
use crate::print;

#[derive(clap::Args)]
#[command(
    mut_arg("provider", |option| option.required(true)),
    mut_arg("credentials", |option| option.hide(true)),
    mut_arg("source", |option| option.hide(true))
)]
pub(crate) struct Login {
    #[command(flatten)]
    identity: Identity,
    #[command(flatten)]
    access: Access,
    /// Also get an ID token for this audience, such as a Cloud Run URL or an IAP client id
    #[arg(long, value_name = "AUD", help_heading = "The token")]
    audience: Option<String>,
    /// The project for gcloud, Terraform and Google's libraries
    #[arg(long = "project", value_name = "ID", value_parser = values::project)]
    workload_project: Option<String>,
    /// Only set the step's outputs, and leave the later steps' environment alone
    #[arg(long)]
    no_export: bool,
}

impl Login {
    pub(crate) fn run(mut self) -> anyhow::Result<Outcome> {
        let (outputs, temporary) = (runner_path("GITHUB_OUTPUT")?, runner_path("RUNNER_TEMP")?);
        self.identity.ambient.source.get_or_insert(Platform::GitHub.into());
        let target = Target {
            endpoints: self.identity.endpoints(),
            provider: self.identity.provider.clone().context("give --provider")?,
            account: self.identity.service_account.clone(),
            delegates: self.identity.delegates.clone(),
        };

        let needs_access_token =
            !self.no_export || !self.access.scopes().is_empty() || self.access.lifetime.is_some();
        let login = async {
            let session = self.identity.open().await?;
            let mut tokens = Vec::new();
            if let Some(audience) = self.audience {
                tokens.push(("id-token", session.token(&Wanted::IdToken { audience }).await?));
            }
            match session.token(&self.access.wanted()).await {
                Ok(token) => tokens.push(("access-token", token)),
                // Google has a role that gives ID tokens alone.
                Err(failure) if !tokens.is_empty() && !needs_access_token => {
                    print::status(format_args!("There is no access token: {}", failure.headline))
                }
                Err(failure) => return Err(failure),
            }
            Ok((tokens, session.credential))
        };
        let (tokens, credential) = match block_on(login)? {
            Ok(granted) => granted,
            Err(failure) => return report(&failure),
        };
        for (output, token) in &tokens {
            command("add-mask", token.secret.expose_secret())?;
            append(&outputs, [(*output, token.secret.expose_secret())])?;
        }

        // The runner empties its temporary folder after the job.
        let cannot_write = || format!("cannot write in {}", temporary.display());
        let folder = tools::private_folder(&temporary).with_context(cannot_write)?.keep();
        let files = target.write_files(&credential.source, &folder).with_context(cannot_write)?;
        let first_to_expire =
            tokens.iter().map(|(_, token)| token).min_by_key(|token| token.expires);
        let expiry = first_to_expire.map(token::expiry).unwrap_or_default();
        let file = files.for_libraries.to_string_lossy();
        append(&outputs, [("expires-at", &*expiry), ("credentials-file", &file)])?;
        if !self.no_export {
            export(&target, &files, &folder, self.workload_project.as_deref())?;
        }
        let who =
            target.account.as_ref().map_or("the job's federated identity", AccountEmail::as_str);
        print::data(format_args!("Authenticated as {who}"))?;
        Ok(Outcome::Success)
    }
}

/// Whom the job acts as, and by which way.
struct Target {
    endpoints: Endpoints,
    provider: ProviderName,
    account: Option<AccountEmail>,
    delegates: Vec<AccountEmail>,
}

/// One credential file, unless there are delegates: gcloud cannot read a file that names those.
struct Files {
    for_libraries: PathBuf,
    for_gcloud: PathBuf,
}

impl Target {
    /// Tools ask the runner for a new token each time, so the files outlast GitHub's five minutes.
    fn write_files(&self, source: &Source, folder: &Path) -> anyhow::Result<Files> {
        let Self { endpoints, provider, account, delegates } = self;
        let described = source.for_credential_file().context("the source must be `github`")?;
        let direct = account.as_ref().filter(|_| delegates.is_empty());
        let file =
            ExternalAccount::new(endpoints, provider, direct, source.token_type(), described);
        let for_gcloud = folder.join("credentials.json");
        private_file::write(&for_gcloud, &file.to_string())?;

        let mut for_libraries = for_gcloud.clone();
        if let (Some(account), None) = (account, direct) {
            for_libraries = folder.join("delegated-credentials.json");
            let file = ImpersonatedAccount::new(endpoints, account, delegates, file);
            private_file::write(&for_libraries, &serde_json::to_string_pretty(&file)?)?;
        }
        Ok(Files { for_libraries, for_gcloud })
    }

    /// Makes gcloud follow the delegates, or stop following those of an earlier login.
    fn gcloud_impersonation(&self) -> Variables {
        const CHAIN: &str = gcloud::GCLOUD_IMPERSONATION_VARIABLE;
        const API: &str = "CLOUDSDK_API_ENDPOINT_OVERRIDES_IAMCREDENTIALS";
        if self.delegates.is_empty() {
            let has_delegates = variable(CHAIN).is_some_and(|chain| chain.contains(','));
            return has_delegates.then(|| (CHAIN, "".into())).into_iter().collect();
        }
        let chain: Vec<&str> =
            self.delegates.iter().chain(&self.account).map(AccountEmail::as_str).collect();
        let api = self.endpoints.iam_credentials.to_string();
        Variables::from([(CHAIN, chain.join(",").into()), (API, api.into())])
    }
}

/// Sets the environment of the job's later steps.
fn export(
    target: &Target,
    files: &Files,
    folder: &Path,
    project: Option<&str>,
) -> anyhow::Result<()> {
    let mut variables = tools::configure(folder, &files.for_gcloud, project)?;
    variables.insert(gcloud::CREDENTIALS_VARIABLE, files.for_libraries.clone().into());
    variables.insert(gcloud::GCLOUD_CREDENTIALS_VARIABLE, files.for_gcloud.clone().into());
    // Google's other actions, such as setup-gcloud, look for this one.
    variables.insert("GOOGLE_GHA_CREDS_PATH", files.for_gcloud.clone().into());
    variables.extend(target.gcloud_impersonation());
    // A step cannot unset a variable, but the tools pass over an empty one.
    for name in gcloud::OUTRANKING.into_iter().filter(|name| variable(name).is_some()) {
        command("notice", &format!("{name} is emptied, since some tools would prefer it"))?;
        variables.insert(name, "".into());
    }
    // A job that names its own kubeconfig may take the variable for a single file.
    if variable("KUBECONFIG").is_none() {
        variables.insert("KUBECONFIG", tools::kubeconfig_in(folder)?);
    } else if let Some(scripts) = tools::wrap_plugin(folder)? {
        append_lines(&runner_path("GITHUB_PATH")?, &format!("{}\n", scripts.display()))?;
    }
    let variables: Vec<_> =
        variables.iter().map(|(name, value)| (*name, value.to_string_lossy())).collect();
    append(&runner_path("GITHUB_ENV")?, variables.iter().map(|(name, value)| (*name, &**value)))
}

fn runner_path(name: &str) -> anyhow::Result<PathBuf> {
    let path = variable(name).map(PathBuf::from);
    path.with_context(|| format!("{name} is not set; outside GitHub Actions, use `federant exec`"))
}

/// Annotates the job with the gist, and logs the rest.
fn report(failure: &Failure) -> anyhow::Result<Outcome> {
    let gist = [std::slice::from_ref(&failure.headline), &failure.summary].concat().join("\n");
    command("error title=Google Cloud authentication failed", &gist)?;
    // Whoever names a branch or a workflow writes part of the claims.
    let resume = random_hex::<16>()?;
    command("stop-commands", &resume)?;
    print::data(failure.paragraphs.join("\n\n"))?;
    command(&resume, "")?;
    Ok(failure.outcome)
}

fn command(name: &str, data: &str) -> std::io::Result<()> {
    let data = print::concealed(data).replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A");
    print::data_verbatim(format_args!("::{name}::{data}"))
}

fn append<'a>(
    path: &Path,
    values: impl IntoIterator<Item = (&'a str, &'a str)>,
) -> anyhow::Result<()> {
    for (name, text) in values {
        ensure!(!text.contains(['\r', '\n']), "the value of {name} has a line break");
        append_lines(path, &format!("{name}={text}\n"))?;
    }
    Ok(())
}

fn append_lines(path: &Path, lines: &str) -> anyhow::Result<()> {
    let file = OpenOptions::new().append(true).create(true).open(path);
    file.and_then(|mut file| file.write_all(lines.as_bytes()))
        .with_context(|| format!("cannot write {}", path.display()))
}
