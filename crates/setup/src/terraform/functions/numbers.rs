//! Functions of numbers.

use bigdecimal::num_bigint::BigInt;
use bigdecimal::{FromPrimitive, RoundingMode, Signed, ToPrimitive, Zero};

use super::call::{Answer, Call};
use crate::terraform::eval::{Evaluator, arithmetic};
use crate::terraform::fault::Fault;
use crate::terraform::syntax::BinaryOperator;
use crate::terraform::types::Type;
use crate::value::{Number, Value, is_binary};

/// Terraform's own limit.
const MAX_RANGE: usize = 1024;

pub(super) fn call(_: &mut Evaluator<'_>, call: Call<'_>) -> Answer<Option<Value>> {
    let all = || call.arguments.iter().map(|it| call.number_of(it)).collect::<Answer<Vec<_>>>();
    let nth = |at| call.number_of(call.any(at)?);
    let number = match call.name {
        "abs" => nth(0)?.abs(),
        "ceil" => whole(call, RoundingMode::Ceiling)?,
        "floor" => whole(call, RoundingMode::Floor)?,
        "signum" => call.integer(0)?.signum().into(),
        "min" => all()?.into_iter().fold(nth(0)?, Ord::min),
        "max" => all()?.into_iter().fold(nth(0)?, Ord::max),
        "pow" | "log" => return Ok(Some(in_floating_point(call, &nth(0)?, &nth(1)?))),
        "sum" => return sum(call).map(Some),
        "parseint" => parse_integer(call)?.into(),
        "range" => return range(call, &all()?).map(Some),
        _ => return Ok(None),
    };
    Ok(Some(Value::number(number, call.span)))
}

/// The last digits of `10 / 3` have no bearing on its ceiling.
fn whole(call: Call<'_>, direction: RoundingMode) -> Answer<Number> {
    let value = call.any(0)?;
    let near = value.near().filter(|near| near.abs() < 1e9 && (near - near.round()).abs() > 1e-6);
    let number = near.and_then(Number::from_f64).map_or_else(|| call.number_of(value), Ok)?;
    Ok(number.with_scale_round(0, direction))
}

fn in_floating_point(call: Call<'_>, a: &Number, b: &Number) -> Value {
    const EXACT: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;
    let [x, y] = [a, b].map(|number| number.to_f64().unwrap_or(f64::NAN));
    let near = if call.name == "pow" { x.powf(y) } else { x.log(y) };
    let is_exact = call.name == "pow" && a.is_integer() && b.is_integer() && y >= 0.0;
    match near.to_i64().filter(|_| is_exact && near.abs() < EXACT) {
        Some(whole) => Value::number(whole, call.span),
        None => Value::rounded(near, call.name, call.arguments, call.span),
    }
}

fn sum(call: Call<'_>) -> Answer {
    let (first, rest) =
        call.items(0)?.split_first().ok_or_else(|| call.invalid("needs a number"))?;
    let first = Value::number(call.number_of(first)?, call.span);
    let add = |sum, next: &Value| {
        arithmetic::apply(BinaryOperator::Plus, &[sum, next.clone()], call.span)
    };
    Ok(rest.iter().try_fold(first, add)?)
}

fn parse_integer(call: Call<'_>) -> Answer<BigInt> {
    const MAX_DIGITS: usize = 64;
    let text = call.any(0)?;
    let text = text.as_str().ok_or_else(|| call.expected("a string", text))?;
    let base = match u32::try_from(call.integer(1)?) {
        Ok(base @ 2..=36) if text.len() <= MAX_DIGITS => base,
        Ok(2..=62) => return Err(call.unsupported("this use of")),
        _ => return Err(call.invalid("needs a base from 2 to 62")),
    };
    let digits = text.strip_prefix(['+', '-']).unwrap_or(text);
    let number = BigInt::parse_bytes(text.as_bytes(), base);
    let number = number.filter(|_| digits.chars().all(|digit| digit.is_digit(base)));
    number.ok_or_else(|| call.invalid("needs digits of that base"))
}

fn range(call: Call<'_>, bounds: &[Number]) -> Answer {
    let direction =
        |start: &Number, limit: &Number| Number::from(if limit < start { -1 } else { 1 });
    let zero = Number::zero();
    let (start, limit, step) = match bounds {
        [limit] => (&zero, limit, direction(&zero, limit)),
        [start, limit] => (start, limit, direction(start, limit)),
        [start, limit, step] if !step.is_zero() && !((limit - start) * step).is_negative() => {
            (start, limit, step.clone())
        }
        _ => return Err(call.invalid("needs a start, a limit and a step that leads there")),
    };
    if !is_binary(start) || !is_binary(&step) {
        return Err(call.unsupported("such fractions in"));
    }
    let numbers = std::iter::successors(Some(start.clone()), |number| Some(number + &step));
    let numbers = numbers.take_while(|number| ((limit - number) * &step).is_positive());
    let numbers: Vec<_> =
        numbers.take(MAX_RANGE + 1).map(|it| Value::number(it, call.span)).collect();
    if numbers.len() > MAX_RANGE {
        let message =
            format!("`range` makes more than {MAX_RANGE} values, which Terraform refuses");
        return Err(Fault::fatal(call.span, message).into());
    }
    Ok(call.list(numbers).with_elements_of(Type::Number))
}
