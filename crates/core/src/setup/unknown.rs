//! Values that a reader may have been unable to work out.

use std::fmt;
use std::sync::Arc;

use crate::source::{Located, Span};

/// A value that a reader may have been unable to work out.
#[derive(Clone, Debug)]
pub struct Setting<T> {
    pub value: Result<T, Arc<Unknown>>,
    pub span: Span,
}

impl<T> Setting<T> {
    pub fn known(&self) -> Option<&T> {
        self.value.as_ref().ok()
    }

    /// The value, or why it is unknown and where it was needed.
    pub fn get(&self) -> Result<&T, UnknownValue> {
        self.value.as_ref().map_err(|unknown| self.span.holding(Arc::clone(unknown)))
    }
}

impl Setting<String> {
    /// The text, or as much of it as is known.
    pub fn shown(&self) -> String {
        match &self.value {
            Ok(text) => text.clone(),
            Err(unknown) if unknown.fragments.concat().is_empty() => "(unknown)".to_owned(),
            Err(unknown) => unknown.fragments.join("(unknown)"),
        }
    }
}

impl<T> From<Located<T>> for Setting<T> {
    fn from(Located { value, span }: Located<T>) -> Self {
        Self { value: Ok(value), span }
    }
}

/// An [`Unknown`] at the place that needs it.
pub type UnknownValue = Located<Arc<Unknown>>;

/// Two that are equal, even in different set-ups, will turn out to be the same value.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Unknown {
    /// A clause such as "`var.owner` has no value".
    pub cause: String,
    /// What to supply, as an instruction: "pass `--var owner=VALUE`".
    pub remedy: String,
    /// For a string that is partly known, the known text before, between and after its holes.
    /// Otherwise empty.
    pub fragments: Vec<String>,
    /// A digest of how the value is computed, which tells `lower(var.a)` from `upper(var.a)`.
    pub derivation: [u8; 32],
}

impl Unknown {
    pub fn new(cause: impl Into<String>, remedy: impl Into<String>) -> Arc<Self> {
        let (cause, remedy) = (cause.into(), remedy.into());
        Arc::new(Self { cause, remedy, ..Self::pattern(Vec::new()) })
    }

    /// A string of which only `fragments` are known, for asking what it [`could_be`](Self::could_be).
    pub fn pattern(fragments: Vec<String>) -> Self {
        Self { cause: String::new(), remedy: String::new(), fragments, derivation: [0; 32] }
    }

    /// Whether the value could turn out to be `text`.
    pub fn could_be(&self, text: &str) -> bool {
        let [first, middle @ .., last] = self.fragments.as_slice() else { return true };
        let between = text.strip_prefix(first).and_then(|rest| rest.strip_suffix(last));
        between
            .and_then(|rest| {
                middle.iter().try_fold(rest, |rest, fragment| Some(rest.split_once(fragment)?.1))
            })
            .is_some()
    }
}

impl fmt::Display for Unknown {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.cause)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn known_fragments_rule_out_other_text() {
        let unknown = |fragments: &[&str]| {
            Unknown::pattern(fragments.iter().map(|&fragment| fragment.to_owned()).collect())
        };
        assert!(unknown(&[]).could_be("anything"));
        assert!(unknown(&["repo/", "/", ""]).could_be("repo/acme/app"));
        assert!(!unknown(&["repo/", "/", ""]).could_be("repo/acme"));
        assert!(!unknown(&["ab", "bc"]).could_be("abc"));
    }
}
