//! Which findings the comments in a set-up accept.

use std::collections::HashMap;

use federant_core::diagnostic::Severity;
use federant_setup::waivers::{self, MARK, Waiver};

use super::finding::Finding;

pub(super) fn apply(findings: &mut [Finding]) {
    let mut by_file = HashMap::new();
    for finding in findings {
        let span = &finding.diagnostic.span;
        let waivers = by_file
            .entry(span.file().to_owned())
            .or_insert_with(|| waivers::in_file(span.source()));
        let is_meant = |waiver: &&Waiver| {
            waiver.id == finding.diagnostic.code.id() && waiver.lines.contains(&span.line())
        };
        let meant: Vec<_> = waivers.iter().filter(is_meant).collect();
        match meant.iter().find(|waiver| covers(waiver, finding)) {
            Some(waiver) => {
                finding.is_waived_by_name = !waiver.targets.is_empty();
                finding.waiver = Some(waiver.reason.clone());
            }
            None if meant.is_empty() || finding.reach.is_cut_short => {}
            None => {
                let comment = needed_comment(finding);
                let text = &mut finding.diagnostic.fix.get_or_insert_default().text;
                text.push_str(&format!(
                    "; the comment here does not cover it, but `{comment}` would"
                ));
            }
        }
    }
}

/// A waiver that was written for a warning must not hide the error that it later grows into.
fn covers(waiver: &Waiver, finding: &Finding) -> bool {
    let names = || finding.reach.targets.iter().map(|target| target.unique_name());
    let names_all = !finding.reach.is_cut_short
        && names().all(|name| waiver.targets.iter().any(|listed| listed == name));
    let lets_someone_in = finding.diagnostic.is_error() && names().next().is_some();
    let is_within_limits = if lets_someone_in {
        waiver.covers_error && names_all
    } else {
        waiver.targets.is_empty() || names_all
    };
    is_within_limits && !waiver.reason.is_empty()
}

fn needed_comment(finding: &Finding) -> String {
    let mut limits: Vec<_> =
        finding.reach.targets.iter().map(|target| target.unique_name()).collect();
    if finding.diagnostic.severity == Severity::Error && !limits.is_empty() {
        limits.insert(0, "error");
    }
    let limits = if limits.is_empty() { String::new() } else { format!("[{}]", limits.join(", ")) };
    format!("{MARK} {}{limits} REASON", finding.diagnostic.code)
}
