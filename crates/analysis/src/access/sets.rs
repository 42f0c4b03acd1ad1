//! The parts of a model as sets of tokens.

use std::collections::BTreeSet;
use std::rc::Rc;

use federant_core::Model;
use federant_core::issuers::RunKind;
use federant_core::member::{Member, Selector};
use federant_core::model::{Grant, Grantee, Known, ResolvedProvider, Target};
use federant_core::names::PoolName;
use federant_core::setup::Setting;

use super::Right;
use crate::solver::{Issuer, Root, Set, Solved, Solver, SymbolicProvider};

pub(crate) fn solve<'a>(
    solver: &Solver,
    provider: &ResolvedProvider<'a>,
    issuer: Rc<Issuer>,
) -> Solved<SymbolicProvider<'a>> {
    SymbolicProvider::new(solver, issuer, provider.compiled, provider.written())
}

/// All tokens or none, unless it is unknown whether the provider is enabled.
pub(crate) fn enabled(solver: &Solver, provider: &ResolvedProvider<'_>) -> Solved<Set> {
    let mut set = Set::ALL;
    for disabled in provider.disabled_settings() {
        set = solver.and(set, whether(solver, disabled.get().map(|is| !is), "is false")?)?;
    }
    Ok(set)
}

/// The subjects that a pool's members select, which show what form of `sub` is expected.
pub(crate) fn selected_subjects<'a>(model: &'a Model, pool: &PoolName) -> Vec<&'a str> {
    let written = model.grants_of(pool).filter(|grant| !grant.is_workspace());
    written.map(Grant::value).filter(|value| value.contains(':')).collect()
}

/// The tokens, admitted or not, that the member of a grant takes in.
pub(crate) fn selects(
    solver: &Solver,
    model: &Model,
    symbolic: &SymbolicProvider<'_>,
    grant: &Grant,
) -> Solved<Set> {
    match (&grant.grantee, grant.member.get()) {
        (Grantee::Member(Member::Federated(member)), _) => {
            symbolic.selected(solver, &member.selector)
        }
        (Grantee::Workspace { phase, .. }, Ok(name)) => {
            let runs = runs_of(solver, model, symbolic, name)?;
            solver.and(runs, symbolic.issuer.part_is(solver, "terraform_run_phase", phase)?)
        }
        (_, Err(unknown)) => {
            let (pool, mapping) = (symbolic.provider.pool(), symbolic.mapping_identity());
            solver.whether_unknown(&unknown, &format!("selects in {pool} with {mapping}"))
        }
        _ => Ok(Set::NONE),
    }
}

/// Whether a target that has `members` opens to a new kind of unreviewed run, once its provider
/// changes and a member is `added`. The kinds of a run that has this `sub` are not new, and nor is
/// any for a target that nobody reaches yet.
pub(crate) fn unreviewed_gain(
    solver: &Solver,
    [old, new]: [ResolvedProvider<'_>; 2],
    members: &[&Selector],
    added: Option<&Selector>,
    sub: Option<&str>,
) -> Solved<bool> {
    let values = members.iter().copied().chain(added).filter_map(Selector::value).chain(sub);
    let issuer = solver.issuer(&[old.compiled, new.compiled], &Vec::from_iter(values))?;
    let (old, new) = (solve(solver, &old, issuer.clone())?, solve(solver, &new, issuer)?);
    let kinds = |symbolic: &SymbolicProvider<'_>, selected: Set| -> Solved<Vec<RunKind>> {
        let runs = symbolic.unreviewed(solver, solver.and(symbolic.admitted, selected)?)?;
        Ok(runs.iter().map(|(runs, _)| runs.kind).collect())
    };
    let (mut accepted, mut is_reached) = (BTreeSet::new(), false);
    for member in members {
        let selected = old.selected(solver, member)?;
        is_reached |= !solver.and(old.admitted, selected)?.is_empty();
        accepted.extend(kinds(&old, selected)?);
    }
    if !is_reached {
        return Ok(false);
    }
    if let Some(sub) = sub {
        accepted.extend(kinds(&new, new.claim_is(solver, "sub", sub)?)?);
    }
    for member in members.iter().copied().chain(added) {
        if kinds(&new, new.selected(solver, member)?)?.iter().any(|it| !accepted.contains(it)) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// A workspace that is mapped by its name gives way to those that are mapped by id.
fn runs_of(
    solver: &Solver,
    model: &Model,
    symbolic: &SymbolicProvider<'_>,
    workspace: &str,
) -> Solved<Set> {
    let is = |part, value: &str| symbolic.issuer.part_is(solver, part, value);
    let Some((organization, name)) = workspace.split_once('/') else {
        return is("terraform_workspace_id", workspace);
    };
    let mapped = model.setup().terraform_workspaces.iter().map(|other| &other.name.value);
    let by_id = mapped.filter(|id| !id.contains('/')).map(|id| is("terraform_workspace_id", id));
    let by_id = solver.any(by_id.collect::<Solved<Vec<_>>>()?)?;
    let named = solver.and(
        is("terraform_organization_name", organization)?,
        is("terraform_workspace_name", name)?,
    )?;
    solver.minus(named, by_id)
}

/// The tokens for which a grant gives one of its rights, if its member takes them in.
pub(crate) fn in_force(
    solver: &Solver,
    model: &Model,
    symbolic: &SymbolicProvider<'_>,
    grant: &Grant,
    right: &Right,
) -> Solved<Set> {
    let mut set = whether(solver, model.is_disabled(&grant.target).map(|is| !is), "applies")?;
    for unknown in grant.unknowns() {
        set = solver.and(set, solver.whether_unknown(&unknown, "applies")?)?;
    }
    if let Some(condition) = grant.terms.condition.as_ref().and_then(Setting::known) {
        set = solver.and(set, solver.whether(Root::Request(condition.clone()))?)?;
    }
    match right {
        Right::Permission(permission) => {
            solver.minus(set, denied(solver, model, symbolic, &grant.target, permission)?)
        }
        Right::Role(_) => Ok(set),
    }
}

fn denied(
    solver: &Solver,
    model: &Model,
    symbolic: &SymbolicProvider<'_>,
    target: &Target,
    permission: &str,
) -> Solved<Set> {
    let listed = |principals: &Setting<Vec<String>>| {
        let principals = match principals.get() {
            Ok(principals) => principals,
            Err(unknown) => return solver.whether_unknown(&unknown, "lists the token"),
        };
        let selected = principals.iter().map(|text| match Member::in_deny_policy(text) {
            Member::AllUsers => symbolic.selected(solver, &Selector::WholePool),
            Member::Federated(member) if member.pool == *symbolic.provider.pool() => {
                symbolic.selected(solver, &member.selector)
            }
            _ => Ok(Set::NONE),
        });
        solver.any(selected.collect::<Solved<Vec<_>>>()?)
    };
    let mut all = Set::NONE;
    for rule in &model.setup().deny_rules {
        let covers = whether(solver, model.rule_covers(rule, target, permission), "denies")?;
        if !covers.is_empty() {
            let named = solver
                .minus(listed(&rule.denied_principals)?, listed(&rule.exception_principals)?)?;
            all = solver.or(all, solver.and(covers, named)?)?;
        }
    }
    Ok(all)
}

fn whether(solver: &Solver, answer: Known, purpose: &str) -> Solved<Set> {
    answer.map_or_else(|unknown| solver.whether_unknown(&unknown, purpose), |is| Ok(is.into()))
}
