//! The legs of a job's matrix.

use std::cmp::Ordering;

use super::value::Value;

/// GitHub refuses a larger matrix.
const MAX_LEGS: usize = 256;

type Leg = Vec<(String, Value)>;

/// Each leg as an object. A matrix that cannot be worked out gives one unknown leg.
pub(super) fn legs(matrix: &Value) -> Vec<Value> {
    match expand(matrix).filter(|legs| (1..=MAX_LEGS).contains(&legs.len())) {
        Some(legs) => legs.into_iter().map(Value::Object).collect(),
        None => vec![Value::unknown("matrix")],
    }
}

fn expand(matrix: &Value) -> Option<Vec<Leg>> {
    let Value::Object(entries) = matrix else { return None };
    let axes: Vec<_> =
        entries.iter().filter(|(key, _)| key != "include" && key != "exclude").collect();
    let mut legs = if axes.is_empty() { Vec::new() } else { vec![Leg::new()] };
    for (key, values) in &axes {
        let values = match values {
            Value::List(values) => values.as_slice(),
            unknown => std::slice::from_ref(unknown),
        };
        if legs.len() * values.len() > MAX_LEGS * 16 {
            return None;
        }
        let extended =
            |leg: &Leg, value: &Value| [&leg[..], &[(key.clone(), value.clone())]].concat();
        legs =
            legs.iter().flat_map(|leg| values.iter().map(|value| extended(leg, value))).collect();
    }
    for excluded in listed(entries, "exclude")? {
        legs.retain(|leg| !excluded.iter().all(|(key, value)| has(leg, key, value)));
    }
    // An entry adds to each leg whose own values it leaves alone, or else becomes a leg.
    let mut added = Vec::new();
    for included in listed(entries, "include")? {
        let (own, extra): (Leg, Leg) =
            included.iter().cloned().partition(|(key, _)| axes.iter().any(|(axis, _)| axis == key));
        let mut fits = false;
        for leg in legs.iter_mut().filter(|leg| own.iter().all(|(key, it)| has(leg, key, it))) {
            leg.retain(|(key, _)| extra.iter().all(|(new, _)| new != key));
            leg.extend(extra.iter().cloned());
            fits = true;
        }
        added.extend((!fits).then(|| included.clone()));
    }
    Some([legs, added].concat())
}

fn listed<'a>(entries: &'a [(String, Value)], name: &str) -> Option<Vec<&'a Leg>> {
    let as_leg = |item: &'a Value| if let Value::Object(leg) = item { Some(leg) } else { None };
    match entries.iter().find(|(key, _)| key == name) {
        None => Some(Vec::new()),
        Some((_, Value::List(items))) => items.iter().map(as_leg).collect(),
        Some(_) => None,
    }
}

fn has(leg: &Leg, key: &str, wanted: &Value) -> bool {
    leg.iter().any(|(name, value)| match (value, wanted) {
        _ if name != key => false,
        (Value::Object(own), Value::Object(all)) => all.iter().all(|(key, it)| has(own, key, it)),
        _ => value.compare(wanted) == Some(Ordering::Equal),
    })
}
