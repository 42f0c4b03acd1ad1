//! Functions that combine sets.

use std::collections::HashSet;

use super::call::{Answer, Call, digest, element_type, values};
use crate::terraform::eval::Evaluator;
use crate::value::{Entry, Shape, Type, Unknown, Value};

/// `setunion`, `setintersection` and `setsubtract`.
pub(super) fn combine(call: Call<'_>) -> Answer {
    let (sets, of) = alike(call, 0..call.arguments.len(), Shape::Set)?;
    if call.name == "setunion" {
        let entries =
            sets.iter().map(|set| call.entries(set, false)).collect::<Answer<Vec<_>>>()?;
        return Ok(Value::collect(Shape::Set, entries.concat(), call.span).with_elements_of(of));
    }
    (0..sets.len()).try_for_each(|at| call.known(at).map(drop))?;
    let (first, others) = sets.split_first().ok_or_else(|| call.invalid("needs a set"))?;
    let mut kept = values(call, first)?.to_vec();
    for other in others {
        let other: HashSet<_> = values(call, other)?.iter().map(digest).collect();
        kept.retain(|item| other.contains(&digest(item)) == (call.name == "setintersection"));
    }
    Ok(Value::sequence(Shape::Set, kept, call.span).with_elements_of(of))
}

/// `matchkeys`.
pub(super) fn matching(call: Call<'_>) -> Answer {
    (1..3).try_for_each(|at| call.known(at).map(drop))?;
    let (items, (lists, _)) =
        (call.converted(0, Shape::List, Type::Any)?, alike(call, 1..3, Shape::List)?);
    let [keys, wanted] = &lists[..] else { return Err(call.invalid("needs three lists")) };
    let (all, keys) = (values(call, &items)?, values(call, keys)?);
    if all.len() != keys.len() {
        return Err(call.invalid("needs as many values as keys"));
    }
    let wanted: HashSet<_> = values(call, wanted)?.iter().map(digest).collect();
    let kept = all.iter().zip(keys).filter(|(_, key)| wanted.contains(&digest(key)));
    Ok(call.list(kept.map(|(item, _)| item.clone())).with_elements_of(element_type(&items)))
}

/// The arguments at these places, with one type for all their elements.
fn alike(
    call: Call<'_>,
    places: std::ops::Range<usize>,
    shape: Shape,
) -> Answer<(Vec<Value>, Type)> {
    let own = places.map(|at| call.converted(at, shape, Type::Any)).collect::<Answer<Vec<_>>>()?;
    let common = Type::common(&own).ok_or_else(|| call.invalid("needs elements of one type"))?;
    let converted = own.iter().map(|it| common.convert(it)).collect::<Result<Vec<_>, _>>()?;
    let of = converted.first().map_or(Type::Unsure, element_type);
    Ok((converted, of))
}

pub(super) fn product(evaluator: &mut Evaluator<'_>, call: Call<'_>) -> Answer {
    /// Each row is a collection of its own, which is a good deal more than a step's work.
    const STEPS_PER_ROW: usize = 8;
    let factors = (0..call.arguments.len())
        .map(|at| call.entries(&call.converted(at, Shape::List, Type::Any)?, false));
    let factors = factors.collect::<Answer<Vec<_>>>()?;
    if factors.len() < 2 {
        return Err(call.invalid("needs at least two lists"));
    }
    let count = factors.iter().fold(1usize, |count, factor| count.saturating_mul(factor.len()));
    evaluator.budget.spend(count.saturating_mul(STEPS_PER_ROW + factors.len()), call.span)?;
    let rows = (0..count).map(|mut rest| {
        let mut row: Vec<&Entry> = Vec::new();
        for factor in factors.iter().rev() {
            row.extend(factor.get(rest % factor.len()));
            rest /= factor.len();
        }
        let maybe_absent = row
            .iter()
            .fold(None, |all, one| Unknown::either(all.as_ref(), one.maybe_absent.as_ref()));
        let values = row.into_iter().rev().map(|entry| entry.value.clone()).collect();
        Entry {
            key: Value::null(call.span),
            value: Value::sequence(Shape::Tuple, values, call.span),
            maybe_absent,
        }
    });
    let has_set = call.arguments.iter().any(|factor| factor.shape() == Some(Shape::Set));
    Ok(Value::collect(if has_set { Shape::Set } else { Shape::List }, rows.collect(), call.span))
}
