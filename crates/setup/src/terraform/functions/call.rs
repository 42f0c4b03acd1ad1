//! A function's arguments, and what it may answer.

use std::borrow::Cow;
use std::rc::Rc;

use bigdecimal::ToPrimitive;
use federant_core::source::Span;

use crate::terraform::fault::Fault;
use crate::value::{Digest, Entry, Number, Shape, Type, Unknown, Value};

pub(super) type Answer<T = Value> = Result<T, Stop>;

/// Why a function gives no value of its own.
pub(super) enum Stop {
    /// The result depends on this.
    Unknown(Rc<Unknown>),
    Fault(Fault),
}

impl From<Fault> for Stop {
    fn from(fault: Fault) -> Self {
        Self::Fault(fault)
    }
}

/// A call's arguments. Asking for one as a known type stops the function if it is unknown.
#[derive(Clone, Copy)]
pub(super) struct Call<'a> {
    pub(super) name: &'a str,
    pub(super) arguments: &'a [Value],
    pub(super) span: &'a Span,
}

impl<'a> Call<'a> {
    pub(super) fn any(self, at: usize) -> Answer<&'a Value> {
        self.arguments.get(at).ok_or_else(|| self.invalid("needs more arguments"))
    }

    /// An argument that is known at every depth.
    pub(super) fn known(self, at: usize) -> Answer<&'a Value> {
        let value = self.any(at)?;
        value.first_unknown().map_or(Ok(value), |unknown| Err(Stop::Unknown(Rc::clone(unknown))))
    }

    pub(super) fn text(self, at: usize) -> Answer<Cow<'a, str>> {
        self.text_of(self.any(at)?)
    }

    pub(super) fn text_of(self, value: &Value) -> Answer<Cow<'_, str>> {
        value.to_text().ok_or_else(|| self.expected("a string", value))
    }

    pub(super) fn number_of(self, value: &Value) -> Answer<Number> {
        let number = Type::Number.convert(value).map_err(|_| self.expected("a number", value))?;
        number.to_number().ok_or_else(|| self.expected("a number", &number))
    }

    pub(super) fn integer(self, at: usize) -> Answer<i64> {
        let number = self.number_of(self.any(at)?)?;
        let whole = number.to_i64().filter(|_| number.is_integer());
        whole.ok_or_else(|| self.invalid("needs a whole number"))
    }

    /// An argument as a list, a set or a map whose elements have one type.
    pub(super) fn converted(self, at: usize, shape: Shape, element: Type) -> Answer {
        let value = self.any(at)?;
        if value.is_null() {
            return Err(self.expected("a collection", value));
        }
        Ok(Type::of(shape, element).convert(value)?)
    }

    pub(super) fn count(self, at: usize) -> Answer<usize> {
        usize::try_from(self.integer(at)?).map_err(|_| self.invalid("needs a number from 0 up"))
    }

    /// The elements of a list or a set whose length is known.
    pub(super) fn items(self, at: usize) -> Answer<&'a [Value]> {
        let value = self.any(at)?;
        let sequence = value.as_collection().filter(|items| !items.shape.is_keyed());
        sequence.map(|items| items.values()).ok_or_else(|| self.expected("a list", value))
    }

    /// What is known of the elements of a map, if `keyed`, or else of a list or a set.
    pub(super) fn entries(self, value: &Value, keyed: bool) -> Answer<Vec<Entry>> {
        let entries = value.entries();
        entries
            .filter(|_| value.shape().is_none_or(|shape| shape.is_keyed() == keyed))
            .ok_or_else(|| self.expected(if keyed { "a map" } else { "a list" }, value))
    }

    pub(super) fn string(self, text: impl Into<Rc<str>>) -> Value {
        Value::text(text, self.span)
    }

    pub(super) fn bool(self, value: bool) -> Value {
        Value::bool(value, self.span)
    }

    pub(super) fn list(self, items: impl IntoIterator<Item = Value>) -> Value {
        Value::sequence(Shape::List, items.into_iter().collect(), self.span)
    }

    pub(super) fn strings(self, items: impl IntoIterator<Item = impl Into<Rc<str>>>) -> Value {
        self.list(items.into_iter().map(|item| self.string(item))).with_elements_of(Type::String)
    }

    pub(super) fn expected(self, wanted: &str, found: &Value) -> Stop {
        match found.as_unknown() {
            Some(unknown) => Stop::Unknown(Rc::clone(unknown)),
            None => self.invalid(&format!("needs {wanted}, found {}", found.sort())),
        }
    }

    pub(super) fn invalid(self, complaint: &str) -> Stop {
        Fault::invalid(self.span, format!("`{}` {complaint}", self.name)).into()
    }

    /// For what Terraform can work out and this reader cannot. Unlike a failure, `try` keeps it.
    pub(super) fn unsupported(self, what: &str) -> Stop {
        Stop::Unknown(Unknown::new(
            format!("Federant does not evaluate {what} `{}`", self.name),
            "pass a plan or a state instead, from `terraform show -json`",
        ))
    }
}

pub(super) fn digest(value: &Value) -> Digest {
    Digest::of("", [value])
}

pub(super) fn element_type(collection: &Value) -> Type {
    match collection.type_of() {
        Type::Of(_, element) => Type::clone(&element),
        _ => Type::Unsure,
    }
}

pub(super) fn values<'v>(call: Call<'_>, list: &'v Value) -> Answer<&'v [Value]> {
    list.as_collection().map(|list| list.values()).ok_or_else(|| call.expected("a list", list))
}
