//! `pull-request-access`: unreviewed code gets what a set-up tries to keep for reviewed code.

use std::collections::{BTreeMap, BTreeSet};

use federant_core::diagnostic::{Code, Fix, Severity};
use federant_core::issuers::{Choices, IssuerModel, Part, Role, RunKind, Unreviewed};
use federant_core::model::{Grant, Target};
use serde_json::Value;

use super::check::Check;
use super::finding::Finding;
use super::narrowing::{self, Goal, Rewrite};
use crate::access::{Right, SolvedProvider, Witness, rights};
use crate::solver::{Holder, Set, Solved, TENANT};

/// Of the providers by which tokens hold one grant, this many are looked at.
const MAX_PROVIDERS: usize = 8;

/// The tokens that hold one grant through one provider.
struct Route<'s, 'a> {
    grant: &'a Grant,
    solved: SolvedProvider<'s, 'a>,
    issuer: &'static IssuerModel,
    tokens: Set,
    unreviewed: Vec<(&'static Unreviewed, Set)>,
}

/// Why unreviewed code was not meant to pass.
enum Breach {
    /// Another member, or another clause, keeps this target for reviewed code.
    Shared(Target),
    /// The route itself tries to keep such code out.
    Missed,
    /// A test that was to keep it out is always true.
    Unquoted(&'static str),
}

/// For each target, issuer and right, the repositories or workspaces whose reviewed code is
/// singled out. A resource's roles are not alike: plans may well read what only applies write.
type Reserved = BTreeMap<(Target, &'static str), BTreeMap<Option<Right>, Set>>;

pub(super) fn check<'a>(check: &mut Check<'_, 'a>, grants: &[&'a Grant]) {
    let (mut reserved, mut looked_at) = (Reserved::new(), BTreeSet::new());
    for &grant in grants {
        let question = format!("whether unreviewed code reaches {}", grant.target.quoted());
        check.attempt(&grant.member.span, &question, |check| {
            let routes = routes(check, grant)?;
            if routes.iter().all(|route| route.unreviewed.is_empty()) {
                return Ok(());
            }
            let reach = check.analysis.spread().reach(&[grant]);
            let targets = Vec::from_iter(std::iter::once(&grant.target).chain(&reach.targets));
            let mut runs = routes.iter().flat_map(|route| &route.unreviewed);
            let may_share = runs.any(|(runs, _)| is_own_code(runs));
            for &target in targets.iter().filter(|_| may_share) {
                if looked_at.insert(target.clone()) {
                    reserve(check, target, &mut reserved)?;
                }
            }
            for route in &routes {
                let Some((runs, tokens, breach)) = breach(check, route, &targets, &reserved)?
                else {
                    continue;
                };
                let answer =
                    check.analysis.show(route.solved, tokens, Holder::Anyone, Some(grant))?;
                let Some(witness) = check.witness(answer, &grant.member.span, &question) else {
                    continue;
                };
                let fix = fix(check, route, (runs, tokens), (&breach, &witness))?;
                let message = message(route, runs, &breach);
                let finding = Finding::new(
                    Code::PullRequestAccess,
                    Severity::Warning,
                    &grant.member.span,
                    message,
                    fix,
                );
                let finding = finding.of(route.solved.provider).on(&[grant]);
                check
                    .findings
                    .push(finding.reaching(grant.member.shown(), reach).shown_by(witness));
                break;
            }
            Ok(())
        });
    }
}

fn routes<'s, 'a>(check: &Check<'s, 'a>, grant: &'a Grant) -> Solved<Vec<Route<'s, 'a>>> {
    let mut routes = Vec::new();
    if grant.federated().is_none() || grant.is_workspace() || !check.is_useful(grant) {
        return Ok(routes);
    }
    // A provider that is too hard has a finding of its own.
    for (solved, tokens) in check.analysis.holders(grant).take(MAX_PROVIDERS).flatten() {
        let Some(issuer) = solved.symbolic.issuer.model else { continue };
        let unreviewed = solved.symbolic.unreviewed(check.solver, tokens)?;
        routes.push(Route { grant, solved, issuer, tokens, unreviewed });
    }
    Ok(routes)
}

/// Notes for whom the grants on `target` take in reviewed code, but not any branch or plan.
fn reserve(check: &Check<'_, '_>, target: &Target, reserved: &mut Reserved) -> Solved<()> {
    let solver = check.solver;
    for held in check.model.grants_on(target) {
        for route in routes(check, held.grant)? {
            let mut reviewed = workloads(check, route.choosing(check, route.issuer.reviewed)?)?;
            for (runs, tokens) in &route.unreviewed {
                if matches!(runs.kind, RunKind::Branch | RunKind::Plan) {
                    reviewed = solver.minus(reviewed, workloads(check, *tokens)?)?;
                }
            }
            let by_right = reserved.entry((target.clone(), route.issuer.id)).or_default();
            let all = by_right.entry(first_right(held.grant)).or_insert(Set::NONE);
            *all = solver.or(*all, reviewed)?;
        }
    }
    Ok(())
}

/// The worst kind of run that passes against the set-up's intent.
fn breach(
    check: &Check<'_, '_>,
    route: &Route<'_, '_>,
    targets: &[&Target],
    reserved: &Reserved,
) -> Solved<Option<(&'static Unreviewed, Set, Breach)>> {
    let solver = check.solver;
    for &(runs, tokens) in &route.unreviewed {
        let mut flags =
            route.solved.symbolic.unquoted_flags.iter().filter_map(|&it| solver.part_of(it));
        if let Some(flag) = flags.find(|part| runs.when.iter().any(|(name, _)| *name == part.name))
        {
            return Ok(Some((runs, tokens, Breach::Unquoted(flag.name))));
        }
        for &target in targets.iter().filter(|_| is_own_code(runs)) {
            let shared = solver.and(tokens, route.reserved_on(check, target, reserved)?)?;
            if !shared.is_empty() {
                return Ok(Some((runs, shared, Breach::Shared(target.clone()))));
            }
        }
        let missed = route.missed(check, runs, tokens)?;
        if !missed.is_empty() {
            return Ok(Some((runs, missed, Breach::Missed)));
        }
    }
    Ok(None)
}

impl Route<'_, '_> {
    fn choosing(&self, check: &Check<'_, '_>, choices: Choices) -> Solved<Set> {
        check.solver.and(self.tokens, self.solved.symbolic.choosing(check.solver, choices)?)
    }

