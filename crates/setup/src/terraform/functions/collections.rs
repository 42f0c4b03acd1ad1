//! Functions of lists, sets and maps. Most work on collections that are known only in part.

use std::collections::{BTreeMap, HashSet};
use std::rc::Rc;

use super::{Answer, Call, Stop};
use crate::terraform::Fault;
use crate::terraform::eval::{Evaluator, element};
use crate::terraform::types::Type;
use crate::value::{Digest, Entry, Shape, Unknown, Value};

pub(super) fn call(evaluator: &mut Evaluator<'_>, call: Call<'_>) -> Answer<Option<Value>> {
    let span = call.span;
    let sequence = |at| call.entries(call.any(at)?, false);
    let converted = |to: Type| -> Answer { Ok(to.convert(call.any(0)?)?) };
    Ok(Some(match call.name {
        "tolist" => converted(Type::any(Shape::List))?,
        "toset" => converted(Type::any(Shape::Set))?,
        "tomap" => converted(Type::any(Shape::Map))?,
        "tostring" => converted(Type::String)?,
        "tonumber" => converted(Type::Number)?,
        "tobool" => converted(Type::Bool)?,
        "sensitive" => evaluator.conceal(call.any(0)?)?,
        "nonsensitive" => call.any(0)?.rewritten(&mut |part| Value { sensitive: false, ..part }),
        "length" => length(call)?,
        "lookup" => lookup(call)?,
        "element" => {
            let items = call.items(0)?;
            let at = call.integer(1)?.checked_rem_euclid(items.len() as i64);
            let item = at.and_then(|at| items.get(at as usize));
            item.cloned().ok_or_else(|| call.invalid("needs a list that is not empty"))?
        }
        "one" => match call.items(0)? {
            [] => Value::null(span),
            [only] => only.clone(),
            _ => return Err(call.invalid("needs a list of at most one element")),
        },
        "keys" | "values" => keys_or_values(call)?,
        "merge" => merge(evaluator, call)?,
        "concat" | "setunion" => {
            let mut entries = Vec::new();
            for at in 0..call.arguments.len() {
                let more = sequence(at)?;
                evaluator.budget.spend(more.len() / 4, span)?;
                entries.extend(more);
            }
            let shape = match call.name {
                "setunion" => Shape::Set,
                _ if call.arguments.iter().all(|list| list.shape() == Some(Shape::List)) => {
                    Shape::List
                }
                _ => Shape::Tuple,
            };
            Value::collect(shape, entries, span)
        }
        "flatten" => {
            let mut flat = Vec::new();
            flatten(sequence(0)?, &mut flat);
            Value::collect(Shape::Tuple, flat, span)
        }
        "compact" => compact(call, sequence(0)?),
        "distinct" => distinct(call, sequence(0)?),
        "sort" => sort(call, sequence(0)?)?,
        "reverse" => call.list(call.items(0)?.iter().rev().cloned()),
        "slice" => {
            let part = call.items(0)?.get(call.count(1)?..call.count(2)?);
            call.list(part.ok_or_else(|| call.invalid("reaches past the list"))?.iter().cloned())
        }
        "chunklist" => {
            let size = Some(call.count(1)?).filter(|size| *size > 0).unwrap_or(usize::MAX);
            call.list(call.items(0)?.chunks(size).map(|chunk| call.list(chunk.iter().cloned())))
        }
        "contains" => call.bool(contains(call, sequence(0)?)?),
        "index" => {
            let (_, wanted) = (call.known(0)?, call.known(1)?);
            let at = call.items(0)?.iter().position(|item| item.equals(wanted) == Some(true));
            Value::number(at.ok_or_else(|| call.invalid("finds no such element"))? as f64, span)
        }
        "alltrue" | "anytrue" => {
            let decisive = call.name == "anytrue";
            let decides =
                |item: &Value| item.to_bool().or(item.is_null().then_some(false)) == Some(decisive);
            let decided = call.items(0)?.iter().any(decides);
            if !decided {
                call.known(0)?;
            }
            call.bool(decided == decisive)
        }
        "coalesce" | "coalescelist" => coalesce(call)?,
        "zipmap" => {
            let (keys, values) = (call.items(0)?, call.items(1)?);
            if keys.len() != values.len() {
                return Err(call.invalid("needs as many values as keys"));
            }
            let entries = keys.iter().zip(values);
            let entries = entries.map(|(k, v)| Ok(Entry::of(Type::String.convert(k)?, v.clone())));
            Value::collect(Shape::Object, entries.collect::<Answer<_>>()?, span)
        }
        "setproduct" => product(evaluator, call)?,
        "setintersection" | "setsubtract" => {
            let (keep, mut kept) = (call.name == "setintersection", known_items(call, 0)?.to_vec());
            for at in 1..call.arguments.len() {
                let other: HashSet<_> = known_items(call, at)?.iter().map(digest).collect();
                kept.retain(|item| other.contains(&digest(item)) == keep);
            }
            Value::sequence(Shape::Set, kept, span)
        }
        "matchkeys" => {
            let wanted: HashSet<_> = known_items(call, 2)?.iter().map(digest).collect();
            let pairs = call.items(0)?.iter().zip(known_items(call, 1)?);
            call.list(
                pairs.filter(|(_, key)| wanted.contains(&digest(key))).map(|(v, _)| v.clone()),
            )
        }
        "transpose" => transpose(call)?,
        _ => return Ok(None),
    }))
}

