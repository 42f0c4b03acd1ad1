//! `federant report`

use std::fs::File;
use std::path::PathBuf;

use anyhow::Context;
use federant_analysis::environments::assumptions_and_mistakes;
use federant_analysis::{render, report};

use crate::commands::Outcome;
use crate::inputs::{SetupArgs, until_exit};
use crate::print;

#[derive(clap::Args)]
pub(crate) struct Report {
    #[command(flatten)]
    setup: SetupArgs,
    /// Where to write the page, if not to stdout
    #[arg(short, long, value_name = "FILE.html")]
    output: Option<PathBuf>,
}

impl Report {
    pub(crate) fn run(self) -> anyhow::Result<Outcome> {
        let inputs: Vec<_> =
            self.setup.paths.iter().filter_map(|path| path.canonicalize().ok()).collect();
        if let Some(file) = self.output.as_ref().and_then(|file| file.canonicalize().ok()) {
            let is_source = file
                .extension()
                .is_some_and(|extension| extension == "tf" || extension == "tfvars");
            anyhow::ensure!(
                !is_source && !inputs.contains(&file),
                "the page would overwrite the input {}",
                file.display()
            );
        }
        let reading = until_exit(self.setup.read_all(&[])?);
        let names: Vec<_> =
            inputs.iter().filter_map(|path| Some(path.file_name()?.to_string_lossy())).collect();
        let page =
            report::page(&reading, &names.join(", "), chrono::Utc::now(), &print::redactor());
        let page = until_exit(page);
        match &self.output {
            Some(file) => File::create(file)
                .and_then(|file| print::write_pieces(file, &page.pieces))
                .with_context(|| format!("cannot write {}", file.display()))?,
            None => print::pieces(&page.pieces)?,
        }
        print::status(render::reading(&reading, &assumptions_and_mistakes(&reading)));
        Ok(if reading.has_federation { Outcome::Success } else { Outcome::Unknown })
    }
}
