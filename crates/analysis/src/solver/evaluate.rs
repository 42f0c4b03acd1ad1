//! CEL's control flow, evaluated for all of an issuer's tokens at once.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use federant_core::cel::Term;

use super::issuer::Issuer;
use super::value::{Failure, Outcomes, Value};
use super::variables::Root;
use super::{Solved, Solver, TooHard};

/// Of nested terms. Chains of `&&` and `||` are balanced, so people's expressions stay far below.
const MAX_DEPTH: usize = 100;

pub(super) struct Evaluator<'a> {
    pub(super) solver: &'a Solver,
    pub(super) issuer: &'a Issuer,
    /// By key, such as `google.subject`. Empty while the mapping itself is evaluated.
    pub(super) mapped: &'a BTreeMap<String, Outcomes>,
    /// The texts that claims were compared with.
    pub(super) literals: RefCell<Vec<String>>,
}

/// The variables of the enclosing macros, innermost last, and the depth of the term.
#[derive(Clone, Copy, Default)]
struct Scope<'a> {
    locals: &'a [(&'a str, &'a Value)],
    depth: usize,
}

impl Evaluator<'_> {
    pub(super) fn evaluate(&self, term: &Term) -> Solved<Outcomes> {
        self.term(term, Scope::default())
    }

    fn term(&self, term: &Term, scope: Scope<'_>) -> Solved<Outcomes> {
        if scope.depth == MAX_DEPTH {
            return Err(TooHard);
        }
        let (solver, scope) = (self.solver, Scope { depth: scope.depth + 1, ..scope });
        let strictly =
            |operands: &[&Term], apply: &dyn Fn(&[Value]) -> Solved<Option<Outcomes>>| {
                let operands = operands.iter().map(|operand| self.term(operand, scope));
                self.combinations(&operands.collect::<Solved<Vec<_>>>()?, Vec::new(), &|values| {
                    apply(values)?.map_or_else(|| self.opaque(term, scope), Ok)
                })
            };
        match term {
            Term::Has(operand, field) => strictly(&[operand], &|values| self.has(values, field)),
            Term::List(items) => strictly(&Vec::from_iter(items), &|items| {
                Ok(Some(Value::List(items.to_vec()).into()))
            }),
            Term::Map(entries) => strictly(&Vec::from_iter(entries), &|entries| Ok(map(entries))),
            Term::Call(name, operands) => match (name.as_str(), operands.as_slice()) {
                ("_&&_" | "_||_", [left, right]) => {
                    self.connect(name, &self.term(left, scope)?, &self.term(right, scope)?)
                }
                ("_?_:_", [test, then, otherwise]) => {
                    solver.each(&self.term(test, scope)?, |test| match test {
                        Value::Bool(true) => self.term(then, scope),
                        Value::Bool(false) => self.term(otherwise, scope),
                        other => Ok(failure(other).into()),
                    })
                }
                _ => strictly(&Vec::from_iter(operands), &|values| self.operator(name, values)),
            },
            // The engine evaluates the receiver last, which decides whose failure counts.
            Term::Method(name, operands) => {
                let mut operands = Vec::from_iter(operands);
                operands.rotate_left(1);
                strictly(&operands, &|values| match values.split_last() {
                    Some((receiver, arguments)) => self.method(name, receiver, arguments),
                    None => Ok(None),
                })
            }
            Term::Fold { operator, list, variable, test } => strictly(&[list], &|values| {
                let [Value::List(items)] = values else { return Ok(None) };
                let start = Outcomes::from(Value::Bool(operator == "_&&_"));
                let result = items.iter().try_fold(start, |so_far, item| {
                    let locals = &[scope.locals, &[(variable.as_str(), item)]].concat();
                    self.connect(operator, &so_far, &self.term(test, Scope { locals, ..scope })?)
                });
                result.map(Some)
            }),
            _ => {
                atom(term, scope).map_or_else(|| self.opaque(term, scope), |value| Ok(value.into()))
            }
        }
    }

    /// Applies a function to every combination of its operands' values, up to the first failure.
    fn combinations(
        &self,
        mut operands: &[Outcomes],
        mut chosen: Vec<Value>,
        apply: &dyn Fn(&[Value]) -> Solved<Outcomes>,
    ) -> Solved<Outcomes> {
        self.solver.spend(1 + operands.len())?;
        while let Some((first, rest)) = operands.split_first() {
            match Vec::from_iter(first.iter()).as_slice() {
                [(_, value)] if !matches!(value, Value::Failure(_)) => {
                    chosen.push((*value).clone())
                }
                _ => {
                    return self.solver.each(first, |value| match value {
                        Value::Failure(failure) => Ok((*failure).into()),
                        _ => self.combinations(
                            rest,
                            [&chosen[..], std::slice::from_ref(value)].concat(),
                            apply,
                        ),
                    });
                }
            }
            operands = rest;
        }
        apply(&chosen)
    }

    /// `&&` or `||`: the value that decides wins over a failure on the other side.
    fn connect(&self, operator: &str, left: &Outcomes, right: &Outcomes) -> Solved<Outcomes> {
        let deciding = Value::Bool(operator == "_||_");
        self.solver.each(left, |left| match *left == deciding {
            true => Ok(deciding.clone().into()),
            false => self.solver.each(right, |right| {
                Ok(match (left, right) {
                    (_, Value::Failure(failure)) => (*failure).into(),
                    (Value::Bool(_), Value::Bool(_)) => right.clone().into(),
                    _ if *right == deciding => right.clone().into(),
                    _ => failure(left).into(),
                })
            }),
        })
    }

    /// Stands for a term beyond the solver. It may give anything, but the same wherever it appears.
    fn opaque(&self, term: &Term, scope: Scope<'_>) -> Solved<Outcomes> {
        let is_mapped = |term: &Term| matches!(term, Term::Variable(name) if name == "attribute" || name == "google");
        let mapped = term.walk().any(is_mapped).then_some(self.mapped);
        let context = format!("{:?}", (scope.locals, mapped));
        self.solver.spend(context.len() / 16)?;
        self.solver.free(&Root::Opaque(Rc::new((term.clone(), context))).into())
    }
}

fn atom(term: &Term, scope: Scope<'_>) -> Option<Value> {
    // Claims' numbers are doubles, in which larger ones run together.
    const EXACT: u64 = 1 << 53;
    Some(match term {
        Term::Text(text) => Value::Text(super::Text::literal(text)),
        Term::Bool(value) => Value::Bool(*value),
        Term::Integer(number) if number.unsigned_abs() < EXACT => {
            Value::Number(super::Text::literal(&number.to_string()))
        }
        Term::Null => Value::Null,
        Term::Variable(name) => match scope.locals.iter().rfind(|(local, _)| local == name) {
            Some((_, value)) => (*value).clone(),
            None if name == "assertion" => Value::Object(Root::Claims.into()),
            None => Value::Mapped(["attribute", "google"].into_iter().find(|map| map == name)?),
        },
        _ => return None,
    })
}

/// A map whose keys are distinct constant texts.
fn map(entries: &[Value]) -> Option<Outcomes> {
    let mut map: Vec<(String, Value)> = Vec::new();
    for [key, value] in entries.as_chunks().0 {
        let Value::Text(key) = key else { return None };
        let key = key.constant().filter(|key| map.iter().all(|(other, _)| other != key))?;
        map.push((key.to_owned(), value.clone()));
    }
    Some(Value::Map(map).into())
}

/// What comes of a value where a boolean is needed and it is none.
fn failure(value: &Value) -> Failure {
    match value {
        Value::Failure(failure) => *failure,
        _ => Failure::WrongType,
    }
}
