//! Proves a change to the set-up before it is advised.
//!
//! Any stage can make a [`Proposal`]. Only the proof makes [`Advice`] of it, and only that gives a fix
//! with edits.

use federant_core::diagnostic::{Addition, Fix};
use federant_core::member::{Member, Selector};
use federant_core::model::{Grant, Principal, ResolvedProvider, Target};
use federant_core::policy::trial::condition_holds;
use federant_core::policy::{SUBJECT, Trace};
use federant_core::refusal::CredentialFault;
use federant_core::{Refusal, Stage};

use super::change::{self, Change};
use super::query::{Exchange, Query, mapped_values};
use super::words::is_plain;
use crate::access::{strangers_gain, takes_in_strangers, unreviewed_gain};
use crate::solver::{Solved, Solver};

/// Of a target's members, this many are looked at for the runs that it already admits.
const MAX_MEMBERS: usize = 32;

pub(super) struct Proposal<'a> {
    pub(super) query: Query<'a>,
    /// Without a provider, there are no `changes`.
    pub(super) exchange: Option<&'a Exchange<'a>>,
    pub(super) changes: Vec<Change>,
    pub(super) binding: Option<Binding<'a>>,
    /// Whether it corrects a slip, and so is worth advising even if the caller stays out.
    pub(super) is_correction: bool,
}

/// A member that gets access to a target.
pub(super) struct Binding<'a> {
    pub(super) member: Member,
    pub(super) target: &'a Target,
    /// The grant whose member it replaces. Without one it gets `role`, if that is known.
    pub(super) replaces: Option<&'a Grant>,
    pub(super) role: Option<&'a str>,
}

pub(super) struct Advice<'a> {
    proposal: Proposal<'a>,
    admits_caller: bool,
}

/// Why a proposal is not advised, the gravest last.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Obstacle {
    NoEffect,
    UnreviewedCode,
    Strangers,
}

/// The first of `proposals` that is proved.
pub(super) fn first<'a>(
    proposals: impl IntoIterator<Item = Proposal<'a>>,
) -> Result<Advice<'a>, Obstacle> {
    let mut gravest = Obstacle::NoEffect;
    for proposal in proposals {
        match proposal.prove() {
            Ok(advice) => return Ok(advice),
            Err(obstacle) => gravest = gravest.max(obstacle),
        }
    }
    Err(gravest)
}

impl<'a> Proposal<'a> {
    pub(super) fn new(
        exchange: &'a Exchange<'a>,
        changes: impl IntoIterator<Item = Change>,
    ) -> Self {
        let mut changes = Vec::from_iter(changes);
        // Any entry replaces all of the default mapping.
        if let Some(Change::Map { key: own, .. }) = changes.last().cloned()
            && exchange.has_default_mapping()
        {
            let kept = exchange.provider.compiled.mappings().filter(|(key, _)| *key != own);
            changes.splice(..0, kept.filter_map(|(key, it)| Some(Change::map(key, it?.text()))));
        }
        Self {
            query: exchange.query,
            exchange: Some(exchange),
            changes,
            binding: None,
            is_correction: false,
        }
    }

    pub(super) fn correcting(self) -> Self {
        Self { is_correction: true, ..self }
    }

