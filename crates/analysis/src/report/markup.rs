//! HTML in which other people's text can only be text.

use std::fmt::{self, Display};

use federant_core::text::printable;

/// Whatever is formatted through this is concealed where it is sensitive, and escaped.
#[derive(Clone, Copy)]
pub(super) struct Escaper<'a>(pub(super) &'a dyn Fn(&str) -> String);

impl Escaper<'_> {
    pub(super) fn text(self, text: impl Display) -> Html {
        let text = printable(&self.0(&text.to_string()));
        let entities =
            [("&", "&amp;"), ("<", "&lt;"), (">", "&gt;"), ("\"", "&quot;"), ("'", "&#39;")];
        Html(entities.iter().fold(text, |text, (plain, entity)| text.replace(plain, entity)))
    }

    /// Text in which backticks enclose code.
    pub(super) fn prose(self, text: impl Display) -> Html {
        let Html(text) = self.text(text);
        let parts = text.split('`').enumerate().map(|(position, part)| match position % 2 {
            0 => part.to_owned(),
            _ => format!("<code>{part}</code>"),
        });
        Html(parts.collect())
    }
}

/// Only [`html!`] and an [`Escaper`] make one.
#[derive(Clone, Default)]
pub(super) struct Html(String);

/// What may be put into markup as it is.
pub(super) trait Trusted: Display {}

impl Trusted for Html {}
impl Trusted for &Html {}
impl Trusted for &'static str {}
impl Trusted for usize {}

/// Like `format!`, but takes only [`Trusted`] arguments. `concat!` keeps the template from
/// capturing any other variable.
macro_rules! html {
    ($template:literal $(, $argument:expr)* $(,)?) => {
        $crate::report::markup::Html::from_macro(format!(
            concat!($template) $(, $crate::report::markup::trusted($argument))*
        ))
    };
}
pub(super) use html;

pub(super) fn trusted(argument: impl Trusted) -> impl Display {
    argument
}

impl Html {
    pub(super) fn from_macro(markup: String) -> Self {
        Self(markup)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl FromIterator<Html> for Html {
    fn from_iter<I: IntoIterator<Item = Html>>(parts: I) -> Self {
        Self(parts.into_iter().map(|Html(part)| part).collect())
    }
}

impl Display for Html {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
