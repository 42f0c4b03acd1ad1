//! The tokens that one version lets through a provider to a grant, and the other does not.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;

use chrono::TimeDelta;
use federant_core::model::{Grant, ResolvedProvider, Target, both};
use federant_core::names::PoolName;
use federant_core::policy::SUBJECT;
use federant_core::source::Span;
use federant_core::{Model, Time};

use super::changes::{Change, Changes};
use super::coverage::{applies_to, has_right, may_have_moved_down, scopes};
use super::pair::{Pair, through};
use super::trust::{audiences, trust_change};
use super::{entry, lengths};
use crate::access::{
    Right, SolvedProvider, UnknownAnswer, Witness, allows, enabled, in_force, rights,
    selected_subjects, selects, solve,
};
use crate::solver::{Holder, Index, Set, Solved, Solver, SymbolicProvider, TENANT, Token};
use crate::spread::{Spread, Step};
use crate::who::describe;

/// The days from today at which a witness is tried, where a binding has a condition. A miss only
/// makes the answer unknown.
const DAYS: [i64; 11] = [0, 1, 2, 3, 7, 30, 90, 365, 3650, 36500, -3650];

pub(super) fn add(solver: &Solver, this: &Model, other: &Model, now: Time, changes: &mut Changes) {
    let counterparts: HashMap<_, _> =
        other.providers().map(|it| (it.compiled.name(), it)).collect();
    let (providers, spread) = (Vec::from_iter(this.providers()), Spread::new(this, now));
    for providers in providers.chunk_by(|a, b| a.compiled.pool() == b.compiled.pool()) {
        let Some(pool) = providers.first().map(|first| first.compiled.pool()) else { continue };
        let subjects = [this, other].map(|model| selected_subjects(model, pool)).concat();
        let holdings = HashMap::new();
        let mut gains =
            Gains { solver, this, other, spread: &spread, now, pool, subjects, holdings, changes };
        for provider in providers {
            let counterpart = counterparts.get(provider.compiled.name());
            if let Err(hard) = solver.ask(|| gains.at_provider(provider, counterpart)) {
                gains.changes.leave_open(provider.condition_span(), through(provider), hard);
            }
        }
    }
}

/// The comparison of one pool.
struct Gains<'g, 'a> {
    solver: &'g Solver,
    this: &'a Model,
    other: &'a Model,
    spread: &'g Spread<'a>,
    now: Time,
    pool: &'a PoolName,
    subjects: Vec<&'a str>,
    /// By the mappings of the two versions, which decide what a member selects.
    holdings: HashMap<(String, Option<String>), Rc<Holdings<'a>>>,
    changes: &'g mut Changes,
}

/// One right on one target, and each grant of it with the tokens that it selects.
struct Holding<'a> {
    target: Target,
    right: Right,
    grants: Vec<(&'a Grant, Set)>,
}

/// What a pool's members hold. The indexes have the tokens, admitted or not, by position in `list`.
struct Holdings<'a> {
    list: Rc<[Holding<'a>]>,
    held: Index<usize>,
    /// In this version alone.
    newly_held: Index<usize>,
    /// How many targets were finished when the indexes were made.
    finished: usize,
}

impl Holdings<'_> {
    /// Whether a quarter of its entries may be for finished targets, which each provider meets again.
    fn is_worth_pruning(&self, changes: &Changes) -> bool {
        changes.finished - self.finished > self.held.iter().count() / 4
    }

    fn pruned(&self, changes: &Changes) -> Self {
        let is_open = |(position, _): &(usize, Set)| {
            self.list.get(*position).is_some_and(|holding| !changes.has_enough_for(&holding.target))
        };
        let [held, newly_held] =
            [&self.held, &self.newly_held].map(|index| index.iter().filter(is_open).collect());
        Self { list: Rc::clone(&self.list), finished: changes.finished, held, newly_held }
    }
}

