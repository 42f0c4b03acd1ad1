//! `federant diff`

use std::path::PathBuf;

use federant_analysis::diff::Verdict;
use federant_analysis::environments::{assumptions_and_mistakes, broken_jobs, compare};
use federant_analysis::render::{self, DiffReport};

use crate::commands::Outcome;
use crate::inputs::{ReadOptions, base_commit, until_exit};
use crate::print;

#[derive(clap::Args)]
#[command(
    override_usage = "federant diff [OPTIONS] OLD NEW\n       federant diff [OPTIONS] --base GIT_REF [SETUP]..."
)]
pub(crate) struct Diff {
    /// The old set-up and the new one or, with `--base`, the inputs of the new one [default: .]
    #[arg(value_name = "SETUP", default_value = ".", hide_default_value = true)]
    paths: Vec<PathBuf>,
    /// Read the old set-up from this commit
    #[arg(long, value_name = "GIT_REF")]
    base: Option<String>,
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// What ends with an exit code other than 0
    #[arg(long, value_enum, value_name = "VERDICT", default_value = "unknown")]
    fail_on: FailOn,
    #[command(flatten)]
    options: ReadOptions,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    Markdown,
}

#[derive(Clone, Copy, PartialEq, PartialOrd, clap::ValueEnum)]
enum FailOn {
    /// Nothing
    Never,
    /// A gain that is shown by a witness
    Wider,
    /// Also a change that cannot be judged
    Unknown,
    /// Also a loss
    #[value(alias = "change")]
    Narrower,
}

impl Diff {
    pub(crate) fn run(self) -> anyhow::Result<Outcome> {
        let base = base_commit(self.base.as_deref(), &self.paths)?;
        let (old, new) = match (&base, self.paths.as_slice()) {
            (Some(base), paths) => self.options.read_since(base, paths)?,
            (None, [old, new]) => {
                self.options.read_both(std::slice::from_ref(old), std::slice::from_ref(new))?
            }
            (None, _) => {
                anyhow::bail!("give two set-ups, the old and the new, or one with `--base GIT_REF`")
            }
        };
        let (old, new) = (until_exit(old), until_exit(new));
        let now = chrono::Utc::now();
        let (comparison, broken) = (compare(&old, &new, now), broken_jobs(&old, &new, now));

        let assumptions = assumptions_and_mistakes(&new);
        let label =
            |text: &str| base.as_ref().map_or_else(|| text.to_owned(), |base| base.relabel(text));
        let view =
            DiffReport { changes: &comparison, broken_jobs: &broken, reading: &new, label: &label };
        match self.format {
            Format::Json => print::json(&view.json(assumptions))?,
            Format::Markdown => {
                print::data(view.markdown(&assumptions, &|text| print::concealed(text)))?
            }
            Format::Text => {
                print::data(view.text())?;
                print::status(render::reading(&new, &assumptions));
            }
        }
        Ok(match comparison.verdict {
            Verdict::Wider if self.fail_on >= FailOn::Wider => Outcome::Failure,
            Verdict::Unknown if self.fail_on >= FailOn::Unknown => Outcome::Unknown,
            Verdict::Narrower if self.fail_on >= FailOn::Narrower => Outcome::Failure,
            _ => Outcome::Success,
        })
    }
}
