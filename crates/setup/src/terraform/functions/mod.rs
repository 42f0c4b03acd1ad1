//! Terraform's functions. One that is not here gives an unknown value.

mod collections;
mod csv;
mod encoding;
mod files;
mod format;
mod networks;
mod numbers;
mod patterns;
mod sets;
mod strings;
mod symbols;
mod times;
mod yaml;

use std::borrow::Cow;
use std::collections::HashMap;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

use bigdecimal::ToPrimitive;
use federant_core::source::{Source, Span};

use super::eval::Evaluator;
use super::syntax::Expr;
use super::{Fault, Outcome};
use crate::value::{Entry, Number, Shape, Type, Unknown, Value};

/// These only pick and arrange their arguments' elements: they need not look inside them, and each
/// element stays as sensitive as it was.
const STRUCTURAL: [&str; 13] = [
    "coalesce",
    "coalescelist",
    "concat",
    "element",
    "keys",
    "length",
    "lookup",
    "merge",
    "one",
    "reverse",
    "slice",
    "values",
    "zipmap",
];

/// What is worth keeping between calls.
#[derive(Default)]
pub(super) struct Caches {
    patterns: HashMap<String, Option<Rc<patterns::Pattern>>>,
    files: HashMap<PathBuf, (Rc<str>, Arc<Source>)>,
    /// By the address of the text that `files` keeps alive.
    pub(super) sources: HashMap<usize, Arc<Source>>,
    templates: HashMap<PathBuf, Rc<Expr>>,
}

impl Evaluator<'_> {
    pub(super) fn call(&mut self, name: &str, arguments: &[Value], span: &Span) -> Outcome {
        let is_structural = STRUCTURAL.contains(&name);
        if !is_structural {
            arguments.iter().try_for_each(|argument| self.budget.spend_on(argument, span))?;
        }
        let call = Call { name, arguments, span };
        let result = match self.dispatch(call) {
            Ok(result) if is_structural => result,
            Ok(result) => result.composed(),
            Err(Stop::Fault(fault)) => return Err(fault),
            Err(Stop::Unknown(unknown)) => symbols::result(call, &unknown),
        };
        if symbols::tests_its_arguments(call, &result) {
            arguments.iter().for_each(|argument| self.placeholders.tested(argument));
        }
        if let Some(made) = result.as_collection().filter(|_| !matches!(name, "lookup" | "element"))
        {
            self.budget.spend(made.values().len() / 4, span)?;
        }
        let keeps_marks =
            is_structural || matches!(name, "nonsensitive" | "issensitive") || result.sensitive;
        if !keeps_marks && arguments.iter().any(|argument| argument.sensitive) {
            return self.conceal(&result);
        }
        Ok(result)
    }

    fn dispatch(&mut self, call: Call<'_>) -> Answer {
        type Family = fn(&mut Evaluator<'_>, Call<'_>) -> Answer<Option<Value>>;
        const FAMILIES: [Family; 10] = [
            symbols::call,
            collections::call,
            strings::call,
            format::call,
            patterns::call,
            encoding::call,
            numbers::call,
            files::call,
            networks::call,
            times::call,
        ];
        for family in FAMILIES {
            if let Some(value) = family(self, call)? {
                return Ok(value);
            }
        }
        Err(call.unsupported("the function"))
    }
}

type Answer<T = Value> = Result<T, Stop>;

/// Why a function gives no value of its own.
enum Stop {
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
struct Call<'a> {
    name: &'a str,
    arguments: &'a [Value],
    span: &'a Span,
}

impl<'a> Call<'a> {
    fn any(self, at: usize) -> Answer<&'a Value> {
        self.arguments.get(at).ok_or_else(|| self.invalid("needs more arguments"))
    }

    /// An argument that is known at every depth.
    fn known(self, at: usize) -> Answer<&'a Value> {
        let value = self.any(at)?;
        value.first_unknown().map_or(Ok(value), |unknown| Err(Stop::Unknown(Rc::clone(unknown))))
    }

    fn text(self, at: usize) -> Answer<Cow<'a, str>> {
        self.text_of(self.any(at)?)
    }

    fn text_of(self, value: &Value) -> Answer<Cow<'_, str>> {
        value.to_text().ok_or_else(|| self.expected("a string", value))
    }

    fn number_of(self, value: &Value) -> Answer<Number> {
        let number = Type::Number.convert(value).map_err(|_| self.expected("a number", value))?;
        number.to_number().ok_or_else(|| self.expected("a number", &number))
    }

    fn integer(self, at: usize) -> Answer<i64> {
        let number = self.number_of(self.any(at)?)?;
        let whole = number.to_i64().filter(|_| number.is_integer());
        whole.ok_or_else(|| self.invalid("needs a whole number"))
    }

    /// An argument as a list, a set or a map whose elements have one type.
    fn converted(self, at: usize, shape: Shape, element: Type) -> Answer {
        let value = self.any(at)?;
        if value.is_null() {
            return Err(self.expected("a collection", value));
        }
        Ok(Type::of(shape, element).convert(value)?)
    }

    fn count(self, at: usize) -> Answer<usize> {
        usize::try_from(self.integer(at)?).map_err(|_| self.invalid("needs a number from 0 up"))
    }

    /// The elements of a list or a set whose length is known.
    fn items(self, at: usize) -> Answer<&'a [Value]> {
        let value = self.any(at)?;
        let sequence = value.as_collection().filter(|items| !items.shape.is_keyed());
        sequence.map(|items| items.values()).ok_or_else(|| self.expected("a list", value))
    }

    /// What is known of the elements of a map, if `keyed`, or else of a list or a set.
    fn entries(self, value: &Value, keyed: bool) -> Answer<Vec<Entry>> {
        let entries = value.entries();
        entries
            .filter(|_| value.shape().is_none_or(|shape| shape.is_keyed() == keyed))
            .ok_or_else(|| self.expected(if keyed { "a map" } else { "a list" }, value))
    }

    fn string(self, text: impl Into<Rc<str>>) -> Value {
        Value::text(text, self.span)
    }

    fn bool(self, value: bool) -> Value {
        Value::bool(value, self.span)
    }

    fn list(self, items: impl IntoIterator<Item = Value>) -> Value {
        Value::sequence(Shape::List, items.into_iter().collect(), self.span)
    }

    fn strings(self, items: impl IntoIterator<Item = impl Into<Rc<str>>>) -> Value {
        self.list(items.into_iter().map(|item| self.string(item))).with_elements_of(Type::String)
    }

    fn expected(self, wanted: &str, found: &Value) -> Stop {
        match found.as_unknown() {
            Some(unknown) => Stop::Unknown(Rc::clone(unknown)),
            None => self.invalid(&format!("needs {wanted}, found {}", found.sort())),
        }
    }

    fn invalid(self, complaint: &str) -> Stop {
        Fault::invalid(self.span, format!("`{}` {complaint}", self.name)).into()
    }

    /// For what Terraform can work out and this reader cannot. Unlike a failure, `try` keeps it.
    fn unsupported(self, what: &str) -> Stop {
        Stop::Unknown(Unknown::new(
            format!("Federant does not evaluate {what} `{}`", self.name),
            "pass a plan or a state instead, from `terraform show -json`",
        ))
    }
}
