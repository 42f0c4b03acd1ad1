//! The tokens that one version lets through a provider to a grant, and the other does not.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;

use chrono::TimeDelta;
use federant_core::names::PoolName;
use federant_core::policy::SUBJECT;
use federant_core::source::Span;

use super::trust::{audiences, trust_change};
use super::{Change, Excess, lengths};
use crate::access::{Entrance, Grant, Graph, Right, UnknownAnswer, Way};
use crate::solver::{Holder, Index, Set, Solved, Solver, SymbolicProvider, TENANT, Token};
use crate::who::describe;
use crate::{Target, Witness};

pub(super) fn add(solver: &Solver, this: &Graph<'_>, other: &Graph<'_>, excess: &mut Excess) {
    let counterparts: HashMap<_, _> =
        other.entrances.iter().map(|e| (e.provider.name(), e)).collect();
    let binds_nothing =
        [this, other].iter().all(|graph| graph.grants.iter().all(|g| graph.pool_of(g).is_none()));
    for pool in this.entrances.chunk_by(|a, b| a.provider.pool() == b.provider.pool()) {
        let Some(name) = pool.first().map(|entrance| entrance.provider.pool()) else { continue };
        let subjects = [this.selected_subjects(name), other.selected_subjects(name)].concat();
        let mut pool_gains = Gains {
            solver,
            this,
            other,
            pool: name,
            subjects,
            binds_nothing,
            rights: HashMap::new(),
            excess,
        };
        for entrance in pool {
            let counterpart = counterparts.get(entrance.provider.name()).copied();
            if let Err(hard) = solver.ask(|| pool_gains.provider(entrance, counterpart)) {
                pool_gains.excess.leave_open(entrance.condition_span(), through(entrance), hard);
            }
        }
    }
}

struct Gains<'g, 'a> {
    solver: &'g Solver,
    this: &'g Graph<'a>,
    other: &'g Graph<'a>,
    pool: &'g PoolName,
    subjects: Vec<&'g str>,
    binds_nothing: bool,
    /// By the mappings of the two versions, which decide what a member selects.
    rights: HashMap<(String, Option<String>), Rc<Rights<'g, 'a>>>,
    excess: &'g mut Excess,
}

/// The rights that a pool's members hold, and the tokens, admitted or not, that hold each.
struct Rights<'g, 'a> {
    /// Each with its grants in this version.
    list: Rc<[(Target, Right, Selections<'g, 'a>)]>,
    /// How many targets were finished when the indexes were made.
    finished: usize,
    /// In this version.
    held: Index<usize>,
    /// In this version alone.
    newly_held: Index<usize>,
}

impl Rights<'_, '_> {
    /// Without the targets that need no more attention, which each provider would meet again.
    fn unfinished(&self, excess: &Excess) -> Self {
        let is_open = |(position, _): &(usize, Set)| {
            self.list.get(*position).is_some_and(|(target, ..)| !excess.has_enough_for(target))
        };
        let [held, newly_held] =
            [&self.held, &self.newly_held].map(|index| index.iter().filter(is_open).collect());
        Self { list: Rc::clone(&self.list), finished: excess.finished, held, newly_held }
    }
}

/// Grants, each with the tokens that it selects.
type Selections<'g, 'a> = Vec<(&'g Grant<'a>, Set)>;
type Holdings<'g, 'a> = BTreeMap<(Target, Right), Selections<'g, 'a>>;

/// A provider in this version and, if the other has it too, in that.
#[derive(Clone, Copy)]
pub(super) struct Pair<'g, 'a> {
    pub(super) ours: Way<'g, 'a>,
    pub(super) theirs: Option<Way<'g, 'a>>,
}

