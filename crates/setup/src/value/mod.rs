//! Terraform's values, each with the place where it was written.

mod collection;
mod kind;
mod number;
mod symbol;
mod types;
mod unknown;

use std::borrow::Cow;
use std::rc::Rc;

use bigdecimal::ToPrimitive;
use federant_core::source::Span;
use icu_normalizer::ComposingNormalizerBorrowed;

pub(crate) use kind::{
    Attribute, Collection, Digest, Entry, Form, Kind, Number, Shape, Type, Unknown, Value,
};
use kind::{OVERHEAD, Size};
pub(crate) use number::is_binary;

impl Value {
    pub(crate) fn new(kind: Kind, span: &Span) -> Self {
        Self { kind, span: span.clone(), sensitive: false }
    }

    pub(crate) fn null(span: &Span) -> Self {
        Self::new(Kind::Null(Type::Any), span)
    }

    pub(crate) fn bool(value: bool, span: &Span) -> Self {
        Self::new(Kind::Bool(value), span)
    }

    pub(crate) fn text(text: impl Into<Rc<str>>, span: &Span) -> Self {
        Self::new(Kind::Text(text.into()), span)
    }

    /// Terraform keeps all text in Unicode's composed form.
    #[must_use]
    pub(crate) fn composed(self) -> Self {
        let text = self.as_str().filter(|text| !text.is_ascii());
        match text.map(|text| ComposingNormalizerBorrowed::new_nfc().normalize(text)) {
            Some(Cow::Owned(text)) => Self { kind: Kind::Text(text.into()), ..self },
            _ => self,
        }
    }

    pub(crate) fn unknown(unknown: Rc<Unknown>, span: &Span) -> Self {
        Self::new(Kind::Unknown(unknown), span)
    }

    #[must_use]
    pub(crate) fn at(self, span: &Span) -> Self {
        Self { span: span.clone(), ..self }
    }

    pub(crate) fn is_null(&self) -> bool {
        matches!(self.kind, Kind::Null(_))
    }

    /// Whether it is `""`, or a collection with no elements.
    pub(crate) fn is_empty(&self) -> bool {
        self.as_str() == Some("") || self.as_collection().is_some_and(|it| it.values().is_empty())
    }

    pub(crate) fn as_str(&self) -> Option<&str> {
        match &self.kind {
            Kind::Text(text) => Some(text),
            _ => None,
        }
    }

    pub(crate) fn as_collection(&self) -> Option<&Collection> {
        match &self.kind {
            Kind::Collection(collection) => Some(collection),
            _ => None,
        }
    }

    pub(crate) fn as_unknown(&self) -> Option<&Rc<Unknown>> {
        match &self.kind {
            Kind::Unknown(unknown) => Some(unknown),
            _ => None,
        }
    }

    /// The first unknown at any depth.
    pub(crate) fn first_unknown(&self) -> Option<&Rc<Unknown>> {
        self.as_unknown().or_else(|| self.as_collection()?.first_unknown())
    }

    /// This and the two that follow convert as Terraform does.
    pub(crate) fn to_text(&self) -> Option<Cow<'_, str>> {
        match &self.kind {
            Kind::Text(text) => Some(Cow::Borrowed(text)),
            Kind::Bool(value) => Some(value.to_string().into()),
            Kind::Number(value) => Some(number::to_text(value).into()),
            _ => None,
        }
    }

    pub(crate) fn to_number(&self) -> Option<Number> {
        match &self.kind {
            Kind::Number(value) => Some(Number::clone(value)),
            Kind::Text(text) => number::parse(text),
            _ => None,
        }
    }

    /// A whole number from 0 up.
    pub(crate) fn to_count(&self) -> Option<usize> {
        self.to_number().filter(Number::is_integer).as_ref().and_then(ToPrimitive::to_usize)
    }

    pub(crate) fn to_bool(&self) -> Option<bool> {
        match &self.kind {
            Kind::Bool(value) => Some(*value),
            Kind::Text(text) if matches!(&**text, "true" | "1") => Some(true),
            Kind::Text(text) if matches!(&**text, "false" | "0") => Some(false),
            _ => None,
        }
    }

    /// An attribute that is set and not null.
    pub(crate) fn field(&self, name: &str) -> Option<&Value> {
        self.as_collection()?.get(name).filter(|value| !value.is_null())
    }

    /// `None` while the answer is unknown.
    pub(crate) fn equals(&self, other: &Self) -> Option<bool> {
        match (&self.kind, &other.kind) {
            (Kind::Unknown(unknown), _) => unknown.rules_out(other).then_some(false),
            (_, Kind::Unknown(unknown)) => unknown.rules_out(self).then_some(false),
            (Kind::Null(_), Kind::Null(_)) => Some(true),
            (Kind::Bool(a), Kind::Bool(b)) => Some(a == b),
            (Kind::Number(a), Kind::Number(b)) => Some(a == b),
            (Kind::Text(a), Kind::Text(b)) => Some(a == b),
            (Kind::Collection(a), Kind::Collection(b)) => a.equals(b),
            _ => Some(false),
        }
    }

    pub(crate) fn size(&self) -> Size {
        match &self.kind {
            Kind::Text(text) => Size { weight: OVERHEAD + text.len(), depth: 0 },
            Kind::Collection(collection) => collection.size(),
            Kind::Unknown(unknown) => unknown.size,
            _ => Size { weight: OVERHEAD, depth: 0 },
        }
    }

    /// Its type, as a message would name it.
    pub(crate) fn sort(&self) -> &'static str {
        match &self.kind {
            Kind::Null(_) => "null",
            Kind::Bool(_) => "a bool",
            Kind::Number(_) => "a number",
            Kind::Text(_) => "a string",
            Kind::Collection(collection) if collection.shape.is_keyed() => "a map",
            Kind::Collection(_) => "a list",
            Kind::Unknown(_) => "an unknown value",
        }
    }

    /// A copy in which `change` has been applied to every key and value, innermost first.
    pub(crate) fn rewritten(&self, change: &mut impl FnMut(Self) -> Self) -> Self {
        let rebuilt = match &self.kind {
            Kind::Collection(collection) => collection.rewritten(&self.span, change),
            _ => self.clone(),
        };
        change(rebuilt)
    }

    /// Visits every known stretch of text among its values.
    pub(crate) fn each_text(&self, visit: &mut impl FnMut(&str)) {
        match &self.kind {
            Kind::Collection(collection) => {
                collection.values().iter().for_each(|value| value.each_text(visit));
            }
            Kind::Unknown(unknown) => match &unknown.form {
                Form::Opaque => {}
                Form::Text(_) => unknown.fragments().iter().for_each(|text| visit(text)),
                Form::Collection(_, entries) => {
                    entries.iter().for_each(|entry| entry.value.each_text(visit));
                }
            },
            Kind::Text(_) | Kind::Number(_) => visit(&self.to_text().unwrap_or_default()),
            Kind::Null(_) | Kind::Bool(_) => {}
        }
    }
}
