//! A typical token has made-up names and ids, which must not pass for the user's own.

use federant_core::issuers::{Part, Role};
use serde_json::{Map, Value};

use super::answer::{Diagnosis, Kind};
use super::caller::parts_within;
use super::query::Query;
use super::words::{mentions, positions};

/// If `actual` and `expected` differ in a made-up value, asks for the real one instead of advising.
/// `expected` is `None` for a test that does not read the value from its start.
pub(super) fn ask_for_real(
    query: &Query<'_>,
    actual: &str,
    expected: Option<&str>,
    diagnosis: &Diagnosis,
) -> Option<Diagnosis> {
    let (part, value) = query.made_up.iter().find(|(_, value)| match expected {
        Some(expected) => actual == value || parts_within(actual, expected, value),
        None => mentions(actual, value),
    })?;
    // The subject is easier to set through its parts.
    let claim = claim_with(query.claims, actual).filter(|claim| claim != "sub");
    let setting = claim.unwrap_or_else(|| part.name.to_owned());
    let ask = format!(
        "`{value}` is only a made-up value: give the real one with `--set {setting}=VALUE`."
    );

    // Only a caller who has been given a name can be said to be someone else.
    let is_named = query.credential.typical().is_some_and(|(shape, settings)| {
        let names = |part: &&Part| matches!(part.role, Role::TenantName | Role::Name);
        let is_given = |part: &Part| query.made_up.iter().all(|(it, _)| it.name != part.name);
        !settings.is_empty() && shape.model().parts.iter().filter(names).any(is_given)
    });
    let diagnosis = diagnosis.clone();
    Some(if is_named || part.role == Role::Chosen {
        diagnosis.fix(ask + " If that differs too, this is the set-up doing its job.")
    } else {
        Diagnosis { kind: Kind::Mistake, ..diagnosis }.fix(ask)
    })
}

/// The dotted name of the claim that has `value`. Of several, the last is the most particular.
fn claim_with(claims: &Map<String, Value>, value: &str) -> Option<String> {
    claims.iter().rev().find_map(|(name, claim)| match claim {
        Value::Object(inner) => Some(format!("{name}.{}", claim_with(inner, value)?)),
        _ => (claim == value).then(|| name.clone()),
    })
}

/// `text` with a name in capitals for each of these made-up values, since advice gets copied.
pub(crate) fn with_placeholders<'a>(
    made_up: impl IntoIterator<Item = &'a (&'static Part, String)>,
    text: &str,
) -> String {
    let mut text = text.to_owned();
    for (part, id) in made_up {
        let is_in_code =
            |at: &usize| text.get(..*at).is_some_and(|it| it.ends_with(['\'', '/', '@', ':']));
        let found: Vec<_> = positions(&text, id).filter(is_in_code).collect();
        for at in found.into_iter().rev() {
            text.replace_range(at..at + id.len(), &part.name.to_uppercase());
        }
    }
    text
}