fn digest(value: &Value) -> Digest {
    Digest::of("", [value])
}

fn known_items(call: Call<'_>, at: usize) -> Answer<&[Value]> {
    call.known(at)?;
    call.items(at)
}

fn length(call: Call<'_>) -> Answer {
    let value = call.any(0)?;
    let length = match value.as_collection() {
        Some(collection) => collection.values().len(),
        None => value.as_str().ok_or_else(|| call.expected("a collection", value))?.chars().count(),
    };
    Ok(Value::number(length as f64, call.span))
}

fn lookup(call: Call<'_>) -> Answer {
    let map = call.any(0)?;
    if !map.shape().is_some_and(Shape::is_keyed) || map.as_unknown().is_some() {
        return Err(call.expected("a map", map));
    }
    match (element(map, call.known(1)?, call.span), call.arguments.get(2)) {
        (Err(Fault::Invalid(_)), Some(default)) => Ok(default.clone()),
        (found, _) => Ok(found?),
    }
}

fn keys_or_values(call: Call<'_>) -> Answer {
    let map = call.any(0)?;
    let entries = call.entries(map, true)?;
    let unsorted = map.as_unknown();
    let entries = entries.into_iter().map(|entry| {
        let value = if call.name == "keys" { entry.key.clone() } else { entry.value };
        Entry { value, ..entry }
    });
    let shape = if map.shape() == Some(Shape::Object) { Shape::Tuple } else { Shape::List };
    Ok(unordered(call, shape, entries.collect(), unsorted))
}

/// A list of `entries`, whose order is unknown if there is a `doubt`.
fn unordered(
    call: Call<'_>,
    shape: Shape,
    mut entries: Vec<Entry>,
    maybe_absent: Option<&Rc<Unknown>>,
) -> Value {
    let Some(maybe_absent) = maybe_absent else { return Value::collect(shape, entries, call.span) };
    for (at, entry) in entries.iter_mut().enumerate() {
        entry.key =
            Value::unknown(maybe_absent.derive(&format!("{} {at}", call.name), []), call.span);
    }
    Value::partial(shape, entries, maybe_absent, call.span)
}

fn merge(evaluator: &mut Evaluator<'_>, call: Call<'_>) -> Answer {
    let maps = || call.arguments.iter().filter(|map| !map.is_null());
    let mut entries: Vec<Entry> = Vec::new();
    for map in maps() {
        let later = call.entries(map, true)?;
        evaluator.budget.spend(later.len() / 4, call.span)?;
        entries.extend(later);
    }
    let shape =
        if maps().all(|map| map.shape() == Some(Shape::Map)) { Shape::Map } else { Shape::Object };
    if maps().all(|map| map.as_collection().is_some()) {
        let resource = maps().find_map(|map| map.as_collection()?.resource.clone());
        let pairs = entries.into_iter().map(|entry| (entry.key, entry.value)).collect();
        return Ok(Value::resource(resource, shape, pairs, call.span));
    }
    // From the last to the first: an entry is gone if a later one surely has its key, and in doubt
    // if a later one may have it.
    let (mut sure, mut unsure, mut unknown_key) = (HashSet::new(), BTreeMap::new(), None);
    let mut kept = Vec::new();
    for entry in entries.into_iter().rev() {
        let Some(key) = entry.key.as_str().map(str::to_owned) else {
            let maybe_absent = unknown_key.clone();
            unknown_key = entry.key.as_unknown().cloned();
            kept.push(entry.within(maybe_absent.as_ref()));
            continue;
        };
        if sure.contains(&key) {
            continue;
        }
        let rival = unsure.get(&key).cloned().or(unknown_key.clone());
        match entry.maybe_absent.clone() {
            Some(maybe_absent) => drop(unsure.insert(key, maybe_absent)),
            None => drop(sure.insert(key)),
        }
        kept.push(entry.within(rival.as_ref()));
    }
    kept.reverse();
    Ok(Value::collect(shape, kept, call.span))
}

