//! The operators on numbers.

use bigdecimal::{Signed, ToPrimitive, Zero};
use federant_core::source::Span;

use crate::terraform::fault::{Fault, Outcome};
use crate::terraform::syntax::BinaryOperator;
use crate::terraform::types::Type;
use crate::value::{Number, Value, is_binary};

pub(in crate::terraform) fn apply(
    operator: BinaryOperator,
    sides: &[Value; 2],
    span: &Span,
) -> Outcome {
    use BinaryOperator::{Div, Greater, GreaterEq, Less, LessEq, Minus, Mul, Plus};
    let [left, right] = sides;
    let sides = [operand(left)?, operand(right)?];
    let [Some(a), Some(b)] = sides.each_ref().map(Value::to_number) else {
        return Ok(Value::spoiled(operator.as_str(), &sides, span).unwrap_or(Value::null(span)));
    };
    let rounded = |near: Option<f64>| {
        Ok(Value::rounded(near.unwrap_or(f64::NAN), operator.as_str(), &sides, span))
    };
    let result = match operator {
        Less => return Ok(Value::bool(a < b, span)),
        LessEq => return Ok(Value::bool(a <= b, span)),
        Greater => return Ok(Value::bool(a > b, span)),
        GreaterEq => return Ok(Value::bool(a >= b, span)),
        Plus => &a + &b,
        Minus => &a - &b,
        Mul => &a * &b,
        _ if b.is_zero() => return rounded(None),
        Div => &a / &b,
        _ => &a % &b,
    };
    let is_negative_zero =
        matches!(operator, Mul | Div) && result.is_zero() && (a.is_negative() || b.is_negative());
    let is_exact =
        [&a, &b, &result].into_iter().all(is_binary) && (operator != Div || &result * &b == a);
    if is_exact && !is_negative_zero {
        Ok(Value::number(result, span))
    } else {
        rounded(result.to_f64())
    }
}

pub(super) fn negate(value: &Value, span: &Span) -> Outcome {
    let value = operand(value)?;
    Ok(match value.to_number().filter(|number: &Number| !number.is_zero()) {
        Some(number) => Value::number(-number, span),
        None => Value::rounded(f64::NAN, "-", &[value], span),
    })
}

fn operand(value: &Value) -> Outcome {
    match value.is_null() {
        true => Err(Fault::invalid(&value.span, "expected a number, found null")),
        false => Type::Number.convert(value),
    }
}
