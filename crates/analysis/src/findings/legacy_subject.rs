//! `legacy-subject`: a rule breaks on GitHub's immutable `sub`.

use federant_core::diagnostic::{Code, Severity};
use federant_core::issuers::{GITHUB, Role};
use federant_core::source::Span;

use super::check::{Check, WrittenMember};
use super::finding::Finding;
use crate::access::{SolvedProvider, rights};
use crate::solver::{Holder, Index, Set, Solved, Variable};

const BY_CLAIMS: &str = "test `repository_id`, with `ref` or `environment`, in place of `sub`";

pub(super) fn in_condition(
    check: &mut Check<'_, '_>,
    solved: SolvedProvider<'_, '_>,
    grants: &Index<usize>,
) -> Solved<()> {
    let SolvedProvider { provider, symbolic } = solved;
    let stranded = stranded(check, solved, symbolic.admitted, || Ok(symbolic.admitted))?;
    let question = format!("whether `{}` admits GitHub's immutable `sub`", provider.label());
    let witness = match check.used_grants(solved, (stranded, &[]), (grants, 1), &question)? {
        Some((_, witness)) => Some(witness),
        None => check.analysis.show(solved, stranded, Holder::Anyone, None)?.yes(),
    };
    if witness.is_some() {
        let finding =
            legacy(&format!("the provider `{}`", provider.label()), provider.condition_span());
        check.findings.push(finding.of(provider).shown_by(witness));
    }
    Ok(())
}

pub(super) fn in_member(check: &mut Check<'_, '_>, written: &WrittenMember<'_>) -> Solved<()> {
    let (grant, pool) = (written.first, &written.member.pool);
    let (analysis, solver) = (check.analysis, check.solver);
    for group in analysis.groups(pool) {
        let selected = group.selection(grant.id)?;
        let Some((position, _)) = group.admitted.meeting(solver, selected).next().transpose()?
        else {
            continue;
        };
        let solved = analysis.solved(position)?;
        let right = rights(grant).into_iter().next();
        let alike = check.model.own_grants(&grant.target).filter(|other| {
            right.as_ref().is_some_and(|right| matches!(right.is_in(other), Ok(true)))
        });
        let all = || {
            solver.any(alike.map(|other| group.selection(other.id)).collect::<Solved<Vec<_>>>()?)
        };
        let stranded =
            solver.and(solved.symbolic.admitted, stranded(check, solved, selected, all)?)?;
        if let Some(witness) = analysis.show(solved, stranded, Holder::Anyone, Some(grant))?.yes() {
            let finding = legacy(
                &format!("the member `{}` on {}", grant.short_member(), written.targets()),
                &grant.member.span,
            );
            check.findings.push(finding.on(&written.grants).shown_by(witness));
            break;
        }
    }
    Ok(())
}

/// The tokens of `set` that would not be in `all` with an immutable `sub`, whatever their ids.
fn stranded(
    check: &Check<'_, '_>,
    solved: SolvedProvider<'_, '_>,
    set: Set,
    all: impl FnOnce() -> Solved<Set>,
) -> Solved<Set> {
    let (solver, issuer) = (check.solver, &solved.symbolic.issuer);
    let format = GITHUB.part("sub_format").map(|part| solver.part(part));
    let Some(format) = format.filter(|format| solver.support(set).contains(format)) else {
        return Ok(Set::NONE);
    };
    let immutable = solver.and(issuer.possible, solver.is(format, "immutable")?)?;
    if immutable.is_empty() {
        return Ok(Set::NONE);
    }
    let changes = |v: Variable| {
        v == format || solver.part_of(v).is_some_and(|part| part.role == Role::TenantId)
    };
    let kept = solver.forget(solver.and(all()?, immutable)?, changes)?;
    solver.minus(solver.minus(set, immutable)?, kept)
}

fn legacy(what: &str, span: &Span) -> Finding {
    let message = format!(
        "{what} expects `repo:OWNER/NAME`, but a repository that is created, renamed or moved after 2026-07-15 sends \
         `repo:OWNER@ID/NAME@ID`"
    );
    Finding::new(Code::LegacySubject, Severity::Warning, span, message, BY_CLAIMS)
}
