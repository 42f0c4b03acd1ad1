//! Functions of lists, sets and maps. Most work on collections that are known only in part.

use std::collections::{BTreeMap, HashSet};
use std::rc::Rc;

use unicode_segmentation::UnicodeSegmentation;

use super::call::{Answer, Call, Stop, digest, element_type, values};
use super::sets;
use crate::terraform::eval::{Evaluator, element};
use crate::terraform::fault::Fault;
use crate::terraform::types::Type;
use crate::value::{Entry, Shape, Unknown, Value};

pub(super) fn call(evaluator: &mut Evaluator<'_>, call: Call<'_>) -> Answer<Option<Value>> {
    let span = call.span;
    let sequence = |at| call.entries(call.any(at)?, false);
    let as_list = |at, of| call.converted(at, Shape::List, of);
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
        "issensitive" => call.bool(call.known(0)?.sensitive),
        "ephemeralasnull" => call.any(0)?.clone(),
        "length" => length(call)?,
        "lookup" => lookup(call)?,
        "element" => {
            let items = ordered(call)?;
            let at = call.integer(1)?.checked_rem_euclid(items.len() as i64);
            let item = at.and_then(|at| items.get(at as usize));
            item.cloned().ok_or_else(|| call.invalid("needs a list that is not empty"))?
        }
        "one" => match call.items(0)? {
            [] => element_type(call.any(0)?).convert(&Value::null(span))?,
            [only] => only.clone(),
            _ => return Err(call.invalid("needs a list of at most one element")),
        },
        "keys" | "values" => keys_or_values(call)?,
        "merge" => merge(evaluator, call)?,
        "concat" => concat(evaluator, call)?,
        "setunion" | "setintersection" | "setsubtract" => sets::combine(call)?,
        "flatten" => {
            let mut flat = Vec::new();
            flatten(sequence(0)?, &mut flat);
            Value::collect(Shape::Tuple, flat, span)
        }
        "compact" => compact(call, call.entries(&as_list(0, Type::String)?, false)?),
        "distinct" => distinct(call, &as_list(0, Type::Any)?)?,
        "sort" => sort(call, call.entries(&as_list(0, Type::String)?, false)?)?,
        "reverse" => like(call, call.any(0)?, call.items(0)?.iter().rev().cloned().collect()),
        "slice" => {
            let part = ordered(call)?.get(call.count(1)?..call.count(2)?);
            like(
                call,
                call.any(0)?,
                part.ok_or_else(|| call.invalid("reaches past the list"))?.to_vec(),
            )
        }
        "chunklist" => {
            let (list, size) = (as_list(0, Type::Any)?, call.count(1)?);
            let chunks = values(call, &list)?.chunks(if size == 0 { usize::MAX } else { size });
            call.list(chunks.map(|chunk| call.list(chunk.to_vec())))
                .with_elements_of(list.type_of())
        }
        "contains" if call.any(1)?.is_null() => return Err(call.invalid("cannot look for null")),
        "contains" => call.bool(contains(call, sequence(0)?)?),
        "index" => {
            let (_, wanted) = (call.known(0)?, call.known(1)?);
            let at = ordered(call)?.iter().position(|item| item.equals(wanted) == Some(true));
            Value::count(at.ok_or_else(|| call.invalid("finds no such element"))?, span)
        }
        "alltrue" | "anytrue" => {
            let decisive = call.name == "anytrue";
            let decides =
                |item: &Value| item.to_bool().or(item.is_null().then_some(false)) == Some(decisive);
            let decided = values(call, &as_list(0, Type::Bool)?)?.iter().any(decides);
            if !decided {
                call.known(0)?;
            }
            call.bool(decided == decisive)
        }
        "coalesce" | "coalescelist" => coalesce(call)?,
        "zipmap" => {
            let (keys, values) = (call.items(0)?, call.items(1)?);
            if keys.iter().any(Value::is_null) {
                return Err(call.invalid("needs keys that are not null"));
            }
            if keys.len() != values.len() {
                return Err(call.invalid("needs as many values as keys"));
            }
            let entries = keys.iter().zip(values);
            let entries = entries.map(|(k, v)| Ok(Entry::of(Type::String.convert(k)?, v.clone())));
            let shape =
                if call.any(1)?.shape() == Some(Shape::List) { Shape::Map } else { Shape::Object };
            Value::collect(shape, entries.collect::<Answer<_>>()?, span)
                .with_elements_of(element_type(call.any(1)?))
        }
        "setproduct" => sets::product(evaluator, call)?,
        "matchkeys" => sets::matching(call)?,
        "transpose" => transpose(call)?,
        _ => return Ok(None),
    }))
}

/// The elements of the first argument, which must not be a set.
fn ordered(call: Call<'_>) -> Answer<&[Value]> {
    match call.any(0)?.shape() {
        Some(Shape::Set) => Err(call.invalid("needs a list, found a set")),
        _ => call.items(0),
    }
}

/// Some of the elements of `original`: a tuple if that is one, and otherwise a list.
fn like(call: Call<'_>, original: &Value, items: Vec<Value>) -> Value {
    match original.shape() {
        Some(Shape::Tuple) => Value::sequence(Shape::Tuple, items, call.span),
        _ => call.list(items).with_elements_of(element_type(original)),
    }
}

