//! Three things that Terraform takes and `hcl-edit` refuses or is slow at: a key that is repeated in
//! an object, an object with thousands of keys, and a line break inside `{ for ... }`.
//!
//! The parser is given a copy of the text that says the same in a way that it takes. An object is
//! cut into small ones, which become the arguments of [`JOIN`], and the line breaks become spaces.

use hcl_edit::parser;
use hcl_edit::structure::Body;

/// The function that stands for one object with the items of all its arguments.
pub(super) const JOIN: &str = "federant::object";

/// The parser compares each key of an object with all those before it.
const ITEMS_PER_OBJECT: usize = 64;

/// Parsing takes about fifty times a file's size in memory.
const MAX_BYTES: usize = 32 << 20;

/// For each stretch that was added to the copy: where it starts there, and in the original.
#[derive(Default)]
pub(super) struct Added(Vec<Stretch>);

struct Stretch {
    start: usize,
    length: usize,
    original: usize,
}

impl Added {
    /// The place in the original text.
    pub(super) fn undo(&self, offset: usize) -> usize {
        match self.0.get(..self.0.partition_point(|added| added.start <= offset)) {
            Some([.., last]) => last.original + offset.saturating_sub(last.start + last.length),
            _ => offset,
        }
    }
}

/// A failure is a place in the original text, and a message.
pub(super) fn parse(text: &str) -> Result<(Body, Added), (usize, String)> {
    if text.len() > MAX_BYTES {
        return Err((0, "the file is larger than 32 MiB".to_owned()));
    }
    let attempt = |items_per_object| {
        let (copy, added) = mended(text, items_per_object);
        match parser::parse_body(&copy) {
            Ok(body) => Ok((body, added)),
            Err(error) => Err((added.undo(error.location().offset()), error.message().to_owned())),
        }
    };
    // No key is repeated in an object of one item. Any other mistake stops both at the same place.
    attempt(ITEMS_PER_OBJECT).or_else(|first| {
        attempt(1).map_err(|second| if second.0 > first.0 { second } else { first })
    })
}

/// What a place in the text is inside of.
enum Inside<'t> {
    Block {
        is_in_attribute: bool,
    },
    Object {
        start: usize,
        items: usize,
        awaits_item: bool,
    },
    ObjectFor,
    /// Parentheses, square brackets or an interpolation.
    Brackets,
    Quotes,
    Heredoc {
        delimiter: &'t str,
    },
}

struct Scanner<'t> {
    text: &'t str,
    items_per_object: usize,
    /// Outermost first.
    open: Vec<Inside<'t>>,
    /// The text with some line breaks and comments blanked.
    copy: Vec<u8>,
    additions: Vec<(usize, &'static str)>,
}

fn mended(text: &str, items_per_object: usize) -> (String, Added) {
    let open = vec![Inside::Block { is_in_attribute: false }];
    let mut scanner =
        Scanner { text, items_per_object, open, copy: text.into(), additions: Vec::new() };
    let mut at = 0;
    while let Some(rest) = text.get(at..).filter(|rest| !rest.is_empty()) {
        let length = match scanner.open.last() {
            Some(Inside::Quotes | Inside::Heredoc { .. }) => scanner.template(at, rest),
            _ => scanner.code(at, rest),
        };
        at = text.ceil_char_boundary(at + length);
    }
    scanner.additions.sort_by_key(|(at, _)| *at);
    let (mut copy, mut added, mut done) = (Vec::new(), Added::default(), 0);
    for (original, addition) in scanner.additions {
        copy.extend(scanner.copy.get(done..original).unwrap_or_default());
        added.0.push(Stretch { start: copy.len(), length: addition.len(), original });
        copy.extend(addition.as_bytes());
        done = original;
    }
    copy.extend(scanner.copy.get(done..).unwrap_or_default());
    (String::from_utf8(copy).unwrap_or_else(|_| text.to_owned()), added)
}

