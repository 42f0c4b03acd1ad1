//! Who enters a pool, and as whom. Members in other configurations may bind any of its identities.

use federant_core::model::ResolvedProvider;
use federant_core::setup::Listing;
use federant_core::{Model, Time};

use super::changes::{Change, Changes};
use super::pair::{Pair, through};
use crate::access::{SolvedProvider, UnknownAnswer, Witness};
use crate::solver::{Holder, Set, Solved, Solver, Token};
use crate::who::describe;

/// `set` has the tokens that only this version admits.
pub(super) fn add(
    solver: &Solver,
    pair: Pair<'_, '_>,
    set: Set,
    now: Time,
    changes: &mut Changes,
) -> Solved<()> {
    let SolvedProvider { provider, symbolic } = pair.ours;
    if set.is_empty() || provider.declared.is_none() {
        return Ok(());
    }
    let enters = |provider: &ResolvedProvider<'_>, token: &Token| {
        !provider.is_disabled() && provider.trace(token, now).refusals.is_empty()
    };
    let is_new = |token: &Token| {
        enters(provider, token) && !pair.counterpart.is_some_and(|it| enters(it, token))
    };
    let span = provider.condition_span();
    match symbolic.find(solver, set, Holder::Anyone, |token| Some(token).filter(is_new))? {
        Some(token) => {
            let who = describe(solver, symbolic, set, &[set])?;
            changes.push(Change::shown_by(
                pair.ours,
                None,
                who,
                span,
                Witness::at_provider(provider, token, now),
            ));
        }
        None => {
            changes.leave_open(span, through(provider), UnknownAnswer::about(solver, symbolic, set))
        }
    }
    Ok(())
}

/// `set` has the tokens that both versions admit. Those that get other values may match other members.
pub(super) fn add_remapped(
    solver: &Solver,
    model: &Model,
    pair: Pair<'_, '_>,
    set: Set,
    changes: &mut Changes,
) -> Solved<()> {
    let (SolvedProvider { provider, symbolic }, Some(theirs)) = (pair.ours, pair.theirs) else {
        return Ok(());
    };
    let pool = provider.compiled.pool();
    let is_bound_here = model.grants_of(pool).next().is_some();
    let project = model.project(pool.project()).name().to_owned();
    if is_bound_here && model.setup().listings.contains(&Listing::Bindings { project }) {
        return Ok(());
    }
    for (key, _) in provider.compiled.mappings() {
        // A member for an attribute that was not mapped would have been of no use to anyone.
        let may_be_bound = theirs.symbolic.mapped(key).is_some() || !is_bound_here;
        if may_be_bound
            && !solver
                .and(set, symbolic.mapped_otherwise(solver, theirs.symbolic, key)?)?
                .is_empty()
        {
            let reason = format!(
                "some tokens get another `{key}`, which members outside these inputs may bind"
            );
            let why =
                UnknownAnswer::beyond(reason, "review the members of this pool wherever they are");
            changes.leave_open(provider.mapping_span(key), through(provider), why);
        }
    }
    Ok(())
}
