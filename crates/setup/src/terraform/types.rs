//! Type constraints, and Terraform's conversions to them.

use super::fault::{Fault, Outcome};
use super::syntax::{Expr, ExprKind};
pub(super) use crate::value::Type;
use crate::value::{Attribute, Entry, Form, Kind, Shape, Value};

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
        let mut of = |shape| Ok(Self::of(shape, Self::read(inner, constant)?));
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
                let mut attributes = attributes.collect::<Outcome<Vec<_>>>()?;
                attributes.sort_by(|a, b| a.name.cmp(&b.name));
                Ok(Self::Object(attributes.into()))
            }
            _ => Err(not_a_type()),
        }
    }

    pub(super) fn any(shape: Shape) -> Self {
        Self::of(shape, Self::Any)
    }

    pub(super) fn convert(&self, value: &Value) -> Outcome {
        let span = &value.span;
        let mismatch = || {
            Fault::invalid(span, format!("expected {}, found {}", self.described(), value.sort()))
        };
        let converted = match (self, &value.kind) {
            (Self::Any | Self::Unsure, _)
            | (Self::String, Kind::Text(_))
            | (Self::Number, Kind::Number(_)) => return Ok(value.clone()),
            (_, Kind::Null(_)) => Value::new(Kind::Null(self.clone()), span),
            (Self::Of(Shape::Set, element), Kind::Unknown(unknown)) if unknown.is_opaque() => {
                let typed = Value::unknown(unknown.typed(self), span);
                collection(Shape::Set, element, typed.entries().unwrap_or_default(), value)?
            }
            (_, Kind::Unknown(unknown)) if unknown.is_opaque() => {
                Value::unknown(unknown.typed(self), span)
            }
            (_, Kind::Unknown(unknown)) if matches!(unknown.form, Form::Text(_)) => {
                return if self.is_primitive() { Ok(value.clone()) } else { Err(mismatch()) };
            }
            (Self::String, _) => Value::text(&*value.to_text().ok_or_else(mismatch)?, span),
            (Self::Number, Kind::Text(text)) if could_be_number(text) => Value::numeral(text, span),
            (Self::Bool, _) => Value::bool(value.to_bool().ok_or_else(mismatch)?, span),
            _ if value.shape().map(Shape::is_keyed) != self.shape().map(Shape::is_keyed) => {
                return Err(mismatch());
            }
            (Self::Number, _) => return Err(mismatch()),
            (Self::Of(shape, element), _) => {
                collection(*shape, element, value.entries().unwrap_or_default(), value)?
            }
            (Self::Tuple(types), Kind::Collection(items)) => {
                if items.values().len() != types.len() {
                    return Err(mismatch());
                }
                let items = types.iter().zip(items.values()).map(|(of, item)| of.convert(item));
                Value::sequence(Shape::Tuple, items.collect::<Outcome<_>>()?, span)
            }
            (Self::Object(attributes), Kind::Collection(_)) => {
                let pairs = attributes.iter().map(|attribute| attribute.take(value));
                Value::keyed(Shape::Object, pairs.collect::<Outcome<_>>()?, span)
            }
            (Self::Tuple(_) | Self::Object(_), _) => return Ok(value.clone()),
        };
        Ok(Value { sensitive: value.sensitive, ..converted })
    }

    /// The one type for all of `values`. Where some types are not known, it may be `Unsure`.
    pub(super) fn common<'a>(values: impl IntoIterator<Item = &'a Value>) -> Option<Self> {
        let types: Vec<_> = values.into_iter().map(Value::type_of).collect();
        let is_unsure = || types.iter().any(|of| of.has(&Self::Unsure)).then_some(Self::Unsure);
        Self::unify(&Vec::from_iter(&types)).or_else(is_unsure)
    }

    fn described(&self) -> &'static str {
        match self {
            Self::Any | Self::Unsure | Self::String => "a string",
            Self::Number => "a number",
            Self::Bool => "`true` or `false`",
            Self::Of(Shape::Map, _) | Self::Object(_) => "a map",
            Self::Of(..) => "a list",
            Self::Tuple(_) => "a tuple of the declared length",
        }
    }
}

/// Terraform also takes `Inf` and binary exponents, whose values stay unknown here.
fn could_be_number(text: &str) -> bool {
    text.replace(['p', 'P'], "e").parse::<f64>().is_ok_and(|number| !number.is_nan())
}

/// The `entries` of `whole` as a list, a set or a map, whose elements all have one type.
fn collection(shape: Shape, element: &Type, entries: Vec<Entry>, whole: &Value) -> Outcome {
    let convert = |to: &Type, entries: Vec<Entry>| -> Outcome<Vec<Entry>> {
        entries.into_iter().map(|it| Ok(Entry { value: to.convert(&it.value)?, ..it })).collect()
    };
    let mut entries = convert(element, entries)?;
    let mut element = element.clone();
    if element.has(&Type::Any) {
        let common = match whole.type_of() {
            Type::Of(_, own) if entries.is_empty() && element == Type::Any => Some((*own).clone()),
            _ if entries.is_empty() => Some(element),
            _ => Type::common(entries.iter().map(|entry| &entry.value)),
        };
        let mixed = || Fault::invalid(&whole.span, "the elements must all have the same type");
        element = common.ok_or_else(mixed)?;
        entries = convert(&element, entries)?;
    }
    Ok(Value::collect(shape, entries, &whole.span).with_elements_of(element))
}

impl Attribute {
    fn read(key: &Expr, of: &Expr, constant: &mut dyn FnMut(&Expr) -> Outcome) -> Outcome<Self> {
        let name = key.as_name().unwrap_or_default().into();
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
        let written = object.as_collection().and_then(|object| object.pair(&self.name));
        let key = written.map_or_else(|| Value::text(&*self.name, &object.span), |it| it.0.clone());
        let value = match (super::eval::element(object, &key, &object.span).ok(), &self.default) {
            (Some(value), Some(default)) if value.is_null() => default.clone(),
            (Some(value), _) => value,
            (None, Some(default)) => default.clone(),
            (None, None) => {
                return Err(Fault::invalid(&object.span, format!("`{}` is missing", self.name)));
            }
        };
        Ok((key, self.of.convert(&value)?))
    }
}
