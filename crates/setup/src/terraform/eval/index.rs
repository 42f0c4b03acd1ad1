//! Attributes, indexes and splats.

use std::rc::Rc;

use federant_core::source::Span;

use super::{Env, Evaluator};
use crate::terraform::fault::{Fault, Outcome};
use crate::terraform::syntax::Step;
use crate::value::{Entry, Form, Kind, Shape, Unknown, Value};

impl Evaluator<'_> {
    pub(super) fn traverse(
        &mut self,
        start: Value,
        steps: &[Step],
        env: &Env,
        span: &Span,
    ) -> Outcome {
        steps.iter().try_fold(start, |value, step| match step {
            Step::Index(key) => {
                let key = self.eval(key, env)?;
                match self.candidate(&value, &key, span)? {
                    Some(element) => Ok(element),
                    None => element(&value, &key, span),
                }
            }
            Step::Splat(inner) => self.splat(value, inner, env, span),
        })
    }

    /// The only element that `key` can name in a collection that is known in part.
    fn candidate(&mut self, value: &Value, key: &Value, span: &Span) -> Outcome<Option<Value>> {
        let Some(Form::Collection(_, entries)) = value.as_unknown().map(|unknown| &unknown.form)
        else {
            return Ok(None);
        };
        self.budget.spend(entries.len() / 16, span)?;
        let is_key = |entry: &&Entry| match (entry.key.as_unknown(), key.as_unknown()) {
            (Some(a), Some(b)) => a.identity == b.identity,
            _ => entry.key.to_text().is_some_and(|text| Some(text) == key.to_text()),
        };
        // Of entries with equal keys the last wins, so an unknown key may override those before it.
        let mut rivals = entries.iter().filter(|entry| {
            is_key(entry) || (key.as_unknown().is_none() && entry.key.equals(key).is_none())
        });
        let Some(last) = rivals.next_back().filter(is_key) else { return Ok(None) };
        if last.maybe_absent.is_some() && rivals.next().is_some() {
            return Ok(None);
        }
        self.presumed = self.presumed.take().or_else(|| last.maybe_absent.clone());
        Ok(Some(last.value.clone()))
    }

    fn splat(&mut self, value: Value, steps: &[Step], env: &Env, span: &Span) -> Outcome {
        let (shape, entries) = match (value.shape(), value.entries()) {
            _ if value.is_null() => (Shape::Tuple, Vec::new()),
            (None | Some(Shape::Tuple), Some(entries)) => (Shape::Tuple, entries),
            (Some(Shape::List | Shape::Set), Some(entries)) => (Shape::List, entries),
            _ => (Shape::Tuple, vec![Entry::of(Value::null(span), value)]),
        };
        self.budget.spend(entries.len(), span)?;
        let entries = entries.into_iter().map(|entry| {
            Ok(Entry { value: self.traverse(entry.value, steps, env, span)?, ..entry })
        });
        Ok(Value::collect(shape, entries.collect::<Outcome<_>>()?, span))
    }
}

/// `value[key]`
pub(in crate::terraform) fn element(value: &Value, key: &Value, span: &Span) -> Outcome {
    let unknown = |unknown: Rc<Unknown>| Ok(Value::unknown(unknown, span));
    let collection = match (&value.kind, key.as_unknown()) {
        (Kind::Collection(collection), None) => collection,
        (Kind::Unknown(whole), _) => {
            let rename = |name: &str| match (key.to_text().filter(|_| !key.sensitive), &key.kind) {
                (Some(attribute), Kind::Text(_)) => format!("{name}.{attribute}"),
                (index, _) => format!("{name}[{}]", index.as_deref().unwrap_or("*")),
            };
            let of = value.type_of().element(key.as_str());
            let element = match (&key.kind, key.to_count()) {
                (Kind::Number(_), Some(at)) if !key.sensitive => whole.nth(at),
                _ => whole.derive_symbol("[]", [key], rename),
            };
            return unknown(element.typed(&of));
        }
        (Kind::Collection(_), Some(key)) => {
            return unknown(key.derive_symbol("of", [value], |name| format!("lookup({name})")));
        }
        _ => return Err(Fault::invalid(span, format!("{} has no elements", value.sort()))),
    };
    let name = key.to_text().unwrap_or_default();
    let found = match collection.shape {
        Shape::Object | Shape::Map => collection.get(&name).filter(|_| !key.is_null()),
        Shape::Tuple | Shape::List => key.to_count().and_then(|at| collection.values().get(at)),
        Shape::Set => return Err(Fault::invalid(span, "a set has no indexes")),
    };
    match (found, &collection.resource) {
        (Some(found), None) => Ok(found.clone()),
        (Some(found), Some(_)) if !found.is_null() => Ok(found.clone()),
        (_, Some(address)) => {
            unknown(Unknown::computed(address, &name).derive_symbol("of", [value], str::to_owned))
        }
        (None, None) if key.sensitive => Err(Fault::invalid(span, "there is no such element")),
        (None, None) => Err(Fault::invalid(span, format!("there is no element `{name}`"))),
    }
}
