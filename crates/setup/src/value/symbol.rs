//! Unknown values that have a name, and so can stand for themselves in an answer.

use std::rc::Rc;

use federant_core::symbols::Missing;

use super::kind::{Meaning, Value};
use super::{Entry, Form, Shape, Type, Unknown};

impl Unknown {
    pub(crate) fn symbol(missing: Missing) -> Rc<Self> {
        let name = match &missing {
            Missing::Unset(name) | Missing::Placeholder(name) => format!("var.{name}"),
            Missing::Computed(address) => address.clone(),
        };
        let (cause, remedy) = Missing::describe([&missing]).unwrap_or_default();
        let meaning =
            Meaning::Symbol { name: harmless(&name).into(), root: "".into(), is_element: false };
        // A variable is the same symbol whether it has a placeholder or no default at all.
        let identity = super::Digest::of(&name, []);
        Rc::new(Self { meaning, identity, missing: [missing].into(), ..Self::bare(cause, remedy) })
    }

    /// An attribute of a resource that its source does not set.
    pub(crate) fn computed(address: &str, attribute: &str) -> Rc<Self> {
        Self::symbol(Missing::Computed(format!("{address}.{attribute}")))
    }

    pub(crate) fn name(&self) -> Option<&str> {
        match &self.meaning {
            Meaning::Symbol { name, .. } => Some(name),
            _ => None,
        }
    }

    pub(crate) fn root(&self) -> Rc<str> {
        match &self.meaning {
            Meaning::Symbol { root, .. } => Rc::clone(root),
            _ => "".into(),
        }
    }

    /// As the root module in `folder` has it. `position` tells that root from all others.
    pub(crate) fn of_root(&self, position: &str, folder: &str) -> Rc<Self> {
        let mut own = self.derived(position, []);
        if let Meaning::Symbol { name, is_element, .. } = self.meaning.clone() {
            own.meaning = Meaning::Symbol { name, root: harmless(folder).into(), is_element };
        }
        own.into()
    }

    /// Like [`derive`](Self::derive), but a symbol gives a symbol, which `rename` names. So does a
    /// string whose holes are all symbols.
    pub(crate) fn derive_symbol<'a>(
        &self,
        operation: &str,
        operands: impl IntoIterator<Item = &'a Value> + Clone,
        rename: impl FnOnce(&str) -> String,
    ) -> Rc<Self> {
        let derived = self.derived(operation, operands.clone());
        let holes = self.holes();
        let name = holes.iter().map(|hole| hole.name()).collect::<Option<Vec<_>>>();
        let Some(name) = name.and_then(|names| names.first().copied()) else {
            return derived.into();
        };
        let is_element = holes.iter().any(|hole| hole.is_element())
            || operands.into_iter().any(Value::has_element);
        let root = holes.first().map_or_else(|| self.root(), |hole| hole.root());
        let meaning = Meaning::Symbol { name: harmless(&rename(name)).into(), root, is_element };
        Rc::new(Self { meaning, ..derived })
    }

    /// `split("/", self)`
    pub(crate) fn split_at_slashes(&self) -> Rc<Self> {
        self.derive_symbol("split /", [], |name| format!("split({name})"))
    }

    /// `self[at]`
    pub(crate) fn nth(&self, at: usize) -> Rc<Self> {
        self.derive_symbol(&format!("[{at}]"), [], |name| format!("{name}[{at}]"))
    }

    /// Whether it is all of a variable that must be given a value.
    pub(crate) fn is_required_variable(&self) -> bool {
        let own = self.name().and_then(|name| name.strip_prefix("var."));
        matches!(&*self.missing, [Missing::Unset(name)] if own == Some(name))
    }

    /// The one entry that stands for all those of a collection of which nothing is known.
    pub(super) fn any_entry(self: &Rc<Self>, span: &federant_core::source::Span) -> Entry {
        let part = |part, of, rename: fn(&str) -> String| {
            let meaning = self.name().map_or(Meaning::Nameless, |name| Meaning::Symbol {
                name: rename(name).into(),
                root: self.root(),
                is_element: true,
            });
            Value::unknown(Rc::new(Self { meaning, of, ..self.derived(part, []) }), span)
        };
        let maybe_absent = match self.name() {
            Some(_) => Rc::new(Self { meaning: Meaning::Length, ..self.derived("length", []) }),
            None => Rc::clone(self),
        };
        Entry {
            key: part("key", Type::Unsure, |name| format!("keys({name})[*]")),
            value: part("element", self.of.element(None), |name| format!("{name}[*]")),
            maybe_absent: Some(maybe_absent),
        }
    }

    /// The unknown pieces of a string, or else itself.
    pub(crate) fn holes(&self) -> Vec<&Self> {
        match &self.form {
            Form::Text(pieces) => {
                pieces.iter().filter_map(Value::as_unknown).map(Rc::as_ref).collect()
            }
            Form::Opaque | Form::Collection(..) => vec![self],
        }
    }

    fn is_element(&self) -> bool {
        matches!(self.meaning, Meaning::Symbol { is_element: true, .. })
    }

    /// Whether all that is unknown of `value` is how many there are like it. What holds for one
    /// element that is a symbol holds for each, so one can stand for them all.
    pub(crate) fn only_repeats(&self, value: &Value) -> bool {
        matches!(self.meaning, Meaning::Length) && value.has_element()
    }
}

impl Value {
    fn has_element(&self) -> bool {
        match (self.as_unknown(), self.as_collection()) {
            (Some(unknown), _) => unknown.holes().iter().any(|hole| hole.is_element()),
            (_, Some(collection)) if collection.first_unknown().is_some() => {
                collection.values().iter().any(Self::has_element)
            }
            _ => false,
        }
    }

    /// A copy in which each list that is made from a symbol has the element that stands for all.
    pub(crate) fn with_one_of_each(&self) -> Self {
        if self.first_unknown().is_none() {
            return self.clone();
        }
        self.rewritten(&mut |part| {
            let Some(Form::Collection(shape, entries)) = part.as_unknown().map(|it| &it.form)
            else {
                return part;
            };
            let is_there = |Entry { value, maybe_absent, .. }: &Entry| {
                maybe_absent.as_ref().is_none_or(|unknown| unknown.only_repeats(value))
            };
            if shape.is_keyed() || !entries.iter().all(is_there) {
                return part;
            }
            let values = entries.iter().map(|entry| entry.value.with_one_of_each());
            Self::sequence(Shape::List, values.collect(), &part.span)
        })
    }
}

/// A name is put into finished output, so it keeps only what no format would act on.
fn harmless(name: &str) -> String {
    const MAX_CHARACTERS: usize = 200;
    let is_plain = |c: &char| c.is_alphanumeric() || "_-./[]()*".contains(*c);
    name.chars().filter(is_plain).take(MAX_CHARACTERS).collect()
}
