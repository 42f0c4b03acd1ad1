//! Defaults such as `""` and `"CHANGE_ME"`, which stand for a value that is still to be given.
//!
//! Such a variable is a symbol. But an author who tests it, as in `var.suffix == ""`, has provided
//! for the default, so then the configuration is evaluated again with the default as it is.

use std::collections::HashSet;

use federant_core::symbols::Missing;

use crate::value::{Unknown, Value};

#[derive(Default)]
pub(in crate::terraform) struct Placeholders {
    /// The variables whose defaults count as they are.
    meant: HashSet<String>,
    /// Those that this evaluation has found to be so too.
    found: HashSet<String>,
    empty: HashSet<String>,
}

impl Placeholders {
    /// The symbol for a variable of the root module, if `default` only holds the place of a value.
    pub(super) fn symbol(&mut self, name: &str, default: &Value) -> Option<std::rc::Rc<Unknown>> {
        let text = default.as_str().filter(|_| !self.meant.contains(name))?;
        if text.is_empty() {
            self.empty.insert(name.to_owned());
        }
        (text.is_empty() || text.split('/').any(is_placeholder))
            .then(|| Unknown::symbol(Missing::Placeholder(name.to_owned())))
    }

    /// Notes that the configuration asks what `value` is.
    pub(in crate::terraform) fn tested(&mut self, value: &Value) {
        let parts = value.as_collection().map_or(std::slice::from_ref(value), |it| it.values());
        for unknown in parts.iter().filter_map(Value::first_unknown) {
            self.found.extend(variables(unknown).cloned());
        }
    }

    /// An empty default is meant where it is an optional addition to other text, as in
    /// `"pool${var.suffix}"`, and does not leave a name blank, as in `"'${var.owner}'"`.
    pub(in crate::terraform) fn joined(&mut self, pieces: &[Value]) {
        if self.empty.is_empty() {
            return;
        }
        for (at, piece) in pieces.iter().enumerate() {
            let Some(unknown) = piece.as_unknown().filter(|it| it.is_opaque()) else { continue };
            let text = |at: Option<usize>| pieces.get(at?)?.as_str();
            let before = text(at.checked_sub(1)).and_then(|text| text.chars().next_back());
            let after = text(Some(at + 1)).and_then(|text| text.chars().next());
            let is_blank = match (before, after) {
                (Some('\'' | '"'), None) => at + 1 < pieces.len(),
                _ => [before, after].into_iter().flatten().all(|c| "'\"/:@.-_".contains(c)),
            };
            if !is_blank {
                let empty = variables(unknown).filter(|name| self.empty.contains(*name));
                self.found.extend(empty.cloned());
            }
        }
    }

    /// What to evaluate with next, unless this evaluation stands.
    pub(super) fn revised(&self) -> Option<Self> {
        let meant = &self.meant | &self.found;
        (meant.len() > self.meant.len()).then(|| Self { meant, ..Self::default() })
    }
}

fn variables(unknown: &Unknown) -> impl Iterator<Item = &String> {
    unknown.missing.iter().filter_map(|missing| match missing {
        Missing::Placeholder(name) => Some(name),
        Missing::Unset(_) | Missing::Computed(_) => None,
    })
}

pub(in crate::terraform) fn is_placeholder(text: &str) -> bool {
    const WHOLE: [&str; 8] = [
        "changeme",
        "changethis",
        "fixme",
        "placeholder",
        "replaceme",
        "replacethis",
        "tbd",
        "todo",
    ];
    let lower = text.to_lowercase();
    let words: Vec<_> = lower.split(['-', '_', ' ']).collect();
    let letters = words.concat();
    let is_between = |open, close| {
        let inner = text.strip_prefix(open).and_then(|rest| rest.strip_suffix(close));
        inner.is_some_and(|inner| !inner.is_empty() && !inner.contains(['<', '\n']))
    };
    is_between("<", ">")
        || is_between("__", "__")
        || WHOLE.contains(&letters.as_str())
        || matches!(words[..], ["your", _, ..] | ["replace" | "change", "me" | "with", ..])
        || (letters.len() >= 3 && letters.chars().all(|c| c == 'x'))
}