impl<'g, 'a> Gains<'g, 'a> {
    fn provider(
        &mut self,
        entrance: &Entrance<'a>,
        counterpart: Option<&Entrance<'a>>,
    ) -> Solved<()> {
        let solver = self.solver;
        if let Some(why) = counterpart.and_then(|counterpart| trust_change(entrance, counterpart)) {
            self.excess.leave_open(entrance.span, through(entrance), why);
            if counterpart
                .is_some_and(|counterpart| counterpart.issuer_uri() != entrance.issuer_uri())
            {
                return Ok(());
            }
        }
        // Two issuers have no token in common.
        let comparable = counterpart.filter(|other| {
            other.issuer_uri() == entrance.issuer_uri() && other.is_kind_of(entrance)
        });
        let versions: Vec<_> =
            std::iter::once(entrance).chain(comparable).map(|e| e.provider).collect();
        let issuer = solver.issuer(&versions, &self.subjects)?;
        let symbolic = entrance.symbolic(solver, Rc::clone(&issuer))?;
        let theirs_symbolic = comparable.map(|other| other.symbolic(solver, issuer)).transpose()?;
        let theirs = comparable
            .zip(theirs_symbolic.as_ref())
            .map(|(entrance, symbolic)| Way { entrance, symbolic });
        let pair = Pair { ours: Way { entrance, symbolic: &symbolic }, theirs };

        let audience_differs =
            comparable.is_some_and(|other| audiences(other) != audiences(entrance));
        let admits = |Way { entrance, symbolic }: Way<'_, '_>| {
            let audience = if audience_differs { symbolic.audience(solver)? } else { Set::ALL };
            solver.all([symbolic.admitted, entrance.enabled(solver)?, audience])
        };
        let before = theirs.map_or(Ok(Set::NONE), admits)?;
        // A new attribute does not shut out the tokens in which its claim has an unheard-of type.
        let admitted = solver.minus(
            admits(pair.ours)?,
            theirs_symbolic.as_ref().map_or(Set::NONE, |symbolic| symbolic.mistyped),
        )?;
        let newly_admitted = solver.minus(admitted, before)?;
        if self.binds_nothing {
            return self.entry(pair.ours, counterpart, newly_admitted);
        }

        let rights = self.rights(pair)?;
        let mut gained = BTreeMap::<usize, Set>::new();
        for met in rights
            .held
            .meeting(solver, newly_admitted)
            .chain(rights.newly_held.meeting(solver, admitted))
        {
            let (position, set) = met?;
            let Some((target, ..)) = rights.list.get(position) else { continue };
            if !self.excess.has_enough_for(target) {
                let all = gained.entry(position).or_insert(Set::NONE);
                *all = solver.or(*all, set)?;
            }
        }
        let mut shown = BTreeSet::new();
        for (position, set) in gained {
            let Some((target, right, grants)) =
                rights.list.get(position).filter(|(t, ..)| !shown.contains(t))
            else {
                continue;
            };
            let meets = |(_, selected): &&(_, Set)| {
                solver.and(set, *selected).is_ok_and(|set| !set.is_empty())
            };
            let by_member = grants.iter().find(meets).map(|(grant, _)| grant.span);
            let span = by_member
                .filter(|_| solver.minus(set, newly_admitted).is_ok_and(|rest| !rest.is_empty()));
            let span = span.unwrap_or(entrance.condition_span());
            if solver.ask(|| self.show(pair.ours, counterpart, set, (target, right), span))? {
                shown.insert(target);
            }
        }

        let mapping_differs = theirs_symbolic
            .as_ref()
            .is_some_and(|other| other.mapping_identity() != symbolic.mapping_identity());
        if let Some(part) = self
            .this
            .setup
            .unknown_parts
            .first()
            .filter(|_| !admitted.is_empty() && (mapping_differs || !newly_admitted.is_empty()))
        {
            self.excess.leave_open(entrance.span, through(entrance), part.unknown.clone());
        }
        self.longer_subjects(pair, solver.and(admitted, before)?, &rights, &shown)
    }