impl<'t> Scanner<'t> {
    /// This and [`Self::code`] take the start of `rest`, and say how many bytes they took.
    fn template(&mut self, at: usize, rest: &str) -> usize {
        let starts_line = || self.text.get(..at).is_some_and(|before| before.ends_with('\n'));
        match (self.open.last(), rest.as_bytes()) {
            (Some(Inside::Heredoc { delimiter }), _)
                if starts_line() && line(rest).trim() == *delimiter =>
            {
                self.open.pop();
                // The line break after it must stay, even inside a `for`.
                line(rest).len() + usize::from(matches!(self.open.last(), Some(Inside::ObjectFor)))
            }
            (_, [b'$', b'$', b'{', ..] | [b'%', b'%', b'{', ..]) => 3,
            (_, [b'$' | b'%', b'{', ..]) => {
                self.open.push(Inside::Brackets);
                2
            }
            (Some(Inside::Quotes), [b'\\', ..]) => 2,
            (Some(Inside::Quotes), [b'"', ..]) => {
                self.open.pop();
                1
            }
            _ => 1,
        }
    }

    fn code(&mut self, at: usize, rest: &'t str) -> usize {
        if let Some(length) = space(rest) {
            match self.open.last_mut() {
                Some(Inside::ObjectFor) => {
                    self.copy.get_mut(at..at + length).unwrap_or_default().fill(b' ');
                }
                Some(Inside::Block { is_in_attribute }) => {
                    *is_in_attribute &= !rest.starts_with('\n')
                }
                Some(Inside::Object { awaits_item, .. }) => *awaits_item |= rest.starts_with('\n'),
                _ => {}
            }
            return length;
        }
        if let Some(Inside::Object { items, awaits_item, .. }) = self.open.last_mut() {
            if *awaits_item && !rest.starts_with('}') {
                let is_full = *items > 0 && *items % self.items_per_object == 0;
                self.additions.extend(is_full.then_some((at, "},{")));
                *items += 1;
            }
            *awaits_item = rest.starts_with(',');
        }
        match (rest.as_bytes(), self.open.last_mut()) {
            ([b'=', ..], Some(Inside::Block { is_in_attribute })) => *is_in_attribute = true,
            ([b'{', ..], Some(Inside::Block { is_in_attribute: false })) => {
                self.open.push(Inside::Block { is_in_attribute: false });
            }
            ([b'{', ..], _) if starts_for(rest) => self.open.push(Inside::ObjectFor),
            ([b'{', ..], _) => {
                self.open.push(Inside::Object { start: at, items: 0, awaits_item: true })
            }
            ([b'(' | b'[', ..], _) => self.open.push(Inside::Brackets),
            ([b'"', ..], _) => self.open.push(Inside::Quotes),
            ([b'<', b'<', ..], _) => {
                let delimiter = line(rest).trim_start_matches(['<', '-']).trim();
                self.open.push(Inside::Heredoc { delimiter });
                return line(rest).len();
            }
            ([b'}' | b')' | b']', ..], _) => {
                if let Some(Inside::Object { start, items, .. }) = self.open.pop()
                    && items > self.items_per_object
                {
                    self.additions.extend([
                        (start, " "),
                        (start, JOIN),
                        (start, "("),
                        (at + 1, ")"),
                    ]);
                }
            }
            _ => {}
        }
        1
    }
}

fn line(text: &str) -> &str {
    text.split('\n').next().unwrap_or_default()
}

/// The length of the blank or the comment that `text` starts with.
fn space(text: &str) -> Option<usize> {
    match text.as_bytes() {
        [b' ' | b'\t' | b'\r' | b'\n', ..] => Some(1),
        [b'#', ..] | [b'/', b'/', ..] => Some(line(text).len()),
        [b'/', b'*', ..] => Some(text.get(2..)?.find("*/").map_or(text.len(), |end| end + 4)),
        _ => None,
    }
}

fn starts_for(braces: &str) -> bool {
    let mut rest = braces.get(1..).unwrap_or_default();
    while let Some(length) = space(rest) {
        rest = rest.get(length..).unwrap_or_default();
    }
    rest.strip_prefix("for").and_then(space).is_some()
}
