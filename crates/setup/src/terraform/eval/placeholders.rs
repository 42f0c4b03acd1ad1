//! Defaults such as `""` and `"CHANGE_ME"`, which stand for a value that is still to be given.
//!
//! Such a variable is a symbol. But an author who tests it, as in `var.suffix == ""`, has provided
//! for the default, so then the configuration is evaluated again with the default as it is.
//!
//! An empty list or map is the other way round, since most of them hold optional extras. It counts
//! as it is, and becomes a symbol only if federation cannot work while it is empty.

use std::collections::{BTreeSet, HashSet};

use federant_core::symbols::Missing;

use crate::value::{Digest, Type, Unknown, Value};

/// The names of variables of the root module that nobody has set.
pub(super) type Defaults<'a> = BTreeSet<&'a str>;

#[derive(Default)]
pub(in crate::terraform) struct Placeholders {
    /// The variables whose defaults count as they are.
    meant: HashSet<String>,
    /// Those that this evaluation has found to be so too.
    found: HashSet<String>,
    empty_strings: HashSet<String>,
    /// The variables whose default is an empty list or map, and that no `?` has tested.
    empty_collections: HashSet<String>,
    /// Those of them that are symbols.
    filled: HashSet<String>,
    /// Those that this evaluation has found to need elements.
    needed: HashSet<String>,
    /// The accounts on which a workload has a role, by a digest of their names. Any other resource has the
    /// digest of no name.
    bound_accounts: HashSet<Digest>,
    /// The accounts whose grant has no member, each with a variable that would give it some. `None`
    /// is any other resource, or an account that is not known until then.
    unbound_accounts: Vec<(Option<Digest>, String)>,
}

impl Placeholders {
    /// The symbol for a variable of the root module, if `default` only holds the place of a value.
    pub(super) fn symbol(
        &mut self,
        name: &str,
        default: &Value,
        of: Option<&Type>,
    ) -> Option<std::rc::Rc<Unknown>> {
        let holds_place = match default.as_str() {
            Some(_) if self.meant.contains(name) => false,
            Some("") => {
                self.empty_strings.insert(name.to_owned());
                true
            }
            Some(text) => text.split('/').any(is_placeholder),
            None if default.is_empty()
                || (default.is_null() && matches!(of, Some(Type::Of(..)))) =>
            {
                self.empty_collections.insert(name.to_owned());
                self.filled.contains(name)
            }
            None => false,
        };
        holds_place.then(|| Unknown::symbol(Missing::Placeholder(name.to_owned())))
    }

    pub(super) fn is_filled(&self, name: &str) -> bool {
        self.filled.contains(name)
    }

    pub(super) fn has_empty_collection(&self, defaults: &Defaults<'_>) -> bool {
        defaults.iter().any(|name| self.empty_collections.contains(*name))
    }

    /// Notes that a `?` chooses by these defaults, so the author has provided for empty ones.
    pub(super) fn chosen_by(&mut self, defaults: &Defaults<'_>) {
        for name in defaults {
            self.empty_collections.remove(*name);
        }
    }

    pub(super) fn need_elements(&mut self, defaults: &Defaults<'_>) {
        self.needed.extend(defaults.iter().map(|&name| name.to_owned()));
    }

    pub(super) fn has_members(&mut self, account: Option<&Value>) {
        self.bound_accounts.insert(Digest::of("", account));
    }

    pub(super) fn no_members(&mut self, account: Option<&Value>, defaults: &Defaults<'_>) {
        let is_named =
            |it: &&Value| it.as_unknown().is_none_or(|it| !it.is_opaque() || it.name().is_some());
        let account = account.filter(is_named).map(|it| Digest::of("", [it]));
        self.unbound_accounts.extend(defaults.iter().map(|&name| (account, name.to_owned())));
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
        if self.empty_strings.is_empty() {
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
                let empty = variables(unknown).filter(|name| self.empty_strings.contains(*name));
                self.found.extend(empty.cloned());
            }
        }
    }

    /// What to evaluate with next, unless this evaluation stands.
    pub(super) fn revised(&self, may_fill: impl Fn(&str) -> bool) -> Option<Self> {
        let unbound = self.unbound_accounts.iter().filter(|(account, _)| match account {
            Some(account) => !self.bound_accounts.contains(account),
            None => self.bound_accounts.is_empty(),
        });
        let needed = unbound.map(|(_, name)| name).chain(&self.needed);
        let needed = needed.filter(|name| self.empty_collections.contains(*name) && may_fill(name));
        let filled: HashSet<_> = needed.chain(&self.filled).cloned().collect();
        let meant = &self.meant | &self.found;
        (meant.len() > self.meant.len() || filled.len() > self.filled.len()).then(|| Self {
            meant,
            filled,
            ..Self::default()
        })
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
