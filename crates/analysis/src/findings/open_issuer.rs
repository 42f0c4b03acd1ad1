//! `open-issuer`: a provider admits those whom the set-up does not name.

use federant_core::diagnostic::{Code, Severity};

use super::check::Check;
use super::finding::Finding;
use crate::access::{Answer, SolvedProvider};
use crate::solver::{Holder, Index, Meaning, Root, Solved, TENANT};

pub(super) fn check(
    check: &mut Check<'_, '_>,
    solved: SolvedProvider<'_, '_>,
    grants: &Index<usize>,
) -> Solved<()> {
    let (SolvedProvider { provider, symbolic }, solver) = (solved, check.solver);
    let Some(model) = symbolic.issuer.model.filter(|_| provider.compiled.is_shared()) else {
        return Ok(());
    };
    let (label, span) = (provider.label(), provider.condition_span());
    let is_missing = provider.compiled.problems().any(|it| it.code == Code::OpenIssuer);
    let finding = |severity, outcome: String| {
        let message = format!("anyone can get a token from {}, and {outcome}", model.name);
        Finding::new(Code::OpenIssuer, severity, span, message, model.advice()).of(provider)
    };
    if is_missing && symbolic.condition.is_empty() {
        let message =
            format!("the condition of `{label}` tests no claim, so Google will refuse it");
        let finding =
            Finding::new(Code::InvalidSetup, Severity::Error, span, message, model.advice());
        check.findings.push(finding.of(provider));
        return Ok(());
    }

    let strangers = solver.unnamed(symbolic.open_to, TENANT, &symbolic.literals)?;
    let question = format!("whether `{label}` keeps strangers out");
    if let Some((used, witness)) =
        check.used_grants(solved, (strangers, TENANT), (grants, usize::MAX), &question)?
    {
        let reach = check.analysis.spread().reach(&used);
        let outcome = format!("through `{label}` a stranger reaches {}", reach.named());
        let finding = finding(Severity::Error, outcome).on(&used);
        check.findings.push(finding.reaching(provider.compiled.name(), reach).shown_by(witness));
        return Ok(());
    }

    // Even a provider that cannot work as it stands should not be mended into an open one.
    let by_condition = solver.unnamed(symbolic.condition, TENANT, &symbolic.literals)?;
    let is_exact = solver
        .support(by_condition)
        .into_iter()
        .all(|v| !matches!(*solver.meaning(v), Meaning::Free(..)));
    let is_opaque = |variable| solver.part_of(variable).is_some_and(|part| part.is_opaque);
    let is_exact = is_exact && !solver.support(by_condition).into_iter().any(is_opaque);
    let is_open = !by_condition.is_empty()
        && is_exact
        && (symbolic.open_to.is_empty() || !strangers.is_empty());
    let is_invalid = |variable| matches!(solver.uncertainty(variable), Some(Root::Invalid(_)));
    let has_invalid_part = solver.support(strangers).into_iter().any(is_invalid);
    let example = match check.analysis.show(
        solved,
        strangers,
        Holder::Unnamed(TENANT, &symbolic.literals),
        None,
    )? {
        Answer::Yes(example) => Some(*example),
        _ if is_missing || is_open => None,
        Answer::No => return Ok(()),
        Answer::Unknown(_) if has_invalid_part => return Ok(()),
        Answer::Unknown(why) => {
            check.findings.push(Finding::unknown(span, &question, why).of(provider));
            return Ok(());
        }
    };
    let finding = match is_missing {
        true => finding(
            Severity::Error,
            format!(
                "`{label}` has no condition that tests the token's claims, although Google requires one"
            ),
        ),
        false if provider.compiled.condition().is_none() => finding(
            Severity::Warning,
            format!("`{label}` has no condition to keep strangers out of the pool"),
        ),
        false => finding(
            Severity::Warning,
            format!("the condition of `{label}` lets strangers into the pool"),
        ),
    };
    check.findings.push(finding.shown_by(example));
    Ok(())
}
