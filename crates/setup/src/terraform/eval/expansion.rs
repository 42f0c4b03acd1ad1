//! The instances that `count` and `for_each` make.

use std::rc::Rc;

use federant_core::source::Span;

use crate::terraform::fault::Outcome;
use crate::value::{Entry, Shape, Unknown, Value};

/// The instances of a resource or a module call.
pub(super) struct Expansion<T> {
    /// `None` without `count` or `for_each`.
    pub(super) shape: Option<Shape>,
    pub(super) instances: Vec<Instance<T>>,
}

pub(super) struct Instance<T> {
    pub(super) key: Value,
    pub(super) maybe_absent: Option<Rc<Unknown>>,
    pub(super) made: T,
}

impl<T> Expansion<T> {
    /// What a reference to all the instances gives.
    pub(super) fn value(&self, span: &Span, mut each: impl FnMut(&T) -> Outcome) -> Outcome {
        let entries = self.instances.iter().map(|Instance { key, maybe_absent, made }| {
            Ok(Entry { key: key.clone(), value: each(made)?, maybe_absent: maybe_absent.clone() })
        });
        let mut entries = entries.collect::<Outcome<Vec<_>>>()?;
        Ok(match (self.shape, entries.iter().find_map(|entry| entry.maybe_absent.clone())) {
            (None, _) => entries.pop().map_or_else(|| Value::null(span), |only| only.value),
            (Some(shape), Some(maybe_absent)) => {
                Value::partial(shape, entries, &maybe_absent, span)
            }
            (Some(shape), None) => Value::collect(shape, entries, span),
        })
    }
}