impl<'a> Gains<'_, 'a> {
    fn at_provider(
        &mut self,
        provider: &ResolvedProvider<'a>,
        counterpart: Option<&ResolvedProvider<'a>>,
    ) -> Solved<()> {
        let solver = self.solver;
        if let Some(why) = counterpart.and_then(|counterpart| trust_change(provider, counterpart)) {
            self.changes.leave_open(provider.span, through(provider), why);
            if counterpart
                .is_some_and(|counterpart| counterpart.issuer_uri() != provider.issuer_uri())
            {
                return Ok(());
            }
        }
        let comparable = counterpart
            .filter(|it| it.issuer_uri() == provider.issuer_uri() && it.is_kind_of(provider));
        let versions: Vec<_> =
            std::iter::once(provider).chain(comparable).map(|it| it.compiled).collect();
        let issuer = solver.issuer(&versions, &self.subjects)?;
        let ours = solve(solver, provider, Rc::clone(&issuer))?;
        let theirs = comparable.map(|other| solve(solver, other, issuer)).transpose()?;
        let theirs = comparable
            .zip(theirs.as_ref())
            .map(|(provider, symbolic)| SolvedProvider { provider, symbolic });
        self.compare(Pair {
            ours: SolvedProvider { provider, symbolic: &ours },
            counterpart,
            theirs,
        })
    }

    fn compare(&mut self, pair: Pair<'_, 'a>) -> Solved<()> {
        let (solver, SolvedProvider { provider, symbolic }) = (self.solver, pair.ours);
        let audience_differs =
            pair.theirs.is_some_and(|it| audiences(it.provider) != audiences(provider));
        let admits = |SolvedProvider { provider, symbolic }: SolvedProvider<'_, '_>| {
            let audience = if audience_differs { symbolic.audience(solver)? } else { Set::ALL };
            solver.all([symbolic.admitted, enabled(solver, provider)?, audience])
        };
        let before = pair.theirs.map_or(Ok(Set::NONE), admits)?;
        // A new attribute does not shut out the tokens in which its claim has an unheard-of type.
        let admitted = solver
            .minus(admits(pair.ours)?, pair.theirs.map_or(Set::NONE, |it| it.symbolic.mistyped))?;
        let (newly_admitted, in_both) =
            (solver.minus(admitted, before)?, solver.and(admitted, before)?);

        let holdings = self.holdings(pair)?;
        let shown = self.show_gains(pair, &holdings, admitted, newly_admitted)?;
        if shown.is_empty() {
            entry::add(solver, pair, newly_admitted, self.now, self.changes)?;
        }
        entry::add_remapped(solver, self.this, pair, in_both, self.changes)?;

        let is_remapped = pair
            .theirs
            .is_some_and(|it| it.symbolic.mapping_identity() != symbolic.mapping_identity());
        if let Some(part) = self.this.setup().unknown_parts.first()
            && is_remapped
            && !admitted.is_empty()
        {
            self.changes.leave_open(provider.span, through(provider), part.unknown.clone());
        }
        self.show_longer_subjects(pair, in_both, &holdings, shown)
    }

    /// Returns the targets for which a gain has a witness.
    fn show_gains(
        &mut self,
        pair: Pair<'_, 'a>,
        holdings: &Holdings<'a>,
        admitted: Set,
        newly_admitted: Set,
    ) -> Solved<BTreeSet<Target>> {
        let solver = self.solver;
        let mut gained = BTreeMap::<usize, Set>::new();
        for met in holdings
            .held
            .meeting(solver, newly_admitted)
            .chain(holdings.newly_held.meeting(solver, admitted))
        {
            let (position, set) = met?;
            let all = gained.entry(position).or_insert(Set::NONE);
            *all = solver.or(*all, set)?;
        }
        let mut shown = BTreeSet::new();
        for (position, set) in gained {
            let Some(holding) = holdings.list.get(position) else { continue };
            if shown.contains(&holding.target) || self.changes.has_enough_for(&holding.target) {
                continue;
            }
            let meets = |(_, selected): &&(_, Set)| {
                solver.and(set, *selected).is_ok_and(|it| !it.is_empty())
            };
            let Some(&(grant, _)) = holding.grants.iter().find(meets) else { continue };
            let is_by_condition = solver.minus(set, newly_admitted)?.is_empty();
            let span = if is_by_condition {
                pair.ours.provider.condition_span()
            } else {
                &grant.member.span
            };
            if solver.ask(|| self.show(pair, set, holding, grant, span))? {
                shown.insert(holding.target.clone());
            }
        }
        Ok(shown)
    }

    fn holdings(&mut self, pair: Pair<'_, 'a>) -> Solved<Rc<Holdings<'a>>> {
        let key = (
            pair.ours.symbolic.mapping_identity(),
            pair.theirs.map(|it| it.symbolic.mapping_identity()),
        );
        if let Some(known) = self.holdings.get_mut(&key) {
            if known.is_worth_pruning(self.changes) {
                *known = Rc::new(known.pruned(self.changes));
            }
            return Ok(Rc::clone(known));
        }
        let solver = self.solver;
        let mut ours = BTreeMap::<_, Vec<_>>::new();
        for (grant, selected) in self.selections(self.this, pair.ours.symbolic)? {
            for right in rights(grant) {
                let set = solver.ask(|| {
                    solver.and(
                        selected,
                        in_force(solver, self.this, pair.ours.symbolic, grant, &right)?,
                    )
                })?;
                // An account's access token makes the most telling witness.
                let rank = right.token_permission().map_or(usize::MAX, |it| it as usize);
                ours.entry((grant.target.clone(), rank, right)).or_default().push((grant, set));
            }
        }
        let mut theirs = HashMap::<_, Vec<_>>::new();
        if let Some(SolvedProvider { symbolic, .. }) = pair.theirs {
            for (grant, selected) in self.selections(self.other, symbolic)? {
                theirs.entry(&grant.target).or_default().push((grant, selected));
            }
        }
        let mut moved: Vec<_> = theirs.values().flatten().copied().collect();
        moved.retain(|(grant, _)| may_have_moved_down(self.this, grant));
        moved.sort_by_key(|(grant, _)| grant.id);
        let list: Rc<[_]> = ours
            .into_iter()
            .map(|((target, _, right), grants)| Holding { target, right, grants })
            .collect();
        let mut sets = Vec::new();
        for holding in list.iter() {
            sets.push(solver.ask(|| {
                let held = solver.any(holding.grants.iter().map(|(_, set)| *set))?;
                Ok((held, solver.minus(held, self.held_before(pair, holding, &theirs, &moved)?)?))
            })?);
        }
        let holdings = Rc::new(Holdings {
            list,
            held: sets.iter().map(|(held, _)| *held).enumerate().collect(),
            newly_held: sets.iter().map(|(_, newly)| *newly).enumerate().collect(),
            finished: 0,
        });
        self.holdings.insert(key, Rc::clone(&holdings));
        Ok(holdings)
    }

    /// The grants to the pool's members, and those whose member is unknown and may be one.
    fn selections(
        &self,
        model: &'a Model,
        symbolic: &SymbolicProvider<'_>,
    ) -> Solved<Vec<(&'a Grant, Set)>> {
        let unknown = model.grants_to_unknown_members().filter(|grant| grant.may_be_in(self.pool));
        let mut selections = Vec::new();
        for grant in model.grants_of(self.pool).chain(unknown) {
            let selected = self.solver.ask(|| selects(self.solver, model, symbolic, grant))?;
            selections.extend((!selected.is_empty()).then_some((grant, selected)));
        }
        Ok(selections)
    }

    /// The tokens to which the other version gives a right, on its target or above.
    fn held_before(
        &self,
        pair: Pair<'_, 'a>,
        holding: &Holding<'a>,
        theirs: &HashMap<&Target, Vec<(&'a Grant, Set)>>,
        moved: &[(&'a Grant, Set)],
    ) -> Solved<Set> {
        let (solver, Some(SolvedProvider { symbolic, .. })) = (self.solver, pair.theirs) else {
            return Ok(Set::NONE);
        };
        let mut sets = Vec::new();
        let scopes = scopes(self.other, &holding.target);
        let above = scopes.iter().filter_map(|scope| theirs.get(scope)).flatten();
        for &(grant, selected) in above.chain(moved) {
            let applies = applies_to(self.this, self.other, grant, &holding.target);
            let has_it = match both(applies, has_right(self.this, grant, &holding.right)) {
                Ok(false) => continue,
                Ok(true) => Set::ALL,
                Err(unknown) => solver.whether_unknown(&unknown, "holds")?,
            };
            // The account may be disabled or have a deny rule of its own, whatever the grant is on.
            let applied = Grant { target: holding.target.clone(), ..grant.clone() };
            sets.push(solver.all([
                selected,
                has_it,
                in_force(solver, self.other, symbolic, &applied, &holding.right)?,
            ])?);
        }
        solver.any(sets)
    }

    /// Reports a set that is not empty, and says whether it has a witness.
    fn show(
        &mut self,
        pair: Pair<'_, 'a>,
        set: Set,
        holding: &Holding<'a>,
        grant: &'a Grant,
        span: &Span,
    ) -> Solved<bool> {
        let (solver, SolvedProvider { provider, symbolic }) = (self.solver, pair.ours);
        let confirm = |token| self.confirm(pair, token, holding);
        // A stranger makes the most telling witness.
        let literals = holding
            .grants
            .iter()
            .fold(symbolic.literals.clone(), |all, (grant, _)| all.and(grant.value()));
        let strangers = if provider.compiled.is_shared() {
            solver.unnamed(set, TENANT, &literals)?
        } else {
            Set::NONE
        };
        let witness =
            match symbolic.find(solver, strangers, Holder::Unnamed(TENANT, &literals), confirm)? {
                None => symbolic.find(solver, set, Holder::Anyone, confirm)?,
                found => found,
            };
        let Some(witness) = witness else {
            self.changes.leave_target_open(
                span,
                &holding.target,
                UnknownAnswer::about(solver, symbolic, set),
            );
            return Ok(false);
        };
        let who = describe(solver, symbolic, set, &[set])?;
        let mut steps = self.spread.steps_by(grant);
        steps.retain(|step| !step.is_plain());
        let steps =
            Step::abilities(&steps).into_iter().map(|it| format!("with it, the workload can {it}"));
        let change = Change::shown_by(pair.ours, Some(&holding.target), who, span, witness);
        self.changes.push(Change { steps: steps.collect(), ..change });
        Ok(true)
    }

    /// Asks both engines. A binding's condition may also hold only earlier or later than now.
    fn confirm(
        &self,
        pair: Pair<'_, 'a>,
        token: Token,
        Holding { target, right, .. }: &Holding<'a>,
    ) -> Option<Witness> {
        let has_condition = |model: &Model| {
            model.grants_on(target).iter().any(|it| it.grant.terms.condition.is_some())
        };
        let days =
            if has_condition(self.this) || has_condition(self.other) { DAYS.len() } else { 1 };
        let mut times = DAYS
            .into_iter()
            .take(days)
            .filter_map(|days| self.now.checked_add_signed(TimeDelta::days(days)));
        let at = times.find(|&at| {
            let is_allowed = |model, provider| {
                allows(model, provider, &token, (target, right), None, at).is_some()
            };
            is_allowed(self.this, pair.ours.provider)
                && !pair.counterpart.is_some_and(|it| is_allowed(self.other, it))
        })?;
        let witness =
            Witness::at_provider(pair.ours.provider, token, self.now).holding(target, right);
        Some(Witness { at: (at != self.now).then_some(at), ..witness })
    }

    /// The sets leave out the limit on a subject's length, which matters where its mapping changes.
    fn show_longer_subjects(
        &mut self,
        pair: Pair<'_, 'a>,
        in_both: Set,
        holdings: &Holdings<'a>,
        mut shown: BTreeSet<Target>,
    ) -> Solved<()> {
        let (solver, span) = (self.solver, pair.ours.provider.mapping_span(SUBJECT));
        for met in holdings.held.meeting(solver, lengths::at_risk(solver, pair, in_both)?) {
            let (position, set) = met?;
            let Some(holding @ Holding { target, .. }) = holdings.list.get(position) else {
                continue;
            };
            if !shown.insert(target.clone()) || self.changes.has_enough_for(target) {
                continue;
            }
            let confirm = |token| self.confirm(pair, token, holding);
            match solver.ask(|| lengths::witness(solver, pair, set, self.now, confirm))? {
                Some(witness) => {
                    let who =
                        vec!["tokens whose subject is too long under the other mapping".to_owned()];
                    self.changes.push(Change::shown_by(
                        pair.ours,
                        Some(target),
                        who,
                        span,
                        witness,
                    ));
                }
                None => {
                    let why = UnknownAnswer::beyond(
                        "the other mapping may give a subject that is too long",
                        "review the mapping",
                    );
                    self.changes.leave_target_open(span, target, why);
                }
            }
        }
        Ok(())
    }
}
