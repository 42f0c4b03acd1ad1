//! Type constraints, and Terraform's conversions to them.

use super::syntax::{Expr, ExprKind};
use super::{Fault, Outcome};
use crate::value::{Entry, Kind, Shape, Value};

pub(super) enum Type {
    Any,
    String,
    Number,
    Bool,
    /// A list, a set or a map.
    Of(Shape, Box<Type>),
    Tuple(Vec<Type>),
    Object(Vec<Attribute>),
}

pub(super) struct Attribute {
    name: Value,
    of: Type,
    /// What an optional attribute is when it is left out.
    default: Option<Value>,
}

impl Type {
    /// `constant` evaluates the defaults of optional attributes.
    pub(super) fn read(expr: &Expr, constant: &mut dyn FnMut(&Expr) -> Outcome) -> Outcome<Self> {
        let not_a_type = || Fault::fatal(&expr.span, "this is not a type");
        let ExprKind::Call { name, arguments, .. } = &expr.kind else {
            return match expr.as_name().as_deref() {
                Some("any") => Ok(Self::Any),
                Some("string") => Ok(Self::String),
                Some("number") => Ok(Self::Number),
                Some("bool") => Ok(Self::Bool),
                Some("list") => Ok(Self::any(Shape::List)),
                Some("map") => Ok(Self::any(Shape::Map)),
                _ => Err(not_a_type()),
            };
        };
        let [inner] = arguments.as_slice() else { return Err(not_a_type()) };
        let mut of = |shape| Ok(Self::Of(shape, Box::new(Self::read(inner, constant)?)));
        match (&**name, &inner.kind) {
            ("list", _) => of(Shape::List),
            ("set", _) => of(Shape::Set),
            ("map", _) => of(Shape::Map),
            ("tuple", ExprKind::Tuple(items)) => {
                let items = items.iter().map(|item| Self::read(item, constant));
                items.collect::<Outcome<_>>().map(Self::Tuple)
            }
            ("object", ExprKind::Object(pairs)) => {
                let attributes = pairs.iter().map(|(key, of)| Attribute::read(key, of, constant));
                attributes.collect::<Outcome<_>>().map(Self::Object)
            }
            _ => Err(not_a_type()),
        }
    }

    pub(super) fn any(shape: Shape) -> Self {
        Self::Of(shape, Box::new(Self::Any))
    }

    pub(super) fn is_primitive(&self) -> bool {
        matches!(self, Self::String | Self::Number | Self::Bool)
    }

    pub(super) fn convert(&self, value: &Value) -> Outcome {
        let span = &value.span;
        let mismatch = || {
            Fault::invalid(span, format!("expected {}, found {}", self.described(), value.sort()))
        };
        let is_opaque = value.as_unknown().is_some() && value.shape().is_none();
        let converted = match self {
            Self::Any => return Ok(value.clone()),
            _ if value.is_null() => return Ok(value.clone()),
            Self::String if let Some(text) = value.as_unknown().and_then(|it| it.as_string()) => {
                Value::unknown(text, span)
            }
            Self::Of(Shape::Set, _) if is_opaque => {
                Value::collect(Shape::Set, value.entries().ok_or_else(mismatch)?, span)
            }
            _ if is_opaque => return Ok(value.clone()),
            Self::String if value.as_str().is_some() => return Ok(value.clone()),
            Self::String => Value::text(&*value.to_text().ok_or_else(mismatch)?, span),
            Self::Number => match (value.as_str(), value.to_number()) {
                (_, None) => return Err(mismatch()),
                (Some(text), _) => Value::numeral(text, span),
                (None, _) => return Ok(value.clone()),
            },
            Self::Bool => Value::bool(value.to_bool().ok_or_else(mismatch)?, span),
            _ if value.shape().is_none_or(|shape| shape.is_keyed() != self.is_keyed()) => {
                return Err(mismatch());
            }
            Self::Of(shape, element) => {
                let entries = value.entries().unwrap_or_default();
                let element = element.unified(&entries);
                let entries = entries
                    .into_iter()
                    .map(|entry| Ok(Entry { value: element.convert(&entry.value)?, ..entry }));
                Value::collect(*shape, entries.collect::<Outcome<_>>()?, span)
            }
            Self::Tuple(types) => match value.as_collection().map(|tuple| tuple.values()) {
                None => return Ok(value.clone()),
                Some(items) if items.len() != types.len() => return Err(mismatch()),
                Some(items) => {
                    let items = types.iter().zip(items).map(|(of, item)| of.convert(item));
                    Value::sequence(Shape::Tuple, items.collect::<Outcome<_>>()?, span)
                }
            },
            Self::Object(_) if value.as_collection().is_none() => return Ok(value.clone()),
            Self::Object(attributes) => {
                let pairs = attributes.iter().map(|attribute| attribute.take(value));
                Value::keyed(Shape::Object, pairs.collect::<Outcome<_>>()?, span)
            }
        };
        Ok(Value { sensitive: value.sensitive, ..converted })
    }

    /// Among primitives of which one is a string, `any` means string.
    fn unified(&self, entries: &[Entry]) -> &Self {
        let kinds = || entries.iter().map(|entry| &entry.value.kind);
        let mixed = matches!(self, Self::Any)
            && kinds().any(|kind| matches!(kind, Kind::Text(_)))
            && !entries.iter().any(|entry| entry.value.shape().is_some());
        if mixed { &Self::String } else { self }
    }

    fn is_keyed(&self) -> bool {
        matches!(self, Self::Of(Shape::Map, _) | Self::Object(_))
    }

    fn described(&self) -> &'static str {
        match self {
            Self::Any | Self::String => "a string",
            Self::Number => "a number",
            Self::Bool => "`true` or `false`",
            Self::Of(Shape::Map, _) | Self::Object(_) => "a map",
            Self::Of(..) => "a list",
            Self::Tuple(_) => "a tuple of the declared length",
        }
    }
}

impl Attribute {
    fn read(key: &Expr, of: &Expr, constant: &mut dyn FnMut(&Expr) -> Outcome) -> Outcome<Self> {
        let name = Value::text(key.as_name().unwrap_or_default(), &key.span);
        let (of, default) = match &of.kind {
            ExprKind::Call { name, arguments, .. } if &**name == "optional" => {
                match arguments.as_slice() {
                    [inner] => (inner, Some(Value::null(&of.span))),
                    [inner, default] => (inner, Some(constant(default)?)),
                    _ => {
                        return Err(Fault::fatal(
                            &of.span,
                            "`optional` takes a type and a default",
                        ));
                    }
                }
            }
            _ => (of, None),
        };
        Ok(Self { name, of: Type::read(of, constant)?, default })
    }

    fn take(&self, object: &Value) -> Outcome<(Value, Value)> {
        let name = self.name.as_str().unwrap_or_default();
        let given = super::eval::element(object, &self.name, &object.span).ok();
        let value = match (given, &self.default) {
            (Some(value), Some(default)) if value.is_null() => default.clone(),
            (Some(value), _) => value,
            (None, Some(default)) => default.clone(),
            (None, None) => {
                return Err(Fault::invalid(&object.span, format!("`{name}` is missing")));
            }
        };
        let key = object.as_collection().and_then(|object| object.pair(name));
        Ok((key.map_or(&self.name, |(key, _)| key).clone(), self.of.convert(&value)?))
    }
}
