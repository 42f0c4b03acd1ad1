//! What all the findings share while they are looked for.

use federant_core::Model;
use federant_core::diagnostic::Severity;
use federant_core::issuers::Role;
use federant_core::member::FederatedMember;
use federant_core::model::{Grant, ResolvedProvider};
use federant_core::setup::PartKind;
use federant_core::source::Span;

use super::finding::Finding;
use crate::access::{Analysis, Answer, Cause, SolvedProvider, Witness};
use crate::jobs::{Given, Jobs};
use crate::solver::{Holder, Index, Set, Solved, Solver};

/// After this many grants for which a question stays open, the rest are not tried.
const MAX_UNSETTLED: usize = 8;

pub(crate) struct Check<'c, 'a> {
    pub(crate) analysis: &'c Analysis<'a>,
    pub(crate) model: &'a Model,
    pub(crate) solver: &'c Solver,
    /// `None` if the inputs have no jobs.
    pub(crate) jobs: Option<Jobs<'c>>,
    pub(crate) findings: Vec<Finding>,
}

/// One federated member where it is written, with each grant that it gets there. A member in a
/// `for_each` over roles is one cause, and so one finding.
pub(crate) struct WrittenMember<'a> {
    pub(crate) member: &'a FederatedMember,
    pub(crate) first: &'a Grant,
    pub(crate) grants: Vec<&'a Grant>,
}

impl<'c, 'a> Check<'c, 'a> {
    pub(super) fn new(analysis: &'c Analysis<'a>) -> Self {
        let has_jobs = !analysis.model.setup().jobs.is_empty();
        let jobs = has_jobs.then(|| Jobs::new(analysis, Given::default()));
        Self {
            analysis,
            model: analysis.model,
            solver: &analysis.solver,
            jobs,
            findings: Vec::new(),
        }
    }

    /// Runs some checks within one budget. `question` follows "cannot tell".
    pub(crate) fn attempt(
        &mut self,
        span: &Span,
        question: &str,
        checks: impl FnOnce(&mut Self) -> Solved<()>,
    ) {
        let solver = self.solver;
        if let Err(hard) = solver.ask(|| checks(self)) {
            self.findings.push(Finding::unknown(span, question, hard.into()));
        }
    }

    /// Whether a grant gives what federation is for: a way to be an account, or a role on something else.
    pub(crate) fn is_useful(&self, grant: &'a Grant) -> bool {
        !grant.target.is_account()
            || grant.creates_tokens()
            || self.analysis.spread().steps_by(grant).iter().any(|step| step.unknown.is_none())
    }

    /// Up to `most` of `grants` that a token of `set` is shown to use, with a witness for the first.
    /// With `unnamed`, its holder has none of the names or ids that the provider or the member
    /// spells out.
    ///
    /// If none is found, but that is not settled for a reason worth telling, it is reported.
    pub(crate) fn used_grants(
        &mut self,
        solved: SolvedProvider<'_, '_>,
        (set, unnamed): (Set, &[Role]),
        (grants, most): (&Index<usize>, usize),
        question: &str,
    ) -> Solved<Option<(Vec<&'a Grant>, Witness)>> {
        let (analysis, solver) = (self.analysis, self.solver);
        let (mut used, mut witness, mut unsettled) = (Vec::new(), None, Vec::new());
        let mut meeting = grants.meeting(solver, set);
        while used.len() < most && unsettled.len() < MAX_UNSETTLED {
            // Each grant has a budget of its own, since one provider may serve thousands.
            let tried = solver.ask(|| {
                let Some((id, set)) = meeting.next().transpose()? else { return Ok(None) };
                let grant = analysis.grant(id);
                let literals = analysis.literals(solved, grant)?;
                let set = solver.unnamed(set, unnamed, &literals)?;
                Ok(Some((
                    grant,
                    analysis.show(solved, set, Holder::Unnamed(unnamed, &literals), Some(grant))?,
                )))
            })?;
            match tried {
                Some((grant, Answer::Yes(shown))) => {
                    used.push(grant);
                    witness.get_or_insert(*shown);
                }
                Some((grant, Answer::Unknown(why))) => unsettled.push((grant, why)),
                Some((_, Answer::No)) => {}
                None => break,
            }
        }
        if let Some(witness) = witness {
            return Ok(Some((used, witness)));
        }
        if let Some((grant, why)) =
            unsettled.into_iter().find(|(_, why)| !matches!(why.cause, Cause::NoWitness))
        {
            let condition = grant.terms.condition.as_ref();
            let span = condition.map_or(solved.provider.condition_span(), |written| &written.span);
            self.findings.push(Finding::unknown(span, question, why).of(solved.provider));
        }
        Ok(None)
    }

    /// The witness of an answer. An unknown one is reported, unless real tokens are all that it lacks.
    pub(crate) fn witness(
        &mut self,
        answer: Answer,
        span: &Span,
        question: &str,
    ) -> Option<Witness> {
        match answer {
            Answer::Yes(witness) => return Some(*witness),
            Answer::Unknown(why) if !matches!(why.cause, Cause::NoWitness) => {
                self.findings.push(Finding::unknown(span, question, why));
            }
            Answer::Unknown(_) | Answer::No => {}
        }
        None
    }

    /// For a fault that something which could not be read might mend.
    pub(crate) fn error_unless_unknown(&self, mends: fn(&PartKind) -> bool) -> Severity {
        let mut parts = self.model.setup().unknown_parts.iter().map(|part| &part.kind);
        if parts.any(|kind| matches!(kind, PartKind::Anything) || mends(kind)) {
            Severity::Warning
        } else {
            Severity::Error
        }
    }
}

impl WrittenMember<'_> {
    pub(crate) fn span(&self) -> &Span {
        &self.first.member.span
    }

    /// Its first target, and a count of any others.
    pub(crate) fn targets(&self) -> String {
        let first = &self.first.target;
        let mut others: Vec<_> =
            self.grants.iter().map(|grant| &grant.target).filter(|it| *it != first).collect();
        others.sort();
        others.dedup();
        match others.len() {
            0 => first.quoted(),
            count => format!("{} and {count} more", first.quoted()),
        }
    }
}

pub(crate) fn whom_it_admits(provider: &ResolvedProvider<'_>) -> String {
    format!("whom `{}` admits", provider.label())
}
