//! Lists, sets and maps, whole or known in part.

use std::cell::OnceCell;
use std::cmp::Ordering;
use std::rc::Rc;

use federant_core::source::Span;

use super::kind::{Collection, Entry, Kind, Shape, Size, Value};
use super::{Digest, Form, Type, Unknown};

impl Collection {
    pub(crate) fn keys(&self) -> &[Value] {
        &self.keys
    }

    pub(crate) fn values(&self) -> &[Value] {
        &self.values
    }

    pub(crate) fn pairs(&self) -> impl Iterator<Item = (&Value, &Value)> {
        self.keys.iter().zip(&self.values)
    }

    pub(crate) fn get(&self, name: &str) -> Option<&Value> {
        self.pair(name).map(|(_, value)| value)
    }

    pub(crate) fn pair(&self, name: &str) -> Option<(&Value, &Value)> {
        let at = self.keys.binary_search_by(|key| key.as_str().cmp(&Some(name))).ok()?;
        self.keys.get(at).zip(self.values.get(at))
    }

    pub(super) fn first_unknown(&self) -> Option<&Rc<Unknown>> {
        self.first_unknown.as_ref()
    }

    pub(super) fn size(&self) -> Size {
        self.size
    }

    pub(super) fn digest(&self) -> &Digest {
        self.digest.get_or_init(|| {
            let label = format!("{:?} {:?}", self.shape, self.resource);
            Digest::of(&label, self.keys.iter().chain(&self.values))
        })
    }

    pub(super) fn equals(&self, other: &Self) -> Option<bool> {
        if self.shape != other.shape || self.values.len() != other.values.len() {
            return Some(false);
        }
        // Inside a collection, types count even where there are no values to differ.
        let mut equal = Some(true);
        if self.values.is_empty() && !matches!(self.shape, Shape::Tuple | Shape::Object) {
            return self.empty_of.equals(&other.empty_of);
        }
        for (a, b) in self.keys.iter().zip(&other.keys).chain(self.values.iter().zip(&other.values))
        {
            let same = match (&a.kind, &b.kind) {
                (Kind::Null(a), Kind::Null(b)) => a.equals(b),
                _ => a.equals(b),
            };
            match same {
                Some(true) => {}
                Some(false) => return Some(false),
                None => equal = None,
            }
        }
        equal
    }

    pub(super) fn rewritten(&self, span: &Span, change: &mut impl FnMut(Value) -> Value) -> Value {
        let mut all = |parts: &[Value]| parts.iter().map(|part| part.rewritten(change)).collect();
        build(self.shape, all(&self.keys), all(&self.values), self.resource.clone(), span)
            .with_elements_of(self.empty_of.clone())
    }
}

impl Value {
    /// A tuple, a list or a set.
    pub(crate) fn sequence(shape: Shape, values: Vec<Self>, span: &Span) -> Self {
        if shape != Shape::Set {
            return build(shape, Vec::new(), values, None, span);
        }
        let mut values = values;
        values.sort_by(set_order);
        values.dedup_by(|a, b| set_order(a, b).is_eq());
        match values.iter().find_map(Self::first_unknown).cloned() {
            // An unknown element may turn out to equal another, so the length is unknown too.
            Some(unknown) => {
                let entries = values.into_iter().map(|value| Entry::of(value.clone(), value));
                Self::partial(shape, entries.collect(), &unknown, span)
            }
            None => build(shape, Vec::new(), values, None, span),
        }
    }

    /// An object or a map. The keys are text; of equal ones the last wins.
    pub(crate) fn keyed(shape: Shape, pairs: Vec<(Self, Self)>, span: &Span) -> Self {
        Self::resource(None, shape, pairs, span)
    }

    pub(crate) fn resource(
        address: Option<Rc<str>>,
        shape: Shape,
        mut pairs: Vec<(Self, Self)>,
        span: &Span,
    ) -> Self {
        pairs.reverse();
        pairs.sort_by(|(a, _), (b, _)| a.as_str().cmp(&b.as_str()));
        pairs.dedup_by(|(a, _), (b, _)| a.as_str() == b.as_str());
        let (keys, values) = pairs.into_iter().unzip();
        build(shape, keys, values, address, span)
    }

    pub(crate) fn object<'a>(
        fields: impl IntoIterator<Item = (&'a str, Self)>,
        span: &Span,
    ) -> Self {
        let pairs = fields.into_iter().map(|(name, value)| (Self::text(name, &value.span), value));
        Self::keyed(Shape::Object, pairs.collect(), span)
    }

    /// The same collection, whose elements have this type even if there are none.
    #[must_use]
    pub(crate) fn with_elements_of(mut self, of: Type) -> Self {
        if let Kind::Collection(collection) = &mut self.kind
            && let Some(collection) = Rc::get_mut(collection)
        {
            collection.empty_of = of;
        }
        self
    }

