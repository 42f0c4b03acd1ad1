//! Set-ups that work today, and break on a long branch name or on GitHub's immutable `sub`.

use federant_core::issuers::{GITHUB, Role};
use federant_core::names::PoolName;
use federant_core::policy::{Provider, SUBJECT};
use federant_core::refusal::{MappingFault, Refusal};
use federant_core::source::Span;

use super::{Check, Code, Finding, Severity};
use crate::Witness;
use crate::access::{Grant, Way};
use crate::solver::{Holder, Index, Piece, Set, Solved, Variable};

const BY_CLAIMS: &str = "test `repository_id`, with `ref` or `environment`, in place of `sub`";

impl Check<'_, '_> {
    pub(super) fn long_subjects(&mut self, way: Way<'_, '_>, grants: &Index<usize>) -> Solved<()> {
        let (Way { entrance, symbolic }, solver, now) = (way, self.solver, self.analysis.graph.now);
        for (form, text) in symbolic.mapped(SUBJECT).into_iter().flat_map(|subject| subject.texts())
        {
            let refs = text.pieces().iter().filter_map(|piece| match piece {
                Piece::Variable(variable) => Some((*variable, solver.part_of(*variable)?)),
                _ => None,
            });
            for (variable, part) in refs.filter(|(_, part)| ["branch", "tag"].contains(&part.name))
            {
                let unbounded = solver.unbounded(solver.and(symbolic.admitted, form)?, variable)?;
                let holder = Holder::Long(
                    variable,
                    (Provider::MAX_SUBJECT_BYTES + 1).saturating_sub(text.fixed_length()),
                );
                for met in grants.meeting(solver, unbounded).take(16) {
                    let refused = symbolic.find(
                        solver,
                        solver.unbounded(met?.1, variable)?,
                        holder,
                        |token| {
                            let refusals = entrance.trace(&token, now)?.refusals;
                            matches!(
                                refusals[..],
                                [Refusal::Mapping(MappingFault::SubjectTooLong { .. })]
                            )
                            .then_some(token)
                        },
                    )?;
                    let Some(token) = refused else { continue };
                    let message = format!(
                        "`{}` admits any {} name, and a long one makes the subject longer than Google's 127 bytes",
                        entrance.label(),
                        part.noun
                    );
                    let fix = "map `google.subject` from claims of bounded length, such as the repository's id, or pin the ref";
                    let finding = Finding::new(
                        Code::SubjectTooLong,
                        Severity::Warning,
                        entrance.mapping_span(SUBJECT),
                        message,
                        fix,
                    );
                    self.findings.push(
                        finding.of(entrance).shown_by(Witness::at_provider(entrance, token, now)),
                    );
                    return Ok(());
                }
            }
        }
        Ok(())
    }

    pub(super) fn legacy_condition(
        &mut self,
        way: Way<'_, '_>,
        grants: &Index<usize>,
    ) -> Solved<()> {
        let Way { entrance, symbolic } = way;
        let stranded = self.stranded(way, symbolic.admitted, || Ok(symbolic.admitted))?;
        let question = format!("whether `{}` admits GitHub's immutable `sub`", entrance.label());
        let witness = match self.first_reach(way, (stranded, &[]), grants, &question)? {
            Some((_, witness)) => Some(witness),
            None => self.analysis.show(way, stranded, Holder::Anyone, None)?.yes(),
        };
        if witness.is_some() {
            let finding =
                legacy(&format!("the provider `{}`", entrance.label()), entrance.condition_span());
            self.findings.push(finding.of(entrance).shown_by(witness));
        }
        Ok(())
    }

    pub(super) fn legacy_member(
        &mut self,
        position: usize,
        grant: &Grant<'_>,
        pool: &PoolName,
    ) -> Solved<()> {
        let (analysis, solver) = (self.analysis, self.solver);
        for door in analysis.doors(pool) {
            let selected = door.selection(position)?;
            let Some((entrance, _)) = door.admitted.meeting(solver, selected).next().transpose()?
            else {
                continue;
            };
            let way = analysis.way(entrance)?;
            let alike = analysis.graph.positions_on(&grant.target).iter().filter(|&&other| {
                grant
                    .rights()
                    .first()
                    .is_some_and(|right| analysis.grant(other).rights().contains(right))
            });
            let all = || {
                solver.any(alike.map(|&other| door.selection(other)).collect::<Solved<Vec<_>>>()?)
            };
            let stranded = solver.and(way.symbolic.admitted, self.stranded(way, selected, all)?)?;
            if let Some(witness) = analysis.show(way, stranded, Holder::Anyone, Some(grant))?.yes()
            {
                let finding = legacy(
                    &format!("the member `{}` on {}", grant.member(), grant.target),
                    grant.span,
                );
                self.findings.push(finding.on(grant).shown_by(witness));
                break;
            }
        }
        Ok(())
    }

    /// The tokens of `set` that would not be in `all` with an immutable `sub`, whatever their ids.
    fn stranded(
        &self,
        way: Way<'_, '_>,
        set: Set,
        all: impl FnOnce() -> Solved<Set>,
    ) -> Solved<Set> {
        let (solver, issuer) = (self.solver, &way.symbolic.issuer);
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
}

fn legacy(what: &str, span: &Span) -> Finding {
    let message = format!(
        "{what} expects `repo:OWNER/NAME`, but a repository that is created, renamed or moved after 2026-07-15 sends \
         `repo:OWNER@ID/NAME@ID`"
    );
    Finding::new(Code::LegacySubject, Severity::Warning, span, message, BY_CLAIMS)
}
