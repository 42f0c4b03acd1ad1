//! Carries a change to a value back to the string that the value was written as.
//!
//! White space is passed over on both sides, since heredocs and YAML's blocks indent and fold it.

use std::ops::Range;

use federant_core::source::Span;

use super::{Replacement, Syntax, Unwritable};

/// New text for some bytes of a value.
pub struct Hunk {
    pub range: Range<usize>,
    pub text: String,
}

/// Makes `hunks`, which are changes to `value`, in the string at `span`. Its interpolations stay.
pub fn rewrite(span: &Span, value: &str, hunks: &[Hunk]) -> Result<Vec<Replacement>, Unwritable> {
    let literal = Literal::read(span)?;
    let places = literal.places(value).ok_or(Unwritable::Computed)?;
    let replacement = |hunk: &Hunk| {
        let span = span.source().span(literal.range_of(&hunk.range, &places)?);
        Some(Replacement { span, text: literal.quoting.escape(&hunk.text) })
    };
    hunks.iter().map(replacement).collect::<Option<_>>().ok_or(Unwritable::Computed)
}

/// Writes `start` and an interpolation of `reference` for all that stands before `kept` in the
/// string at `span`.
pub fn with_reference(
    span: &Span,
    start: &str,
    reference: &str,
    kept: &str,
) -> Option<Replacement> {
    let literal = Literal::read(span).ok().filter(|_| Syntax::of(span) != Syntax::Yaml)?;
    let kept = Vec::from_iter(kept.chars());
    let end = literal.runs.iter().find_map(|run| Some(run.get(find(run, &kept)?)?.1.start))?;
    let span = span.source().span(literal.content.start..end);
    Some(Replacement { span, text: format!("{start}${{{reference}}}") })
}

/// A character, and the bytes of the file that spell it.
type Spelt = (char, Range<usize>);

/// For each character of a value, its offset there, and its run and spelling if it is literal.
type Places = Vec<(usize, Option<(usize, Range<usize>)>)>;

struct Literal {
    quoting: Quoting,
    /// Its place in the file, without the quotes.
    content: Range<usize>,
    /// The text before, between and after the interpolations.
    runs: Vec<Vec<Spelt>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Quoting {
    Double,
    Single,
    None,
}

impl Quoting {
    fn escape(self, text: &str) -> String {
        match self {
            Self::Double => text.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n"),
            Self::Single => text.replace('\'', "''"),
            Self::None => text.to_owned(),
        }
    }
}

impl Literal {
    fn read(span: &Span) -> Result<Self, Unwritable> {
        let written = span.text().ok_or(Unwritable::NotSource)?;
        let is_yaml = Syntax::of(span) == Syntax::Yaml;
        let (quoting, opening, inside) =
            unquoted(written.trim_end(), is_yaml).ok_or(Unwritable::Computed)?;
        let start = span.range().start + opening + inside.len() - inside.trim_start().len();
        let inside = inside.trim();

        let (mut runs, mut run, mut depth) = (Vec::new(), Vec::new(), 0_usize);
        let mut characters = inside.char_indices().peekable();
        while let Some((at, first)) = characters.next() {
            let mut skip = |next: char| characters.next_if(|(_, it)| *it == next).is_some();
            let character = match first {
                _ if depth > 0 => {
                    depth = depth + usize::from(first == '{') - usize::from(first == '}');
                    continue;
                }
                '$' | '%' if !is_yaml && skip('{') => {
                    depth = 1;
                    runs.push(std::mem::take(&mut run));
                    continue;
                }
                '\'' if quoting == Quoting::Single && skip('\'') => '\'',
                '\\' if quoting == Quoting::Double => match characters.next() {
                    Some((_, 'n' | 'r' | 't')) | None => continue,
                    Some((_, escaped)) => escaped,
                },
                _ => first,
            };
            let end = characters.peek().map_or(inside.len(), |(next, _)| *next);
            run.extend(
                (!character.is_whitespace()).then_some((character, start + at..start + end)),
            );
        }
        runs.push(run);
        Ok(Self { quoting, content: start..start + inside.len(), runs })
    }

    /// `None` if `value` cannot have come from this string.
    fn places(&self, value: &str) -> Option<Places> {
        let value = Vec::from_iter(value.char_indices().filter(|(_, it)| !it.is_whitespace()));
        let characters = Vec::from_iter(value.iter().map(|(_, character)| *character));
        let mut places: Places = value.iter().map(|(at, _)| (*at, None)).collect();
        let mut next = 0;
        for (number, run) in self.runs.iter().enumerate() {
            let last_start = characters.len().checked_sub(run.len())?;
            let is_last = number + 1 == self.runs.len();
            let start = (next..=last_start).find(|&start| {
                (number > 0 || start == 0)
                    && (!is_last || start == last_start)
                    && run.iter().zip(characters.iter().skip(start)).all(|(a, b)| a.0 == *b)
            })?;
            for (place, (_, spelling)) in places.iter_mut().skip(start).zip(run) {
                place.1 = Some((number, spelling.clone()));
            }
            next = start + run.len();
        }
        Some(places)
    }

    /// The bytes of the file for some bytes of the value.
    fn range_of(&self, range: &Range<usize>, places: &Places) -> Option<Range<usize>> {
        let [first, end] =
            [range.start, range.end].map(|limit| places.partition_point(|(at, _)| *at < limit));
        let place = |index: usize| places.get(index)?.1.clone();
        if first < end {
            let ((run, first), (last_run, last)) = (place(first)?, place(end - 1)?);
            return (run == last_run).then_some(first.start..last.end);
        }
        let touches_next = places.get(first).is_some_and(|(at, _)| *at == range.end);
        let at = match first {
            0 => self.content.start,
            _ if first == places.len() => self.content.end,
            _ if touches_next && let Some((_, next)) = place(first) => next.start,
            _ => place(first - 1)?.1.end,
        };
        Some(at..at)
    }
}

/// How a string is quoted, the length of what opens it, and what is inside.
fn unquoted(written: &str, is_yaml: bool) -> Option<(Quoting, usize, &str)> {
    let between = |quote: char| written.strip_prefix(quote)?.strip_suffix(quote);
    let below_header = || written.split_once('\n').map(|(header, rest)| (header.len() + 1, rest));
    match written.chars().next()? {
        '"' => Some((Quoting::Double, 1, between('"')?)),
        '\'' if is_yaml => Some((Quoting::Single, 1, between('\'')?)),
        '|' | '>' if is_yaml => below_header().map(|(header, rest)| (Quoting::None, header, rest)),
        _ if is_yaml => Some((Quoting::None, 0, written)),
        '<' => {
            let (header, rest) = below_header()?;
            Some((Quoting::None, header, rest.rsplit_once('\n')?.0))
        }
        _ => None,
    }
}

fn find(run: &[Spelt], text: &[char]) -> Option<usize> {
    run.windows(text.len().max(1)).position(|it| it.iter().map(|(character, _)| character).eq(text))
}
