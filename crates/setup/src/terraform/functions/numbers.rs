//! Functions of numbers.

use super::{Answer, Call};
use crate::terraform::Fault;
use crate::terraform::eval::Evaluator;
use crate::value::Value;

/// Terraform's own limit.
const MAX_RANGE: usize = 1024;

pub(super) fn call(_: &mut Evaluator<'_>, call: Call<'_>) -> Answer<Option<Value>> {
    let all =
        |values: &[Value]| values.iter().map(|v| call.number_of(v)).collect::<Answer<Vec<_>>>();
    let nth = |at| call.number_of(call.any(at)?);
    let number = match call.name {
        "abs" => nth(0)?.abs(),
        "ceil" => nth(0)?.ceil(),
        "floor" => nth(0)?.floor(),
        "signum" => f64::from(nth(0)?.partial_cmp(&0.0).map_or(0, |order| order as i8)),
        "pow" => nth(0)?.powf(nth(1)?),
        "min" => all(call.arguments)?.into_iter().fold(nth(0)?, f64::min),
        "max" => all(call.arguments)?.into_iter().fold(nth(0)?, f64::max),
        "sum" if call.items(0)?.is_empty() => return Err(call.invalid("needs a number")),
        "sum" => all(call.items(0)?)?.into_iter().sum(),
        "parseint" => {
            let base = u32::try_from(call.integer(1)?).ok().filter(|base| (2..=36).contains(base));
            let base = base.ok_or_else(|| call.unsupported("this base of"))?;
            let digits = call.text(0)?;
            if digits.is_empty()
                || !digits.trim_start_matches('-').chars().all(|c| c.is_digit(base))
            {
                return Err(call.invalid("needs digits of that base"));
            }
            let number =
                i64::from_str_radix(&digits, base).ok().filter(|n| n.unsigned_abs() < 1 << 53);
            number.ok_or_else(|| call.unsupported("so large a result of"))? as f64
        }
        "range" => return range(call, &all(call.arguments)?).map(Some),
        _ => return Ok(None),
    };
    Ok(Some(Value::number(number, call.span)))
}

fn range(call: Call<'_>, bounds: &[f64]) -> Answer {
    let direction = |start: f64, limit: f64| if limit < start { -1.0 } else { 1.0 };
    let (start, limit, step) = match *bounds {
        [limit] => (0.0, limit, direction(0.0, limit)),
        [start, limit] => (start, limit, direction(start, limit)),
        [start, limit, step] if step != 0.0 && (limit - start) * step >= 0.0 => {
            (start, limit, step)
        }
        _ => return Err(call.invalid("needs a start, a limit and a step that leads there")),
    };
    let count = ((limit - start) / step).ceil() as usize;
    if count > MAX_RANGE {
        let message =
            format!("`range` makes more than {MAX_RANGE} values, which Terraform refuses");
        return Err(Fault::fatal(call.span, message).into());
    }
    Ok(call.list((0..count).map(|at| Value::number(start + step * at as f64, call.span))))
}
