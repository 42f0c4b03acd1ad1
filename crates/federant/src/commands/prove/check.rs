//! `federant check`

use federant_analysis::environments::{assumptions, check};
use federant_analysis::findings::Severity;
use federant_analysis::render::{self, CheckReport};

use super::fix::Fixing;
use crate::commands::Outcome;
use crate::inputs::{SetupArgs, base_commit, until_exit};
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
    /// Edit the files, wherever an edit is proved to mend a finding and to do no harm
    #[arg(long, conflicts_with = "base")]
    fix: bool,
    /// With --fix, print the edits as a patch and change nothing
    #[arg(long, requires = "fix")]
    dry_run: bool,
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

#[derive(serde::Serialize)]
struct Report<'a> {
    #[serde(flatten)]
    report: CheckReport<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    fixes: Option<serde_json::Value>,
}

impl Check {
    pub(crate) fn run(self) -> anyhow::Result<Outcome> {
        let SetupArgs { paths, options } = &self.setup;
        let base = base_commit(self.base.as_deref(), paths)?;
        let (earlier, mut reading) = match &base {
            Some(base) => options.read_since(base, paths).map(|(old, new)| (Some(old), new))?,
            None => (None, self.setup.read_all(&[])?),
        };
        let now = chrono::Utc::now();
        let fixer = options.fixer(paths, now)?;
        let fixing = self.fix.then(|| Fixing::run(fixer.as_ref(), &reading, !self.dry_run));
        let fixing = fixing.transpose()?;
        if fixing.as_ref().is_some_and(Fixing::has_changed_files) {
            reading = self.setup.read_all(&[])?;
        }
        let reading = until_exit(reading);
        let checked = check(&reading, earlier.as_ref(), now);

        let ending = render::reading(&reading, &assumptions(&reading));
        match self.format {
            Format::Json => {
                let report = CheckReport::new(&checked, &reading);
                print::json(&Report { report, fixes: fixing.as_ref().map(Fixing::json) })?;
            }
            Format::Sarif => {
                fixing.iter().for_each(Fixing::print_summary);
                let fixes = fixer.map(|fixer| fixer.each(&reading)).unwrap_or_default();
                print::json(&render::sarif(&checked, &fixes, &std::env::current_dir()?))?;
                print::status(ending);
            }
            Format::Text => {
                fixing.iter().try_for_each(Fixing::print)?;
                let findings = render::findings(&checked, &print::redactor());
                // A dry run leaves stdout to the patch.
                if !findings.is_empty() && !self.dry_run {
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
