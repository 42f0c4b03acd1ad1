//! What can differ between tokens, and what the solver cannot know about a set-up.

#![expect(clippy::indexing_slicing, reason = "variables are made by their solver alone")]

use std::hash::{Hash, Hasher};
use std::rc::Rc;

use federant_core::cel::Term;
use federant_core::issuers::{IssuerModel, Part};
use federant_core::setup::UnknownValue;
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::language::Language;
use super::{Set, Solved, Solver};

/// Variables are tested in the order in which they were first needed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Variable(usize);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Meaning {
    Part(Modelled),
    /// The keys, joined by colons, from which the customer has `sub` built. Empty by default.
    SubjectTemplate,
    /// One aspect of a value of which nothing is known.
    Free(Path, Aspect),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Aspect {
    /// One of [`KINDS`].
    Kind,
    /// For a list, its first item.
    Text,
    Digits,
    /// Whether the list has this item: `yes` or `no`.
    Item(String),
    /// Whether it holds, or for a list whether it has any item: `yes` or `no`.
    Truth,
}

/// The types of a free value. Only an expression's result can be of the last two.
pub(super) const KINDS: [&str; 10] =
    ["text", "missing", "true", "false", "number", "list", "object", "null", "other", "error"];

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Path {
    pub(crate) root: Root,
    pub(crate) names: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Root {
    Claims,
    /// The result of an expression beyond the solver, with whatever else that result depends on.
    /// The engine can still evaluate it for a witness.
    Opaque(Rc<(Term, String)>),
    /// A test of `sub` that no form in the issuer's table passes, though the issuer has others.
    Subject(String),
    /// What Google makes of an expression that is invalid by its documentation. It may accept more.
    Invalid(String),
    /// A binding's condition.
    Request(String),
    /// Something that a reader could not work out, and what it is used for.
    Unknown(UnknownInput, String),
}

impl Root {
    pub(super) fn opaque(name: &str, context: String) -> Self {
        Self::Opaque(Rc::new((Term::Call(name.to_owned(), Vec::new()), context)))
    }
}

impl Path {
    pub(super) fn kinds(&self) -> &'static [&'static str] {
        if self.root == Root::Claims { &KINDS[..8] } else { &KINDS }
    }

    pub(super) fn child(&self, name: &str) -> Self {
        Self { root: self.root.clone(), names: [&self.names[..], &[name.to_owned()]].concat() }
    }
}

impl From<Root> for Path {
    fn from(root: Root) -> Self {
        Self { root, names: Vec::new() }
    }
}

/// A part, told from those of other models by its address.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Modelled(pub(crate) &'static Part);

/// A doubt that equals another if both are sure to turn out the same.
#[derive(Clone, Debug)]
pub(crate) struct UnknownInput(pub(crate) UnknownValue);

#[derive(Default)]
pub(super) struct Variables {
    meanings: IndexSet<Rc<Meaning>, FxBuildHasher>,
    /// Worked out on first use, since a set-up tests few of a model's parts.
    domains: Vec<Option<Language>>,
    by_pattern: FxHashMap<&'static str, Language>,
}

impl Solver {
    pub(super) fn variable(&self, meaning: Meaning) -> Variable {
        let mut variables = self.variables.borrow_mut();
        let known = variables.meanings.get_index_of(&meaning);
        Variable(known.unwrap_or_else(|| {
            variables.domains.push(None);
            variables.meanings.insert_full(meaning.into()).0
        }))
    }

    /// Gives a model's parts their order, in which a claim's text mostly has them too.
    pub(super) fn declare(&self, model: &IssuerModel) {
        for part in model.parts {
            self.part(part);
        }
    }

    pub(crate) fn part(&self, part: &'static Part) -> Variable {
        self.variable(Meaning::Part(Modelled(part)))
    }

    pub(crate) fn meaning(&self, variable: Variable) -> Rc<Meaning> {
        Rc::clone(&self.variables.borrow().meanings[variable.0])
    }

    pub(crate) fn part_of(&self, variable: Variable) -> Option<&'static Part> {
        match *self.meaning(variable) {
            Meaning::Part(Modelled(part)) => Some(part),
            _ => None,
        }
    }

    /// Where the variable comes from, unless it is an aspect of the token.
    pub(crate) fn uncertainty(&self, variable: Variable) -> Option<Root> {
        match &*self.meaning(variable) {
            Meaning::Free(path, _) if path.root != Root::Claims => Some(path.root.clone()),
            _ => None,
        }
    }

    /// The tokens in which `variable` has this value.
    pub(crate) fn is(&self, variable: Variable, value: &str) -> Solved<Set> {
        self.having(variable, &Language::word(value))
    }

    /// Stands for a fact that may or may not hold.
    pub(crate) fn whether(&self, root: Root) -> Solved<Set> {
        self.is(self.variable(Meaning::Free(root.into(), Aspect::Truth)), "yes")
    }

    /// Stands for a fact about an unknown value: the one that `purpose` names.
    pub(crate) fn whether_unknown(&self, unknown: &UnknownValue, purpose: &str) -> Solved<Set> {
        self.whether(Root::Unknown(UnknownInput(unknown.clone()), purpose.to_owned()))
    }

    /// All the values that a variable can have.
    pub(crate) fn domain(&self, variable: Variable) -> Solved<Language> {
        if let Some(domain) = &self.variables.borrow().domains[variable.0] {
            return Ok(domain.clone());
        }
        let domain = match &*self.meaning(variable) {
            Meaning::Part(Modelled(part)) if part.pattern.is_empty() => {
                Language::any_of(part.examples)
            }
            Meaning::Part(Modelled(part)) => self.pattern(part.pattern),
            Meaning::SubjectTemplate => self.pattern("(?s:.)*"),
            Meaning::Free(_, Aspect::Text) => self.pattern("(?s:.)*"),
            Meaning::Free(_, Aspect::Digits) => self.pattern("0|-?[1-9][0-9]*"),
            Meaning::Free(_, Aspect::Item(_) | Aspect::Truth) => Language::any_of(&["yes", "no"]),
            Meaning::Free(path, Aspect::Kind) => Language::any_of(path.kinds()),
        }?;
        self.variables.borrow_mut().domains[variable.0] = Some(domain.clone());
        Ok(domain)
    }

    fn pattern(&self, pattern: &'static str) -> Solved<Language> {
        if let Some(language) = self.variables.borrow().by_pattern.get(pattern) {
            return Ok(language.clone());
        }
        let language = Language::matching(&format!("^(?:{pattern})$"))?;
        self.variables.borrow_mut().by_pattern.insert(pattern, language.clone());
        Ok(language)
    }
}

impl PartialEq for Modelled {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.0, other.0)
    }
}

impl Eq for Modelled {}

impl Hash for Modelled {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        std::ptr::hash(self.0, hasher);
    }
}

impl PartialEq for UnknownInput {
    fn eq(&self, other: &Self) -> bool {
        self.0.value == other.0.value
    }
}

impl Eq for UnknownInput {}

impl Hash for UnknownInput {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.0.value.hash(hasher);
    }
}
