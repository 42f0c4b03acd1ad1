//! New expressions that do not compile. They admit nobody here, but Google does not say all that its
//! CEL allows, so a change must not pass as narrower on their account.

use std::collections::HashMap;

use federant_core::model::ResolvedProvider;
use federant_core::refusal::Defect;
use federant_core::{Diagnostic, Model};

use super::changes::Changes;
use crate::access::UnknownAnswer;

pub(super) fn add(new: &Model, old: &Model, gains: &mut Changes) {
    let before: HashMap<_, _> =
        old.providers().map(|old| (old.compiled.name(), expressions(&old))).collect();
    for provider in &Vec::from_iter(new.providers().filter(|provider| !provider.is_disabled())) {
        if let Some(problem) = first_problem(provider)
            && before.get(provider.compiled.name()) != Some(&expressions(provider))
        {
            let reason = format!("an expression does not compile ({})", problem.message);
            gains.leave_open(
                &problem.span,
                format!("access by `{}`", provider.label()),
                UnknownAnswer::beyond(reason, "see `federant check`"),
            );
        }
    }
}

fn first_problem<'a>(provider: &ResolvedProvider<'a>) -> Option<&'a Diagnostic> {
    let mapped = provider.compiled.mapping().into_iter().flatten().map(|(_, compiled)| compiled);
    mapped.chain(provider.compiled.condition()).find_map(|compiled| match compiled {
        Err(Defect::Invalid(problem)) => Some(problem),
        _ => None,
    })
}

fn expressions<'a>(provider: &ResolvedProvider<'a>) -> Option<Vec<&'a String>> {
    let written = provider.written()?;
    let mapping = written.attribute_mapping.iter().filter_map(|mapping| mapping.known()).flatten();
    let all = mapping.map(|entry| &entry.expression).chain(&written.attribute_condition);
    Some(all.filter_map(|expression| expression.known()).collect())
}