    /// The workloads for whose reviewed code `target` is kept, with the right that this route gives.
    fn reserved_on(
        &self,
        check: &Check<'_, '_>,
        target: &Target,
        reserved: &Reserved,
    ) -> Solved<Set> {
        let Some(by_right) = reserved.get(&(target.clone(), self.issuer.id)) else {
            return Ok(Set::NONE);
        };
        if *target == self.grant.target {
            return Ok(by_right.get(&first_right(self.grant)).copied().unwrap_or(Set::NONE));
        }
        check.solver.any(by_right.values().copied())
    }

    /// Those `tokens` of a kind of run that the route's own tests were written to keep out.
    fn missed(&self, check: &Check<'_, '_>, runs: &Unreviewed, tokens: Set) -> Solved<Set> {
        let solver = check.solver;
        match runs.kind {
            RunKind::Fork => {
                // Where strangers pass in any case, `open-issuer` says so.
                let literals = self.solved.symbolic.literals.and(self.grant.value());
                let is_pinned = solver.unnamed(tokens, TENANT, &literals)?.is_empty();
                return Ok(if is_pinned { tokens } else { Set::NONE });
            }
            RunKind::PullRequest => {}
            // Every test of the default branch passes these, so only a test of the event is at fault.
            RunKind::Outsider if self.is_on_base(runs) && self.tests_event(check, runs) => {}
            RunKind::Outsider | RunKind::Branch | RunKind::Plan => return Ok(Set::NONE),
        }
        let reviewed = workloads(check, self.choosing(check, self.issuer.reviewed)?)?;
        let lenient = workloads(check, self.choosing(check, self.issuer.usual_pull_request)?)?;
        solver.and(tokens, solver.minus(reviewed, lenient)?)
    }

    fn is_on_base(&self, runs: &Unreviewed) -> bool {
        let outline = &self.issuer.outline;
        outline.on_base.is_some_and(|base| runs.when.contains(&(outline.switch, &[base])))
    }