/// Lists give a list, if their elements have one type. Anything else gives a tuple.
fn concat(evaluator: &mut Evaluator<'_>, call: Call<'_>) -> Answer {
    let are_lists = call.arguments.iter().all(|list| list.shape() == Some(Shape::List));
    let common = are_lists.then(|| Type::common(call.arguments)).flatten();
    let mut entries = Vec::new();
    for list in call.arguments {
        if list.as_collection().is_some_and(|it| it.shape == Shape::Set) {
            return Err(call.invalid("needs lists, found a set"));
        }
        let converted =
            common.as_ref().filter(|it| **it != list.type_of()).map(|it| it.convert(list));
        let more = call.entries(converted.transpose()?.as_ref().unwrap_or(list), false)?;
        evaluator.budget.spend(more.len() / 4, call.span)?;
        entries.extend(more);
    }
    Ok(match common {
        Some(Type::Of(_, element)) => {
            Value::collect(Shape::List, entries, call.span).with_elements_of(Type::clone(&element))
        }
        Some(_) => Value::collect(Shape::List, entries, call.span),
        None => Value::collect(Shape::Tuple, entries, call.span),
    })
}

fn length(call: Call<'_>) -> Answer {
    let value = call.any(0)?;
    let length = match (value.as_collection(), value.as_str()) {
        (Some(collection), _) => collection.values().len(),
        (_, Some(text)) => text.graphemes(true).count(),
        _ => return Err(call.expected("a collection", value)),
    };
    Ok(Value::count(length, call.span))
}

fn lookup(call: Call<'_>) -> Answer {
    let map = call.any(0)?;
    if !map.shape().is_some_and(Shape::is_keyed) || map.as_unknown().is_some() {
        return Err(call.expected("a map", map));
    }
    let default = match (call.arguments.get(2), map.shape()) {
        (Some(default), Some(Shape::Map)) => Some(element_type(map).convert(default)?),
        (default, _) => default.cloned(),
    };
    match (element(map, &call.string(call.text(1)?), call.span), default) {
        (Err(Fault::Invalid(_)), Some(default)) => Ok(default),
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
    let of = if call.name == "keys" { Type::String } else { element_type(map) };
    Ok(unordered(call, shape, entries.collect(), unsorted).with_elements_of(of))
}

/// A list of `entries`, whose order is unknown if one of them is.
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
    // The result is a map only if all the arguments are maps of one type.
    let first = maps().next().filter(|first| first.shape() == Some(Shape::Map));
    let first =
        first.filter(|first| call.arguments.iter().all(|it| it.type_of() == first.type_of()));
    let shape = if first.is_some() { Shape::Map } else { Shape::Object };
    if maps().all(|map| map.as_collection().is_some()) {
        let resource = maps().find_map(|map| map.as_collection()?.resource.clone());
        let pairs = entries.into_iter().map(|entry| (entry.key, entry.value)).collect();
        let of = first.map_or(Type::Unsure, element_type);
        return Ok(Value::resource(resource, shape, pairs, call.span).with_elements_of(of));
    }
    // From the last to the first: an entry is gone if a later one surely has its key, and may be absent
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
    Value::collect(Shape::List, kept.collect(), call.span).with_elements_of(Type::String)
}

fn distinct(call: Call<'_>, list: &Value) -> Answer {
    let (mut entries, mut seen) = (call.entries(list, false)?, HashSet::new());
    entries.retain(|entry| entry.maybe_absent.is_some() || seen.insert(digest(&entry.value)));
    let maybe_absent = entries.iter().find_map(|entry| entry.value.first_unknown()).cloned();
    Ok(unordered(call, Shape::List, entries, maybe_absent.as_ref())
        .with_elements_of(element_type(list)))
}

fn sort(call: Call<'_>, mut entries: Vec<Entry>) -> Answer {
    if entries.iter().any(|entry| entry.value.is_null()) {
        return Err(call.invalid("needs strings, found null"));
    }
    entries.sort_by(|a, b| a.value.as_str().cmp(&b.value.as_str()));
    Ok(unordered(call, Shape::List, entries, call.any(0)?.first_unknown())
        .with_elements_of(Type::String))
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
    let common = match call.name {
        "coalesce" => Type::common(call.arguments),
        _ => Some(Type::Any),
    };
    let common = common.ok_or_else(|| call.invalid("needs arguments of one type"))?;
    for value in call.arguments.iter().filter(|value| !value.is_null()) {
        let is_empty = match (call.name, value.as_collection()) {
            ("coalescelist", list) => list.map(|list| list.values().is_empty()),
            _ => value.equals(&empty),
        };
        if !is_empty.ok_or_else(|| call.expected("a list", value))? {
            return Ok(common.convert(value)?);
        }
    }
    Err(call.invalid("finds every argument empty"))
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
    let of = Type::of(Shape::List, Type::String);
    Ok(Value::keyed(Shape::Map, pairs.collect(), call.span).with_elements_of(of))
}
