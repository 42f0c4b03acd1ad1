//! `federant github-login`: the work of the GitHub Action, in the runner's own protocol.

use std::fs::OpenOptions;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Context;
use federant_client::config::ExternalAccount;
use federant_client::source::ambient::Platform;
use federant_client::{Wanted, private_file, variable};
use secrecy::ExposeSecret;

use super::failure::Failure;
use super::identity::Identity;
use super::token::{self, Wish};
use super::{block_on, random_hex, sdk, values};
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
    wish: Wish,
    /// The project for gcloud, Terraform and Google's libraries
    #[arg(long = "project", value_name = "ID", value_parser = values::project)]
    workload_project: Option<String>,
    /// Only set the step's outputs, and leave the later steps' environment alone
    #[arg(long)]
    no_export: bool,
}

impl Login {
    pub(super) fn run(mut self) -> anyhow::Result<Outcome> {
        let [outputs, environment, folder] =
            ["GITHUB_OUTPUT", "GITHUB_ENV", "RUNNER_TEMP"].map(runner_path);
        let (outputs, environment, folder) = (outputs?, environment?, folder?);
        self.identity.ambient.source.get_or_insert(Platform::GitHub.into());
        let (endpoints, wanted) = (self.identity.endpoints(), self.wish.wanted());
        let provider = self.identity.provider.clone().context("give --provider")?;
        let account = self.identity.service_account.clone();

        let login = async {
            let session = self.identity.open().await?;
            Ok((session.token(&wanted).await?, session.credential.source))
        };
        let (token, source) = match block_on(login)? {
            Ok(granted) => granted,
            Err(failure) => return report(&failure),
        };
        let secret = token.secret.expose_secret();
        command("add-mask", secret)?;

        // Libraries ask the runner for a new token each time, so the file outlasts GitHub's five
        // minutes. The runner empties its temporary folder after the job.
        let described = source.for_credential_file().context("the source must be `github`")?;
        let file = ExternalAccount::new(
            &endpoints,
            &provider,
            account.as_ref(),
            source.token_type(),
            described,
        );
        let path = folder.join(format!("federant-{}.json", random_hex::<8>()?));
        private_file::write(&path, &file.to_string())
            .with_context(|| format!("cannot write {}", path.display()))?;

        let kind =
            if matches!(wanted, Wanted::IdToken { .. }) { "id-token" } else { "access-token" };
        let (expiry, file_name) = (token::expiry(&token), path.display().to_string());
        append(
            &outputs,
            [(kind, secret), ("expires-at", &expiry), ("credentials-file", &file_name)],
        )?;
        if !self.no_export {
            append(&environment, sdk::variables(&file_name, self.workload_project.as_deref()))?;
            for name in sdk::OUTRANKING.into_iter().filter(|name| variable(name).is_some()) {
                command("warning", &format!("{name} is set, and some tools will prefer it"))?;
            }
        }
        let who = account.map_or("the job's federated identity".to_owned(), |it| it.to_string());
        print::data(format_args!("Authenticated as {who}"))?;
        Ok(Outcome::Success)
    }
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
    let lines: String = values.into_iter().map(|(name, text)| format!("{name}={text}\n")).collect();
    let file = OpenOptions::new().append(true).create(true).open(path);
    file.and_then(|mut file| file.write_all(lines.as_bytes()))
        .with_context(|| format!("cannot write {}", path.display()))
}
