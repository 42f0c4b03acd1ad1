//! What a value is made of. These types contain each other, so they share a file.

use std::cell::OnceCell;
use std::rc::Rc;

use bigdecimal::BigDecimal;
use federant_core::source::Span;
use federant_core::symbols::Missing;

/// What a value weighs besides its text.
pub(super) const OVERHEAD: usize = 16;

#[derive(Clone, Debug)]
pub(crate) struct Value {
    pub(crate) kind: Kind,
    pub(crate) span: Span,
    /// Whether it is, holds or was computed from a sensitive value.
    pub(crate) sensitive: bool,
}

#[derive(Clone, Debug)]
pub(crate) enum Kind {
    Null(Type),
    Bool(bool),
    Number(Rc<Number>),
    Text(Rc<str>),
    Collection(Rc<Collection>),
    Unknown(Rc<Unknown>),
}

/// How much a value would take if none of its parts were shared.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Size {
    pub(crate) weight: usize,
    pub(crate) depth: usize,
}

impl Size {
    pub(super) fn around<'a>(parts: impl IntoIterator<Item = &'a Value>) -> Self {
        parts.into_iter().map(Value::size).fold(Self { weight: OVERHEAD, depth: 1 }, |sum, part| {
            Self {
                weight: sum.weight.saturating_add(part.weight),
                depth: sum.depth.max(part.depth + 1),
            }
        })
    }
}

/// Terraform tells these apart: a `list(string)` never equals the tuple `[]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Shape {
    Tuple,
    List,
    Set,
    Object,
    Map,
}

impl Shape {
    pub(crate) fn is_keyed(self) -> bool {
        matches!(self, Self::Object | Self::Map)
    }
}

/// A collection whose length and keys are known, though its values may not be.
#[derive(Debug)]
pub(crate) struct Collection {
    pub(crate) shape: Shape,
    /// Sorted text, if the shape has keys.
    pub(super) keys: Vec<Value>,
    pub(super) values: Vec<Value>,
    /// The address of the resource that this is, which has more attributes than were written.
    pub(crate) resource: Option<Rc<str>>,
    /// The type that its elements would have, if it has none.
    pub(super) empty_of: Type,
    pub(super) first_unknown: Option<Rc<Unknown>>,
    pub(super) size: Size,
    pub(super) digest: OnceCell<Digest>,
}

/// What a `for` sees in one round.
#[derive(Clone, Debug)]
pub(crate) struct Entry {
    pub(crate) key: Value,
    pub(crate) value: Value,
    /// Why there may be no such entry, or several.
    pub(crate) maybe_absent: Option<Rc<Unknown>>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Type {
    /// What `any` allows, and the type of a bare `null` or of the elements of `tolist([])`.
    Any,
    /// Terraform would know it, but this reader does not.
    Unsure,
    String,
    Number,
    Bool,
    /// A list, a set or a map.
    Of(Shape, Rc<Type>),
    Tuple(Rc<[Type]>),
    /// Sorted by name.
    Object(Rc<[Attribute]>),
}

#[derive(Clone, Debug)]
pub(crate) struct Attribute {
    pub(crate) name: Rc<str>,
    pub(crate) of: Type,
    /// What an optional attribute is when it is left out.
    pub(crate) default: Option<Value>,
}

impl PartialEq for Attribute {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name && self.of == other.of
    }
}

/// What an unknown value is, beyond being unknown.
#[derive(Clone, Debug, Default)]
pub(crate) enum Meaning {
    #[default]
    Nameless,
    /// Some fixed value of the owner's.
    Symbol {
        name: Rc<str>,
        /// The folder of the root module whose variable it is. It may be empty.
        root: Rc<str>,
        /// Whether it stands for each element of a collection that is a symbol.
        is_element: bool,
    },
    /// How many elements such a collection has.
    Length,
    /// A number of which only the last digits are open.
    Near(f64),
}

pub(crate) type Number = BigDecimal;

#[derive(Debug)]
pub(crate) struct Unknown {
    pub(crate) cause: Rc<str>,
    pub(crate) remedy: Rc<str>,
    /// The same for two values only if they are computed alike from the same things.
    pub(crate) identity: Digest,
    pub(crate) form: Form,
    pub(super) size: Size,
    pub(super) meaning: Meaning,
    pub(super) of: Type,
    /// The values that would make it known, if that is all that it lacks.
    pub(crate) missing: Rc<[Missing]>,
}

#[derive(Debug)]
pub(crate) enum Form {
    Opaque,
    /// Known text and holes, one after another. No hole is such a string itself.
    Text(Vec<Value>),
    Collection(Shape, Vec<Entry>),
}

/// Collision-resistant, because `diff` takes equal digests for equal access in a stranger's change.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Digest(pub(crate) [u8; 32]);