    /// The same object with `fields` added or replaced.
    #[must_use]
    pub(crate) fn with<'a>(&self, fields: impl IntoIterator<Item = (&'a str, Self)>) -> Self {
        let Some(object) = self.as_collection() else { return self.clone() };
        let added = fields.into_iter().map(|(name, value)| {
            let key = object.pair(name).map(|(key, _)| key.clone());
            (key.unwrap_or_else(|| Self::text(name, &self.span)), value)
        });
        let pairs = object.pairs().map(|(key, value)| (key.clone(), value.clone())).chain(added);
        Self::resource(object.resource.clone(), object.shape, pairs.collect(), &self.span)
    }

    /// The collection of `entries`, which is unknown if any may be absent. Sequences ignore the keys.
    pub(crate) fn collect(shape: Shape, mut entries: Vec<Entry>, span: &Span) -> Self {
        let maybe_absent = entries.iter().find_map(|entry| {
            entry
                .maybe_absent
                .as_ref()
                .or_else(|| entry.key.as_unknown().filter(|_| shape.is_keyed()))
        });
        let Some(maybe_absent) = maybe_absent.cloned() else {
            let pairs = entries.into_iter().map(|entry| (entry.key, entry.value));
            return if shape.is_keyed() {
                Self::keyed(shape, pairs.collect(), span)
            } else {
                Self::sequence(shape, pairs.map(|(_, value)| value).collect(), span)
            };
        };
        if !shape.is_keyed() {
            for (position, entry) in entries.iter_mut().enumerate() {
                entry.key = match shape {
                    Shape::Set => entry.value.clone(),
                    _ => Self::unknown(
                        maybe_absent.derive(&format!("position {position}"), []),
                        span,
                    ),
                };
            }
        }
        Self::partial(shape, entries, &maybe_absent, span)
    }

    /// An unknown collection of which every element is described by one of `entries`.
    pub(crate) fn partial(
        shape: Shape,
        entries: Vec<Entry>,
        maybe_absent: &Unknown,
        span: &Span,
    ) -> Self {
        let sensitive = entries.iter().any(|entry| entry.value.sensitive);
        Self {
            sensitive,
            ..Self::unknown(maybe_absent.with_form(Form::Collection(shape, entries)), span)
        }
    }

    pub(crate) fn shape(&self) -> Option<Shape> {
        match &self.kind {
            Kind::Collection(collection) => Some(collection.shape),
            Kind::Unknown(unknown) => match unknown.form {
                Form::Collection(shape, _) => Some(shape),
                _ => None,
            },
            _ => None,
        }
    }

    /// What is known of its elements, unless it is no collection.
    pub(crate) fn entries(&self) -> Option<Vec<Entry>> {
        match &self.kind {
            Kind::Collection(collection) => {
                let entries = collection.values.iter().enumerate().map(|(at, value)| {
                    let key = match collection.keys.get(at) {
                        Some(key) => key.clone(),
                        None if collection.shape == Shape::Set => value.clone(),
                        None => Self::count(at, &value.span),
                    };
                    Entry::of(key, value.clone())
                });
                Some(entries.collect())
            }
            Kind::Unknown(unknown) => match &unknown.form {
                Form::Collection(_, entries) => Some(entries.clone()),
                Form::Text(_) => None,
                Form::Opaque => Some(vec![unknown.any_entry(&self.span)]),
            },
            _ => None,
        }
    }
}

impl Entry {
    pub(crate) fn of(key: Value, value: Value) -> Self {
        Self { key, value, maybe_absent: None }
    }

    /// The same entry, inside something that may itself be absent.
    #[must_use]
    pub(crate) fn within(self, maybe_absent: Option<&Rc<Unknown>>) -> Self {
        Self { maybe_absent: Unknown::either(maybe_absent, self.maybe_absent.as_ref()), ..self }
    }
}

fn build(
    shape: Shape,
    keys: Vec<Value>,
    values: Vec<Value>,
    resource: Option<Rc<str>>,
    span: &Span,
) -> Value {
    let sensitive = values.iter().any(|value| value.sensitive);
    let collection = Collection {
        first_unknown: values.iter().find_map(Value::first_unknown).cloned(),
        size: Size::around(keys.iter().chain(&values)),
        digest: OnceCell::new(),
        empty_of: Type::Unsure,
        shape,
        keys,
        values,
        resource,
    };
    Value { sensitive, ..Value::new(Kind::Collection(Rc::new(collection)), span) }
}

/// The text by which Terraform orders the collections in a set.
fn spelling(value: &Value) -> String {
    match &value.kind {
        Kind::Null(_) => "~".to_owned(),
        Kind::Bool(value) => if *value { "T" } else { "F" }.to_owned(),
        Kind::Number(_) => value.to_text().unwrap_or_default().into_owned(),
        Kind::Text(text) => format!("{text:?}"),
        Kind::Unknown(unknown) => format!("?{}", const_hex::encode(unknown.identity.0)),
        Kind::Collection(collection) => {
            let items = collection.values.iter().enumerate().map(|(at, value)| {
                let key = collection.keys.get(at).map(|key| spelling(key) + ":");
                format!("{}{};", key.unwrap_or_default(), spelling(value))
            });
            let [open, close] = match collection.shape {
                Shape::Tuple | Shape::Object => ['<', '>'],
                Shape::List | Shape::Set => ['[', ']'],
                Shape::Map => ['{', '}'],
            };
            format!("{open}{}{close}", items.collect::<String>())
        }
    }
}

/// Terraform's order for the elements of a set.
fn set_order(a: &Value, b: &Value) -> Ordering {
    let rank = |value: &Value| match value.kind {
        Kind::Bool(_) => 0,
        Kind::Number(_) => 1,
        Kind::Text(_) => 2,
        Kind::Collection(_) => 3,
        Kind::Unknown(_) => 4,
        Kind::Null(_) => 5,
    };
    match (&a.kind, &b.kind) {
        (Kind::Bool(a), Kind::Bool(b)) => a.cmp(b),
        (Kind::Number(a), Kind::Number(b)) => a.cmp(b),
        (Kind::Text(a), Kind::Text(b)) => a.cmp(b),
        (Kind::Collection(_), Kind::Collection(_)) => spelling(a).cmp(&spelling(b)),
        (Kind::Unknown(a), Kind::Unknown(b)) => a.identity.cmp(&b.identity),
        _ => rank(a).cmp(&rank(b)),
    }
}
