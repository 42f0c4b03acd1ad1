//! `subject-too-long`: a long branch or tag name pushes the subject past Google's limit.

use federant_core::diagnostic::{Code, Severity};
use federant_core::policy::{Provider, SUBJECT};
use federant_core::refusal::{MappingFault, Refusal};

use super::check::Check;
use super::finding::Finding;
use crate::access::{SolvedProvider, Witness};
use crate::solver::{Holder, Index, Piece, Solved};

pub(super) fn check(
    check: &mut Check<'_, '_>,
    solved: SolvedProvider<'_, '_>,
    grants: &Index<usize>,
) -> Solved<()> {
    let (SolvedProvider { provider, symbolic }, solver, now) =
        (solved, check.solver, check.analysis.now);
    for (form, text) in symbolic.mapped(SUBJECT).into_iter().flat_map(|subject| subject.texts()) {
        let refs = text.pieces().iter().filter_map(|piece| match piece {
            Piece::Variable(variable) => Some((*variable, solver.part_of(*variable)?)),
            _ => None,
        });
        for (variable, part) in refs.filter(|(_, part)| ["branch", "tag"].contains(&part.name)) {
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
                        let refusals = provider.trace(&token, now).refusals;
                        matches!(
                            refusals[..],
                            [Refusal::Mapping(MappingFault::SubjectTooLong { .. })]
                        )
                        .then_some(token)
                    },
                )?;
                let Some(token) = refused else { continue };
                let job = check
                    .jobs
                    .as_ref()
                    .and_then(|it| it.on_any_name(provider.compiled.name().as_str()));
                let mut message = format!(
                    "`{}` admits any {} name, and a long one makes the subject longer than Google's 127 bytes",
                    provider.label(),
                    part.noun
                );
                if let Some(job) = job {
                    message += &format!("; the job `{}` runs on such branches", job.name.value);
                }
                let fix = "map `google.subject` from claims of bounded length, such as the repository's id, or admit only certain branches";
                let finding = Finding::new(
                    Code::SubjectTooLong,
                    if job.is_some() { Severity::Warning } else { Severity::Note },
                    provider.mapping_span(SUBJECT),
                    message,
                    fix,
                );
                check.findings.push(
                    finding.of(provider).shown_by(Witness::at_provider(provider, token, now)),
                );
                return Ok(());
            }
        }
    }
    Ok(())
}
