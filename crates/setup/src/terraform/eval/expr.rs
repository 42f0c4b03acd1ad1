//! Operators, conditionals, templates and calls.

use std::rc::Rc;

use federant_core::setup::Assumption;
use federant_core::source::Span;

use super::{Budget, Env, Evaluator, arithmetic, settled};
use crate::terraform::fault::{Fault, Outcome};
use crate::terraform::syntax::{BinaryOperator, Expr, ExprKind, Part, UnaryOperator};
use crate::terraform::types::Type;
use crate::value::{Entry, Shape, Unknown, Value};

impl Evaluator<'_> {
    pub(in crate::terraform) fn eval(&mut self, expr: &Expr, env: &Env) -> Outcome {
        self.budget.enter(&expr.span)?;
        let outcome = self.eval_unchecked(expr, env);
        self.budget.leave();
        outcome.and_then(|value| Budget::check(&value, &expr.span).map(|()| value))
    }

    fn eval_unchecked(&mut self, Expr { kind, span }: &Expr, env: &Env) -> Outcome {
        match kind {
            ExprKind::Literal(value) => Ok(value.clone()),
            ExprKind::Tuple(items) => {
                Ok(Value::sequence(Shape::Tuple, self.all(items, env)?, span))
            }
            ExprKind::Object(pairs) => {
                let entries = pairs.iter().map(|(key, value)| {
                    Ok(Entry::of(self.text(key, env)?, self.eval(value, env)?))
                });
                Ok(Value::collect(Shape::Object, entries.collect::<Outcome<_>>()?, span))
            }
            ExprKind::Template(parts) => self.template(parts, env, span),
            ExprKind::Reference(root, steps) => self.reference(root, steps, env, span),
            ExprKind::Traversal(start, steps) => {
                let start = self.eval(start, env)?;
                self.traverse(start, steps, env, span)
            }
            ExprKind::Call { name, arguments, expands_last } => match &**name {
                "try" => self.first_that_works(arguments, env, span),
                "can" => self.can(arguments, env, span),
                _ => {
                    let mut values = self.all(arguments, env)?;
                    if let Some(last) = values.pop_if(|_| *expands_last) {
                        return self.call_expanded(name, values, last, span);
                    }
                    self.call(name, &values, span)
                }
            },
            ExprKind::Unary(operator, operand) => unary(*operator, &self.eval(operand, env)?, span),
            ExprKind::Binary(operator, sides) => self.binary(*operator, sides, env, span),
            ExprKind::Conditional(parts) => self.conditional(parts, env, span),
            ExprKind::For(comprehension) => self.comprehension(comprehension, env, span),
        }
    }

    /// The result has the type that both branches convert to, whichever is taken.
    fn conditional(&mut self, parts: &[Expr; 3], env: &Env, span: &Span) -> Outcome {
        let [condition, then, otherwise] = parts;
        let (holds, defaults) = self.tracking(|this| this.condition(condition, env));
        self.placeholders.chosen_by(&defaults);
        let (taken, other) = match holds? {
            Ok(true) => (then, otherwise),
            Ok(false) => (otherwise, then),
            Err(maybe_absent) => {
                let [a, b] = [self.settle(then, env)?, self.settle(otherwise, env)?];
                let branches = [self.alike(&a, &b, span)?, self.alike(&b, &a, span)?];
                return Ok(one_of(&maybe_absent, branches, span));
            }
        };
        let taken = self.eval(taken, env)?;
        if taken.as_str().is_some() || taken.as_unknown().is_some() {
            return Ok(taken);
        }
        let presumed = self.presumed.take();
        let other = self.settle(other, env)?;
        self.presumed = presumed;
        self.alike(&taken, &other, span)
    }

    fn alike(&mut self, value: &Value, other: &Value, span: &Span) -> Outcome {
        [value, other].into_iter().try_for_each(|it| self.budget.spend_on(it, span))?;
        match Type::common([value, other]) {
            Some(common) if common == value.type_of() => Ok(value.clone()),
            Some(common) => common.convert(value),
            None => {
                let mixed = Fault::invalid(span, "the two results must have the same type");
                settled(Err(mixed), span)
            }
        }
    }

    fn all(&mut self, exprs: &[Expr], env: &Env) -> Outcome<Vec<Value>> {
        exprs.iter().map(|expr| self.eval(expr, env)).collect()
    }

    /// A string, which may be unknown.
    pub(super) fn text(&mut self, expr: &Expr, env: &Env) -> Outcome {
        let value = self.eval(expr, env)?;
        if value.is_null() {
            return Err(Fault::invalid(&expr.span, "expected a string, found null"));
        }
        Type::String.convert(&value)
    }

    pub(super) fn condition(
        &mut self,
        expr: &Expr,
        env: &Env,
    ) -> Outcome<Result<bool, Rc<Unknown>>> {
        let value = self.eval(expr, env)?;
        self.placeholders.tested(&value);
        match value.as_unknown() {
            Some(unknown) => Ok(Err(Rc::clone(unknown))),
            None => truth(&value, &expr.span).map(Ok),
        }
    }

    pub(super) fn template(&mut self, parts: &[Part], env: &Env, span: &Span) -> Outcome {
        let pieces = parts.iter().map(|part| match part {
            Part::Value(expr) => self.text(expr, env),
            Part::If(condition, [then, otherwise]) => match self.condition(condition, env)? {
                Ok(holds) => self.template(if holds { then } else { otherwise }, env, span),
                Err(maybe_absent) => {
                    let mut branch = |parts| settled(self.template(parts, env, span), span);
                    Ok(one_of(&maybe_absent, [branch(then)?, branch(otherwise)?], span))
                }
            },
            Part::For(over, parts) => self.repeated(over, parts, env, span),
        });
        let pieces = pieces.collect::<Outcome<Vec<_>>>()?;
        self.placeholders.joined(&pieces);
        Ok(self.budget.joined(pieces, span)?.composed())
    }

    fn call_expanded(
        &mut self,
        name: &str,
        mut values: Vec<Value>,
        last: Value,
        span: &Span,
    ) -> Outcome {
        let Some(entries) = last.entries() else {
            return Err(Fault::invalid(span, format!("`...` needs a list, found {}", last.sort())));
        };
        let Some(maybe_absent) = last.as_unknown().cloned() else {
            values.extend(entries.into_iter().map(|entry| entry.value));
            return self.call(name, &values, span);
        };
        if matches!(name, "merge" | "concat" | "setunion") {
            // An argument that may be absent is as good as one whose elements may be.
            values.extend(entries.into_iter().map(|entry| match entry.value.entries() {
                Some(inner) => {
                    let inner =
                        inner.into_iter().map(|each| each.within(entry.maybe_absent.as_ref()));
                    let shape = if name == "merge" { Shape::Object } else { Shape::Tuple };
                    Value::collect(shape, inner.collect(), span)
                }
                None => entry.value,
            }));
            return self.call(name, &values, span);
        }
        Ok(Value::unknown(maybe_absent.derive(name, &values), span))
    }

    /// Evaluates `expr`, and says why it might fail after all once more is known.
    fn attempt(&mut self, expr: &Expr, env: &Env) -> Outcome<Option<(Value, Option<Rc<Unknown>>)>> {
        let outer = self.presumed.take();
        let outcome = self.eval(expr, env);
        let presumed = std::mem::replace(&mut self.presumed, outer);
        match outcome {
            Ok(value) => {
                let opaque = value.as_unknown().filter(|unknown| unknown.is_opaque()).cloned();
                Ok(Some((value, presumed.or(opaque))))
            }
            Err(Fault::Invalid(_)) => Ok(None),
            Err(fatal) => Err(fatal),
        }
    }

    fn first_that_works(&mut self, choices: &[Expr], env: &Env, span: &Span) -> Outcome {
        let mut choices = choices;
        while let Some((choice, rest)) = choices.split_first() {
            choices = rest;
            let Some((value, maybe_absent)) = self.attempt(choice, env)? else { continue };
            let Some(maybe_absent) = maybe_absent.filter(|_| !rest.is_empty()) else {
                return Ok(value);
            };
            let fallback = rest.iter().map(|choice| self.settle(choice, env));
            let fallback = fallback.collect::<Outcome<Vec<_>>>()?;
            // Where a symbol lacks an attribute, the fallback is a value of the owner's too.
            let operands = fallback.iter().chain([&value]);
            let unknown = match value.as_unknown().filter(|it| Rc::ptr_eq(it, &maybe_absent)) {
                Some(own) => own.derive_symbol("try", operands, str::to_owned),
                None => maybe_absent.derive("try", operands),
            };
            return Ok(Value::unknown(unknown, span));
        }
        Err(Fault::invalid(span, "every argument of `try` fails"))
    }

    fn can(&mut self, arguments: &[Expr], env: &Env, span: &Span) -> Outcome {
        let [expr] = arguments else {
            return Err(Fault::invalid(span, "`can` takes one argument"));
        };
        Ok(match self.attempt(expr, env)? {
            Some((value, Some(maybe_absent))) => {
                Value::unknown(maybe_absent.derive("can", [&value]), span)
            }
            outcome => Value::bool(outcome.is_some(), span),
        })
    }

    /// A root's variable that has no default is there to be given, so it is taken not to be `""`.
    fn assume_not_empty(&mut self, value: &Value, other: &Value) -> bool {
        let is_asked = other.as_str() == Some("") && !self.configuration.is_uncalled;
        let variable = value.as_unknown().filter(|it| is_asked && it.is_required_variable());
        let Some(Unknown { cause, remedy, .. }) = variable.map(Rc::as_ref) else { return false };
        let sentence = format!("{cause}, and is taken not to be empty; {remedy}");
        self.declared.assume(&value.span, Assumption::Other(sentence));
        true
    }

    fn binary(
        &mut self,
        operator: BinaryOperator,
        [left, right]: &[Expr; 2],
        env: &Env,
        span: &Span,
    ) -> Outcome {
        use BinaryOperator::{And, Eq, NotEq, Or};
        let decides = |value: &Value| match operator {
            And => value.to_bool() == Some(false),
            Or => value.to_bool() == Some(true),
            _ => false,
        };
        let left = self.eval(left, env)?;
        if decides(&left) {
            return Ok(Value::bool(operator == Or, span));
        }
        let right = match operator {
            // The left side may turn out to guard it.
            And | Or if left.as_unknown().is_some() => self.settle(right, env)?,
            _ => self.eval(right, env)?,
        };
        if decides(&right) {
            return Ok(Value::bool(operator == Or, span));
        }
        if matches!(operator, Eq | NotEq) {
            let lighter = [&left, &right].into_iter().min_by_key(|side| side.size().weight);
            self.budget.spend_on(lighter.unwrap_or(&left), span)?;
            if let Some(equal) = left.equals(&right) {
                return Ok(Value::bool(equal == (operator == Eq), span));
            }
            if self.assume_not_empty(&left, &right) || self.assume_not_empty(&right, &left) {
                return Ok(Value::bool(operator == NotEq, span));
            }
        }
        let sides = [left, right];
        let value = match (Value::spoiled(operator.as_str(), &sides, span), &sides) {
            (Some(unknown), _) => return Ok(unknown),
            (None, [left, right]) if matches!(operator, And | Or) => {
                truth(left, span)?;
                Value::bool(truth(right, span)?, span)
            }
            (None, _) => arithmetic::apply(operator, &sides, span)?,
        };
        if sides.iter().any(|side| side.sensitive) { self.conceal(&value) } else { Ok(value) }
    }
}

