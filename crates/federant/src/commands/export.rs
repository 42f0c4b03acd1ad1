//! `export`: any set-up as a `federant.yaml`.

use std::path::PathBuf;

use anyhow::{Context, bail};

use super::Outcome;
use crate::inputs::SetupArgs;
use crate::print;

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

impl Export {
    pub(crate) fn run(self) -> anyhow::Result<Outcome> {
        let Self { output, include_sensitive, setup } = self;
        let setup = setup.options.read_real(&setup.paths)?;
        let exported = match federant_setup::export(&setup) {
            Ok(exported) => exported,
            Err(unknowns) => {
                print::problems(&unknowns);
                print::status("Nothing was written: a broker must not give out tokens on a guess.");
                return Ok(Outcome::Unknown);
            }
        };
        let text = &exported.text;
        if !include_sensitive && federant_analysis::Redactor::new(&setup).reveals(text) {
            bail!("the file would hold sensitive values; pass `--include-sensitive` to write them");
        }
        match output {
            Some(path) => std::fs::write(&path, text)
                .with_context(|| format!("cannot write {}", path.display()))?,
            None => print::data_verbatim(text.strip_suffix('\n').unwrap_or(text))?,
        }
        print::problems(&exported.warnings);
        exported.notes.iter().for_each(print::status);
        Ok(Outcome::Success)
    }
}
