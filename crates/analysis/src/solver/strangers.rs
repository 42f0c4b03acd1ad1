//! Who counts as a stranger.
//!
//! A set-up cannot say which owners are its author's, except by writing them down. So a name or an
//! id that it spells out is taken to be the author's own, and every other to be a stranger's.

use federant_core::issuers::Role;

use super::language::Language;
use super::{Set, Solved, Solver};

/// The parts that tell one customer from another.
pub(crate) const TENANT: &[Role] = &[Role::TenantId, Role::TenantName];

/// The texts that a set-up compares claims with, separated by NUL.
#[derive(Clone, Debug, Default)]
pub(crate) struct Literals {
    written: String,
    /// No issuer lets two customers have names that differ only in case.
    folded: String,
}

impl Literals {
    pub(crate) fn and(&self, text: &str) -> Self {
        let written = format!("{}\0{text}", self.written);
        Self { folded: written.to_ascii_lowercase(), written }
    }

    pub(crate) fn texts(&self) -> impl Iterator<Item = &str> {
        self.written.split('\0').filter(|text| !text.is_empty())
    }

    pub(super) fn names(&self, word: &str) -> bool {
        self.folded.contains(&word.to_ascii_lowercase())
    }

    /// A word of `values` that the set-up does not name.
    pub(super) fn other_among(&self, values: &Language) -> Option<String> {
        match values.only_word() {
            Some(word) => (!self.names(word)).then(|| word.to_owned()),
            None => values.word_beyond(|start| match std::str::from_utf8(start) {
                Ok(start) => self.folded.contains(start),
                Err(_) => self.folded.as_bytes().windows(start.len()).any(|text| text == start),
            }),
        }
    }
}

impl Solver {
    /// The part of `set` that is open to someone none of whose parts with these roles is `spelled`.
    /// It is empty exactly if there is nobody like that.
    pub(crate) fn unnamed(&self, set: Set, roles: &[Role], literals: &Literals) -> Solved<Set> {
        self.prune(set, |variable, values| {
            let identifies = self.part_of(variable).is_some_and(|part| roles.contains(&part.role));
            !identifies || literals.other_among(values).is_some()
        })
    }
}
