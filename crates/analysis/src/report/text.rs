//! Other people's text in a page: without sensitive values, and otherwise exactly as it is.

use std::sync::LazyLock;

use federant_core::Model;
use federant_core::setup::Setting;
use federant_core::source::Span;
use maud::{Markup, Render, html};
use regex::Regex;

use crate::Redactor;

/// Every text from a set-up or a token enters a page through this.
#[derive(Clone, Copy)]
pub struct Text<'a> {
    redactor: &'a Redactor,
    keeps_backticks: bool,
}

impl<'a> Text<'a> {
    pub fn new(redactor: &'a Redactor) -> Self {
        Self { redactor, keeps_backticks: false }
    }

    /// For sentences that may quote `value`. If it has a backtick, nothing tells theirs from its
    /// own, so all are shown.
    #[must_use]
    pub fn quoting(self, value: &str) -> Self {
        Self { keeps_backticks: self.keeps_backticks || value.contains('`'), ..self }
    }

    /// Like [`Self::quoting`], for the members, conditions and jobs of a set-up.
    #[must_use]
    pub fn about(self, model: &Model) -> Self {
        let of_grants = (model.grants().iter())
            .flat_map(|grant| [Some(&grant.member), grant.terms.condition.as_ref()]);
        let of_providers =
            model.providers().map(|provider| provider.written()?.attribute_condition.as_ref());
        let settings = of_grants.chain(of_providers).flatten().filter_map(Setting::known);
        let refs = model.setup().jobs.iter().filter_map(|job| job.git_ref.as_ref());
        settings.chain(refs).fold(self, |text, value| text.quoting(value))
    }

    /// A name, in the type of the text around it.
    pub fn name(self, name: &str) -> Markup {
        html! { bdi { (Visible(&self.concealed(name))) } }
    }

    /// An email, of which the part before the `@` stands out, or else any name.
    pub fn address(self, name: &str) -> Markup {
        let name = self.concealed(name);
        let (own, domain) = name.split_at(name.find('@').unwrap_or(name.len()));
        html! { b { (Visible(own)) } @if !domain.is_empty() { wbr; (Visible(domain)) } }
    }

    pub fn value(self, value: &str) -> Markup {
        html! { code { (Visible(&self.concealed(value))) } }
    }

    /// A value whose line breaks are only layout, such as an expression.
    pub fn lines(self, value: &str) -> Markup {
        let value = self.concealed(value);
        html! { code { @for (at, line) in value.trim_end().lines().enumerate() {
            @if at > 0 { "\n" }
            (Visible(line))
        } } }
    }

    /// Sentences of ours, in which values stand between backticks.
    pub fn prose(self, sentences: &str) -> Markup {
        let sentences = self.redactor.prose(sentences);
        let parts = Vec::from_iter(sentences.split('`'));
        if self.keeps_backticks || !are_quotes(&parts) {
            return Visible(&sentences).render();
        }
        html! { @for (at, part) in parts.iter().enumerate() {
            @if at % 2 == 1 { code { (Visible(part)) } } @else { (Visible(part)) }
        } }
    }

    pub fn place(self, span: &Span) -> Markup {
        html! { span.place { (Visible(span.file())) ":" (span.line()) } }
    }

    /// For an attribute, which the template escapes.
    pub fn concealed(self, value: &str) -> String {
        self.redactor.value(value)
    }
}

/// Whether every second part reads as a quoted value: it is not empty, and no word runs into it.
fn are_quotes(parts: &[&str]) -> bool {
    let stands_apart = |around: &[&str]| match around {
        [before, value, after] => {
            !before.ends_with(char::is_alphanumeric)
                && !value.is_empty()
                && !after.starts_with(char::is_alphanumeric)
        }
        _ => false,
    };
    parts.len() % 2 == 1 && parts.windows(3).step_by(2).all(stands_apart)
}

/// Spells out each character that would not be seen, or would move those around it.
struct Visible<'a>(&'a str);

impl Render for Visible<'_> {
    fn render_to(&self, page: &mut String) {
        #[expect(clippy::expect_used, reason = "a constant pattern")]
        static UNSEEN: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"[\p{Other}\p{Separator}\p{Default_Ignorable_Code_Point}--\x20]")
                .expect("valid pattern")
        });
        if self.0.bytes().all(|byte| matches!(byte, b' '..=b'~')) {
            return self.0.render_to(page);
        }
        let mut unseen = UNSEEN.find_iter(self.0);
        for part in UNSEEN.split(self.0) {
            part.render_to(page);
            if let Some(found) = unseen.next() {
                html! { mark { (found.as_str().escape_default()) } }.render_to(page);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn backticks_become_code_only_where_they_surely_quote() {
        let redactor = Redactor::default();
        let text = Text::new(&redactor);
        assert_eq!(text.prose("is `<a>`.").0, "is <code>&lt;a&gt;</code>.");
        for sentence in ["is `fix`x`y`", "is `a`b`", "is ``"] {
            assert_eq!(text.prose(sentence).0, sentence);
        }
        assert_eq!(text.quoting("a`, `b").prose("is `a`, `b`").0, "is `a`, `b`");
    }

    #[test]
    fn what_cannot_be_seen_is_spelled_out() {
        assert_eq!(
            Visible("é \u{202e}日\u{200b}\u{a0}\n").render().0,
            r"é <mark>\u{202e}</mark>日<mark>\u{200b}</mark><mark>\u{a0}</mark><mark>\n</mark>"
        );
    }
}
