//! What an expression gives, for all tokens at once.

use super::meaning::{Aspect, Meaning, Path};
use super::patterns::Edit;
use super::text::{Piece, Text};
use super::{Set, Solved, Solver};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Value {
    Text(Text),
    Bool(bool),
    /// A whole number, in decimal.
    Number(Text),
    Count(Count),
    Null,
    List(Vec<Value>),
    Map(Vec<(String, Value)>),
    /// A list that is a text cut at each occurrence of a separator.
    Split(Text, String),
    /// A list of which nothing is known.
    FreeList(Path),
    /// The claims, or an object inside them.
    Object(Path),
    /// The variable `attribute` or `google`.
    Mapped(&'static str),
    /// A value of a type that the solver knows nothing of, such as a time.
    Other,
    Failure(Failure),
    /// From a function, for the tokens on which the solver cannot follow it.
    Beyond,
}

/// The number of characters in a text, or of the pieces into which a separator cuts it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Count {
    pub(super) text: Text,
    pub(super) separator: Option<String>,
    pub(super) plus: i64,
    /// Whether the text is all that stands before a needle that was found.
    pub(super) is_position: bool,
}

impl Count {
    /// What this is the position of, if it comes from `text.indexOf(needle)`.
    pub(super) fn needle_in(&self, text: &Text) -> Option<&str> {
        match self.text.pieces() {
            [Piece::Edited(Edit::Before(needle), inner)] if inner == text => {
                self.is_position.then_some(needle)
            }
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Failure {
    /// No such claim or key. Unlike the others, this merely leaves an attribute unset.
    Missing,
    WrongType,
    Other,
}

/// Distinct values, each with the tokens that give it. Every token is in exactly one of the sets.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Outcomes(Vec<(Set, Value)>);

impl From<Value> for Outcomes {
    fn from(value: Value) -> Self {
        Self(vec![(Set::ALL, value)])
    }
}

impl From<Failure> for Outcomes {
    fn from(failure: Failure) -> Self {
        Value::Failure(failure).into()
    }
}

impl Outcomes {
    pub(crate) fn iter(&self) -> impl Iterator<Item = (Set, &Value)> {
        self.0.iter().map(|(set, value)| (*set, value))
    }

    pub(crate) fn texts(&self) -> impl Iterator<Item = (Set, &Text)> {
        self.iter().filter_map(|(set, value)| match value {
            Value::Text(text) => Some((set, text)),
            _ => None,
        })
    }
}

impl Solver {
    /// The outcomes of the first of the `cases` that a token is in, or else `otherwise`.
    pub(super) fn first_of(
        &self,
        cases: impl IntoIterator<Item = (Set, Outcomes)>,
        otherwise: impl Into<Outcomes>,
    ) -> Solved<Outcomes> {
        let (mut result, mut left) = (Outcomes::default(), Set::ALL);
        for (set, outcomes) in cases {
            self.add(&mut result, self.and(left, set)?, outcomes)?;
            left = self.minus(left, set)?;
        }
        self.add(&mut result, left, otherwise.into())?;
        Ok(result)
    }

    /// True for the tokens in `set`, and false for the rest.
    pub(super) fn truth(&self, set: Set) -> Solved<Outcomes> {
        self.first_of([(set, Value::Bool(true).into())], Value::Bool(false))
    }

    /// Replaces each value by the outcomes that follow from it.
    pub(super) fn each(
        &self,
        outcomes: &Outcomes,
        mut next: impl FnMut(&Value) -> Solved<Outcomes>,
    ) -> Solved<Outcomes> {
        if let [(_, only)] = outcomes.0.as_slice() {
            return next(only);
        }
        let mut result = Outcomes::default();
        for (set, value) in outcomes.iter() {
            self.add(&mut result, set, next(value)?)?;
        }
        Ok(result)
    }

    /// The tokens whose value passes a test, which gives those that would pass with each value.
    pub(crate) fn passing(
        &self,
        outcomes: &Outcomes,
        mut test: impl FnMut(&Value) -> Solved<Set>,
    ) -> Solved<Set> {
        let passing = outcomes.iter().map(|(set, value)| self.and(set, test(value)?));
        self.any(passing.collect::<Solved<Vec<_>>>()?)
    }

    /// A value of any type, or none.
    pub(super) fn free(&self, path: &Path) -> Solved<Outcomes> {
        let aspect = |aspect| self.variable(Meaning::Free(path.clone(), aspect));
        let (kind, text, digits) =
            (aspect(Aspect::Kind), aspect(Aspect::Text), aspect(Aspect::Digits));
        let outcomes = path.kinds().iter().map(|&name| {
            let value = match name {
                "text" => Value::Text(text.into()),
                "missing" => Value::Failure(Failure::Missing),
                "true" | "false" => Value::Bool(name == "true"),
                "number" => Value::Number(digits.into()),
                "list" => Value::FreeList(path.clone()),
                "object" => Value::Object(path.clone()),
                "null" => Value::Null,
                "other" => Value::Other,
                _ => Value::Failure(Failure::Other),
            };
            Ok((self.is(kind, name)?, value))
        });
        outcomes.collect::<Solved<_>>().map(Outcomes)
    }

    fn add(&self, result: &mut Outcomes, within: Set, outcomes: Outcomes) -> Solved<()> {
        for (set, value) in outcomes.0 {
            self.spend(1 + result.0.len() / 16)?;
            let set = self.and(within, set)?;
            match result.0.iter_mut().find(|(_, other)| *other == value) {
                Some((earlier, _)) => *earlier = self.or(*earlier, set)?,
                None => result.0.extend((!set.is_empty()).then_some((set, value))),
            }
        }
        Ok(())
    }
}
