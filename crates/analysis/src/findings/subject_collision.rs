//! `subject-collision`: a member cannot tell two providers of one pool apart.

use std::collections::HashSet;

use federant_core::diagnostic::{Code, Severity};
use federant_core::member::Selector;
use federant_core::model::Grant;
use federant_core::names::PoolName;

use super::check::Check;
use super::finding::Finding;
use crate::access::SolvedProvider;
use crate::solver::{Holder, Set, Solved, TENANT};

/// Of the providers that map alike and give one value, this many are compared.
const MAX_COMPARED: usize = 8;

type Side<'c, 'a> = (SolvedProvider<'c, 'a>, Set);

pub(super) fn check(check: &mut Check<'_, '_>, pool: &PoolName) {
    let (analysis, solver) = (check.analysis, check.solver);
    let Some(second) = check.model.providers_of(pool).nth(1) else { return };
    let question = format!("whether the providers of `{}` give the same identities", pool.id());
    let mut reported = HashSet::new();
    for grant in check.model.grants_of(pool) {
        let Some(member) = grant.federated() else { continue };
        check.attempt(&grant.member.span, &question, |check| {
            let selected = analysis.groups(pool).iter().map(|group| group.selection(grant.id));
            compare(check, pool, (&member.selector, Some(grant)), selected, &mut reported)
        });
    }

    // Even unbound, one subject from two issuers makes the audit log ambiguous.
    for group in analysis.groups(pool).iter().take(MAX_COMPARED) {
        check.attempt(second.span, &question, |check| {
            let Some((position, admitted)) = group.admitted.iter().next() else { return Ok(()) };
            let sample =
                analysis.show(analysis.solved(position)?, admitted, Holder::Anyone, None)?.yes();
            let Some(selector) = sample.map(|sample| Selector::Subject(sample.subject)) else {
                return Ok(());
            };
            let selected =
                analysis.groups(pool).iter().map(|group| match group.providers.first() {
                    Some(&position) => {
                        analysis.solved(position)?.symbolic.selected(solver, &selector)
                    }
                    None => Ok(Set::NONE),
                });
            compare(check, pool, (&selector, None), selected, &mut reported)
        });
    }
}

/// The tokens in both sets, provided that one has all the tenants of the other. Otherwise they
/// may only seem to overlap, since nothing says which name goes with which id.
fn overlap(check: &Check<'_, '_>, a: Set, b: Set) -> Solved<Set> {
    let solver = check.solver;
    let shared = solver.and(a, b)?;
    if shared.is_empty() {
        return Ok(shared);
    }
    let tenants = |set| {
        solver.forget(set, |v| !solver.part_of(v).is_some_and(|part| TENANT.contains(&part.role)))
    };
    let (a, b) = (tenants(a)?, tenants(b)?);
    Ok(if [a, b].contains(&solver.and(a, b)?) { shared } else { Set::NONE })
}

/// `selected` has what the selector takes in at each of the pool's groups.
fn compare(
    check: &mut Check<'_, '_>,
    pool: &PoolName,
    (selector, grant): (&Selector, Option<&Grant>),
    selected: impl Iterator<Item = Solved<Set>>,
    reported: &mut HashSet<(String, String)>,
) -> Solved<()> {
    let Some(key) = selector.key() else { return Ok(()) };
    let mut sides: Vec<Side<'_, '_>> = Vec::new();
    for (group, selected) in check.analysis.groups(pool).iter().zip(selected) {
        for met in group.admitted.meeting(check.solver, selected?).take(MAX_COMPARED) {
            let (position, set) = met?;
            let solved = check.analysis.solved(position)?;
            sides.extend((!solved.provider.is_disabled()).then_some((solved, set)));
        }
    }
    for (count, &(later, theirs)) in sides.iter().enumerate() {
        for &(earlier, ours) in sides.iter().take(count.min(MAX_COMPARED)) {
            // One issuer's two providers confuse nobody, unless one token can choose between them.
            let is_alike = earlier.provider.origin() == later.provider.origin()
                && earlier.symbolic.mapped(&key) == later.symbolic.mapped(&key);
            let shared = if is_alike { overlap(check, ours, theirs)? } else { Set::ALL };
            let labels = (earlier.provider.label(), later.provider.label());
            if shared.is_empty() || (is_alike && grant.is_none()) || reported.contains(&labels) {
                continue;
            }
            let (span, question) = (
                later.provider.mapping_span(&key),
                format!("whether two providers give `{selector}`"),
            );
            let mut show = |(solved, set): Side<'_, '_>| {
                let answer = check.analysis.show(
                    solved,
                    check.solver.and(set, shared)?,
                    Holder::Anyone,
                    grant,
                )?;
                Ok(if grant.is_some() {
                    check.witness(answer, span, &question)
                } else {
                    answer.yes()
                })
            };
            let (Some(_), Some(witness)) = (show((earlier, ours))?, show((later, theirs))?) else {
                continue;
            };

            let stake = grant.map_or(String::new(), |grant| {
                format!(", so a caller of either one reaches {}", grant.target.quoted())
            });
            let message = format!(
                "the providers `{}` and `{}` can both give `{selector}`{stake}",
                labels.0, labels.1
            );
            let fix = "give each provider a pool of its own, or start each mapped value with a prefix of its own";
            let severity = if grant.is_some() { Severity::Warning } else { Severity::Note };
            let finding = Finding::new(Code::SubjectCollision, severity, span, message, fix)
                .of(later.provider);
            check.findings.push(finding.on(grant.as_slice()).shown_by(witness));
            reported.insert(labels);
            return Ok(());
        }
    }
    Ok(())
}
