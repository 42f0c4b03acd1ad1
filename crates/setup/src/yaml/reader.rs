//! Takes values of known shapes from the tree, noting every mistake and carrying on.

use std::collections::HashMap;

use federant_core::Diagnostic;
use federant_core::setup::{Setting, Unknown};
use federant_core::source::{Located, Span};
use federant_core::text::{did_you_mean, quoted_list};

use super::{Content, Node};

type Entry<'a> = (&'a Located<String>, &'a Node);

#[derive(Default)]
pub struct Reader {
    pub problems: Vec<Diagnostic>,
}

/// The entries of a map with fixed keys.
pub struct Fields<'a> {
    owner: &'a Span,
    entries: Vec<Entry<'a>>,
    /// A missing key is not reported if its misspelling, or the map itself, already was.
    has_mistakes: bool,
}

impl<'a> Fields<'a> {
    pub fn get(&self, key: &str) -> Option<&'a Node> {
        self.entry(key).map(|(_, node)| node)
    }

    pub fn entry(&self, key: &str) -> Option<Entry<'a>> {
        self.entries.iter().copied().find(|(name, _)| name.value == key)
    }
}

impl Reader {
    /// A map whose keys the author chooses. Nothing at all counts as an empty one.
    pub fn entries<'a>(&mut self, node: impl Into<Option<&'a Node>>) -> Vec<Entry<'a>> {
        let entries = match node.into() {
            None | Some(Node { content: Content::Null, .. }) => return Vec::new(),
            Some(Node { content: Content::Map(entries), .. }) => entries,
            Some(other) => {
                return self.expected("a map of keys and values", other).unwrap_or_default();
            }
        };
        let mut seen = HashMap::new();
        let first_of_its_name = |(key, _): &Entry<'a>| match seen.insert(&key.value, &key.span) {
            Some(first) => {
                self.error(
                    &key.span,
                    format!("`{}` already appears on line {}", key.value, first.line()),
                );
                false
            }
            None => true,
        };
        entries.iter().map(|(key, node)| (key, node)).filter(first_of_its_name).collect()
    }

    /// A map that may have only `keys`. A missing key is reported at `owner`.
    pub fn fields<'a>(&mut self, owner: &'a Span, node: &'a Node, keys: &[&str]) -> Fields<'a> {
        let before = self.problems.len();
        let entries = self.entries(node);
        for (key, _) in entries.iter().filter(|(key, _)| !keys.contains(&key.value.as_str())) {
            let help =
                did_you_mean(&key.value, keys.iter().copied()).unwrap_or_else(|| match keys {
                    [] => "there are no keys here".to_owned(),
                    _ => format!("the keys here are {}", quoted_list(keys)),
                });
            self.problems.push(
                Diagnostic::error(&key.span, format!("unknown key `{}`", key.value)).help(help),
            );
        }
        Fields { owner, entries, has_mistakes: self.problems.len() > before }
    }

    pub fn required<'a>(&mut self, fields: &Fields<'a>, key: &str) -> Option<&'a Node> {
        let node = fields.get(key);
        if node.is_none() {
            self.missing(fields, &format!("`{key}`"));
        }
        node
    }

    pub fn missing(&mut self, fields: &Fields<'_>, what: &str) {
        if !fields.has_mistakes {
            self.error(fields.owner, format!("{what} is missing"));
        }
    }

    pub fn list<'a>(&mut self, node: impl Into<Option<&'a Node>>) -> &'a [Node] {
        match node.into() {
            None | Some(Node { content: Content::Null, .. }) => &[],
            Some(Node { content: Content::List(items), .. }) => items,
            Some(other) => {
                self.expected("a list, with `- ` before each item", other).unwrap_or_default()
            }
        }
    }

    /// Any scalar, as it is spelt.
    pub fn text<'a>(&mut self, node: impl Into<Option<&'a Node>>) -> Option<Located<String>> {
        let node = node.into()?;
        match &node.content {
            Content::Scalar { text, .. } => Some(node.span.holding(text.to_string())),
            _ => self.expected("text", node),
        }
    }

    pub fn flag<'a>(&mut self, node: impl Into<Option<&'a Node>>) -> Option<Located<bool>> {
        let node = node.into()?;
        match &node.content {
            Content::Scalar { text, .. } if text.eq_ignore_ascii_case("true") => {
                Some(node.span.holding(true))
            }
            Content::Scalar { text, .. } if text.eq_ignore_ascii_case("false") => {
                Some(node.span.holding(false))
            }
            _ => self.expected("`true` or `false`", node),
        }
    }

    /// Text that becomes unknown if it is unreadable, so that the validator adds no second complaint.
    pub fn setting(&mut self, node: &Node) -> Setting<String> {
        self.text(node).map_or_else(|| Self::unreadable(&node.span), Setting::from)
    }

    pub fn required_setting(&mut self, fields: &Fields<'_>, key: &str) -> Setting<String> {
        self.required(fields, key)
            .map_or_else(|| Self::unreadable(fields.owner), |node| self.setting(node))
    }

    pub fn texts(&mut self, node: &Node) -> Setting<Vec<String>> {
        let texts =
            self.list(node).iter().filter_map(|item| Some(self.text(item)?.value)).collect();
        node.span.holding(texts).into()
    }

    pub fn unreadable<T>(span: &Span) -> Setting<T> {
        Setting {
            value: Err(Unknown::new("a value could not be read", "correct the file")),
            span: span.clone(),
        }
    }

    pub fn error(&mut self, span: &Span, message: impl Into<String>) {
        self.problems.push(Diagnostic::error(span, message));
    }

    fn expected<T>(&mut self, wanted: &str, node: &Node) -> Option<T> {
        let found = match node.content {
            Content::Null => "nothing",
            Content::Scalar { .. } => "text",
            Content::List(_) => "a list",
            Content::Map(_) => "a map",
        };
        self.error(&node.span, format!("expected {wanted}, found {found}"));
        None
    }
}
