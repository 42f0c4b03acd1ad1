//! Findings that need no proof: what Google would refuse, what could not be read, and keys.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use federant_core::Diagnostic;
use federant_core::cel::Flaw;
use federant_core::setup::{Binding, PartKind};
use federant_core::source::Span;

use super::{Check, Code, Finding, Severity, admits};
use crate::access::shown;
use crate::{Target, access::Way};

impl Check<'_, '_> {
    pub(super) fn validity(&mut self, problems: &[Diagnostic]) {
        let graph = &self.analysis.graph;
        let mut covered = HashSet::new();
        for (position, entrance) in graph.entrances.iter().enumerate() {
            for (flaw, problem) in entrance.provider.flaws() {
                covered.insert((problem.span.to_string(), &problem.message));
                let (lint, severity, fix) = match flaw {
                    Flaw::InvalidExpression => (Code::InvalidExpression, Severity::Error, TYPES),
                    Flaw::UnmappedAttribute => {
                        let admits_some = self
                            .analysis
                            .way(position)
                            .is_ok_and(|way| !way.symbolic.admitted.is_empty());
                        let severity =
                            if admits_some { Severity::Warning } else { Severity::Error };
                        (
                            Code::UnmappedAttribute,
                            severity,
                            "add it to `attribute_mapping`, or test the claim itself",
                        )
                    }
                    Flaw::UnknownClaim => {
                        (Code::UnknownClaim, Severity::Warning, "test a claim that it has")
                    }
                    Flaw::OpenIssuer => continue,
                };
                self.findings.push(from_problem(lint, severity, problem, fix).of(entrance));
            }
            if let Ok(way) = self.analysis.way(position) {
                self.wrong_types(way);
            }
            for unknown in entrance.unknowns() {
                self.findings.push(
                    Finding::undecided(entrance.span, &admits(entrance), unknown.into())
                        .of(entrance),
                );
            }
        }
        let others = problems
            .iter()
            .filter(|p| p.is_error() && !covered.contains(&(p.span.to_string(), &p.message)));
        self.other_problems(others);
        for problem in graph.policy.date_problems(graph.now) {
            let severity = if problem.is_error() { Severity::Error } else { Severity::Warning };
            self.findings.push(from_problem(
                Code::InvalidSetup,
                severity,
                &problem,
                "replace the certificate",
            ));
        }

        for part in &graph.setup.unknown_parts {
            let question = match &part.kind {
                PartKind::Anything => "what this declares",
                PartKind::Providers => "which pools and providers this declares",
                PartKind::Bindings { .. } => "what this binds",
            };
            self.findings.push(Finding::undecided(
                &part.unknown.span,
                question,
                part.unknown.clone().into(),
            ));
        }
        for key in &graph.setup.keys {
            let account = shown(&key.account);
            let message = format!(
                "this creates a long-lived key for {account}, which works for whoever holds it"
            );
            let fix = "let the workload federate instead, then delete the key";
            let finding =
                Finding::new(Code::ServiceAccountKey, Severity::Warning, &key.span, message, fix);
            self.findings.push(Finding { target: Some(Target::account(&account)), ..finding });
        }
    }

    /// The compiler sees the type of a comparison, but only the model knows that of a claim.
    fn wrong_types(&mut self, Way { entrance, symbolic }: Way<'_, '_>) {
        let is_reported =
            entrance.provider.flaws().iter().any(|(flaw, _)| *flaw == Flaw::InvalidExpression);
        for &key in symbolic.wrong_types.iter().filter(|_| !is_reported) {
            let span = if key.contains('.') {
                entrance.mapping_span(key)
            } else {
                entrance.condition_span()
            };
            let message = format!(
                "no token of `{}` gives {key} a value of the type that it needs",
                entrance.label()
            );
            self.findings.push(
                Finding::new(Code::InvalidExpression, Severity::Error, span, message, TYPES)
                    .of(entrance),
            );
        }
    }

    fn other_problems<'p>(&mut self, problems: impl Iterator<Item = &'p Diagnostic>) {
        let setup = self.analysis.graph.setup;
        let on_projects = setup.projects.iter().flat_map(|project| &project.bindings);
        let bindings: Vec<&Binding> = on_projects
            .chain(setup.service_accounts.iter().flat_map(|account| &account.bindings))
            .collect();
        let members: Places<'_> =
            bindings.iter().flat_map(|binding| &binding.members).map(|m| &m.span).collect();
        let conditions: Places<'_> =
            bindings.iter().flat_map(|b| &b.condition).map(|c| &c.expression.span).collect();
        // Members have findings of their own, which can say more.
        for problem in problems.filter(|problem| !members.enclose(&problem.span)) {
            let lint = if conditions.enclose(&problem.span) {
                Code::InvalidExpression
            } else {
                Code::InvalidSetup
            };
            self.findings.push(from_problem(
                lint,
                Severity::Error,
                problem,
                "correct it, or Google will refuse it",
            ));
        }
    }
}

const TYPES: &str = "write CEL that gives a boolean for a condition, a list for `google.groups`, and otherwise a string";

fn from_problem(lint: Code, severity: Severity, problem: &Diagnostic, fix: &str) -> Finding {
    Finding::new(
        lint,
        severity,
        &problem.span,
        problem.message.clone(),
        problem.advice().unwrap_or(fix),
    )
}

/// Stretches of files, sorted by where they start.
struct Places<'a>(HashMap<&'a str, Vec<Range<usize>>>);

impl<'a> FromIterator<&'a Span> for Places<'a> {
    fn from_iter<I: IntoIterator<Item = &'a Span>>(spans: I) -> Self {
        let mut files = HashMap::<_, Vec<_>>::new();
        for span in spans {
            files.entry(span.file()).or_default().push(span.range());
        }
        files.values_mut().for_each(|ranges| ranges.sort_by_key(|range| (range.start, range.end)));
        Self(files)
    }
}

impl Places<'_> {
    fn enclose(&self, span: &Span) -> bool {
        let (ranges, inner) =
            (self.0.get(span.file()).map_or(&[][..], Vec::as_slice), span.range());
        let earlier = ranges.partition_point(|range| range.start <= inner.start);
        ranges.iter().take(earlier).next_back().is_some_and(|range| inner.end <= range.end)
    }
}
