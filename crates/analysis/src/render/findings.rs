//! The findings of `federant check`, as text, JSON and SARIF.

use std::path::Path;

use annotate_snippets::Level;
use federant_core::reading::{Reading, Skipped};
use federant_core::text::printable;
use serde::Serialize;

use super::reading::{counted, first_few};
use super::sarif::sarif_log;
use super::{lay_out, place};
use crate::environments::{Checked, Found, Read, Wording, assumptions};
use crate::findings::{Code, Finding, Severity};
use crate::fix::Fixes;
use crate::{Redactor, Witness};

/// What `check --format json` prints.
#[derive(Serialize)]
pub struct CheckReport<'a> {
    findings: Vec<&'a Found>,
    waived: Vec<&'a Found>,
    assumptions: Vec<String>,
    read: Read,
    skipped: &'a [Skipped],
}

impl<'a> CheckReport<'a> {
    pub fn new(checked: &'a Checked, reading: &'a Reading) -> Self {
        let (waived, findings) =
            checked.findings.iter().partition(|it| it.finding.waiver.is_some());
        Self {
            findings,
            waived,
            assumptions: assumptions(reading),
            read: Read::of(reading),
            skipped: &reading.skipped,
        }
    }
}

impl Serialize for Found {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Fields<'a> {
            id: Code,
            severity: Severity,
            message: &'a str,
            fix: &'a str,
            file: &'a str,
            line: usize,
            column: usize,
            witness: Option<&'a Witness>,
            example: Option<&'a Witness>,
            reaches: Vec<&'a str>,
            undecided: bool,
            waiver: Option<&'a str>,
            environments: &'a [String],
            #[serde(skip_serializing_if = "<[_]>::is_empty")]
            elsewhere: &'a [Wording],
        }
        let Self { finding, environments, elsewhere } = self;
        let fields = Fields {
            id: finding.diagnostic.code,
            severity: finding.diagnostic.severity,
            message: &finding.diagnostic.message,
            fix: finding.fix(),
            file: finding.diagnostic.span.file(),
            line: finding.diagnostic.span.line(),
            column: finding.diagnostic.span.column(),
            witness: finding.witness.as_ref(),
            example: finding.example.as_ref(),
            reaches: finding.reach.targets.iter().map(|target| target.full_name()).collect(),
            undecided: finding.is_unknown,
            waiver: finding.waiver.as_deref(),
            environments,
            elsewhere,
        };
        fields.serialize(serializer)
    }
}

/// Those that are not waived.
pub fn findings(checked: &Checked, redactor: &Redactor) -> String {
    let standing = checked.findings.iter().filter(|found| found.finding.waiver.is_none());
    standing.map(|found| finding(found, redactor)).collect::<Vec<_>>().join("\n\n")
}

fn finding(found: &Found, redactor: &Redactor) -> String {
    let finding = &found.finding;
    let level = match finding.diagnostic.severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
        Severity::Note => Level::NOTE,
    };
    let note = |name: &'static str, text: Option<String>| {
        text.map(|text| Level::NOTE.with_name(name).message(printable(&text)))
    };
    let report = level
        .primary_title(printable(&finding.diagnostic.message))
        .id(finding.diagnostic.code.id())
        .element(place(&redactor.place(&finding.diagnostic.span), None))
        .elements(note("holds in", holds_in(found)))
        .elements(note("witness", finding.witness.as_ref().map(Witness::summary)))
        .elements(note("example", finding.example.as_ref().map(Witness::summary)))
        .element(Level::HELP.with_name("fix").message(printable(finding.fix())));
    lay_out(&[report])
}

fn holds_in(Found { environments, elsewhere, .. }: &Found) -> Option<String> {
    let (first, others) = environments.split_first()?;
    Some(match elsewhere.is_empty() {
        true => first_few(environments),
        false => format!("{first}, and with other names in {}", first_few(others)),
    })
}

/// Such as `1 error, 2 warnings`.
pub fn tally(Checked { findings, known }: &Checked) -> String {
    let count = |fits: &dyn Fn(&Finding) -> bool| {
        findings.iter().filter(|it| it.finding.waiver.is_none() && fits(&it.finding)).count()
    };
    let by_severity = [Severity::Error, Severity::Warning, Severity::Note].map(|severity| {
        let decided =
            count(&|finding| finding.diagnostic.severity == severity && !finding.is_unknown);
        (decided, counted(decided, severity.name()))
    });
    let waived = findings.len() - count(&|_| true);
    let others = [
        (count(&|finding| finding.is_unknown), "unknown"),
        (waived, "waived"),
        (*known, "not new"),
    ];
    let parts = by_severity.into_iter().chain(others.map(|(n, what)| (n, format!("{n} {what}"))));
    let parts: Vec<_> = parts.filter(|(count, _)| *count > 0).map(|(_, text)| text).collect();
    if parts.is_empty() { "no findings".to_owned() } else { parts.join(", ") }
}

/// Files are named relative to `root` where they can be.
pub fn sarif(checked: &Checked, fixes: &[Fixes], root: &Path) -> serde_json::Value {
    let located = checked.findings.iter().map(|found| {
        let mut finding = found.finding.clone();
        finding
            .diagnostic
            .message
            .extend(holds_in(found).map(|names| format!(". It holds in {names}")));
        finding
    });
    sarif_log(&located.collect::<Vec<_>>(), fixes, root)
}
