//! Comments that accept a finding: `# federant:ignore ID[LIMITS] REASON`.

use std::ops::RangeInclusive;

use federant_core::source::Source;

pub const MARK: &str = "federant:ignore";

#[derive(Debug, PartialEq, Eq)]
pub struct Waiver {
    pub id: String,
    /// Whether its brackets say `error`.
    pub covers_error: bool,
    /// The rest of what its brackets list.
    pub targets: Vec<String>,
    pub reason: String,
    /// Counted from 1.
    pub lines: RangeInclusive<usize>,
}

/// A comment covers the line that it ends. On a line of its own, it covers the next line and all
/// that is indented under that.
pub fn in_file(source: &Source) -> Vec<Waiver> {
    let text = source.text();
    if !text.contains(MARK) {
        return Vec::new();
    }
    let lines: Vec<&str> = text.lines().collect();
    let mut waivers = Vec::new();
    for (at, line) in lines.iter().enumerate() {
        let Some((code, rest)) = split_comment(line) else { continue };
        let covered = if code.trim().is_empty() { block_after(&lines, at) } else { Some((at, at)) };
        waivers.extend(covered.and_then(|(first, last)| parse(rest, first + 1..=last + 1)));
    }
    waivers
}

/// The code before a comment that starts with the mark, and the text after the mark.
fn split_comment(line: &str) -> Option<(&str, &str)> {
    let (before, after) = line.split_once(MARK)?;
    let code = ["#", "//"].iter().find_map(|start| before.trim_end().strip_suffix(start))?;
    Some((code, after.strip_prefix(char::is_whitespace)?.trim()))
}

/// The first and the last position of the block that follows the line `at`.
fn block_after(lines: &[&str], at: usize) -> Option<(usize, usize)> {
    let is_code = |line: &str| {
        !line.trim().is_empty() && !["#", "//"].iter().any(|it| line.trim_start().starts_with(it))
    };
    let indent = |line: &str| line.len() - line.trim_start().len();
    let mut following = lines.iter().enumerate().skip(at).filter(|(_, line)| is_code(line));
    let (first, head) = following.next()?;
    let body = following.take_while(|(_, line)| indent(line) > indent(head));
    Some((first, body.last().map_or(first, |(last, _)| last)))
}

fn parse(text: &str, lines: RangeInclusive<usize>) -> Option<Waiver> {
    let (id, rest) = text.split_at(text.find(['[', ':', ' ', '\t']).unwrap_or(text.len()));
    let (limits, reason) = match rest.strip_prefix('[') {
        Some(rest) => rest.split_once(']')?,
        None => ("", rest),
    };
    let limits = || limits.split(',').map(str::trim).filter(|limit| !limit.is_empty());
    Some(Waiver {
        id: id.to_owned(),
        covers_error: limits().any(|limit| limit == "error"),
        targets: limits().filter(|limit| *limit != "error").map(str::to_owned).collect(),
        reason: reason.trim_start_matches([' ', '\t', '-', ':']).to_owned(),
        lines,
    })
}
