//! What to say of a set-up before the emulator starts from it.

use std::collections::HashSet;

use federant_core::diagnostic::Severity;
use federant_core::{Diagnostic, Policy, Setup};

/// The errors that rule it out, or else the warnings about it.
pub fn problems_in(setup: &Setup) -> Vec<Diagnostic> {
    let is_yaml = |file: &str| file.ends_with(".yaml") || file.ends_with(".yml");
    let mut problems = Policy::compile(setup).1;
    // Terraform and exports may describe what Google holds, whatever it would accept today.
    for problem in problems.iter_mut().filter(|problem| !is_yaml(problem.span.file())) {
        problem.severity = Severity::Warning;
    }
    if !problems.iter().any(Diagnostic::is_error) {
        problems.extend(omissions(setup));
    }
    problems
}

/// Where the emulator will differ from what the inputs describe.
fn omissions(setup: &Setup) -> Vec<Diagnostic> {
    let unknown_parts = setup.unknown_parts.iter().map(|part| part.unknown.clone());
    let unknowns =
        federant_setup::to_yaml(setup).left_out.into_iter().chain(unknown_parts).map(|unknown| {
            let message = format!("{}, so what depends on it is left out", unknown.value.cause);
            Diagnostic::warning(&unknown.span, message).help(unknown.value.remedy.clone())
        });
    let assumed =
        setup.assumptions.iter().map(|it| Diagnostic::warning(&it.span, it.value.to_string()));
    let mut seen = HashSet::new();
    unknowns.chain(assumed).filter(|it| seen.insert(it.to_string())).collect()
}