/// One of two values. Of collections, what either holds is kept as a possible element.
fn one_of(maybe_absent: &Unknown, [a, b]: [Value; 2], span: &Span) -> Value {
    if a.equals(&b) == Some(true) {
        return a;
    }
    let shapes = a.shape().zip(b.shape()).filter(|(a, b)| a.is_keyed() == b.is_keyed());
    let Some((shape, _)) = shapes else {
        return Value::unknown(maybe_absent.derive("?", [&a, &b]), span);
    };
    let entries = [("then", a), ("else", b)].into_iter().flat_map(|(branch, value)| {
        let maybe_absent = maybe_absent.derive(branch, []);
        value.entries().into_iter().flatten().map(move |entry| entry.within(Some(&maybe_absent)))
    });
    Value::collect(shape, entries.collect(), span)
}

fn unary(operator: UnaryOperator, operand: &Value, span: &Span) -> Outcome {
    match (operand.as_unknown(), operator) {
        (Some(unknown), _) => Ok(Value::unknown(unknown.derive(operator.as_str(), []), span)),
        (None, UnaryOperator::Not) => Ok(Value::bool(!truth(operand, span)?, span)),
        (None, UnaryOperator::Neg) => arithmetic::negate(operand, span),
    }
}

fn truth(value: &Value, span: &Span) -> Outcome<bool> {
    let found = value.sort();
    value.to_bool().ok_or_else(|| Fault::invalid(span, format!("expected a bool, found {found}")))
}
