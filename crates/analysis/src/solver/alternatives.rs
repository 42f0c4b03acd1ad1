//! A set of tokens as a few alternatives, each of which limits some variables independently.

use federant_core::issuers::{HAS_ENVIRONMENT, Outline, Part, Role, RunKind};

use super::diagram::{Alternative, Alternatives, Limits};
use super::language::Language;
use super::meaning::{Meaning, Root, Variable};
use super::provider::SymbolicProvider;
use super::{Set, Solved, Solver};

const MAX_ALTERNATIVES: usize = 40;

/// An alternative with no more events than this names them all.
const MAX_NAMED_EVENTS: usize = 20;

impl SymbolicProvider<'_> {
    /// Leaves out the parts that have no noun, and those of the claims outside the issuer's table
    /// on which no set among `tested` depends.
    pub(crate) fn alternatives(
        &self,
        solver: &Solver,
        set: Set,
        tested: &[Set],
    ) -> Solved<Alternatives> {
        // The members of a pool mostly differ in a name or an id alone, and share all the rest.
        let (names, rest) = self.without_names(solver, without_own_forks(solver, self, set)?);
        let tested = tested.iter().flat_map(|&set| solver.support(set));
        let claims = tested.filter(|&variable| solver.part_of(variable).is_none()).collect();

        let key = (self.issuer.model, rest, claims);
        let known = solver.alternatives.borrow().get(&key).cloned();
        let mut alternatives = match known {
            Some(known) => known,
            None => {
                let found = list(solver, self, rest, &key.2)?;
                solver.alternatives.borrow_mut().insert(key, found.clone());
                found
            }
        };
        for alternative in &mut alternatives.listed {
            alternative.limits.extend(names.iter().cloned());
        }
        Ok(alternatives)
    }

    /// Takes off the first tests of `set`, as long as each asks for one name or one id.
    fn without_names(&self, solver: &Solver, mut set: Set) -> (Vec<(Variable, Language)>, Set) {
        let unreviewed = self.issuer.model.map_or(&[][..], |model| model.unreviewed);
        let by_outsiders = || unreviewed.iter().filter(|runs| runs.kind == RunKind::Outsider);
        let is_only_a_name = |part: &Part| {
            part.is_naming()
                && !part.noun.is_empty()
                && !by_outsiders().any(|runs| runs.any.contains(&part.name))
        };
        let mut names = Vec::new();
        while let Some(node) = solver.node(set)
            && let [(values, rest)] = node.edges.as_slice()
            && values.only_word().is_some()
            && solver.part_of(node.variable).is_some_and(is_only_a_name)
        {
            names.push((node.variable, values.clone()));
            set = *rest;
        }
        (names, set)
    }
}

fn list(
    solver: &Solver,
    symbolic: &SymbolicProvider<'_>,
    set: Set,
    claims: &[Variable],
) -> Solved<Alternatives> {
    let is_beside_the_point = |variable| match &*solver.meaning(variable) {
        Meaning::Part(part) => part.0.noun.is_empty() && !is_spoken_switch(symbolic, part.0),
        Meaning::Free(path, _) => path.root != Root::Claims || !claims.contains(&variable),
        Meaning::SubjectTemplate => true,
    };
    let set = solver.forget(set, is_beside_the_point)?;
    let (mut unlisted, mut listed) = (set, Vec::new());
    while !unlisted.is_empty() && listed.len() < MAX_ALTERNATIVES {
        let limits = widest(solver, first_path(solver, unlisted), set)?;
        let tokens = tokens_on(solver, &limits)?;
        unlisted = solver.minus(unlisted, tokens)?;
        let outside_events = outside_events(solver, symbolic, &limits, tokens)?;
        listed.push(Alternative { limits, outside_events });
    }
    Ok(Alternatives { listed, is_complete: unlisted.is_empty() })
}

