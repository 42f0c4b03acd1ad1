//! The proof that a broker demands before it trusts a shared issuer.

use federant_core::{Diagnostic, Policy, Setup, Time};

use crate::access::{Entrance, UnknownAnswer};
use crate::solver::{Holder, Solved, Solver, TENANT};

/// An error for each provider of a shared issuer that is not proved to admit only the tenants that
/// it names, whether or not it is enabled. A name counts as well as an id.
pub fn unpinned_providers(setup: &Setup, policy: &Policy) -> Vec<Diagnostic> {
    let solver = Solver::new();
    let shared = Entrance::declared(setup, policy).filter(|entrance| entrance.provider.is_shared());
    let problems = shared.filter_map(|entrance| {
        let fault = solver
            .ask(|| fault(&solver, &entrance))
            .unwrap_or_else(|hard| Some(unproved(&hard.into())))?;
        let model = entrance.provider.issuer()?;
        let message = format!("anyone can get a token from {}, and {fault}", model.name);
        Some(Diagnostic::error(entrance.condition_span(), message).help(model.advice()))
    });
    problems.collect()
}

fn fault(solver: &Solver, entrance: &Entrance<'_>) -> Solved<Option<String>> {
    let symbolic = entrance.symbolic(solver, solver.issuer(&[entrance.provider], &[])?)?;
    let strangers = solver.unnamed(symbolic.open_to, TENANT, &symbolic.literals)?;
    if strangers.is_empty() {
        return Ok(None);
    }
    let holder = Holder::Unnamed(TENANT, &symbolic.literals);
    let admitted = symbolic.find(solver, strangers, holder, |token| {
        entrance.trace(&token, Time::UNIX_EPOCH)?.verdict().ok()
    })?;
    Ok(Some(match admitted {
        Some(identity) => format!("this provider admits strangers, such as `{}`", identity.subject),
        None => unproved(&UnknownAnswer::about(solver, &symbolic, strangers)),
    }))
}

fn unproved(undecided: &UnknownAnswer) -> String {
    format!("this provider is not proved to keep strangers out: {}", undecided.reason)
}
