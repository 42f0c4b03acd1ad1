//! New expressions that do not compile. They admit nobody here, but Google does not say all that its
//! CEL allows, so a change must not pass as narrower on their account.

use std::collections::HashMap;

use federant_core::Diagnostic;
use federant_core::refusal::Defect;

use super::Excess;
use crate::access::{Entrance, Graph, UnknownAnswer};

pub(super) fn add(new: &Graph<'_>, old: &Graph<'_>, gains: &mut Excess) {
    let before: HashMap<_, _> =
        old.entrances.iter().map(|old| (old.provider.name(), expressions(old))).collect();
    for entrance in new.entrances.iter().filter(|entrance| !entrance.is_disabled()) {
        if let Some(problem) = first_problem(entrance)
            && before.get(entrance.provider.name()) != Some(&expressions(entrance))
        {
            let reason = format!("an expression does not compile ({})", problem.message);
            gains.leave_open(
                &problem.span,
                format!("access by `{}`", entrance.label()),
                UnknownAnswer::beyond(reason, "see `federant check`"),
            );
        }
    }
}

fn first_problem<'a>(entrance: &Entrance<'a>) -> Option<&'a Diagnostic> {
    let mapped = entrance.provider.mapping().into_iter().flatten().map(|(_, compiled)| compiled);
    mapped.chain(entrance.provider.condition()).find_map(|compiled| match compiled {
        Err(Defect::Invalid(problem)) => Some(problem),
        _ => None,
    })
}

fn expressions<'a>(entrance: &Entrance<'a>) -> Option<Vec<&'a String>> {
    let written = entrance.written()?;
    let mapping = written.attribute_mapping.iter().filter_map(|mapping| mapping.known()).flatten();
    let all = mapping.map(|entry| &entry.expression).chain(&written.attribute_condition);
    Some(all.filter_map(|expression| expression.known()).collect())
}
