//! `federant exec`: a command whose credential file leads back to us, for as long as it runs.

mod folder;
mod listener;
mod tokens;

use std::env;
use std::ffi::OsString;
use std::net::Ipv4Addr;
use std::process::{self, Command};
use std::sync::Arc;

use anyhow::Context;
use federant_broker::server::Server;
use federant_client::variable;

use super::identity::Identity;
use super::token::Access;
use super::{random_hex, sdk, values};
use crate::child::Parent;
use crate::commands::Outcome;
use folder::Folder;
use listener::Listener;
use tokens::Tokens;

#[derive(clap::Args)]
#[command(
    mut_arg("scope", |option| option.help("The only OAuth scopes to give [default: those that are asked for]")),
    after_help = "\
Example:
  federant exec --provider projects/123/locations/global/workloadIdentityPools/aws/providers/prod \\
      --service-account deployer@acme.iam.gserviceaccount.com --project acme -- terraform apply

The exit code is the command's. If there is no first token, it does not start, and the code is that
of `federant token`."
)]
pub(crate) struct Exec {
    #[command(flatten)]
    identity: Identity,
    #[command(flatten)]
    access: Access,
    /// The project for gcloud, Terraform and Google's libraries
    #[arg(long = "project", value_name = "ID", value_parser = values::project)]
    workload_project: Option<String>,
    /// The program and its arguments
    #[arg(value_name = "COMMAND", required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

impl Exec {
    pub(super) fn run(self) -> anyhow::Result<Outcome> {
        if process::id() == 1 {
            return stand_as_init();
        }
        let runtime =
            tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
        let outcome = self.run_on(&runtime);
        runtime.shutdown_background();
        outcome
    }

    fn run_on(self, runtime: &tokio::runtime::Runtime) -> anyhow::Result<Outcome> {
        let (scopes, lifetime) = (self.access.scopes(), self.access.lifetime);
        let start = async { Tokens::start(self.identity.open().await?, scopes, lifetime).await };
        let tokens = match runtime.block_on(start) {
            Ok(tokens) => tokens,
            Err(failure) => return Ok(failure.print()),
        };

        let parent = Parent::new()?;
        let server = runtime.block_on(Server::bind((Ipv4Addr::LOCALHOST, 0).into(), None));
        let server = server.context("cannot listen on loopback")?;
        let secret = random_hex::<32>()?;
        let folder = Folder::new(&server.url()?, &secret, tokens.audience())
            .with_context(|| format!("cannot write in {}", env::temp_dir().display()))?;
        let listener = Arc::new(Listener { secret: secret.into(), tokens });
        runtime.spawn(server.run(listener, std::future::pending()));

        let (program, arguments) = self.command.split_first().context("give a command")?;
        let mut command = Command::new(program);
        let file = folder.credential_file();
        let file = file.to_str().context("the temporary folder's name is not UTF-8")?;
        command
            .args(arguments)
            .envs(sdk::variables(file, self.workload_project.as_deref()))
            .env(sdk::GCLOUD_FOLDER_VARIABLE, folder.gcloud())
            .envs(proxy_exemption());
        for name in sdk::OUTRANKING {
            command.env_remove(name);
        }
        Ok(parent.run(&mut command)?)
    }
}

/// PID 1 reaps every child, which would rob a source of its program's exit status. So this process
/// does nothing else, and a second one does the work.
fn stand_as_init() -> anyhow::Result<Outcome> {
    let mut arguments = env::args_os();
    let name = arguments.next().unwrap_or_default();
    let program = env::current_exe().unwrap_or(name.into());
    Ok(Parent::new()?.run(Command::new(program).args(arguments))?)
}

/// Python and Node send even loopback calls to a proxy, which would then see the secret.
fn proxy_exemption() -> Vec<(&'static str, String)> {
    let proxies = ["http_proxy", "https_proxy", "all_proxy"];
    if proxies.iter().all(|name| variable(name).or(variable(&name.to_uppercase())).is_none()) {
        return Vec::new();
    }
    let extended = |name, other| match variable(name).or(variable(other)) {
        Some(all) if all == "*" => (name, all),
        Some(hosts) => (name, format!("{hosts},{}", Ipv4Addr::LOCALHOST)),
        None => (name, Ipv4Addr::LOCALHOST.to_string()),
    };
    vec![extended("NO_PROXY", "no_proxy"), extended("no_proxy", "NO_PROXY")]
}
