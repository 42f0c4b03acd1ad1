//! `federant exec`: a command that gets its Google tokens from us, for as long as it runs.

use std::env;
use std::ffi::OsString;
use std::process::{self, Command};
use std::sync::Arc;

use anyhow::Context;
use federant_client::tools;
use federant_core::gcloud::CREDENTIALS_VARIABLE;
use federant_core::text::printable;
use federant_exec::{Options, Served, Tokens};

use super::failure::Failure;
use super::identity::Identity;
use super::token::Access;
use super::values;
use crate::child::Parent;
use crate::commands::Outcome;
use crate::print;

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
        let tokens = match runtime.block_on(first_tokens(self.identity, &self.access)) {
            Ok(tokens) => tokens,
            Err(failure) => return Ok(failure.print()),
        };
        let mut parent = Parent::new()?;
        let served = Served::new()?;
        parent.remove_afterwards(&served.paths());

        let (program, arguments) = self.command.split_first().context("give a command")?;
        let mut command = Command::new(program);
        let options = Options {
            project: self.workload_project.as_deref(),
            export_file: self.export_credentials_file || cfg!(windows) || is_outranked_by_login(),
        };
        runtime.block_on(served.serve(tokens, options, command.args(arguments)))?;
        Ok(parent.run(&mut command)?)
    }
}

async fn first_tokens(identity: Identity, access: &Access) -> Result<Tokens, Failure> {
    let session = Arc::new(identity.open().await?);
    let reporter = Arc::clone(&session);
    let tokens = Tokens::new(
        Arc::clone(&session.credential),
        access.scopes(),
        access.lifetime,
        Box::new(move |error, wanted| {
            print::status("federant: cannot renew the command's Google token");
            reporter.failure(error, wanted).print();
        }),
    );
    tokens.start().await.map_err(|(error, wanted)| session.failure(&error, &wanted))?;
    Ok(tokens)
}

/// Whether libraries would take the user's own login before the metadata server. If so, says that.
fn is_outranked_by_login() -> bool {
    let Some(login) = tools::own_login() else { return false };
    print::status(format_args!(
        "note: Terraform and Go would prefer your own login in {}, so {CREDENTIALS_VARIABLE} is \
         set. Java cannot read that file, and Node gets no ID tokens from it; for those, run \
         `federant exec` with another HOME.",
        printable(&login.to_string_lossy())
    ));
    true
}

/// PID 1 reaps every child, which would rob a source of its program's exit status. So this process
/// does nothing else, and a second one does the work.
fn stand_as_init() -> anyhow::Result<Outcome> {
    let mut arguments = env::args_os();
    let name = arguments.next().unwrap_or_default();
    let program = env::current_exe().unwrap_or(name.into());
    Ok(Parent::new()?.run(Command::new(program).args(arguments))?)
}