fn flatten(entries: Vec<Entry>, flat: &mut Vec<Entry>) {
    for entry in entries {
        let is_keyed = entry.value.shape().is_some_and(Shape::is_keyed);
        match entry.value.entries().filter(|_| !is_keyed) {
            // It may be a list of anything, at any depth.
            Some(inner) if entry.value.shape().is_none() => {
                flat.extend(inner.into_iter().map(|each| each.within(entry.maybe_absent.as_ref())));
            }
            Some(inner) => {
                let inner = inner.into_iter().map(|each| each.within(entry.maybe_absent.as_ref()));
                flatten(inner.collect(), flat);
            }
            None => flat.push(entry),
        }
    }
}

fn compact(call: Call<'_>, entries: Vec<Entry>) -> Value {
    let empty = call.string("");
    let kept =
        entries.into_iter().filter(|entry| !entry.value.is_null()).filter_map(|entry| match entry
            .value
            .equals(&empty)
        {
            Some(is_empty) => (!is_empty).then_some(entry),
            None => Some(entry.clone().within(entry.value.as_unknown())),
        });
    Value::collect(Shape::List, kept.collect(), call.span)
}

fn distinct(call: Call<'_>, mut entries: Vec<Entry>) -> Value {
    let mut seen = HashSet::new();
    entries.retain(|entry| entry.maybe_absent.is_some() || seen.insert(digest(&entry.value)));
    let maybe_absent = entries.iter().find_map(|entry| entry.value.first_unknown()).cloned();
    unordered(call, Shape::List, entries, maybe_absent.as_ref())
}

fn sort(call: Call<'_>, entries: Vec<Entry>) -> Answer {
    let as_text = |entry: Entry| Ok(Entry { value: Type::String.convert(&entry.value)?, ..entry });
    let mut entries = entries.into_iter().map(as_text).collect::<Answer<Vec<_>>>()?;
    entries.sort_by(|a, b| a.value.as_str().cmp(&b.value.as_str()));
    Ok(unordered(call, Shape::List, entries, call.any(0)?.first_unknown()))
}

fn contains(call: Call<'_>, entries: Vec<Entry>) -> Answer<bool> {
    let (wanted, mut maybe_absent) = (call.any(1)?, None);
    for entry in entries {
        match (entry.value.equals(wanted), entry.maybe_absent) {
            (Some(true), None) => return Ok(true),
            (Some(false), _) => {}
            (_, absent) => {
                maybe_absent =
                    absent.or(entry.value.first_unknown().or(wanted.first_unknown()).cloned());
            }
        }
    }
    maybe_absent.map_or(Ok(false), |maybe_absent| Err(Stop::Unknown(maybe_absent)))
}

fn coalesce(call: Call<'_>) -> Answer {
    let empty = call.string("");
    for value in call.arguments.iter().filter(|value| !value.is_null()) {
        let is_empty = match (call.name, value.as_collection()) {
            ("coalescelist", list) => list.map(|list| list.values().is_empty()),
            _ => value.equals(&empty),
        };
        if !is_empty.ok_or_else(|| call.expected("a list", value))? {
            return Ok(value.clone());
        }
    }
    Err(call.invalid("finds every argument empty"))
}

fn product(evaluator: &mut Evaluator<'_>, call: Call<'_>) -> Answer {
    /// Each row is a collection of its own, which is a good deal more than a step's work.
    const STEPS_PER_ROW: usize = 8;
    let factors = call.arguments.iter().map(|factor| call.entries(factor, false));
    let factors = factors.collect::<Answer<Vec<_>>>()?;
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

fn transpose(call: Call<'_>) -> Answer {
    let mut inverse: BTreeMap<String, Vec<Value>> = BTreeMap::new();
    for outer in call.entries(call.known(0)?, true)? {
        for inner in call.entries(&outer.value, false)? {
            let key = call.text_of(&inner.value)?.into_owned();
            inverse.entry(key).or_default().push(outer.key.clone());
        }
    }
    let pairs = inverse.into_iter().map(|(key, keys)| (call.string(key), call.list(keys)));
    Ok(Value::keyed(Shape::Map, pairs.collect(), call.span))
}
