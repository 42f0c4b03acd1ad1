//! Findings as a SARIF 2.1.0 log, which code scanning shows on a pull request.

use std::path::{Component, Path};

use federant_core::diagnostic::Code;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::finding::Finding;

/// Files are named relative to `root` where they can be, as code scanning expects of a checkout.
pub fn sarif_log(findings: &[Finding], root: &Path) -> Value {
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
            "results": Value::from_iter(findings.iter().map(|finding| result(finding, root))),
        }],
    })
}

fn result(finding: &Finding, root: &Path) -> Value {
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
    json!({
        "ruleId": finding.diagnostic.code,
        "ruleIndex": Code::ALL.iter().position(|lint| *lint == finding.diagnostic.code),
        "level": finding.diagnostic.severity,
        // Brackets would make a link, and braces a placeholder.
        "message": { "text": text.replace('[', "\\[").replace(']', "\\]").replace('{', "{{").replace('}', "}}") },
        "locations": [{ "physicalLocation": {
            "artifactLocation": { "uri": uri(Path::new(finding.diagnostic.span.file()), root) },
            "region": { "startLine": finding.diagnostic.span.line(), "startColumn": finding.diagnostic.span.column() },
        } }],
        "suppressions": Value::from_iter(waivers),
        "properties": { "witness": finding.witness },
    })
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
