//! `federant exec`: a command that gets its Google tokens from us, for as long as it runs.

mod environment;
mod listener;
mod metadata;
mod socket_owner;
mod tokens;

use std::ffi::OsString;
use std::net::Ipv4Addr;
use std::process::{self, Command};
use std::sync::Arc;
use std::{env, fs};

use anyhow::Context;
use federant_broker::server::Server;
use federant_client::tools;
use federant_core::names::AccountEmail;

use super::identity::Identity;
use super::runtime::random_hex;
use super::token::Access;
use super::values;
use crate::child::Parent;
use crate::commands::Outcome;
use environment::Environment;
use listener::Listener;
use metadata::Metadata;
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
    /// Set GOOGLE_APPLICATION_CREDENTIALS, for a program that cannot use a metadata server
    #[arg(long)]
    export_credentials_file: bool,
    /// The program and its arguments
    #[arg(value_name = "COMMAND", required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

impl Exec {
    pub(crate) fn run(self) -> anyhow::Result<Outcome> {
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
            Ok(tokens) => Arc::new(tokens),
            Err(failure) => return Ok(failure.print()),
        };

        let mut parent = Parent::new()?;
        let server = runtime.block_on(Server::bind((Ipv4Addr::LOCALHOST, 0).into(), None));
        let server = server.context("cannot listen on loopback")?;
        let (address, secret) = (server.address()?, random_hex::<32>()?);

        let temporary = env::temp_dir();
        let cannot_write = || format!("cannot write in {}", temporary.display());
        let folder = tools::private_folder(&temporary).with_context(cannot_write)?;
        // The GKE plugin uses this file if it is run by its full path. It must not find the user's
        // token there, nor leave ours.
        let plugin_cache = tools::plugin_cache();
        let forget_plugins_token = || drop(plugin_cache.as_ref().map(fs::remove_file));
        forget_plugins_token();
        parent.remove_afterwards(
            &[vec![folder.path().to_owned()], Vec::from_iter(plugin_cache.clone())].concat(),
        );

        let (program, arguments) = self.command.split_first().context("give a command")?;
        let mut command = Command::new(program);
        let project = self.workload_project.as_deref();
        let accounts_project = || AccountEmail::parse(tokens.account()?)?.project();
        let metadata = Metadata {
            project: project.map(str::to_owned).or_else(tools::project).or_else(accounts_project),
            tokens: Arc::clone(&tokens),
        };
        let environment = Environment {
            folder: folder.path(),
            address,
            secret: &secret,
            audience: tokens.audience(),
            account: metadata.account(),
            project,
            export_file: self.export_credentials_file,
        };
        environment.apply_to(command.args(arguments)).with_context(cannot_write)?;

        let listener = Listener { address, secret: secret.into(), tokens, metadata };
        runtime.spawn(server.run(Arc::new(listener), std::future::pending()));
        let outcome = parent.run(&mut command);
        forget_plugins_token();
        Ok(outcome?)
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
