//! `for`, in expressions and in templates.
//!
//! Over a collection that is unknown in part, the body is evaluated for each element that it may
//! have, so the result still says what its own elements would look like.

use federant_core::source::Span;
use indexmap::IndexMap;

use super::{Env, Evaluator, settled};
use crate::terraform::fault::{Fault, Outcome};
use crate::terraform::syntax::{For, Loop, Part};
use crate::value::{Entry, Shape, Unknown, Value};

impl Evaluator<'_> {
    pub(super) fn comprehension(&mut self, expr: &For, env: &Env, span: &Span) -> Outcome {
        let mut entries = Vec::new();
        for Entry { key, value, maybe_absent } in self.rounds(&expr.over, env)? {
            let env = bind(&expr.over, key, value, env);
            let maybe_absent = match expr.condition.as_ref().map(|test| self.condition(test, &env))
            {
                None | Some(Ok(Ok(true))) => maybe_absent,
                Some(Ok(Ok(false))) => continue,
                Some(Ok(Err(unknown))) => Unknown::either(maybe_absent.as_ref(), Some(&unknown)),
                Some(Err(fault)) => return Err(fault),
            };
            // A round that may never happen cannot make the whole fail.
            let excused =
                |outcome| if maybe_absent.is_some() { settled(outcome, span) } else { outcome };
            let key = match &expr.key {
                Some(key) => excused(self.text(key, &env))?,
                None => Value::null(span),
            };
            entries.push(Entry {
                key,
                value: excused(self.eval(&expr.value, &env))?,
                maybe_absent,
            });
        }
        if expr.key.is_none() {
            return Ok(Value::collect(Shape::Tuple, entries, span));
        }
        if expr.groups {
            return Ok(grouped(entries, span));
        }
        let count = entries.len();
        let object = Value::collect(Shape::Object, entries, span);
        if object.as_collection().is_some_and(|object| object.keys().len() < count) {
            return Err(Fault::invalid(span, "two elements have the same key"));
        }
        Ok(object)
    }

    pub(super) fn repeated(
        &mut self,
        over: &Loop,
        parts: &[Part],
        env: &Env,
        span: &Span,
    ) -> Outcome {
        let mut pieces = Vec::new();
        for Entry { key, value, maybe_absent } in self.rounds(over, env)? {
            self.budget.spend(1, span)?;
            let piece = self.template(parts, &bind(over, key, value, env), span);
            pieces.push(match maybe_absent {
                Some(maybe_absent) => {
                    Value::unknown(maybe_absent.derive("for", [&settled(piece, span)?]), span)
                }
                None => piece?,
            });
        }
        self.budget.joined(pieces, span)
    }

    fn rounds(&mut self, over: &Loop, env: &Env) -> Outcome<Vec<Entry>> {
        let collection = self.eval(&over.collection, env)?;
        collection.entries().ok_or_else(|| {
            let message = format!("`for` needs a collection, found {}", collection.sort());
            Fault::invalid(&over.collection.span, message)
        })
    }
}

fn bind(over: &Loop, key: Value, value: Value, env: &Env) -> Env {
    let env = env.with(over.value.clone(), value);
    over.key.clone().map_or(env.clone(), |name| env.with(name, key))
}

fn grouped(entries: Vec<Entry>, span: &Span) -> Value {
    let mut groups: IndexMap<String, Vec<Entry>> = IndexMap::new();
    if let Some(unknown) = entries.iter().find_map(|entry| entry.key.as_unknown()).cloned() {
        let all = Value::collect(Shape::Object, entries, span);
        return Value::unknown(unknown.derive("...", [&all]), span);
    }
    for entry in entries {
        groups.entry(entry.key.as_str().unwrap_or_default().to_owned()).or_default().push(entry);
    }
    let groups = groups.into_values().filter_map(|members| {
        let Entry { key, maybe_absent, .. } = members.first()?.clone();
        let maybe_absent =
            maybe_absent.filter(|_| members.iter().all(|member| member.maybe_absent.is_some()));
        Some(Entry { key, value: Value::collect(Shape::Tuple, members, span), maybe_absent })
    });
    Value::collect(Shape::Object, groups.collect(), span)
}
