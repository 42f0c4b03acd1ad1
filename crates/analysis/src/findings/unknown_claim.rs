//! `unknown-claim`: an expression reads a claim that the issuer does not have.

use federant_core::Diagnostic;
use federant_core::cel::{Expression, Scope};
use federant_core::diagnostic::{Code, Edit, Severity};
use federant_core::model::ResolvedProvider;
use federant_core::text::closest;

use super::check::Check;
use super::finding::Finding;
use super::narrowing::{self, Rewrite};
use crate::access::SolvedProvider;
use crate::solver::TENANT;

pub(super) fn check(
    check: &mut Check<'_, '_>,
    provider: &ResolvedProvider<'_>,
    solved: Option<SolvedProvider<'_, '_>>,
) {
    for problem in provider.compiled.problems().filter(|it| it.code == Code::UnknownClaim) {
        let mut diagnostic = problem.clone().or_help("test a claim that it has");
        if let Some(fix) = &mut diagnostic.fix {
            fix.edits =
                solved.and_then(|solved| correction(check, solved, problem)).unwrap_or_default();
        }
        check
            .findings
            .push(Finding::from(diagnostic.with_severity(Severity::Warning)).of(provider));
    }
}

/// Puts the claim that was meant in the condition, if some tokens then pass and no stranger's does.
fn correction(
    check: &Check<'_, '_>,
    solved: SolvedProvider<'_, '_>,
    problem: &Diagnostic,
) -> Option<Vec<Edit>> {
    let (SolvedProvider { provider, symbolic }, solver) = (solved, check.solver);
    let (old, known) = (provider.compiled.condition()?.ok()?, symbolic.issuer.model?.claims());
    let is_at_fault = |claim: &&str| {
        provider.condition_span().find(&format!("assertion.{claim}")).as_ref()
            == Some(&problem.span)
    };
    let claim = old.reads().fields("assertion").find(is_at_fault)?;
    let meant = closest(claim, known.iter().copied())?;
    let rewrite =
        Rewrite::Replace { old: format!("assertion.{claim}"), new: format!("assertion.{meant}") };
    let new = Expression::compile(&rewrite.apply(old)?, Scope::Condition).ok()?;
    let is_safe = solver.ask(|| {
        let (holds, literals) = symbolic.try_condition(solver, &new)?;
        let strangers = solver.unnamed(holds, TENANT, &literals)?;
        Ok(!holds.is_empty() && (strangers.is_empty() || !provider.compiled.is_shared()))
    });
    is_safe.ok()?.then(|| narrowing::edits(solved, old, &new))
}
