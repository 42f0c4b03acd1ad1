//! `federant check`

use federant_analysis::environments::{assumptions, check};
use federant_analysis::findings::Severity;
use federant_analysis::render::{self, CheckReport};

use super::base::Base;
use crate::commands::Outcome;
use crate::inputs::SetupArgs;
use crate::print;

#[derive(clap::Args)]
pub(crate) struct Check {
    #[command(flatten)]
    setup: SetupArgs,
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// Show only the findings that the set-up did not have at this commit
    #[arg(long, value_name = "GIT_REF")]
    base: Option<String>,
    /// The mildest severity that makes the exit code 1
    #[arg(long, value_enum, value_name = "SEVERITY", default_value = "error")]
    fail_on: FailOn,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    Sarif,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum FailOn {
    Error,
    Warning,
    Note,
}

impl Check {
    pub(super) fn run(self) -> anyhow::Result<Outcome> {
        let SetupArgs { paths, options } = &self.setup;
        let base =
            self.base.as_deref().map(|reference| Base::unpack(reference, paths)).transpose()?;
        let (earlier, reading) = match &base {
            Some(base) => base.read(options, paths).map(|(old, new)| (Some(old), new))?,
            None => (None, self.setup.read_all(&[])?),
        };
        let checked = check(&reading, earlier.as_ref(), chrono::Utc::now());

        let ending = render::reading(&reading, &assumptions(&reading));
        match self.format {
            Format::Json => print::json(&CheckReport::new(&checked, &reading))?,
            Format::Sarif => {
                print::json(&render::sarif(&checked, &std::env::current_dir()?))?;
                print::status(ending);
            }
            Format::Text => {
                let findings = render::findings(&checked, &print::redactor());
                if !findings.is_empty() {
                    print::data(findings)?;
                    print::status("");
                }
                if reading.has_federation || !checked.findings.is_empty() {
                    print::status(render::tally(&checked));
                }
                print::status(ending);
            }
        }

        let gate = match self.fail_on {
            FailOn::Error => Severity::Error,
            FailOn::Warning => Severity::Warning,
            FailOn::Note => Severity::Note,
        };
        let standing =
            || checked.findings.iter().map(|it| &it.finding).filter(|it| it.waiver.is_none());
        Ok(
            if standing().any(|finding| finding.diagnostic.severity <= gate && !finding.is_unknown)
            {
                Outcome::Failure
            } else if !reading.has_federation || standing().any(|finding| finding.is_unknown) {
                Outcome::Unknown
            } else {
                Outcome::Success
            },
        )
    }
}
