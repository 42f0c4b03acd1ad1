//! `pull-request-access`: unreviewed changes get what is meant for reviewed ones.

use std::collections::BTreeSet;

use federant_core::diagnostic::{Code, Severity};
use federant_core::issuers::{GITHUB, IssuerModel, Role, TERRAFORM};
use federant_core::model::Grant;

use super::check::Check;
use super::finding::Finding;
use crate::access::{MappingGroup, rights};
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

pub(super) fn check(check: &mut Check<'_, '_>, grants: &[&Grant]) {
    let analysis = check.analysis;
    let targets: BTreeSet<_> = grants
        .iter()
        .filter(|grant| grant.federated().is_some())
        .map(|grant| &grant.target)
        .collect();
    for target in targets {
        let on_target = check.model.grants_on(target).into_iter().map(|held| held.grant);
        let grants: Vec<_> = on_target
            .filter(|it| it.federated().is_some() && !it.is_workspace() && check.is_useful(it))
            .collect();
        let pools: BTreeSet<_> =
            grants.iter().filter_map(|grant| Some(&grant.federated()?.pool)).collect();
        let groups: Vec<&MappingGroup> =
            pools.into_iter().flat_map(|pool| analysis.groups(pool)).collect();
        let Some(first) = grants.first() else { continue };
        // A resource's roles are not alike: plans may well read what only applies write.
        let mut by_right = std::collections::BTreeMap::<_, Vec<usize>>::new();
        for grant in &grants {
            by_right.entry(rights(grant).into_iter().next()).or_default().push(grant.id);
        }
        for grants in by_right.values() {
            let question = format!("whether unreviewed changes reach {}", target.quoted());
            check.attempt(&first.member.span, &question, |check| {
                REVIEWS.iter().try_for_each(|review| check_review(check, review, &groups, grants))
            });
        }
    }
}

fn check_review(
    check: &mut Check<'_, '_>,
    review: &Review,
    groups: &[&MappingGroup],
    grants: &[usize],
) -> Solved<()> {
    let (analysis, solver) = (check.analysis, check.solver);
    let is_concerned = |group: &&&MappingGroup| {
        let solved = group.providers.first().and_then(|&at| analysis.solved(at).ok());
        solved
            .and_then(|solved| solved.symbolic.issuer.model)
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
        let names_holder = |role| matches!(role, Role::TenantId | Role::TenantName | Role::Name);
        solver.forget(solver.and(set, with(parts)?)?, |v| {
            !solver.part_of(v).is_some_and(|part| names_holder(part.role))
        })
    };
    let mut reached = Vec::new();
    let mut tied = Set::NONE;
    for group in groups.iter().filter(is_concerned) {
        for &grant in grants {
            let selected = group.selection(grant)?;
            if !selected.is_empty() {
                let set = solver.and(selected, group.admitted.union(solver)?)?;
                tied = solver.or(
                    tied,
                    solver.minus(holders(set, review.trusted)?, holders(set, review.arbitrary)?)?,
                )?;
                reached.push((group, grant, selected));
            }
        }
    }
    for (group, grant, selected) in reached.into_iter().filter(|_| !tied.is_empty()) {
        let grant = analysis.grant(grant);
        let proposed = solver.all([tied, selected, with(review.proposed)?])?;
        let Some((provider, set)) = group.admitted.meeting(solver, proposed).next().transpose()?
        else {
            continue;
        };
        let solved = analysis.solved(provider)?;
        let answer = analysis.show(solved, set, Holder::Anyone, Some(grant))?;
        if let Some(witness) = check.witness(
            answer,
            &grant.member.span,
            &format!("whether {} reach {}", review.noun, grant.target.quoted()),
        ) {
            let message = format!(
                "{} reach {} through `{}`, though it is otherwise tied to {}",
                review.noun,
                grant.target.quoted(),
                grant.short_member(),
                review.tie
            );
            let finding = Finding::new(
                Code::PullRequestAccess,
                Severity::Warning,
                &grant.member.span,
                message,
                review.fix,
            );
            check.findings.push(
                finding
                    .of(solved.provider)
                    .on(&[grant])
                    .reaching(grant.member.shown(), analysis.spread().reach(&[grant]))
                    .shown_by(witness),
            );
        }
    }
    Ok(())
}