    fn rights(&mut self, pair: Pair<'_, 'a>) -> Solved<Rc<Rights<'g, 'a>>> {
        let key = (
            pair.ours.symbolic.mapping_identity(),
            pair.theirs.map(|way| way.symbolic.mapping_identity()),
        );
        if let Some(known) = self.rights.get_mut(&key) {
            if 4 * (self.excess.finished - known.finished) > known.held.iter().count() {
                *known = Rc::new(known.unfinished(self.excess));
            }
            return Ok(Rc::clone(known));
        }
        let solver = self.solver;
        let ours = self.holdings(self.this, pair.ours.symbolic)?;
        let theirs = pair
            .theirs
            .map(|way| self.holdings(self.other, way.symbolic))
            .transpose()?
            .unwrap_or_default();
        let union = |grants: &[(&Grant<'_>, Set)]| solver.any(grants.iter().map(|(_, set)| *set));
        let mut sets = Vec::new();
        for (key, grants) in &ours {
            sets.push(solver.ask(|| {
                let held = union(grants)?;
                Ok((held, solver.minus(held, union(theirs.get(key).map_or(&[], Vec::as_slice))?)?))
            })?);
        }
        let rights = Rc::new(Rights {
            finished: 0,
            held: sets.iter().map(|(held, _)| *held).enumerate().collect(),
            newly_held: sets.iter().map(|(_, newly)| *newly).enumerate().collect(),
            list: ours
                .into_iter()
                .map(|((target, right), grants)| (target, right, grants))
                .collect(),
        });
        self.rights.insert(key, Rc::clone(&rights));
        Ok(rights)
    }

    fn holdings(
        &self,
        graph: &'g Graph<'a>,
        symbolic: &SymbolicProvider<'_>,
    ) -> Solved<Holdings<'g, 'a>> {
        let (solver, mut holdings) = (self.solver, Holdings::new());
        for grant in graph.grants_that_may_be_of(self.pool) {
            let selected = solver
                .ask(|| solver.and(grant.selects(solver, symbolic)?, grant.in_force(solver)?))?;
            for right in grant.rights().into_iter().filter(|_| !selected.is_empty()) {
                holdings.entry((grant.target.clone(), right)).or_default().push((grant, selected));
            }
        }
        Ok(holdings)
    }

    /// Reports a set that is not empty, and says whether it has a witness.
    fn show(
        &mut self,
        way @ Way { entrance, symbolic }: Way<'_, '_>,
        counterpart: Option<&Entrance<'_>>,
        set: Set,
        (target, right): (&Target, &Right),
        span: &Span,
    ) -> Solved<bool> {
        let solver = self.solver;
        let confirm = |token| self.confirm(entrance, counterpart, token, (target, right));
        // A stranger makes the most telling witness.
        let literals = self
            .this
            .grants_on(target)
            .fold(symbolic.literals.clone(), |all, grant| all.and(grant.value()));
        let strangers = if entrance.provider.is_shared() {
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
            self.excess.count(target, false);
            self.excess.leave_open(
                span,
                format!("access to {target}"),
                UnknownAnswer::about(solver, symbolic, set),
            );
            return Ok(false);
        };
        let who = describe(solver, symbolic, set, &[set])?;
        self.excess.push(change(way, Some(target), who, span, witness));
        Ok(true)
    }

    /// Asks both engines. A binding's condition may also hold only earlier or later than now.
    fn confirm(
        &self,
        entrance: &Entrance<'_>,
        counterpart: Option<&Entrance<'_>>,
        token: Token,
        (target, right): (&Target, &Right),
    ) -> Option<Witness> {
        let now = self.this.now;
        let is_timed = [self.this, self.other]
            .iter()
            .any(|graph| graph.grants_on(target).any(|g| g.condition().is_some()));
        let days = [0, 1, 2, 3, 7, 30, 90, 365, 3650, 36500, -3650].into_iter().take(if is_timed {
            usize::MAX
        } else {
            1
        });
        let at =
            days.filter_map(|days| now.checked_add_signed(TimeDelta::days(days))).find(|&at| {
                self.this.allows(entrance, &token, (target, right), at)
                    && !counterpart.is_some_and(|counterpart| {
                        self.other.allows(counterpart, &token, (target, right), at)
                    })
            })?;
        Some(Witness {
            at: (at != now).then_some(at),
            ..Witness::at_provider(entrance, token, now).holding(target, right)
        })
    }

    /// Where the bindings all live elsewhere, entry to the pool is what there is to gain.
    fn entry(
        &mut self,
        way: Way<'_, '_>,
        counterpart: Option<&Entrance<'_>>,
        set: Set,
    ) -> Solved<()> {
        let (Way { entrance, symbolic }, solver, now) = (way, self.solver, self.this.now);
        let enters = |entrance: &Entrance<'_>, token: &Token| {
            !entrance.is_disabled()
                && entrance.trace(token, now).is_some_and(|trace| trace.refusals.is_empty())
        };
        let is_new = |token: &Token| {
            enters(entrance, token) && !counterpart.is_some_and(|other| enters(other, token))
        };
        match symbolic.find(solver, set, Holder::Anyone, |token| Some(token).filter(is_new))? {
            Some(token) => {
                let (who, witness) = (
                    describe(solver, symbolic, set, &[set])?,
                    Witness::at_provider(entrance, token, now),
                );
                self.excess.push(change(way, None, who, entrance.condition_span(), witness));
            }
            None if set.is_empty() => {}
            None => self.excess.leave_open(
                entrance.condition_span(),
                through(entrance),
                UnknownAnswer::about(solver, symbolic, set),
            ),
        }
        Ok(())
    }

    /// The sets leave out the limit on a subject's length, which matters where its mapping changes.
    fn longer_subjects(
        &mut self,
        pair: Pair<'_, '_>,
        both: Set,
        rights: &Rights<'_, '_>,
        shown: &BTreeSet<&Target>,
    ) -> Solved<()> {
        let (solver, entrance) = (self.solver, pair.ours.entrance);
        let at_risk = lengths::at_risk(solver, pair, both)?;
        let span = entrance.mapping_span(SUBJECT);
        let mut shown = shown.clone();
        for met in rights.held.meeting(solver, at_risk) {
            let (position, set) = met?;
            let Some((target, right, _)) = rights.list.get(position) else { continue };
            if !shown.insert(target) || self.excess.has_enough_for(target) {
                continue;
            }
            let confirm = |token| {
                self.confirm(entrance, pair.theirs.map(|way| way.entrance), token, (target, right))
            };
            match solver.ask(|| lengths::witness(solver, pair, set, self.this.now, confirm))? {
                Some(witness) => {
                    let who =
                        vec!["tokens whose subject is too long under the other mapping".to_owned()];
                    self.excess.push(change(pair.ours, Some(target), who, span, witness));
                }
                None => {
                    let why = UnknownAnswer::beyond(
                        "the other mapping may give a subject that is too long",
                        "review the mapping",
                    );
                    self.excess.count(target, false);
                    self.excess.leave_open(span, format!("access to {target}"), why);
                }
            }
        }
        Ok(())
    }
}

fn change(
    way: Way<'_, '_>,
    target: Option<&Target>,
    who: Vec<String>,
    span: &Span,
    witness: Witness,
) -> Change {
    Change {
        target: target.cloned(),
        who,
        provider: way.entrance.label(),
        through: Vec::new(),
        span: span.clone(),
        witness,
    }
}

fn through(entrance: &Entrance<'_>) -> String {
    format!("access through `{}`", entrance.label())
}
