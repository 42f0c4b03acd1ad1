//! JSON that keeps each value's place, and is taken apart only as far as it is needed.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use federant_core::Diagnostic;
use federant_core::source::{Source, Span};
use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use crate::value::{Shape, Value};

const MAX_DEPTH: usize = 64;

/// A stretch of a source that is known to be one valid JSON value.
#[derive(Clone, Copy)]
pub(crate) struct Json<'a> {
    source: &'a Arc<Source>,
    raw: &'a str,
}

/// The entries of an object, in their order.
pub(crate) struct Object<'a>(pub(crate) Vec<(Json<'a>, Json<'a>)>);

impl<'a> Json<'a> {
    pub(crate) fn parse(source: &'a Arc<Source>) -> Result<Self, Diagnostic> {
        let raw = serde_json::from_str::<&RawValue>(source.text());
        Ok(Self { source, raw: raw.map_err(|error| invalid(source, &error))?.get() })
    }

    /// Several values one after another, as `>>` leaves them.
    pub(crate) fn parse_all(source: &'a Arc<Source>) -> Result<Vec<Self>, Diagnostic> {
        serde_json::Deserializer::from_str(source.text())
            .into_iter::<&RawValue>()
            .map(|raw| {
                Ok(Self { source, raw: raw.map_err(|error| invalid(source, &error))?.get() })
            })
            .collect()
    }

    pub(crate) fn span(self) -> Span {
        let start = self.raw.as_ptr().addr() - self.source.text().as_ptr().addr();
        self.source.span(start..start + self.raw.len())
    }

    pub(crate) fn raw(self) -> &'a str {
        self.raw
    }

    pub(crate) fn is_array(self) -> bool {
        self.raw.starts_with('[')
    }

    pub(crate) fn is_object(self) -> bool {
        self.raw.starts_with('{')
    }

    pub(crate) fn text(self) -> Option<Cow<'a, str>> {
        let inner = self.raw.strip_prefix('"')?.strip_suffix('"')?;
        if inner.contains('\\') {
            serde_json::from_str::<String>(self.raw).ok().map(Cow::Owned)
        } else {
            Some(Cow::Borrowed(inner))
        }
    }

    /// Nothing, unless it is an array.
    pub(crate) fn items(self) -> Vec<Self> {
        let items: Vec<&RawValue> = serde_json::from_str(self.raw).unwrap_or_default();
        items.into_iter().map(|item| self.part(item)).collect()
    }

    /// The items of an array, or else the value itself.
    pub(crate) fn one_or_many(self) -> Vec<Self> {
        if self.is_array() { self.items() } else { vec![self] }
    }

    /// Empty, unless it is an object.
    pub(crate) fn object(self) -> Object<'a> {
        let RawPairs(pairs) = serde_json::from_str(self.raw).unwrap_or_default();
        Object(pairs.into_iter().map(|(key, value)| (self.part(key), self.part(value))).collect())
    }

    pub(crate) fn value(self) -> Result<Value, Diagnostic> {
        self.value_within(MAX_DEPTH)
    }

    fn value_within(self, levels: usize) -> Result<Value, Diagnostic> {
        let span = self.span();
        let inner = |part: Self| part.value_within(self.deeper(levels)?);
        Ok(match self.raw.as_bytes().first() {
            Some(b'{') => {
                let pairs = self.object().0.into_iter().map(|(k, v)| Ok((inner(k)?, inner(v)?)));
                Value::keyed(Shape::Object, pairs.collect::<Result<_, _>>()?, &span)
            }
            Some(b'[') => {
                let items = self.items().into_iter().map(inner).collect::<Result<_, _>>()?;
                Value::sequence(Shape::Tuple, items, &span)
            }
            Some(b'"') => {
                let text = self.text().ok_or_else(|| Diagnostic::error(&span, "invalid escape"))?;
                Value::text(&*text, &span)
            }
            Some(b't' | b'f') => Value::bool(self.raw == "true", &span),
            Some(b'n') => Value::null(&span),
            _ => Value::numeral(self.raw, &span),
        })
    }

    /// The levels of nesting that are left inside this value.
    pub(crate) fn deeper(self, levels: usize) -> Result<usize, Diagnostic> {
        levels.checked_sub(1).ok_or_else(|| {
            Diagnostic::error(&self.span().position(), "values nest too many levels deep")
        })
    }

    fn part(self, raw: &'a RawValue) -> Self {
        Self { source: self.source, raw: raw.get() }
    }
}

impl<'a> Object<'a> {
    /// A value that is there and not null.
    pub(crate) fn get(&self, name: &str) -> Option<Json<'a>> {
        let (_, value) =
            self.0.iter().rfind(|(key, _)| key.text().is_some_and(|key| key == name))?;
        (value.raw != "null").then_some(*value)
    }

    pub(crate) fn text(&self, name: &str) -> Option<Cow<'a, str>> {
        self.get(name)?.text()
    }

    pub(crate) fn items(&self, name: &str) -> Vec<Json<'a>> {
        self.get(name).map(Json::items).unwrap_or_default()
    }

    pub(crate) fn object(&self, name: &str) -> Self {
        self.get(name).map_or(Self(Vec::new()), Json::object)
    }
}

/// A syntax error's wording never quotes the input.
fn invalid(source: &Arc<Source>, error: &serde_json::Error) -> Diagnostic {
    let lines = source.text().split_inclusive('\n').take(error.line().saturating_sub(1));
    let at = lines.map(str::len).sum::<usize>() + error.column().saturating_sub(1);
    let message = error.to_string();
    let message = message.rsplit_once(" at line ").map_or(&*message, |(message, _)| message);
    Diagnostic::error(&source.span(at..at + 1), format!("invalid JSON: {message}"))
}

#[derive(Default)]
struct RawPairs<'a>(Vec<(&'a RawValue, &'a RawValue)>);

impl<'de> Deserialize<'de> for RawPairs<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for RawPairs<'de> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(pair) = map.next_entry()? {
            self.0.push(pair);
        }
        Ok(self)
    }
}
