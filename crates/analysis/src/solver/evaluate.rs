//! CEL's control flow, evaluated for all of an issuer's tokens at once.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use federant_core::cel::{Loop, Term};

use super::issuer::Issuer;
use super::meaning::Root;
use super::text::{Comparisons, Text};
use super::value::{Failure, Outcomes, Value};
use super::{Solved, Solver, TooHard};

/// Of nested terms. Chains of `&&` and `||` are balanced, so people's expressions stay far below.
const MAX_DEPTH: usize = 100;

pub(super) struct Evaluator<'a> {
    pub(super) solver: &'a Solver,
    pub(super) issuer: &'a Issuer,
    /// By key, such as `google.subject`. Empty while the mapping itself is evaluated.
    pub(super) mapped: &'a BTreeMap<String, Outcomes>,
    pub(super) comparisons: RefCell<Comparisons>,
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
        let scope = Scope { depth: scope.depth + 1, ..scope };
        match self.subject_test(term, scope)? {
            Some(outcomes) => Ok(outcomes),
            None => self.plain_term(term, scope),
        }
    }

    /// A test of `sub` that no known form passes may still pass with a form that the table lacks.
    fn subject_test(&self, term: &Term, scope: Scope<'_>) -> Solved<Option<Outcomes>> {
        let (Term::Call(name, operands) | Term::Method(name, operands)) = term else {
            return Ok(None);
        };
        let is_subject = |operand: &Term| match field(operand) {
            Some(("assertion", "sub")) => true,
            Some((map, name)) => {
                self.issuer.is_subject(self.solver, self.mapped.get(&format!("{map}.{name}")))
            }
            None => false,
        };
        if !self.issuer.has_other_subjects() || !operands.iter().any(is_subject) {
            return Ok(None);
        }
        match (name.as_str(), operands.as_slice()) {
            ("@in", [subject, Term::List(items)]) => {
                let mut result = Outcomes::from(Value::Bool(false));
                for item in items {
                    let test = Term::Call("_==_".to_owned(), vec![subject.clone(), item.clone()]);
                    result = self.connect("_||_", &result, &self.term(&test, scope)?)?;
                }
                Ok(Some(result))
            }
            (_, [_, Term::Text(text)] | [Term::Text(text), _]) => {
                let outcomes = self.plain_term(term, scope)?;
                if outcomes != Value::Bool(false).into() {
                    return Ok(Some(outcomes));
                }
                self.solver.truth(self.solver.whether(Root::Subject(text.clone()))?).map(Some)
            }
            _ => Ok(None),
        }
    }

    fn plain_term(&self, term: &Term, scope: Scope<'_>) -> Solved<Outcomes> {
        let solver = self.solver;
        let strictly =
            |operands: &[&Term], apply: &dyn Fn(&[Value]) -> Solved<Option<Outcomes>>| {
                let operands = operands.iter().map(|operand| self.term(operand, scope));
                self.combinations(&operands.collect::<Solved<Vec<_>>>()?, Vec::new(), &|values| {
                    let outcomes = apply(values)?.unwrap_or_else(|| Value::Beyond.into());
                    solver.each(&outcomes, |value| match value {
                        Value::Beyond => self.opaque(term, scope),
                        _ => Ok(value.clone().into()),
                    })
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
                let [Value::List(items)] = values else {
                    return self.fold_as_membership(operator, variable, test, values);
                };
                let start = Outcomes::from(Value::Bool(operator == "_&&_"));
                let result = items.iter().try_fold(start, |so_far, item| {
                    let locals = &[scope.locals, &[(variable.as_str(), item)]].concat();
                    self.connect(operator, &so_far, &self.term(test, Scope { locals, ..scope })?)
                });
                result.map(Some)
            }),
            Term::Loop(parts) => strictly(&[&parts.list], &|values| match values {
                [Value::List(items)] => self.run_loop(parts, items, scope).map(Some),
                _ => Ok(None),
            }),
            _ => {
                atom(term, scope).map_or_else(|| self.opaque(term, scope), |value| Ok(value.into()))
            }
        }
    }

    fn run_loop(&self, parts: &Loop, items: &[Value], scope: Scope<'_>) -> Solved<Outcomes> {
        let with = |term: &Term, so_far: &Value, item: Option<&Value>| {
            if let Value::Failure(failure) = so_far {
                return Ok((*failure).into());
            }
            let mut locals = scope.locals.to_vec();
            locals.push((&parts.accumulator, so_far));
            locals.extend(item.map(|item| (parts.variable.as_str(), item)));
            self.term(term, Scope { locals: &locals, ..scope })
        };
        let mut outcomes = self.term(&parts.start, scope)?;
        for item in items {
            outcomes =
                self.solver.each(&outcomes, |so_far| with(&parts.step, so_far, Some(item)))?;
        }
        self.solver.each(&outcomes, |so_far| with(&parts.result, so_far, None))
    }

    /// `list.exists(x, x == 'a')` or `list.exists(x, x in ['a', 'b'])`, where the items of the list
    /// are not known one by one.
    fn fold_as_membership(
        &self,
        operator: &str,
        variable: &str,
        test: &Term,
        list: &[Value],
    ) -> Solved<Option<Outcomes>> {
        let ("_||_", Term::Call(name, operands), [list @ (Value::FreeList(_) | Value::Split(..))]) =
            (operator, test, list)
        else {
            return Ok(None);
        };
        let wanted = match (name.as_str(), operands.as_slice()) {
            ("_==_", [Term::Variable(item), wanted] | [wanted, Term::Variable(item)])
                if item == variable =>
            {
                std::slice::from_ref(wanted)
            }
            ("@in", [Term::Variable(item), Term::List(wanted)]) if item == variable => wanted,
            _ => return Ok(None),
        };
        let mut sets = Vec::new();
        for wanted in wanted {
            let Term::Text(text) = wanted else { return Ok(None) };
            let Some(set) = self.is_in(&Value::Text(Text::literal(text)), list)? else {
                return Ok(None);
            };
            sets.push(set);
        }
        self.solver.truth(self.solver.any(sets)?).map(Some)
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
        Term::Text(text) => Value::Text(Text::literal(text)),
        Term::Bool(value) => Value::Bool(*value),
        Term::Integer(number) if number.unsigned_abs() < EXACT => Value::integer(*number),
        Term::Null => Value::Null,
        Term::Variable(name) => match scope.locals.iter().rfind(|(local, _)| local == name) {
            Some((_, value)) => (*value).clone(),
            None if name == "assertion" => Value::Object(Root::Claims.into()),
            None => Value::Mapped(["attribute", "google"].into_iter().find(|map| map == name)?),
        },
        _ => return None,
    })
}

/// The two names in `variable.field`.
fn field(term: &Term) -> Option<(&str, &str)> {
    let Term::Call(name, operands) = term else { return None };
    match (name.as_str(), operands.as_slice()) {
        ("_[_]", [Term::Variable(variable), Term::Text(field)]) => Some((variable, field)),
        _ => None,
    }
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
