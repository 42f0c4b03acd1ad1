//! What can differ between tokens, and what the solver cannot know about a set-up.

use std::hash::{Hash, Hasher};
use std::rc::Rc;

use federant_core::cel::Term;
use federant_core::issuers::Part;
use federant_core::setup::UnknownValue;
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::language::Language;

/// Variables are tested in the order in which they were first needed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Variable(pub(super) usize);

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

impl Meaning {
    /// Where it comes from, unless it is an aspect of the token.
    pub(super) fn uncertainty(&self) -> Option<&Root> {
        match self {
            Self::Free(path, _) if path.root != Root::Claims => Some(&path.root),
            _ => None,
        }
    }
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

/// An unknown value that equals another if both are sure to turn out the same.
#[derive(Clone, Debug)]
pub(crate) struct UnknownInput(pub(crate) UnknownValue);

#[derive(Default)]
pub(super) struct Variables {
    pub(super) meanings: IndexSet<Rc<Meaning>, FxBuildHasher>,
    /// Worked out on first use, since a set-up tests few of a model's parts.
    pub(super) domains: Vec<Option<Language>>,
    pub(super) by_pattern: FxHashMap<&'static str, Language>,
    /// Whether any is not an aspect of the token.
    pub(super) has_uncertain: bool,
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