    /// Shows that it lets the caller past what it changes, and that it gives nothing to a stranger or
    /// to a new kind of unreviewed run. Readers may take all of an answer's advice or only a part, so
    /// both are tried.
    pub(super) fn prove(self) -> Result<Advice<'a>, Obstacle> {
        if !self.can_be_written() {
            return Err(Obstacle::NoEffect);
        }
        let together = self.after_earlier_advice();
        let admits_caller = self.try_with(&together, !self.is_correction)?;
        if together.len() > self.changes.len() {
            self.try_with(&self.changes, false)?;
        }
        Ok(Advice { proposal: self, admits_caller })
    }

    /// `text` if it is proved, or else what is in the way.
    pub(super) fn advise(self, text: String) -> Fix {
        let is_clause = matches!(self.changes[..], [Change::Clause(..)]);
        let (exchange, what) =
            (self.exchange, if is_clause { "the condition" } else { "the mapping" });
        self.prove().map_or_else(|obstacle| obstacle.fix(exchange, what), |it| it.give(text))
    }

    /// Whether the values that it takes from a token stay what they are when they are pasted into a file.
    fn can_be_written(&self) -> bool {
        let is_valid = |Binding { member, .. }: &Binding<'_>| {
            let text = member.to_string();
            is_plain(&text) && text.parse().as_ref() == Ok(member)
        };
        let is_odd = |change: &Change| matches!(change, Change::Issuer(it) | Change::Audience(it) if !is_plain(it));
        self.binding.iter().all(is_valid) && !self.changes.iter().any(is_odd)
    }

    fn after_earlier_advice(&self) -> Vec<Change> {
        let earlier = self.exchange.map(|exchange| exchange.advised.borrow().clone());
        [earlier.unwrap_or_default(), self.changes.clone()].concat()
    }

    /// Whether the caller gets past, once `changes` are made to the provider.
    fn try_with(&self, changes: &[Change], must_admit: bool) -> Result<bool, Obstacle> {
        let solver = self.query.solver.ok_or(Obstacle::NoEffect)?;
        let unless = |obstacle, gains: &dyn Fn() -> Solved<bool>| match solver.ask(gains) {
            Ok(false) => Ok(()),
            _ => Err(obstacle),
        };
        let member = self.binding.as_ref().map(|binding| &binding.member);
        let Query { model, now, .. } = self.query;
        let open_to_strangers = |changed| {
            member.map_or(Ok(false), |it| takes_in_strangers(solver, model, now, changed, it))
        };
        let Some(exchange) = self.exchange else {
            return unless(Obstacle::Strangers, &|| open_to_strangers(None)).map(|()| true);
        };

        let copy = match changes {
            [] => None,
            _ => Some(change::applied(exchange.provider, changes).ok_or(Obstacle::NoEffect)?),
        };
        let new = copy.as_ref().and_then(|model| model.providers().next());
        let trace = new.map(|new| new.compiled.trace(exchange.parsed, exchange.now));
        let (new, trace) =
            (new.unwrap_or(exchange.provider), trace.as_ref().unwrap_or(&exchange.trace));
        let admits_caller = self.admits(exchange, trace);
        if must_admit && !admits_caller {
            return Err(Obstacle::NoEffect);
        }
        unless(Obstacle::Strangers, &|| open_to_strangers(Some(new)))?;
        unless(Obstacle::Strangers, &|| opens_to_strangers(solver, exchange, new, changes))?;
        if !changes.iter().any(|change| matches!(change, Change::Issuer(_))) {
            unless(Obstacle::UnreviewedCode, &|| {
                self.opens_to_unreviewed(solver, exchange, new, trace)
            })?;
        }
        Ok(admits_caller)
    }

    /// Whether each part has its effect on the caller, of whom the changed provider makes `trace`.
    fn admits(&self, exchange: &Exchange<'_>, trace: &Trace) -> bool {
        let values = mapped_values(&trace.identity);
        let has_effect = |change: &Change| match change {
            Change::Clause(_, test) | Change::Require(test) => {
                condition_holds(test, exchange.parsed, &trace.identity)
            }
            Change::Map { key, .. } if values.iter().all(|(mapped, _)| mapped != key) => false,
            _ => !trace.refusals.iter().any(|refusal| match (change, refusal) {
                // An invalid key has hidden the faults of all the other entries.
                (Change::Map { old, key, .. }, Refusal::Mapping(fault)) => {
                    old != key || fault.key() == Some(key)
                }
                (Change::Issuer(_), Refusal::Credential(CredentialFault::Issuer { .. }))
                | (Change::Audience(_), Refusal::Credential(CredentialFault::Audience { .. })) => {
                    true
                }
                _ => false,
            }),
        };
        let takes_in = |selector: &Selector| {
            let (symbols, wanted) = (&exchange.model.setup().symbols, selector.value());
            let mut own = values.iter().filter(|(key, _)| Some(key) == selector.key().as_ref());
            own.any(|(_, value)| wanted.is_some_and(|wanted| symbols.could_equal(value, wanted)))
        };
        self.changes.iter().all(has_effect) && self.selector().is_none_or(takes_in)
    }

    fn selector(&self) -> Option<&Selector> {
        match &self.binding.as_ref()?.member {
            Member::Federated(member) => Some(&member.selector),
            _ => None,
        }
    }

    /// Looks at the target of the new member, and at each that the caller reaches through `new`.
    fn opens_to_unreviewed(
        &self,
        solver: &Solver,
        exchange: &Exchange<'_>,
        new: ResolvedProvider<'_>,
        trace: &Trace,
    ) -> Solved<bool> {
        let (model, pool, sub) = (exchange.model, new.compiled.pool(), exchange.caller.text("sub"));
        let held = model.held_by(Principal::Workload(&trace.identity));
        let reached =
            held.iter().filter(|_| !self.changes.is_empty()).map(|it| (&it.grant.target, None));
        for (target, added) in
            self.binding.iter().map(|it| (it.target, self.selector())).chain(reached)
        {
            let members = model.own_grants(target).filter_map(Grant::federated);
            let members = members.filter(|member| member.pool == *pool).take(MAX_MEMBERS);
            let members: Vec<_> = members.map(|member| &member.selector).collect();
            if unreviewed_gain(solver, [exchange.provider, new], &members, added, sub)? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// Whether a stranger may gain entry to the pool, or one of the members that it has today.
fn opens_to_strangers(
    solver: &Solver,
    exchange: &Exchange<'_>,
    new: ResolvedProvider<'_>,
    changes: &[Change],
) -> Solved<bool> {
    let gains =
        |old: bool, member| strangers_gain(solver, old.then_some(exchange.provider), new, member);
    // The solver leaves out the limits on size, so it can take a mapping that fails for one that works.
    let maps_today = exchange.refusals(Stage::Mapping).next().is_none();
    let grants = exchange.model.grants_of(new.compiled.pool());
    let members = grants.filter_map(|grant| Some(&grant.federated()?.selector));
    let mut keys = Vec::new();
    for change in changes {
        match change {
            Change::Issuer(_) => return gains(false, &Selector::WholePool),
            Change::Clause(..) | Change::Audience(_) if gains(true, &Selector::WholePool)? => {
                return Ok(true);
            }
            Change::Map { key, .. } | Change::Unmap(key) => keys.push(key),
            Change::Clause(..) | Change::Audience(_) | Change::Require(_) => {}
        }
    }
    // A failed mapping refuses the whole token, so mending one can bring any member to life.
    let affects_all =
        !exchange.trace.refusals.is_empty() || keys.iter().any(|it| exchange.tests(it));
    for member in members.filter(|_| !keys.is_empty()) {
        let is_affected = affects_all || member.key().is_some_and(|key| keys.contains(&&key));
        if is_affected && gains(maps_today, member)? {
            return Ok(true);
        }
    }
    Ok(false)
}

impl Advice<'_> {
    /// The member in backticks, with the mapping that it needs, if any.
    pub(super) fn member(&self) -> String {
        let Proposal { query, exchange, changes, binding, .. } = &self.proposal;
        let member = binding.as_ref().map(|binding| binding.member.to_string());
        let mut words = query.quoted(&member.unwrap_or_default());
        if let Some(Change::Map { key, expression, .. }) = changes.last() {
            words += &format!(", after mapping `{key}` to `{expression}`");
            if exchange.is_some_and(Exchange::has_default_mapping) {
                words +=
                    &format!(" (map `{SUBJECT}` too, since that replaces the default mapping)");
            }
        }
        words
    }

    /// Gives the advice in these words. Later advice is proved together with it.
    pub(super) fn give(&self, text: impl Into<String>) -> Fix {
        let (mut text, all) = (text.into(), self.proposal.after_earlier_advice());
        if !self.admits_caller {
            text += " That alone does not let this caller in.";
        }
        let data = self
            .data(&all)
            .filter(|fix| !fix.new_values().any(|it| self.proposal.query.is_made_up(it)));
        self.proposal.exchange.map(|exchange| exchange.advised.replace(all));
        Fix { text, ..data.unwrap_or_default() }
    }

    /// The edits and additions, if they can say all of it.
    fn data(&self, all: &[Change]) -> Option<Fix> {
        let mut fix = Fix::default();
        for change in &self.proposal.changes {
            fix = change::written_into(fix, self.proposal.exchange?.provider, change, all)?;
        }
        match &self.proposal.binding {
            Some(Binding { member, replaces: Some(grant), .. }) => {
                fix.edits.extend(change::edits(&grant.member, member.to_string())?);
            }
            Some(Binding { member, target, role, .. }) => fix.additions.push(Addition::Grant {
                target: target.full_name().to_owned(),
                role: (*role)?.to_owned(),
                member: member.to_string(),
            }),
            None => {}
        }
        Some(fix)
    }
}

impl Obstacle {
    /// The fix where `what` is at fault, such as "the member", and no correction was proved.
    pub(super) fn fix(self, exchange: Option<&Exchange<'_>>, what: &str) -> Fix {
        let issuer = exchange.and_then(|exchange| exchange.provider.compiled.issuer());
        let text = match (self, issuer) {
            (Self::Strangers, Some(issuer)) => format!(
                "Correcting {what} alone could let strangers in. First make the condition {}, and \
                 then ask again.",
                issuer.advice()
            ),
            (Self::Strangers, None) => format!(
                "Correcting {what} alone could let strangers in, who may be able to act as this \
                 caller. `federant check` says why."
            ),
            (Self::UnreviewedCode, _) => format!(
                "Correcting {what} alone would let in unreviewed code that is kept out today, such \
                 as pull requests. Give this caller an account of its own, or narrow its member first."
            ),
            (Self::NoEffect, _) => format!(
                "No change to {what} alone was found that lets this caller in. Mend any other \
                 fault, and then ask again."
            ),
        };
        text.into()
    }
}
