//! Providers of one pool that a member cannot tell apart.

use std::collections::HashSet;

use federant_core::member::Selector;
use federant_core::names::PoolName;

use super::{Check, Code, Finding, Severity};
use crate::access::{Grant, Grantee, Way};
use crate::solver::{Holder, Set, Solved, TENANT};

/// Of the providers that map alike and give one value, this many are compared.
const MAX_COMPARED: usize = 8;

type Side<'c, 'a> = (Way<'c, 'a>, Set);

impl<'c, 'a> Check<'c, 'a> {
    pub(super) fn collisions(&mut self, pool: &PoolName) {
        let (analysis, solver) = (self.analysis, self.solver);
        let [first, _, ..] = analysis.graph.entrances_of(pool) else { return };
        let question = format!("whether the providers of `{}` give the same identities", pool.id());
        let mut reported = HashSet::new();
        for &position in analysis.graph.grants_of(pool) {
            let grant = analysis.grant(position);
            let Grantee::Federated(member) = &grant.grantee else { continue };
            self.attempt(grant.span, &question, |check| {
                let selected = analysis.doors(pool).iter().map(|door| door.selection(position));
                check.compare(pool, (&member.selector, Some(grant)), selected, &mut reported)
            });
        }

        // Even unbound, one subject from two issuers makes the audit log ambiguous.
        for door in analysis.doors(pool).iter().take(MAX_COMPARED) {
            self.attempt(first.span, &question, |check| {
                let Some((position, admitted)) = door.admitted.iter().next() else { return Ok(()) };
                let sample =
                    analysis.show(analysis.way(position)?, admitted, Holder::Anyone, None)?.yes();
                let Some(selector) = sample.map(|sample| Selector::Subject(sample.subject)) else {
                    return Ok(());
                };
                let selected =
                    analysis.doors(pool).iter().map(|door| match door.entrances.first() {
                        Some(&position) => {
                            analysis.way(position)?.symbolic.selected(solver, &selector)
                        }
                        None => Ok(Set::NONE),
                    });
                check.compare(pool, (&selector, None), selected, &mut reported)
            });
        }
    }

    /// The tokens in both sets, provided that one has all the tenants of the other. Otherwise they
    /// may only seem to overlap, since nothing says which name goes with which id.
    fn overlap(&self, a: Set, b: Set) -> Solved<Set> {
        let solver = self.solver;
        let shared = solver.and(a, b)?;
        if shared.is_empty() {
            return Ok(shared);
        }
        let tenants = |set| {
            solver
                .forget(set, |v| !solver.part_of(v).is_some_and(|part| TENANT.contains(&part.role)))
        };
        let (a, b) = (tenants(a)?, tenants(b)?);
        Ok(if [a, b].contains(&solver.and(a, b)?) { shared } else { Set::NONE })
    }

    /// `selected` has what the selector takes in at each of the pool's doors.
    fn compare(
        &mut self,
        pool: &PoolName,
        (selector, grant): (&Selector, Option<&Grant<'_>>),
        selected: impl Iterator<Item = Solved<Set>>,
        reported: &mut HashSet<(String, String)>,
    ) -> Solved<()> {
        let Some(key) = selector.key() else { return Ok(()) };
        let mut sides: Vec<Side<'c, 'a>> = Vec::new();
        for (door, selected) in self.analysis.doors(pool).iter().zip(selected) {
            for met in door.admitted.meeting(self.solver, selected?).take(MAX_COMPARED) {
                let (position, set) = met?;
                let way = self.analysis.way(position)?;
                sides.extend((!way.entrance.is_disabled()).then_some((way, set)));
            }
        }
        for (count, &(later, theirs)) in sides.iter().enumerate() {
            for &(earlier, ours) in sides.iter().take(count.min(MAX_COMPARED)) {
                // One issuer's two providers confuse nobody, unless one token can choose between them.
                let is_alike = earlier.entrance.origin() == later.entrance.origin()
                    && earlier.symbolic.mapped(&key) == later.symbolic.mapped(&key);
                let shared = if is_alike { self.overlap(ours, theirs)? } else { Set::ALL };
                let labels = (earlier.entrance.label(), later.entrance.label());
                if shared.is_empty() || (is_alike && grant.is_none()) || reported.contains(&labels)
                {
                    continue;
                }
                let (span, question) = (
                    later.entrance.mapping_span(&key),
                    format!("whether two providers give `{selector}`"),
                );
                let mut show = |(way, set): Side<'_, '_>| {
                    let answer = self.analysis.show(
                        way,
                        self.solver.and(set, shared)?,
                        Holder::Anyone,
                        grant,
                    )?;
                    Ok(if grant.is_some() {
                        self.witness(answer, span, &question)
                    } else {
                        answer.yes()
                    })
                };
                let (Some(_), Some(witness)) = (show((earlier, ours))?, show((later, theirs))?)
                else {
                    continue;
                };

                let stake = grant
                    .map_or(String::new(), |grant| format!(", so either reaches {}", grant.target));
                let message = format!(
                    "the providers `{}` and `{}` can both give `{selector}`{stake}",
                    labels.0, labels.1
                );
                let fix = "give each provider a pool of its own, or start each mapped value with a prefix of its own";
                let severity = if grant.is_some() { Severity::Warning } else { Severity::Note };
                let finding = Finding::new(Code::SubjectCollision, severity, span, message, fix)
                    .of(later.entrance);
                self.findings.push(
                    Finding { target: grant.map(|grant| grant.target.clone()), ..finding }
                        .shown_by(witness),
                );
                reported.insert(labels);
                return Ok(());
            }
        }
        Ok(())
    }
}
