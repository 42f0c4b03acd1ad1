//! What is wrong with a set-up, or risky about it.

mod collisions;
mod members;
mod proposals;
mod sarif;
mod subjects;
mod tenancy;
mod validity;
mod waivers;

use std::collections::HashSet;
use std::hash::BuildHasher;

use federant_core::Diagnostic;
use federant_core::issuers::Role;
use federant_core::names::ProviderName;
use federant_core::setup::PartKind;
use federant_core::source::Span;
use rustc_hash::FxBuildHasher;

pub use federant_core::diagnostic::{Code, Severity};
pub use sarif::sarif_log;
pub use waivers::apply_waivers;

use crate::access::{Answer, Cause, Door, Entrance, Grant, UnknownAnswer, Way};
use crate::solver::{Holder, Index, Set, Solved, Solver};
use crate::{Analysis, Target, Witness};

#[derive(Clone, Debug)]
pub struct Finding {
    pub id: Code,
    pub severity: Severity,
    pub message: String,
    pub fix: String,
    pub span: Span,
    /// A token that gets in.
    pub witness: Option<Witness>,
    /// A token that shows the point, but reaches no account or resource.
    pub example: Option<Witness>,
    /// Whether it stands for a question without an answer, so that the set-up is not clean.
    pub is_unknown: bool,
    /// The reason that a comment in the source gives for accepting it.
    pub waiver: Option<String>,
    pub provider: Option<ProviderName>,
    pub target: Option<Target>,
    /// A digest of whatever is unknown, which the message does not spell out.
    unknown: u64,
}

impl Finding {
    fn new(
        id: Code,
        severity: Severity,
        span: &Span,
        message: String,
        fix: impl Into<String>,
    ) -> Self {
        Self {
            id,
            severity,
            message,
            fix: fix.into(),
            span: span.clone(),
            witness: None,
            example: None,
            is_unknown: false,
            waiver: None,
            provider: None,
            target: None,
            unknown: 0,
        }
    }

    fn undecided(span: &Span, question: &str, why: UnknownAnswer) -> Self {
        let message = format!("cannot tell {question}: {}", why.reason);
        let (span, unknown) = match &why.cause {
            Cause::Value(unknown) => (&unknown.span, FxBuildHasher.hash_one(&unknown.value)),
            _ => (span, FxBuildHasher.hash_one(span.excerpt().map(|excerpt| excerpt.lines))),
        };
        Self {
            is_unknown: true,
            unknown,
            ..Self::new(Code::Unknown, Severity::Warning, span, message, why.remedy)
        }
    }

    fn of(self, entrance: &Entrance<'_>) -> Self {
        Self { provider: Some(entrance.provider.name().clone()), ..self }
    }

    fn on(self, grant: &Grant<'_>) -> Self {
        Self { target: Some(grant.target.clone()), ..self }
    }

    fn shown_by(self, token: impl Into<Option<Witness>>) -> Self {
        match token.into() {
            Some(token) if token.service_account.is_some() || token.resource.is_some() => {
                Self { witness: Some(token), ..self }
            }
            example => Self { example, ..self },
        }
    }

    /// The same for the same finding in another version of the set-up, wherever it has moved to.
    pub fn fingerprint(&self) -> u64 {
        FxBuildHasher.hash_one((self.id.id(), self.severity.name(), &self.message, self.unknown))
    }
}

impl Analysis<'_> {
    /// The findings, the gravest first. `problems` are those of `Policy::compile`.
    pub fn check(&self, problems: &[Diagnostic]) -> Vec<Finding> {
        let mut check = Check { analysis: self, solver: &self.solver, findings: Vec::new() };
        check.validity(problems);
        for (pool, doors) in self.pools() {
            doors.iter().for_each(|door| check.providers(door));
            check.collisions(pool);
        }
        for (position, entrance) in self.graph.entrances.iter().enumerate() {
            check.attempt(entrance.condition_span(), &admits(entrance), |_| {
                self.way(position).map(drop)
            });
        }
        check.members();
        check.proposals();

        let mut findings = check.findings;
        let mut seen = HashSet::new();
        findings.retain(|finding| {
            // One unknown value stands in the way of many questions.
            let what =
                if finding.id == Code::Unknown { finding.unknown } else { finding.fingerprint() };
            seen.insert((finding.span.to_string(), what))
        });
        findings.sort_by_cached_key(|f| {
            (f.severity, f.span.file().to_owned(), f.span.range().start, f.id)
        });
        // The instances of one resource can read alike. The one that stays answers for all their unknowns.
        findings.dedup_by(|next, kept| {
            let reads_alike = next.is_unknown
                && (&next.message, next.span.to_string()) == (&kept.message, kept.span.to_string());
            if reads_alike {
                kept.unknown = kept.unknown.wrapping_add(next.unknown);
            }
            reads_alike
        });
        findings
    }
}

