//! Who reaches what, in all environments.

use federant_core::Time;
use federant_core::reading::Reading;

use super::{Held, distinct, in_each, merged};
use crate::Analysis;
use crate::who::{Reachable, Witnesses};

/// A target is listed again for each environment in which others reach it.
pub fn who(reading: &Reading, witnesses: Witnesses, now: Time) -> Vec<Held<Reachable>> {
    let answers = in_each(reading, |_, environment| {
        let model = &environment.model;
        Analysis::new(model.setup(), model.policy(), now).who(witnesses)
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
