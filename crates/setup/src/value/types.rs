//! Terraform's types, and the rule by which it finds one type for several values.

use std::rc::Rc;

use super::kind::{Attribute, Kind, Type, Value};
use super::{Form, Shape};

impl Value {
    pub(crate) fn type_of(&self) -> Type {
        match &self.kind {
            Kind::Null(of) => of.clone(),
            Kind::Bool(_) => Type::Bool,
            Kind::Number(_) => Type::Number,
            Kind::Text(_) => Type::String,
            Kind::Unknown(unknown) => match unknown.form {
                Form::Text(_) => Type::String,
                _ => unknown.of.clone(),
            },
            // It has more attributes than were written.
            Kind::Collection(collection) if collection.resource.is_some() => Type::Unsure,
            Kind::Collection(collection) => match collection.shape {
                Shape::Tuple => {
                    Type::Tuple(collection.values().iter().map(Self::type_of).collect())
                }
                Shape::Object => {
                    let attributes = collection.pairs().map(|(name, value)| Attribute {
                        name: name.as_str().unwrap_or_default().into(),
                        of: value.type_of(),
                        default: None,
                    });
                    Type::Object(attributes.collect())
                }
                shape => {
                    let first = collection.values().first();
                    Type::of(
                        shape,
                        first.map_or_else(|| collection.empty_of.clone(), Self::type_of),
                    )
                }
            },
        }
    }
}

impl Type {
    pub(crate) fn of(shape: Shape, element: Self) -> Self {
        Self::Of(shape, Rc::new(element))
    }

    pub(crate) fn is_primitive(&self) -> bool {
        matches!(self, Self::String | Self::Number | Self::Bool)
    }

    /// The types directly inside it.
    pub(crate) fn parts(&self) -> Vec<&Self> {
        match self {
            Self::Of(_, element) => vec![element],
            Self::Tuple(items) => items.iter().collect(),
            Self::Object(attributes) => attributes.iter().map(|it| &it.of).collect(),
            _ => Vec::new(),
        }
    }

    /// Whether it is `wanted`, or has it at any depth.
    pub(crate) fn has(&self, wanted: &Self) -> bool {
        self == wanted || self.parts().iter().any(|part| part.has(wanted))
    }

    pub(crate) fn shape(&self) -> Option<Shape> {
        match self {
            Self::Of(shape, _) => Some(*shape),
            Self::Tuple(_) => Some(Shape::Tuple),
            Self::Object(_) => Some(Shape::Object),
            _ => None,
        }
    }

    /// The type of the element that `key` names.
    pub(crate) fn element(&self, key: Option<&str>) -> Self {
        let found = match self {
            Self::Of(_, element) => Some(&**element),
            Self::Object(all) => all.iter().find(|it| Some(&*it.name) == key).map(|it| &it.of),
            _ => None,
        };
        found.filter(|of| **of != Self::Any).cloned().unwrap_or(Self::Unsure)
    }

    /// The one type to which Terraform converts values of all these types, if there is one.
    pub(crate) fn unify(all: &[&Self]) -> Option<Self> {
        let mut types = all.to_vec();
        types.retain(|of| !matches!(of, Self::Any | Self::Unsure));
        types.dedup();
        let (first, others) = match types.split_first() {
            None if all.contains(&&Self::Unsure) => return Some(Self::Unsure),
            None => return Some(Self::Any),
            Some((only, [])) => return Some((*only).clone()),
            Some(found) => found,
        };
        if types.iter().all(|of| of.is_primitive()) {
            return types.contains(&&Self::String).then_some(Self::String);
        }
        let shapes = types.iter().map(|of| of.shape()).collect::<Option<Vec<_>>>()?;
        let parts: Vec<_> = types.iter().map(|of| of.parts()).collect();
        let column = |at: usize| {
            Self::unify(&parts.iter().filter_map(|row| row.get(at).copied()).collect::<Vec<_>>())
        };
        match first {
            Self::Tuple(items) if others.iter().all(|other| first.is_laid_out_as(other)) => {
                Some(Self::Tuple((0..items.len()).map(column).collect::<Option<_>>()?))
            }
            Self::Object(all) if others.iter().all(|other| first.is_laid_out_as(other)) => {
                let each = all.iter().enumerate();
                let each = each.map(|(at, it)| Some(Attribute { of: column(at)?, ..it.clone() }));
                Some(Self::Object(each.collect::<Option<_>>()?))
            }
            _ => {
                let shape = match shapes.iter().filter(|shape| shape.is_keyed()).count() {
                    0 if shapes.contains(&Shape::Set) && !shapes.contains(&Shape::List) => {
                        Shape::Set
                    }
                    0 => Shape::List,
                    keyed if keyed == shapes.len() => Shape::Map,
                    _ => return None,
                };
                Some(Self::of(shape, Self::unify(&parts.concat())?))
            }
        }
    }

    /// Whether both are tuples of one length, or objects with the same names.
    fn is_laid_out_as(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Tuple(a), Self::Tuple(b)) => a.len() == b.len(),
            (Self::Object(a), Self::Object(b)) => {
                a.iter().map(|it| &it.name).eq(b.iter().map(|it| &it.name))
            }
            _ => false,
        }
    }

    /// `None` if one of them is not known well enough to tell.
    pub(super) fn equals(&self, other: &Self) -> Option<bool> {
        (!self.has(&Self::Unsure) && !other.has(&Self::Unsure)).then(|| self == other)
    }
}
