//! `export`: any set-up as a `federant.yaml`.

use std::path::PathBuf;

use anyhow::{Context, bail};
use federant_core::diagnostic::Severity;
use federant_core::setup::{Reach, Resource};
use federant_core::{Diagnostic, Policy, Setup};

use super::Outcome;
use crate::inputs::SetupArgs;
use crate::print;

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub(crate) enum Command {
    /// Write a set-up as a federant.yaml for `serve`
    ///
    /// It refuses, with exit code 3, if access would rest on an assumption, an unknown value or a
    /// module that is not on disk.
    Export(Export),
}

#[derive(clap::Args)]
pub(crate) struct Export {
    /// Write to this file, which is left alone on a refusal, and not to stdout
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Write the file even if it holds values that Terraform marks as sensitive
    #[arg(long)]
    include_sensitive: bool,
    #[command(flatten)]
    setup: SetupArgs,
}

impl Command {
    pub(crate) fn run(self) -> anyhow::Result<Outcome> {
        let Self::Export(Export { output, include_sensitive, setup }) = self;
        let setup = setup.options.read_real(&setup.paths)?;
        let text = match federant_setup::export(&setup) {
            Ok(text) => text,
            Err(unknowns) => {
                print::problems(&unknowns);
                print::status("Nothing was written: a broker must not give out tokens on a guess.");
                return Ok(Outcome::Unknown);
            }
        };
        if !include_sensitive && federant_analysis::Redactor::new(&setup).reveals(&text) {
            bail!("the file would hold sensitive values; pass `--include-sensitive` to write them");
        }
        match output {
            Some(path) => std::fs::write(&path, text)
                .with_context(|| format!("cannot write {}", path.display()))?,
            None => print::data_verbatim(text.strip_suffix('\n').unwrap_or(&text))?,
        }
        warn(&setup);
        Ok(Outcome::Success)
    }
}

/// Says what the broker will not take, or will not do.
fn warn(setup: &Setup) {
    let (_, problems) = Policy::compile(setup);
    let errors = problems.into_iter().filter(Diagnostic::is_error);
    let errors: Vec<_> =
        errors.map(|it| Diagnostic { severity: Severity::Warning, ..it }).collect();
    print::problems(&errors);
    if !errors.is_empty() {
        print::status("`serve` refuses a file with such mistakes, as Google would.");
    }
    if setup.terraform_workspaces.is_empty() && setup.projects.iter().all(|it| it.pools.is_empty())
    {
        print::status("The inputs declare no pool, so a broker with this file admits nobody.");
    }
    let is_direct = |resource: &&Resource| {
        resource
            .bindings
            .iter()
            .flat_map(|it| &it.members)
            .any(|it| Reach::of(it) == Reach::Federated)
    };
    if let Some(resource) = setup.resources.iter().find(is_direct) {
        print::status(format_args!(
            "Direct grants, such as the one at {}, are left out: a broker's tokens reach resources \
             only through a service account.",
            resource.name.span
        ));
    }
}
