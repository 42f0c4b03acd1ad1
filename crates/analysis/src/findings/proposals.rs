//! Unreviewed changes that get what is meant for reviewed ones.

use std::collections::BTreeSet;

use federant_core::issuers::{GITHUB, IssuerModel, Role, TERRAFORM};

use super::{Check, Code, Finding, Severity};
use crate::access::Door;
use crate::solver::{Holder, Set, Solved};

type Parts = &'static [(&'static str, &'static str)];

struct Review {
    model: &'static IssuerModel,
    /// The tokens of changes that nobody has reviewed.
    proposed: Parts,
    /// A grant is tied to reviewed changes if it takes in some of these,
    trusted: Parts,
    /// and none of these.
    arbitrary: Parts,
    noun: &'static str,
    tie: &'static str,
    fix: &'static str,
}

static REVIEWS: [Review; 2] = [
    Review {
        model: &GITHUB,
        proposed: &[("trigger", "pull_request")],
        trusted: &[("trigger", "branch")],
        arbitrary: &[("trigger", "branch"), ("branch", "arbitrary.branch")],
        noun: "pull requests",
        tie: "a branch",
        fix: "give pull requests an account of their own, with fewer roles",
    },
    // Run tokens have the same parts.
    Review {
        model: &TERRAFORM,
        proposed: &[("terraform_run_phase", "plan")],
        trusted: &[("terraform_run_phase", "apply")],
        arbitrary: &[("terraform_run_phase", "plan")],
        noun: "plans",
        tie: "apply",
        fix: "give plans, which pull requests can start, an account of their own with fewer roles",
    },
];

impl Check<'_, '_> {
    pub(super) fn proposals(&mut self) {
        let analysis = self.analysis;
        for (target, grants) in analysis.graph.targets() {
            let is_written = |&&at: &&usize| {
                analysis.grant(at).is_useful() && analysis.grant(at).binding.is_some()
            };
            let grants: Vec<usize> = grants.iter().filter(is_written).copied().collect();
            let pools: BTreeSet<_> = grants
                .iter()
                .filter_map(|&at| analysis.graph.pool_of(analysis.grant(at)))
                .collect();
            let doors: Vec<&Door> =
                pools.into_iter().flat_map(|pool| analysis.doors(pool)).collect();
            let Some(first) = grants.first().map(|&at| analysis.grant(at)) else { continue };
            // A resource's roles are not alike: plans may well read what only applies write.
            let roles: BTreeSet<_> =
                grants.iter().map(|&at| analysis.grant(at).rights().into_iter().next()).collect();
            for right in roles {
                let has_right = |&at: &usize| analysis.grant(at).rights().first() == right.as_ref();
                let grants: Vec<usize> = grants.iter().copied().filter(has_right).collect();
                self.attempt(
                    first.span,
                    &format!("whether unreviewed changes reach {target}"),
                    |check| {
                        REVIEWS.iter().try_for_each(|review| check.review(review, &doors, &grants))
                    },
                );
            }
        }
    }

    fn review(&mut self, review: &Review, doors: &[&Door], grants: &[usize]) -> Solved<()> {
        let (analysis, solver) = (self.analysis, self.solver);
        let is_concerned = |door: &&&Door| {
            let way = door.entrances.first().and_then(|&at| analysis.way(at).ok());
            way.and_then(|way| way.symbolic.issuer.model)
                .is_some_and(|model| std::ptr::eq(model.parts, review.model.parts))
        };
        let with = |parts: Parts| {
            let is = |(name, value): &(&str, &str)| {
                review
                    .model
                    .part(name)
                    .map_or(Ok(Set::NONE), |part| solver.is(solver.part(part), value))
            };
            solver.all(parts.iter().map(is).collect::<Solved<Vec<_>>>()?)
        };
        // The repositories or workspaces that a set has a token of.
        let holders = |set, parts| {
            let names_holder =
                |role| matches!(role, Role::TenantId | Role::TenantName | Role::Name);
            solver.forget(solver.and(set, with(parts)?)?, |v| {
                !solver.part_of(v).is_some_and(|part| names_holder(part.role))
            })
        };
        let mut reached = Vec::new();
        let mut tied = Set::NONE;
        for door in doors.iter().filter(is_concerned) {
            for &grant in grants {
                let selected = door.selection(grant)?;
                if !selected.is_empty() {
                    let set = solver.and(selected, door.admitted.union(solver)?)?;
                    tied = solver.or(
                        tied,
                        solver.minus(
                            holders(set, review.trusted)?,
                            holders(set, review.arbitrary)?,
                        )?,
                    )?;
                    reached.push((door, grant, selected));
                }
            }
        }
        for (door, grant, selected) in reached.into_iter().filter(|_| !tied.is_empty()) {
            let grant = analysis.grant(grant);
            let proposed = solver.all([tied, selected, with(review.proposed)?])?;
            let Some((entrance, set)) =
                door.admitted.meeting(solver, proposed).next().transpose()?
            else {
                continue;
            };
            let way = analysis.way(entrance)?;
            let answer = analysis.show(way, set, Holder::Anyone, Some(grant))?;
            if let Some(witness) = self.witness(
                answer,
                grant.span,
                &format!("whether {} reach {}", review.noun, grant.target),
            ) {
                let message = format!(
                    "{} reach {} through `{}`, though it is otherwise tied to {}",
                    review.noun,
                    grant.target,
                    grant.member(),
                    review.tie
                );
                let finding = Finding::new(
                    Code::PullRequestAccess,
                    Severity::Warning,
                    grant.span,
                    message,
                    review.fix,
                );
                self.findings.push(finding.of(way.entrance).on(grant).shown_by(witness));
            }
        }
        Ok(())
    }
}
