//! The proof that a broker demands before it trusts a shared issuer.

use federant_core::diagnostic::Code;
use federant_core::member::Selector;
use federant_core::{Diagnostic, Model};

use crate::access::{Answer, strangers_at};
use crate::solver::Solver;

/// An error for each provider of a shared issuer that is not proved to admit only the tenants that
/// it names, whether or not it is enabled. A name counts as well as an id.
pub fn unpinned_providers(model: &Model) -> Vec<Diagnostic> {
    let (solver, mut problems) = (Solver::new(), Vec::new());
    for provider in model.providers().filter(|it| it.declared.is_some() && it.compiled.is_shared())
    {
        let Some(issuer) = provider.compiled.issuer() else { continue };
        let fault = match strangers_at(&solver, &provider, &Selector::WholePool) {
            Answer::No => continue,
            Answer::Yes(witness) => format!("admits strangers, such as `{}`", witness.subject),
            Answer::Unknown(why) => format!("is not proved to keep strangers out: {}", why.reason),
        };
        let message =
            format!("anyone can get a token from {}, and this provider {fault}", issuer.name);
        let problem = Diagnostic::error(provider.condition_span(), message);
        problems.push(problem.with_code(Code::OpenIssuer).help(issuer.advice()));
    }
    problems
}