    fn tests_event(&self, check: &Check<'_, '_>, runs: &Unreviewed) -> bool {
        let mut tested =
            check.solver.support(self.tokens).into_iter().filter_map(|it| check.solver.part_of(it));
        tested.any(|part| {
            part.role == Role::Listed && runs.when.iter().any(|(name, _)| *name == part.name)
        })
    }
}

/// All tokens of the repositories or workspaces that `set` has a token of.
fn workloads(check: &Check<'_, '_>, set: Set) -> Solved<Set> {
    check.solver.forget(set, |it| !check.solver.part_of(it).is_some_and(Part::is_naming))
}

/// Whether the workload's own people start such runs, so that a member may have been meant for them.
fn is_own_code(runs: &Unreviewed) -> bool {
    !matches!(runs.kind, RunKind::Fork | RunKind::Outsider)
}

fn first_right(grant: &Grant) -> Option<Right> {
    rights(grant).into_iter().next()
}

fn message(route: &Route<'_, '_>, runs: &Unreviewed, breach: &Breach) -> String {
    let (target, member) = (&route.grant.target, route.grant.short_member());
    let start = format!("{} reach {} through `{member}`", runs.words, target.quoted());
    match breach {
        Breach::Shared(kept) if kept == target => {
            format!("{start}, although the set-up otherwise keeps that access for reviewed code")
        }
        Breach::Shared(kept) => {
            format!(
                "{start}, and from there they reach {}, which the set-up otherwise keeps for reviewed code",
                kept.quoted()
            )
        }
        Breach::Missed if runs.kind == RunKind::Fork => {
            format!(
                "{start}, because the set-up tests only the project in which they run, and not the one that their code comes from"
            )
        }
        Breach::Missed => format!("{start}, although the set-up tries to keep pull requests out"),
        Breach::Unquoted(claim) => {
            format!(
                "{start}, because `{claim}` is a string, and so it never equals a `true` or `false` that has no quotes"
            )
        }
    }
}

fn fix(
    check: &Check<'_, '_>,
    route: &Route<'_, '_>,
    (runs, tokens): (&Unreviewed, Set),
    (breach, witness): (&Breach, &Witness),
) -> Solved<Fix> {
    let solver = check.solver;
    // The condition serves every member, so it must go on admitting the reviewed code of all.
    let symbolic = route.solved.symbolic;
    let mut keep =
        solver.and(symbolic.admitted, symbolic.choosing(solver, route.issuer.reviewed)?)?;
    for other in route.issuer.unreviewed {
        keep = solver.minus(keep, symbolic.choosing(solver, other.when)?)?;
    }
    let mut refuse = tokens;
    let (rewrites, advice) = match breach {
        Breach::Shared(kept) if *kept != route.grant.target => {
            let target = route.grant.target.quoted();
            return Ok(
                format!("take away the role by which {target} gets to {}", kept.quoted()).into()
            );
        }
        Breach::Shared(_) => {
            return Ok("give unreviewed code an account of its own, with fewer roles".into());
        }
        Breach::Unquoted(claim) => {
            keep =
                solver.and(keep, route.solved.symbolic.issuer.part_is(solver, claim, "true")?)?;
            let quoted =
                |flag| Rewrite::Replace { old: format!("{flag}"), new: format!("'{flag}'") };
            (vec![quoted(false), quoted(true)], "put the value in quotes")
        }
        Breach::Missed if runs.kind == RunKind::Fork => {
            let own = solver.and(keep, route.tokens)?;
            // A fork with one of the author's own ids is nobody else's.
            for part in runs.any.iter().filter_map(|name| route.issuer.part(name)) {
                let values = solver.values(own, solver.part(part))?;
                if !values.is_infinite() {
                    refuse = solver.minus(refuse, solver.having(solver.part(part), &values)?)?;
                }
            }
            let own =
                check.analysis.show(route.solved, own, Holder::Anyone, Some(route.grant))?.yes();
            let ids = [route.issuer.owner.id, route.issuer.workload.id].into_iter().flatten();
            let pins =
                ids.filter_map(|claim| requirement(claim, "==", own.as_ref()?.claims.get(claim)?));
            (pins.collect(), "also test the id of the project that the code comes from")
        }
        Breach::Missed => {
            let is_event = |value: &Value| {
                runs.when.iter().any(|(_, values)| values.iter().any(|it| value == it))
            };
            let events = witness.claims.iter().filter(|(_, value)| is_event(value));
            let refusals = events.filter_map(|(claim, value)| requirement(claim, "!=", value));
            (refusals.collect(), "list the events that may get in, instead of those that may not")
        }
    };
    let proved = narrowing::first_proved(check, route.solved, Goal { refuse, keep }, &rewrites);
    Ok(proved.unwrap_or_else(|| advice.into()))
}

fn requirement(claim: &str, operator: &str, value: &Value) -> Option<Rewrite> {
    Some(Rewrite::Require(format!("assertion.{claim} {operator} '{}'", value.as_str()?)))
}
