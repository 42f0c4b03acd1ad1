//! Where a value was written.

use std::fmt;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

/// One input: a file, or a variable of the environment.
pub struct Source {
    name: String,
    text: String,
    quotable: bool,
    line_starts: OnceLock<Vec<usize>>,
}

impl Source {
    /// An input whose lines may be shown in messages.
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Arc<Self> {
        Self::build(name.into(), text.into(), true)
    }

    /// An input that may hold secrets, such as a state file. Messages give positions only.
    pub fn confidential(name: impl Into<String>, text: impl Into<String>) -> Arc<Self> {
        Self::build(name.into(), text.into(), false)
    }

    fn build(name: String, text: String, quotable: bool) -> Arc<Self> {
        Arc::new(Self { name, text, quotable, line_starts: OnceLock::new() })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// The whole text, for parsers. Whatever prints goes through [`Span::excerpt`].
    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn span(self: &Arc<Self>, range: Range<usize>) -> Span {
        let start = self.text.floor_char_boundary(range.start);
        let end = self.text.ceil_char_boundary(range.end.max(start));
        Span { source: Arc::clone(self), range: start..end, quotable: self.quotable }
    }

    /// The number, from 1, and the first byte of the line that holds `offset`.
    fn line_at(&self, offset: usize) -> (usize, usize) {
        let starts = self.line_starts.get_or_init(|| {
            let later = self.text.match_indices('\n').map(|(at, _)| at + 1);
            std::iter::once(0).chain(later).collect()
        });
        let number = starts.partition_point(|start| *start <= offset);
        (number, starts.get(number.saturating_sub(1)).copied().unwrap_or_default())
    }
}

/// A stretch of one [`Source`]. It prints as `name:line:column`.
#[derive(Clone)]
pub struct Span {
    source: Arc<Source>,
    range: Range<usize>,
    quotable: bool,
}

/// The whole lines around a [`Span`].
pub struct Excerpt<'a> {
    pub lines: &'a str,
    pub first_line: usize,
    /// The span's place in `lines`.
    pub highlight: Range<usize>,
}

impl Span {
    /// A place that has a name and no text, such as a whole folder.
    pub fn named(name: impl Into<String>) -> Self {
        Source::confidential(name, "").span(0..0)
    }

    pub fn file(&self) -> &str {
        &self.source.name
    }

    pub fn source(&self) -> &Arc<Source> {
        &self.source
    }

    pub fn range(&self) -> Range<usize> {
        self.range.clone()
    }

    /// What is written there, unless messages must not show it.
    pub fn text(&self) -> Option<&str> {
        self.quotable.then(|| self.slice(self.range()))
    }

    pub fn encloses(&self, other: &Self) -> bool {
        self.range.start <= other.range.start
            && other.range.end <= self.range.end
            && self.file() == other.file()
    }

    pub fn line(&self) -> usize {
        self.source.line_at(self.range.start).0
    }

    pub fn column(&self) -> usize {
        let (_, line_start) = self.source.line_at(self.range.start);
        self.slice(line_start..self.range.start).chars().count() + 1
    }

    /// The lines to show, unless the source is confidential.
    pub fn excerpt(&self) -> Option<Excerpt<'_>> {
        let (first_line, start) = self.source.line_at(self.range.start);
        let end = self.range.start + self.slice(self.range()).trim_end().len();
        let rest_of_line =
            self.slice(end..self.source.text.len()).lines().next().unwrap_or_default();
        self.quotable.then(|| Excerpt {
            lines: self.slice(start..end + rest_of_line.len()),
            first_line,
            highlight: self.range.start - start..end - start,
        })
    }

    /// The place of `text` inside this span. Escapes and templates can hide it.
    pub fn find(&self, text: &str) -> Option<Span> {
        let start = self.range.start + self.slice(self.range()).find(text)?;
        Some(Span { range: start..start + text.len(), ..self.clone() })
    }

    /// The place of `value[part]`, given that this span is where `value` was written.
    pub fn narrow(&self, value: &str, part: Range<usize>) -> Span {
        let written = self.slice(self.range());
        let found = value.get(part.clone()).filter(|text| !text.is_empty()).and_then(|text| {
            // The same text may stand earlier in the value, so take the same occurrence.
            let earlier = value.match_indices(text).take_while(|(at, _)| *at < part.start).count();
            written.match_indices(text).nth(earlier)
        });
        match found {
            Some((at, text)) => {
                let start = self.range.start + at;
                Span { range: start..start + text.len(), ..self.clone() }
            }
            None => self.clone(),
        }
    }

    /// The same place, for text that messages must not show.
    #[must_use]
    pub fn position(&self) -> Span {
        Span { quotable: false, ..self.clone() }
    }

    pub fn holding<T>(&self, value: T) -> Located<T> {
        Located { value, span: self.clone() }
    }

    fn slice(&self, range: Range<usize>) -> &str {
        self.source.text.get(range).unwrap_or_default()
    }
}

impl PartialEq for Span {
    fn eq(&self, other: &Self) -> bool {
        self.range == other.range && self.file() == other.file()
    }
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.file(), self.line(), self.column())
    }
}

impl fmt::Debug for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// A value and where it was written.
#[derive(Clone, Debug)]
pub struct Located<T> {
    pub value: T,
    pub span: Span,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn positions_count_lines_and_characters() {
        let source = Source::new("a.yaml", "one\r\né: two\r\nthree");
        let span = source.span(0..100).find("two").unwrap();
        assert_eq!(span.to_string(), "a.yaml:2:4");
        let excerpt = span.excerpt().unwrap();
        assert_eq!((excerpt.lines, excerpt.first_line, excerpt.highlight), ("é: two", 2, 4..7));
    }

    #[test]
    fn a_confidential_source_is_never_quoted() {
        let span = Source::confidential("state.json", "secret").span(0..6);
        assert!(span.excerpt().is_none());
        assert_eq!(format!("{span:?}"), "state.json:1:1");
    }

    #[test]
    fn narrowing_picks_the_same_occurrence() {
        let span = Source::new("a", "k: \"x.id == 1 && id == 2\"").span(3..25);
        assert_eq!(span.narrow("x.id == 1 && id == 2", 13..15).range(), 17..19);
        assert_eq!(span.narrow("built elsewhere", 0..5).range(), 3..25);
    }
}
