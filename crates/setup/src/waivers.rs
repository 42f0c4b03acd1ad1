//! Comments that accept a finding: `# federant:ignore ID[LIMITS] REASON`.

use std::ops::{Range, RangeInclusive};
use std::sync::Arc;

use federant_core::source::Source;
use hcl_edit::Span;
use hcl_edit::expr::Expression;
use hcl_edit::visit::Visit;

use crate::yaml::{self, Content, Node};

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
pub fn in_file(source: &Arc<Source>) -> Vec<Waiver> {
    let text = source.text();
    if !text.contains(MARK) {
        return Vec::new();
    }
    let lines: Vec<&str> = text.lines().collect();
    let mut waivers = Vec::new();
    let (quoted, mut start) = (quoted_text(source), 0);
    for (at, line) in text.split_inclusive('\n').enumerate() {
        let line_start = start;
        start += line.len();
        let Some((code, rest)) = split_comment(line) else { continue };
        if quoted.iter().any(|range| range.contains(&(line_start + code.len()))) {
            continue;
        }
        let covered = if code.trim().is_empty() { block_after(&lines, at) } else { Some((at, at)) };
        waivers.extend(covered.and_then(|(first, last)| parse(rest, first + 1..=last + 1)));
    }
    waivers
}

/// The places of the strings in a file. What looks like a comment inside one is none.
fn quoted_text(source: &Arc<Source>) -> Vec<Range<usize>> {
    fn scalars(node: &Node, found: &mut Vec<Range<usize>>) {
        match &node.content {
            Content::Scalar { text, .. } if text.contains(MARK) => found.push(node.span.range()),
            Content::List(items) => items.iter().for_each(|item| scalars(item, found)),
            Content::Map(entries) => entries.iter().for_each(|(_, value)| scalars(value, found)),
            Content::Scalar { .. } | Content::Null => {}
        }
    }
    let mut strings = Strings(Vec::new());
    if let Ok(body) = hcl_edit::parser::parse_body(source.text()) {
        strings.visit_body(&body);
    } else {
        yaml::parse_all(source).iter().flatten().for_each(|root| scalars(root, &mut strings.0));
    }
    strings.0
}

struct Strings(Vec<Range<usize>>);

impl Visit for Strings {
    fn visit_expr(&mut self, expr: &Expression) {
        match expr {
            Expression::String(_)
            | Expression::StringTemplate(_)
            | Expression::HeredocTemplate(_) => {
                self.0.extend(expr.span());
            }
            _ => hcl_edit::visit::visit_expr(self, expr),
        }
    }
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
