//! Who reaches what, in all environments.

use federant_core::Time;
use federant_core::model::Target;
use federant_core::reading::Reading;

use super::{Held, distinct, in_each, merged};
use crate::Analysis;
use crate::who::{Caller, Detail, Reachable};

/// A target is listed again for each environment in which others reach it.
pub fn who(
    reading: &Reading,
    detail: Detail,
    caller: Option<&Caller>,
    now: Time,
) -> Vec<Held<Reachable>> {
    let answers = in_each(reading, |_, environment| {
        Analysis::new(&environment.model, now).who(detail, caller)
    });
    merged(reading, answers, |found| serde_json::to_string(found).unwrap_or_default())
}

/// Like [`who`], for one account. The answer is empty if no input bears on it.
pub fn who_reaches(
    reading: &Reading,
    detail: Detail,
    email: &str,
    now: Time,
) -> Vec<Held<Reachable>> {
    let answers = in_each(reading, |_, environment| {
        let email = environment.model.setup().symbols.with_stand_ins(email);
        let analysis = Analysis::of_account(&environment.model, now, Target::account(&email));
        Vec::from_iter(analysis.who_reaches(&email, detail))
    });
    merged(reading, answers, |found| serde_json::to_string(found).unwrap_or_default())
}

/// What may declare more than `who` lists.
pub fn unread(reading: &Reading) -> Vec<String> {
    distinct(reading, |model| {
        let parts = model.setup().unknown_parts.iter().map(|part| &part.unknown);
        parts
            .map(|part| format!("{}: {}; {}", part.span, part.value.cause, part.value.remedy))
            .collect()
    })
}
