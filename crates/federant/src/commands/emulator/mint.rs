//! `mint`: the credential that a workload would have, made up.

use std::path::PathBuf;

use anyhow::bail;
use federant_core::text::printable;
use federant_emulator::{Minted, Variables, Workload};
use secrecy::ExposeSecret;
use serde_json::{Value, json};

use super::folder::{USUAL_DIR, conceal_saved_values};
use crate::commands::Outcome;
use crate::commands::diagnose::claims::{ClaimsArgs, SOURCE};
use crate::print;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  federant mint --provider github --as github:push --set repository=acme/app > token.jwt
  eval \"$(federant mint --provider github --as github:pull-request --format env)\"
  eval \"$(federant mint --as aws:role --set role=reporter)\"
  eval \"$(federant mint --as x509:certificate --set subject.dn.cn=build-01 --format env)\"")]
pub(crate) struct Mint {
    /// The provider that the credential is for: its full name, POOL/ID or its id
    #[arg(long, value_name = "NAME")]
    provider: Option<String>,
    /// Make a Terraform run's own token, as the workspace call takes it
    #[arg(long, conflicts_with = "provider")]
    run_token: bool,
    /// Make default credentials of a service account, as a program on Google Cloud has them
    #[arg(long, value_name = "EMAIL", group = SOURCE, conflicts_with_all = ["provider", "run_token"])]
    service_account: Option<String>,
    /// The emulator's folder
    #[arg(long, env = "FEDERANT_DIR", default_value = USUAL_DIR)]
    dir: PathBuf,
    /// What to print. AWS credentials have no bare token, so for them `text` means `env`
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    claims: ClaimsArgs,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    /// The bare token
    #[default]
    Text,
    /// Shell commands that set the variables which such a workload has
    Env,
    /// Both, as `token` and `variables`
    Json,
}

impl Mint {
    pub(crate) fn run(self) -> anyhow::Result<Outcome> {
        let open = || federant_emulator::Mint::open(&self.dir);
        let minted = if let Some(email) = &self.service_account {
            Minted { token: None, variables: Some(open()?.service_account(email)?) }
        } else {
            let tell = |line: String| print::status(printable(&line));
            let description = &self.claims.read()?;
            for warning in description.strange_settings() {
                tell(format!("warning: {warning}"));
            }
            conceal_saved_values(&self.dir);
            let provider = self.provider.as_deref();
            Workload { description, provider, has_run_token: self.run_token }
                .credential(&open()?, &tell)?
        };
        self.print(&minted)?;
        Ok(Outcome::Success)
    }

    /// All of it comes from the arguments, and a credential must not be altered.
    fn print(&self, minted: &Minted) -> anyhow::Result<()> {
        let token = minted.token.as_ref().map(ExposeSecret::expose_secret);
        match (self.format, token, &minted.variables) {
            (Format::Text, Some(token), _) => print::data_verbatim(token)?,
            (Format::Json, ..) => {
                let set = minted.variables.iter().flat_map(Variables::iter);
                let set = set.filter_map(|(name, value)| Some((name, value?)));
                let json = json!({"token": token, "variables": set.collect::<Value>()});
                print::data_verbatim(federant_analysis::render::json(&json))?;
            }
            (_, _, Some(variables)) => print::data_verbatim(variables)?,
            (_, _, None) => bail!(
                "only GitHub, Terraform, AWS and X.509 workloads have their credential in set variables; \
                 leave out `--format env`, and put the token where the workload reads it"
            ),
        }
        Ok(())
    }
}
