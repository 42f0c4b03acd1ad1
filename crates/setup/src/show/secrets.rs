//! The values that a plan or a state marks as sensitive.

use crate::value::Value;

/// `marks` has the shape of `values`, with `true` for each part that is sensitive.
pub(super) fn collect_marked(values: &Value, marks: &Value, secrets: &mut Vec<String>) {
    if marks.to_bool() == Some(true) {
        return collect(values, secrets);
    }
    for mark in marks.entries().unwrap_or_default() {
        if let Some(part) = part(values, &mark.key) {
            collect_marked(part, &mark.value, secrets);
        }
    }
}

/// `path` is a state file's list of steps, such as `{"type": "get_attr", "value": "member"}`.
pub(super) fn collect_path(values: &Value, path: &Value, secrets: &mut Vec<String>) {
    let steps = path.as_collection().map(|steps| steps.values()).unwrap_or_default();
    let mut reached = values;
    for key in steps.iter().filter_map(|step| step.field("value")) {
        // An element of a set has no index, so the whole set counts.
        let Some(part) = part(reached, key.field("value").unwrap_or(key)) else { break };
        reached = part;
    }
    collect(reached, secrets);
}

fn part<'a>(whole: &'a Value, key: &Value) -> Option<&'a Value> {
    let (whole, key) = (whole.as_collection()?, key.to_text()?);
    if whole.shape.is_keyed() {
        whole.get(&key)
    } else {
        whole.values().get(key.parse::<usize>().ok()?)
    }
}

fn collect(value: &Value, secrets: &mut Vec<String>) {
    value.each_text(&mut |text| secrets.push(text.to_owned()));
}
