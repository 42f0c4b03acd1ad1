//! Two things that Terraform takes and `hcl-edit` refuses: a key that is repeated in an object, and
//! a line break in the middle of an expression inside `{ for ... }`.
//!
//! Where the parser stops at one, it is given a copy of the text that says the same in a way that it
//! takes.

use std::ops::Range;

use hcl_edit::Span as _;
use hcl_edit::expr::{Expression, ForExpr};
use hcl_edit::parser::{self, Error};
use hcl_edit::structure::Body;
use hcl_edit::visit::{Visit, visit_for_expr};

/// Each mend means parsing again, so a large file gets few.
const MAX_PARSED_BYTES: usize = 16 << 20;
const MAX_MENDS: usize = 500;

const OPERATORS: [char; 13] = ['?', ':', '&', '|', '=', '!', '<', '>', '+', '-', '*', '%', '.'];

/// The places in the copy of the characters that were added, in order.
#[derive(Default)]
pub(super) struct Added(Vec<usize>);

impl Added {
    /// The place in the original text.
    pub(super) fn undo(&self, offset: usize) -> usize {
        offset - self.0.partition_point(|added| *added < offset)
    }

    fn insert(&mut self, text: &mut String, at: usize, character: char) {
        text.insert(at, character);
        self.0.iter_mut().filter(|added| **added >= at).for_each(|added| *added += 1);
        self.0.insert(self.0.partition_point(|added| *added < at), at);
    }
}

/// A failure is a place in the original text, and a message.
pub(super) fn parse(original: &str) -> Result<(Body, Added), (usize, String)> {
    let mut error = match parser::parse_body(original) {
        Ok(body) => return Ok((body, Added::default())),
        Err(error) => error,
    };
    let (mut text, mut added) = (original.to_owned(), Added::default());
    let failure = |error: &Error, added: &Added| {
        (added.undo(error.location().offset()), error.message().to_owned())
    };
    // The failures that were mended by joining lines, which is right only inside a `for`.
    let mut joined = Vec::new();
    for _ in 0..(MAX_PARSED_BYTES / original.len().max(1)).clamp(2, MAX_MENDS) {
        let at = error.location().offset();
        let mended = if error.message().contains("redefined object key") {
            respell(&mut text, at, &mut added)
        } else {
            join_lines(&mut text, at).map(|()| joined.push(failure(&error, &added)))
        };
        if mended.is_none() {
            break;
        }
        match parser::parse_body(&text) {
            Ok(body) => {
                let mut loops = Loops(Vec::new());
                loops.visit_body(&body);
                let is_inside = |at: usize| {
                    loops
                        .0
                        .iter()
                        .any(|it| (added.undo(it.start)..added.undo(it.end)).contains(&at))
                };
                return joined
                    .into_iter()
                    .find(|(at, _)| !is_inside(*at))
                    .map_or(Ok((body, added)), Err);
            }
            Err(next)
                if joined
                    .last()
                    .is_some_and(|(last, _)| added.undo(next.location().offset()) <= *last) =>
            {
                return Err(joined.pop().unwrap_or_default());
            }
            Err(next) => error = next,
        }
    }
    Err(failure(&error, &added))
}

/// Writes the key at `at` in a new way: `a`, then `"a"`, `("a")`, `(("a"))`.
fn respell(text: &mut String, at: usize, added: &mut Added) -> Option<()> {
    let line = text.get(at..)?.lines().next()?;
    let mut keys = line.match_indices(['=', ':']).take(16).filter_map(|(end, _)| line.get(..end));
    let (length, key) = keys
        .find_map(|key| Some((key.trim_end().len(), parser::parse_expr(key.trim_end()).ok()?)))?;
    let [open, close] =
        if matches!(key, Expression::Variable(_)) { ['"', '"'] } else { ['(', ')'] };
    added.insert(text, at + length, close);
    added.insert(text, at, open);
    Some(())
}

/// Blanks the line breaks and comments around `at`, if an operator stands on either side of them.
fn join_lines(text: &mut String, at: usize) -> Option<()> {
    let (mut before, mut after) = text.split_at_checked(at)?;
    loop {
        before = before.trim_end();
        let line = before.rsplit('\n').next()?;
        let outside_quotes =
            |at: &usize| line.get(..*at).is_some_and(|code| code.matches('"').count() % 2 == 0);
        let starts = line.match_indices('#').chain(line.match_indices("//")).map(|(at, _)| at);
        let Some(comment) = starts.take(64).filter(outside_quotes).min() else { break };
        before = before.get(..before.len() - line.len() + comment)?;
    }
    loop {
        after = after.trim_start();
        if !after.starts_with('#') && !after.starts_with("//") {
            break;
        }
        after = after.split_once('\n')?.1;
    }
    let gap = before.len()..text.len() - after.len();
    let assigns = before.strip_suffix('=').is_some_and(|rest| !rest.ends_with(OPERATORS));
    let continues = (before.ends_with(OPERATORS) && !assigns) || after.starts_with(OPERATORS);
    (continues && text.get(gap.clone())?.contains('\n'))
        .then(|| text.replace_range(gap.clone(), &" ".repeat(gap.len())))
}

struct Loops(Vec<Range<usize>>);

impl Visit for Loops {
    fn visit_for_expr(&mut self, node: &ForExpr) {
        self.0.extend(node.span());
        visit_for_expr(self, node);
    }
}
