//! Who counts as a stranger.
//!
//! A set-up cannot say which owners are its author's, except by writing them down. So a name or an
//! id is taken to be the author's own if the set-up names it, and every other to be a stranger's.
//!
//! A text names each of its whole words: `repo:acme/app` names `acme`, but not `acm`. It also names
//! a value that it leaves no choice about: `gh-acme` names the owner where the mapping is
//! `'gh-' + owner`, but `acme-labs-app` names none where it is `owner + '-' + repository`.

use std::collections::BTreeSet;
use std::rc::Rc;

use federant_core::issuers::Role;

use super::language::Language;
use super::meaning::Variable;
use super::patterns::Edit;
use super::text::{Comparisons, Text};
use super::{Set, Solved, Solver};

/// The parts that tell one customer from another.
pub(crate) const TENANT: &[Role] = &[Role::TenantId, Role::TenantName];

/// What a set-up compares claims with.
#[derive(Clone, Debug, Default)]
pub(crate) struct Literals {
    /// A provider's own come first, and are shared by the copies that add a member's.
    groups: Vec<Rc<Group>>,
    /// Texts whose ids belong to another issuer, so that they name only names.
    foreign: Vec<Rc<Group>>,
}

#[derive(Debug, Default)]
struct Group {
    written: BTreeSet<String>,
    /// In lower case, since no issuer lets two customers have names that differ only in case.
    words: BTreeSet<String>,
    /// The values, built from claims, that are compared with what is written.
    compared: Vec<Text>,
}

impl Literals {
    pub(crate) fn and(&self, text: &str) -> Self {
        self.with(Comparisons::of_literals(vec![text.to_owned()]))
    }

    /// Like [`Self::and`], for a member that was written for another issuer.
    pub(crate) fn and_foreign(&self, text: &str) -> Self {
        Self { groups: self.groups.clone(), foreign: Self::default().and(text).groups }
    }

    pub(super) fn with(&self, comparisons: Comparisons) -> Self {
        let Comparisons { literals: written, values: compared, .. } = comparisons;
        if written.is_empty() && compared.is_empty() {
            return self.clone();
        }
        let written: BTreeSet<_> = written.into_iter().filter(|text| !text.is_empty()).collect();
        let ends_word = |c: char| !c.is_alphanumeric() && !"-_.".contains(c);
        let words = written.iter().flat_map(|text| text.split(ends_word).chain([text.as_str()]));
        let words = words.map(str::to_ascii_lowercase).collect();
        let mut groups = self.groups.clone();
        groups.push(Rc::new(Group { written, words, compared }));
        Self { groups, foreign: self.foreign.clone() }
    }

    pub(crate) fn texts(&self) -> impl Iterator<Item = &str> {
        self.groups.iter().flat_map(|group| &group.written).map(String::as_str)
    }

    /// Whether the set-up names this value of `variable`.
    pub(crate) fn names(&self, solver: &Solver, variable: Variable, value: &str) -> Solved<bool> {
        let value = value.to_ascii_lowercase();
        let is_id = solver.part_of(variable).is_some_and(|part| part.role == Role::TenantId);
        let groups = || self.groups.iter().chain(self.foreign.iter().filter(move |_| !is_id));
        if groups().any(|group| group.words.contains(&value)) {
            return Ok(true);
        }
        let compared = self.groups.iter().flat_map(|group| &group.compared);
        for text in compared.filter(|text| text.variables().contains(&variable)) {
            let written = groups().flat_map(|group| &group.written);
            for written in written.filter(|written| text.may_show(variable, &value, written)) {
                if leaves_no_choice(solver, text, written, variable, &value)? {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    /// One of `values` that the set-up does not name.
    pub(crate) fn other_among(
        &self,
        solver: &Solver,
        variable: Variable,
        values: &Language,
    ) -> Solved<Option<String>> {
        if let Some(value) = values.only_word() {
            return Ok((!self.names(solver, variable, value)?).then(|| value.to_owned()));
        }
        for value in values.words_in_any_case() {
            solver.spend(1)?;
            if !self.names(solver, variable, &value)? {
                return Ok(Some(value));
            }
        }
        Ok(None)
    }
}

/// Whether `text` can be or start with `written`, and only if `variable` has this value.
fn leaves_no_choice(
    solver: &Solver,
    text: &Text,
    written: &str,
    variable: Variable,
    value: &str,
) -> Solved<bool> {
    let in_any_case = Edit::Lower.preimage(&Language::word(value))?;
    for test in [Language::word(written), Language::starting_with(written)] {
        let values = solver.values(solver.holds(text, &test)?, variable)?;
        if !values.is_empty() && solver.without(&values, &in_any_case)?.is_empty() {
            return Ok(true);
        }
    }
    Ok(false)
}

impl Solver {
    /// The part of `set` that is open to someone none of whose parts with these roles is named.
    /// It is empty exactly if there is nobody like that.
    pub(crate) fn unnamed(&self, set: Set, roles: &[Role], literals: &Literals) -> Solved<Set> {
        self.prune(set, |variable, values| {
            let identifies = self.part_of(variable).is_some_and(|part| roles.contains(&part.role));
            // A set-up names only so many.
            Ok(!identifies
                || values.is_infinite()
                || literals.other_among(self, variable, values)?.is_some())
        })
    }
}
