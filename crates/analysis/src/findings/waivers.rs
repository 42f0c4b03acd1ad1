//! Comments that accept a finding: `# federant:ignore ID REASON`.

use std::collections::HashMap;

use super::Finding;

const MARK: &str = "federant:ignore";

/// Marks the findings that a comment waives. `read` gives the text of a file.
///
/// A comment covers the line that it ends. On a line of its own, it covers the next line and all
/// that is indented under that.
pub fn apply_waivers(findings: &mut [Finding], read: impl Fn(&str) -> Option<String>) {
    let mut files = HashMap::new();
    for finding in findings {
        let file = finding.span.file();
        let waivers: &Vec<Waiver> = files
            .entry(file.to_owned())
            .or_insert_with(|| read(file).map_or(Vec::new(), |text| waivers_in(&text)));
        let line = finding.span.line();
        let mut applying = waivers
            .iter()
            .filter(|w| w.id == finding.id.id() && w.lines.contains(&line))
            .peekable();
        let is_attempted = applying.peek().is_some();
        finding.waiver =
            applying.map(|waiver| waiver.reason.clone()).find(|reason| !reason.is_empty());
        if is_attempted && finding.waiver.is_none() {
            finding.fix = format!("{}; or give the `{MARK}` comment a reason", finding.fix);
        }
    }
}

struct Waiver {
    id: String,
    reason: String,
    /// Counted from 1.
    lines: std::ops::RangeInclusive<usize>,
}

fn waivers_in(text: &str) -> Vec<Waiver> {
    let lines: Vec<&str> = if text.contains(MARK) { text.lines().collect() } else { Vec::new() };
    let is_code = |line: &str| {
        !(line.trim().is_empty() || ["#", "//"].iter().any(|c| line.trim_start().starts_with(c)))
    };
    let indent = |line: &str| line.len() - line.trim_start().len();
    let waiver = |(at, line): (usize, &&str)| {
        let (before, after) = line.split_once(MARK)?;
        let code = ["#", "//"].iter().find_map(|start| before.trim_end().strip_suffix(start))?;
        let after = after.strip_prefix(char::is_whitespace)?.trim();
        let (id, reason) = after.split_once(char::is_whitespace).unwrap_or((after, ""));
        let (first, last) = if code.trim().is_empty() {
            let mut following = lines.iter().enumerate().skip(at).filter(|(_, line)| is_code(line));
            let (first, head) = following.next()?;
            let body = following.take_while(|(_, line)| indent(line) > indent(head));
            (first, body.last().map_or(first, |(last, _)| last))
        } else {
            (at, at)
        };
        let reason = reason.trim_start_matches([' ', '\t', '-', ':']).to_owned();
        Some(Waiver {
            id: id.trim_end_matches(':').to_owned(),
            reason,
            lines: first + 1..=last + 1,
        })
    };
    lines.iter().enumerate().filter_map(waiver).collect()
}