/// Where nothing is asked of a fork's target, its runs there are simply the fork's own.
fn without_own_forks(solver: &Solver, symbolic: &SymbolicProvider<'_>, set: Set) -> Solved<Set> {
    let Some(fork) = symbolic.issuer.model.and_then(|model| model.outline.fork.as_ref()) else {
        return Ok(set);
    };
    let mut tested = solver.support(set).into_iter().filter_map(|it| solver.part_of(it));
    if tested.any(|part| fork.target.contains(&part.noun)) {
        return Ok(set);
    }
    solver.and(set, symbolic.issuer.part_is(solver, fork.switch, "no")?)
}

fn is_spoken_switch(symbolic: &SymbolicProvider<'_>, part: &Part) -> bool {
    let Some(Outline { switch, fork, .. }) = symbolic.issuer.model.map(|model| &model.outline)
    else {
        return false;
    };
    let fork = fork.as_ref().map(|fork| fork.switch);
    [Some(*switch), Some(HAS_ENVIRONMENT), fork].contains(&Some(part.name))
}

fn outside_events(
    solver: &Solver,
    symbolic: &SymbolicProvider<'_>,
    path: &Limits,
    tokens: Set,
) -> Solved<Vec<&'static str>> {
    let Some(model) = symbolic.issuer.model else { return Ok(Vec::new()) };
    for runs in model.unreviewed.iter().filter(|runs| runs.kind == RunKind::PullRequest) {
        if !solver.and(tokens, symbolic.choosing(solver, runs.when)?)?.is_empty() {
            return Ok(Vec::new());
        }
    }
    let unreviewed = symbolic.unreviewed(solver, tokens)?;
    let mut events = Vec::new();
    for (runs, tokens) in unreviewed.iter().filter(|(runs, _)| runs.kind == RunKind::Outsider) {
        for (name, values) in runs.when {
            let Some(part) = model.part(name).filter(|part| part.role != Role::Switch) else {
                continue;
            };
            let is_named = path
                .get(&solver.part(part))
                .is_some_and(|listed| listed.words(MAX_NAMED_EVENTS).is_some());
            let possible = solver.values(*tokens, solver.part(part))?;
            let event = values.iter().find(|event| possible.contains(event));
            events.extend(event.filter(|_| !is_named).copied());
        }
    }
    Ok(events)
}

fn first_path(solver: &Solver, mut set: Set) -> Limits {
    let mut path = Limits::new();
    while let Some(node) = solver.node(set) {
        // The order of edges depends on all that the solver has done before.
        let usual = solver.part_of(node.variable).map_or("text", Part::default_value);
        let order =
            |(values, _): &&(Language, Set)| (!values.contains(usual), values.shortest_word());
        let Some((values, rest)) = node.edges.iter().min_by_key(order) else { break };
        path.insert(node.variable, values.clone());
        set = *rest;
    }
    path
}

/// Loosens a path as far as `set` allows. A diagram's paths exclude each other, which words need not.
fn widest(solver: &Solver, mut path: Limits, set: Set) -> Solved<Limits> {
    if tokens_on(solver, &path)? == set {
        return Ok(path);
    }
    // A switch stays, since it says which of the other parts a token has at all.
    let is_switch = |variable: &Variable| {
        solver.part_of(*variable).is_some_and(|part| part.role == Role::Switch)
    };
    for variable in
        Vec::from_iter(path.keys().rev().copied().filter(|variable| !is_switch(variable)))
    {
        path.remove(&variable);
        let outside = solver.minus(tokens_on(solver, &path)?, set)?;
        if !outside.is_empty() {
            let barred = solver.values(outside, variable)?;
            path.insert(variable, solver.without(&solver.domain(variable)?, &barred)?);
        }
    }
    Ok(path)
}

fn tokens_on(solver: &Solver, path: &Limits) -> Solved<Set> {
    let mut tests = path.iter().rev();
    tests.try_fold(Set::ALL, |set, (variable, values)| {
        solver.and(set, solver.having(*variable, values)?)
    })
}
