//! `federant test`: requests that must be allowed or refused.

use std::path::PathBuf;

use anyhow::Context;
use federant_analysis::environments::Explainers;
use federant_analysis::render;
use federant_analysis::suite::{Report, Suite};
use federant_setup::text;

use crate::commands::Outcome;
use crate::inputs::ReadOptions;
use crate::print::{self, Mistakes};

#[derive(clap::Args)]
#[command(
    after_help = "Exit codes: 0 all passed, 1 some failed, 2 bad usage or unreadable input, \
                        3 none failed but some are unknown."
)]
pub(crate) struct Test {
    /// A folder to search, a federant.yaml, a Terraform file, the output of `terraform show -json`,
    /// or gcloud's exports. Several are combined
    #[arg(value_name = "SETUP", required = true, num_args = 1..)]
    setup: Vec<PathBuf>,
    /// A YAML file of requests, each with the verdict that it must get
    #[arg(value_name = "TESTS")]
    tests: PathBuf,
    /// How to print the results
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// Also write a JUnit report to this file
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    #[command(flatten)]
    options: ReadOptions,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
    Junit,
}

impl Test {
    pub(crate) fn run(self) -> anyhow::Result<Outcome> {
        let tests = text::read_file_or_stdin(&self.tests)?;
        let suite = Suite::parse(&self.tests, tests, chrono::Utc::now()).map_err(Mistakes)?;
        let reading = self.options.read_all(&self.setup, &suite.mentioned())?;
        let report = suite.run(&Explainers::new(&reading)).map_err(Mistakes)?;

        if let Some(path) = &self.junit {
            std::fs::write(path, render::junit(&report) + "\n")
                .with_context(|| format!("cannot write {}", path.display()))?;
        }
        match self.format {
            Format::Text => {
                print::data(render::suite(&report))?;
                print::status(render::reading(&reading, &[]));
            }
            Format::Json => print::json(&report)?,
            Format::Junit => print::data_verbatim(render::junit(&report))?,
        }
        Ok(match report {
            Report { failed: 1.., .. } => Outcome::Failure,
            Report { unknown: 1.., .. } => Outcome::Unknown,
            _ => Outcome::Success,
        })
    }
}
