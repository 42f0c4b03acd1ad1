//! The tokens of code that nobody has reviewed, by the issuers' tables.

use federant_core::issuers::{Choices, IssuerModel, Unreviewed};
use rustc_hash::FxHashMap;

use super::language::Language;
use super::meaning::Variable;
use super::provider::SymbolicProvider;
use super::state::{UnreviewedRuns, UnreviewedSets};
use super::{Set, Solved, Solver};

impl SymbolicProvider<'_> {
    /// Each kind of unreviewed run that `set` has, with its tokens. The worst kind comes first.
    ///
    /// Whether a branch is "any branch" depends on all that limits it, so `set` must already be cut
    /// down to the tokens that a member selects.
    pub(crate) fn unreviewed(&self, solver: &Solver, set: Set) -> Solved<UnreviewedRuns> {
        let Some(model) = self.issuer.model else { return Ok(Vec::new()) };
        if let Some(found) = solver.unreviewed_in.borrow().get(&(model, set)) {
            return Ok(found.clone());
        }
        let mut known = solver.unreviewed.borrow_mut();
        if !known.contains_key(model) {
            let kinds = model.unreviewed.iter().map(|runs| self.kind(solver, model, runs));
            known.insert(model, kinds.collect::<Solved<_>>()?);
        }
        let mut found = Vec::new();
        for UnreviewedSets { runs, chosen, open, usual, left_open } in
            known.entry(model).or_default()
        {
            let tokens =
                solver.prune_with(left_open, solver.and(set, *chosen)?, |it, values| {
                    Ok(!open.contains(&it) || solver.is_any(it, values)?)
                })?;
            let tokens = solver.minus(tokens, *usual)?;
            found.extend((!tokens.is_empty()).then_some((*runs, tokens)));
        }
        solver.unreviewed_in.borrow_mut().insert((model, set), found.clone());
        Ok(found)
    }

    fn kind(
        &self,
        solver: &Solver,
        model: &IssuerModel,
        runs: &'static Unreviewed,
    ) -> Solved<UnreviewedSets> {
        let parts = || runs.any.iter().filter_map(|name| model.part(name));
        let usual = parts().next().map(|part| solver.is(solver.part(part), part.default_value()));
        Ok(UnreviewedSets {
            runs,
            chosen: self.choosing(solver, runs.when)?,
            open: parts().map(|part| solver.part(part)).collect(),
            usual: usual.unwrap_or(Ok(Set::NONE))?,
            left_open: FxHashMap::default(),
        })
    }

    /// The tokens in which each of these parts has one of its values.
    pub(crate) fn choosing(&self, solver: &Solver, choices: Choices) -> Solved<Set> {
        let Some(model) = self.issuer.model else {
            return Ok(if choices.is_empty() { Set::ALL } else { Set::NONE });
        };
        if let Some(&known) = solver.chosen.borrow().get(&(model, choices)) {
            return Ok(known);
        }
        let mut tokens = Set::ALL;
        for (name, values) in choices {
            let Some(part) = model.part(name) else { return Ok(Set::NONE) };
            let chosen = solver.having(solver.part(part), &Language::any_of(values)?)?;
            tokens = solver.and(tokens, chosen)?;
        }
        solver.chosen.borrow_mut().insert((model, choices), tokens);
        Ok(tokens)
    }
}

/// A place in a value, by the text on either side of it.
#[derive(Clone, Copy, Default)]
pub(crate) struct Place<'a> {
    pub(crate) before: &'a str,
    pub(crate) after: &'a str,
}

impl Solver {
    /// Whether a test leaves a value to whoever picks it, as "not `main`" and `[a-z]+` do, and
    /// "starts with `release/`" does not.
    pub(crate) fn is_any(&self, variable: Variable, values: &Language) -> Solved<bool> {
        self.takes_anything_at(variable, values, Place::default())
    }

    /// Whether a test lets anything stand at one place of a value.
    ///
    /// One repeated character is none of the text that a test could ask for. So a test asks for
    /// nothing there if it passes that for most letters and digits.
    pub(crate) fn takes_anything_at(
        &self,
        variable: Variable,
        values: &Language,
        place: Place<'_>,
    ) -> Solved<bool> {
        const LONGEST: usize = 64;
        if values.only_word().is_some() {
            return Ok(false);
        }
        let passing = |language: &Language| {
            let passes =
                |&byte: &u8| language.has_repeated(place.before, byte, LONGEST, place.after);
            (b'a'..=b'z').chain(b'0'..=b'9').filter(passes).count()
        };
        // A list of short values, such as the ids 1 to 9, is still a list.
        Ok(2 * passing(values) > passing(&self.domain(variable)?) && values.words(1000).is_none())
    }
}
