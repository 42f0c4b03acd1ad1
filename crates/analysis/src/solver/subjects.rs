//! The forms of `sub` that a customer can have built from keys of their choice.
//!
//! There are too many to reckon with all, so the solver takes those that a set-up writes down.

use std::collections::BTreeSet;

use federant_core::cel::Term;
use federant_core::issuers::IssuerModel;
use federant_core::policy::Provider;

/// The keys from which `sub` is built, in order.
pub(super) type Keys = Vec<String>;

/// The forms that the providers' conditions and the members' `values` expect.
pub(super) fn expected_forms(
    model: &IssuerModel,
    providers: &[&Provider],
    values: &[&str],
) -> BTreeSet<Keys> {
    let mut forms = BTreeSet::new();
    if model.subject_keys.is_empty() {
        return forms;
    }
    forms.extend(values.iter().flat_map(|value| forms_with(model, value, true)));
    for condition in providers.iter().filter_map(|provider| provider.condition()?.ok()) {
        for term in condition.term().walk() {
            let (operands, is_start) = match term {
                Term::Method(name, operands) => (operands, name == "startsWith"),
                Term::Call(name, operands) => (operands, name == "_==_"),
                Term::List(items) => (items, true),
                Term::Map(entries) => (entries, true),
                _ => continue,
            };
            for operand in operands {
                let Term::Text(text) = operand else { continue };
                forms.extend(match text.strip_prefix('^') {
                    Some(pattern) => forms_with(model, pattern, true),
                    None => forms_with(model, text, is_start),
                });
            }
        }
    }
    forms
}

/// The forms that hold `text`, at their start or anywhere. None is needed if a usual one does.
fn forms_with(model: &IssuerModel, text: &str, is_start: bool) -> Vec<Keys> {
    let keys = keys_in(model, text);
    let (Some(&(usual_first, _)), Some(first)) = (model.subject_keys.first(), keys.first()) else {
        return Vec::new();
    };
    let is_start = is_start && text.split(':').next() == Some(first);
    let is_usual = |usual: &&[&str]| {
        let places = if is_start { 1 } else { usize::MAX };
        usual.windows(keys.len()).take(places).any(|run| run == keys)
    };
    if model.usual_subjects.iter().any(is_usual) {
        return Vec::new();
    }
    if keys.iter().any(|key| key == usual_first) {
        return vec![keys];
    }
    let usual_first = [usual_first.to_owned()];
    let followed = [&keys[..], &usual_first].concat();
    if is_start {
        return vec![followed, keys];
    }
    vec![[&usual_first, &keys[..]].concat(), followed, keys]
}

fn keys_in(model: &IssuerModel, text: &str) -> Keys {
    let mut segments = text.split(':');
    let mut keys = Keys::new();
    while let Some(segment) = segments.next() {
        let has_value = match template(model, segment) {
            Some(template) => template.starts_with(segment),
            None if is_claim_key(model, segment) => true,
            None => continue,
        };
        if (!has_value || segments.next().is_some()) && !keys.iter().any(|key| key == segment) {
            keys.push(segment.to_owned());
        }
    }
    keys
}

/// What the key stands for, unless it is simply the claim of that name.
pub(super) fn template(model: &IssuerModel, key: &str) -> Option<&'static str> {
    model.subject_keys.iter().find(|(name, _)| *name == key).map(|(_, template)| *template)
}

fn is_claim_key(model: &IssuerModel, key: &str) -> bool {
    let is_custom = model.custom_claim_prefix.is_some_and(|prefix| key.starts_with(prefix));
    model.claims_are_subject_keys && key != "sub" && (is_custom || model.claims().contains(&key))
}
