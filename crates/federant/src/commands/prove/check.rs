//! `federant check`

use std::collections::HashMap;

use annotate_snippets::Level;
use federant_analysis::Witness;
use federant_analysis::findings::{Finding, Severity, sarif_log};
use federant_core::text::printable;
use serde_json::{Value, json};

use super::base::Base;
use super::{Compiled, counted};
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
        let (old, new) = match &base {
            Some(base) => base.read(options, paths).map(|(old, new)| (Some(old), new))?,
            None => (None, self.setup.read()?),
        };
        let new = Compiled::new(new);
        let mut findings = new.findings(&new.analysis());
        let total = findings.len();
        if let Some(old) = old.map(Compiled::new) {
            drop_known(&mut findings, &old.findings(&old.analysis()));
        }
        let known = total - findings.len();

        let (waived, standing): (Vec<_>, Vec<_>) =
            findings.iter().partition(|finding| finding.waiver.is_some());
        match self.format {
            Format::Json => print::json(&json!({
                "findings": Value::from_iter(standing.iter().copied().map(to_json)),
                "waived": Value::from_iter(waived.iter().copied().map(to_json)),
                "assumptions": new.assumptions(),
            }))?,
            Format::Sarif => print::json(&sarif_log(&findings, &std::env::current_dir()?))?,
            Format::Text if standing.is_empty() => {}
            Format::Text => {
                print::data(Vec::from_iter(standing.iter().copied().map(to_text)).join("\n\n"))?;
                print::status(format_args!("\n{}", summary(&standing, waived.len(), known)));
                super::tell_assumptions(&new.assumptions());
            }
        }

        let gate = match self.fail_on {
            FailOn::Error => Severity::Error,
            FailOn::Warning => Severity::Warning,
            FailOn::Note => Severity::Note,
        };
        Ok(if standing.iter().any(|finding| finding.severity <= gate && !finding.is_unknown) {
            Outcome::Failure
        } else if standing.iter().any(|finding| finding.is_unknown) {
            Outcome::Unknown
        } else {
            Outcome::Success
        })
    }
}

/// Each old finding cancels one new one. One that has lost its waiver counts as new.
fn drop_known(findings: &mut Vec<Finding>, old: &[Finding]) {
    let key = |finding: &Finding| (finding.fingerprint(), finding.waiver.is_some());
    let mut counts = HashMap::<_, usize>::new();
    old.iter().for_each(|finding| *counts.entry(key(finding)).or_default() += 1);
    findings.retain(|finding| {
        counts.get_mut(&key(finding)).filter(|left| **left > 0).map(|left| *left -= 1).is_none()
    });
}

fn to_json(finding: &Finding) -> Value {
    json!({
        "id": finding.id,
        "severity": finding.severity,
        "message": finding.message,
        "fix": finding.fix,
        "file": finding.span.file(),
        "line": finding.span.line(),
        "column": finding.span.column(),
        "witness": finding.witness,
        "example": finding.example,
        "undecided": finding.is_unknown,
        "waiver": finding.waiver,
    })
}

fn to_text(finding: &Finding) -> String {
    let level = match finding.severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
        Severity::Note => Level::NOTE,
    };
    let token = |name: &'static str, token: &Option<Witness>| {
        token.as_ref().map(|token| Level::NOTE.with_name(name).message(printable(&token.summary())))
    };
    let report = level
        .primary_title(printable(&finding.message))
        .id(finding.id.id())
        .element(print::place(&finding.span, None))
        .elements(token("witness", &finding.witness))
        .elements(token("example", &finding.example))
        .element(Level::HELP.with_name("fix").message(printable(&finding.fix)));
    print::render(&[report])
}

fn summary(findings: &[&Finding], waived: usize, known: usize) -> String {
    let decided =
        |severity| findings.iter().filter(|f| f.severity == severity && !f.is_unknown).count();
    let by_severity = [Severity::Error, Severity::Warning, Severity::Note]
        .map(|severity| (decided(severity), counted(decided(severity), severity.name())));
    let unknown = findings.iter().filter(|finding| finding.is_unknown).count();
    let others = [(unknown, "unknown"), (waived, "waived"), (known, "not new")]
        .map(|(n, what)| (n, format!("{n} {what}")));
    let parts =
        by_severity.into_iter().chain(others).filter(|(count, _)| *count > 0).map(|(_, text)| text);
    parts.collect::<Vec<_>>().join(", ")
}
