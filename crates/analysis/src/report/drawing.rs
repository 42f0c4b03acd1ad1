//! The shapes of which the report and the live page are both made.

use federant_core::diagnostic::Severity;
use maud::{Markup, Render, html};

/// What a colour says. The gravest comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tone {
    Bad,
    Warning,
    Note,
    Good,
    Plain,
}

impl Tone {
    pub fn class(self) -> &'static str {
        match self {
            Self::Bad => "bad",
            Self::Warning => "warn",
            Self::Note => "note",
            Self::Good => "good",
            Self::Plain => "plain",
        }
    }
}

impl From<Severity> for Tone {
    fn from(severity: Severity) -> Self {
        match severity {
            Severity::Error => Self::Bad,
            Severity::Warning => Self::Warning,
            Severity::Note => Self::Note,
        }
    }
}

pub fn badge(tone: Tone, words: impl Render) -> Markup {
    html! { span class={ "badge " (tone.class()) } { (words) } " " }
}

/// One box of a route. A list with the class `chain` joins its boxes with arrows.
pub fn node(tone: Tone, caption: impl Render, content: impl Render) -> Markup {
    html! { li class={ "node " (tone.class()) } { small { (caption) } " " (content) } " " }
}

/// One pair of a `dl`.
pub fn fact(name: impl Render, value: impl Render) -> Markup {
    html! { dt { (name) } " " dd { (value) } " " }
}

/// A row with a link of its own, which opens to show its whole answer.
#[derive(Default)]
pub struct Entry<'a> {
    pub id: &'a str,
    /// Whether it stays when only what needs attention is shown.
    pub needs_attention: bool,
    /// For a caller that stands for many, their names. A final `*` stands for any text.
    pub includes: &'a [String],
    pub title: Markup,
    pub summary: Markup,
    pub badges: Markup,
    /// What is shown even while it is folded.
    pub danger: Markup,
    pub body: Markup,
    /// Whether a browser that runs script leaves the body as text until it is needed.
    pub is_deferred: bool,
}

impl Render for Entry<'_> {
    fn render(&self) -> Markup {
        let includes = (!self.includes.is_empty()).then(|| self.includes.join("\n"));
        html! {
            article.entry.attention[self.needs_attention] id=(self.id) data-includes=[includes] {
                header {
                    h3 { a href={ "#" (self.id) } { (self.title) } } " "
                    p { (self.summary) } " "
                    p.badges { (self.badges) }
                }
                (self.danger)
                @if self.is_deferred { noscript { div.body { (self.body) } } }
                @else { div.body { (self.body) } }
            }
            "\n"
        }
    }
}

/// The first few items with commas between them, and how many follow.
pub(super) fn first_few(items: impl ExactSizeIterator<Item = Markup>, shown: usize) -> Markup {
    let rest = items.len().saturating_sub(shown);
    html! {
        @for (at, item) in items.take(shown).enumerate() { @if at > 0 { ", " } (item) }
        @if rest > 0 { " and " (rest) " more" }
    }
}