struct Check<'c, 'a> {
    analysis: &'c Analysis<'a>,
    solver: &'c Solver,
    findings: Vec<Finding>,
}

/// A token that gets in, and the grant by which it does.
type Reach<'c, 'a> = (&'c Grant<'a>, Witness);

impl<'c, 'a> Check<'c, 'a> {
    fn providers(&mut self, door: &Door) {
        let analysis = self.analysis;
        let is_useful = |(grant, _): &(usize, Set)| analysis.grant(*grant).is_useful();
        let grants: Index<usize> = door.known_selections().filter(is_useful).collect();
        let by_name = self.not_by_id(&grants);
        for way in door.entrances.iter().filter_map(|&position| analysis.way(position).ok()) {
            self.attempt(way.entrance.condition_span(), &admits(way.entrance), |check| {
                check.open_issuer(way, &grants)?;
                check.names(way, &grants, &by_name)?;
                check.loose_prefixes(way, &grants)?;
                check.admits_nobody(way);
                check.long_subjects(way, &grants)?;
                check.legacy_condition(way, &grants)
            });
        }
    }

    /// Runs some checks within one budget.
    fn attempt(
        &mut self,
        span: &Span,
        question: &str,
        checks: impl FnOnce(&mut Self) -> Solved<()>,
    ) {
        let solver = self.solver;
        if let Err(hard) = solver.ask(|| checks(self)) {
            self.findings.push(Finding::undecided(span, question, hard.into()));
        }
    }

    /// The first of `grants` that a token of `set` is shown to use. With `unnamed`, its holder has
    /// none of the names or ids that the provider or the member spells out.
    ///
    /// If that cannot be settled for a reason worth telling, it is reported.
    fn first_reach(
        &mut self,
        way: Way<'_, '_>,
        (set, unnamed): (Set, &[Role]),
        grants: &Index<usize>,
        question: &str,
    ) -> Solved<Option<Reach<'c, 'a>>> {
        const MAX_UNSETTLED: usize = 8;
        let mut unsettled = Vec::new();
        for met in grants.meeting(self.solver, set) {
            let (grant, set) = met.map(|(position, set)| (self.analysis.grant(position), set))?;
            let literals = way.symbolic.literals.and(grant.value());
            let set = self.solver.unnamed(set, unnamed, &literals)?;
            match self.analysis.show(way, set, Holder::Unnamed(unnamed, &literals), Some(grant))? {
                Answer::Yes(witness) => return Ok(Some((grant, *witness))),
                Answer::Unknown(why) => unsettled.push((grant, why)),
                Answer::No => {}
            }
            if unsettled.len() == MAX_UNSETTLED {
                break;
            }
        }
        if let Some((grant, why)) =
            unsettled.into_iter().find(|(_, why)| !matches!(why.cause, Cause::NoWitness))
        {
            let span =
                grant.condition().map_or(way.entrance.condition_span(), |written| &written.span);
            self.findings.push(Finding::undecided(span, question, why).of(way.entrance));
        }
        Ok(None)
    }

    /// The witness of an answer. An unknown one is reported, unless real tokens are all that it lacks.
    fn witness(&mut self, answer: Answer, span: &Span, question: &str) -> Option<Witness> {
        match answer {
            Answer::Yes(witness) => return Some(*witness),
            Answer::Unknown(why) if !matches!(why.cause, Cause::NoWitness) => {
                self.findings.push(Finding::undecided(span, question, why));
            }
            Answer::Unknown(_) | Answer::No => {}
        }
        None
    }

    /// For a fault that something which could not be read might mend.
    fn error_unless_hidden(&self, mends: fn(&PartKind) -> bool) -> Severity {
        let unknown_parts = &self.analysis.graph.setup.unknown_parts;
        match unknown_parts
            .iter()
            .any(|part| matches!(part.kind, PartKind::Anything) || mends(&part.kind))
        {
            true => Severity::Warning,
            false => Severity::Error,
        }
    }
}

fn admits(entrance: &Entrance<'_>) -> String {
    format!("whom `{}` admits", entrance.label())
}
