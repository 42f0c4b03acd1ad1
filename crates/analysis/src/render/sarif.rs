//! Findings as a SARIF 2.1.0 log, which code scanning shows on a pull request.

use std::path::{Component, Path};

use federant_core::diagnostic::Code;
use federant_core::source::Source;
use federant_setup::edit::EditedFile;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};
use similar::{DiffTag, TextDiff};

use crate::findings::Finding;
use crate::fix::Fixes;

/// Files are named relative to `root` where they can be, as code scanning expects of a checkout.
pub(super) fn sarif_log(findings: &[Finding], fixes: &[Fixes], root: &Path) -> Value {
    let rule =
        |lint: &Code| json!({ "id": lint.id(), "shortDescription": { "text": lint.summary() } });
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": {
                "name": "Federant",
                "version": env!("CARGO_PKG_VERSION"),
                "rules": Value::from_iter(Code::ALL.iter().map(rule)),
            } },
            "columnKind": "unicodeCodePoints",
            "results": Value::from_iter(findings.iter().map(|finding| result(finding, fixes, root))),
        }],
    })
}

fn result(finding: &Finding, fixes: &[Fixes], root: &Path) -> Value {
    let witness =
        finding.witness.as_ref().map(|witness| format!("\nWitness: {}.", witness.summary()));
    let text = format!(
        "{}.{}\nFix: {}",
        finding.diagnostic.message,
        witness.unwrap_or_default(),
        finding.fix()
    );
    let waivers =
        finding.waiver.iter().map(|reason| json!({ "kind": "inSource", "justification": reason }));
    let is_own = |fixes: &&Fixes| {
        let (own, mended) = (&finding.diagnostic, fixes.mended.first());
        mended
            .map(|it| &it.finding.diagnostic)
            .is_some_and(|it| it.code == own.code && it.span == own.span)
    };
    json!({
        "ruleId": finding.diagnostic.code,
        "ruleIndex": Code::ALL.iter().position(|lint| *lint == finding.diagnostic.code),
        "level": finding.diagnostic.severity,
        "message": message(&text),
        "fixes": Value::from_iter(fixes.iter().filter(is_own).map(|it| fix(it, root))),
        "locations": [{ "physicalLocation": {
            "artifactLocation": { "uri": uri(Path::new(finding.diagnostic.span.file()), root) },
            "region": { "startLine": finding.diagnostic.span.line(), "startColumn": finding.diagnostic.span.column() },
        } }],
        "suppressions": Value::from_iter(waivers),
        "properties": { "witness": finding.witness },
    })
}

/// Brackets would make a link, and braces a placeholder.
fn message(text: &str) -> Value {
    let text = text.replace('[', "\\[").replace(']', "\\]");
    json!({ "text": text.replace('{', "{{").replace('}', "}}") })
}

fn fix(Fixes { edited, mended, .. }: &Fixes, root: &Path) -> Value {
    let words = Vec::from_iter(mended.iter().map(|it| it.words.as_str())).join(", and ");
    let change = |file: &EditedFile| {
        json!({
            "artifactLocation": { "uri": uri(Path::new(&file.name), root) },
            "replacements": replacements(file),
        })
    };
    let changes = Value::from_iter(edited.files().map(change));
    json!({ "description": message(&words), "artifactChanges": changes })
}

/// One for each run of lines that changes.
fn replacements(file: &EditedFile) -> Vec<Value> {
    let diff = TextDiff::from_lines(&*file.on_disk, &*file.text);
    let source = Source::new(&file.name, &*file.on_disk);
    let start_of = |line: usize| {
        let offset = diff.old_slices().iter().take(line).map(|line| line.len()).sum();
        source.span(offset..offset)
    };
    let changes = diff.ops().iter().filter(|change| change.tag() != DiffTag::Equal);
    let replacement = |change: &similar::DiffOp| {
        let [start, end] = [change.old_range().start, change.old_range().end].map(start_of);
        let text = diff.new_slices().get(change.new_range()).unwrap_or_default().concat();
        json!({
            "deletedRegion": {
                "startLine": start.line(), "startColumn": start.column(),
                "endLine": end.line(), "endColumn": end.column(),
            },
            "insertedContent": { "text": text },
        })
    };
    changes.map(replacement).collect()
}

fn uri(path: &Path, root: &Path) -> String {
    let path = path.strip_prefix(root).unwrap_or(path);
    let mut segments: Vec<String> = Vec::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::RootDir => segments.insert(0, "file://".to_owned()),
            Component::ParentDir if segments.last().is_some_and(|last| last != "..") => {
                _ = segments.pop()
            }
            name => segments.push(
                utf8_percent_encode(&name.as_os_str().to_string_lossy(), RESERVED).to_string(),
            ),
        }
    }
    segments.join("/")
}

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');
