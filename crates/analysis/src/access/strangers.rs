//! Whether someone whom the set-up does not name gets in. Every command asks here.

use federant_core::issuers::Role;
use federant_core::member::{FederatedMember, Member, Selector};
use federant_core::model::{Grant, Grantee, ResolvedProvider, Target};
use federant_core::{Model, Time};
use indexmap::IndexSet;

use super::{Analysis, Answer, SolvedProvider, UnknownAnswer, Witness, solve};
use crate::solver::{Holder, Literals, Set, Solved, Solver, TENANT};
use crate::spread::Spread;

/// Whom a member would take in, if it were bound.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Admitted {
    Nobody,
    /// Some tokens, and proved to be none of a stranger's.
    OwnOnly,
    /// Strangers among them, or it cannot be told.
    MaybeStrangers,
}

impl Analysis<'_> {
    /// Whether a stranger comes to use a grant through this provider.
    pub(crate) fn stranger_using(
        &self,
        solved: SolvedProvider<'_, '_>,
        selected: Set,
        grant: &Grant,
    ) -> Solved<Answer> {
        let symbolic = solved.symbolic;
        if !symbolic.may_admit_strangers(&self.solver) {
            return Ok(Answer::No);
        }
        let literals = self.literals(solved, grant)?;
        let strangers =
            self.solver.unnamed(self.solver.and(symbolic.open_to, selected)?, TENANT, &literals)?;
        self.show(solved, strangers, Holder::Unnamed(TENANT, &literals), Some(grant))
    }

    /// What a provider and a member name together.
    pub(crate) fn literals(
        &self,
        solved: SolvedProvider<'_, '_>,
        grant: &Grant,
    ) -> Solved<Literals> {
        let SolvedProvider { provider, symbolic } = solved;
        Ok(match self.issuer_of_id(grant)? {
            Some(origin) if origin != provider.origin() => {
                symbolic.literals.and_foreign(grant.value())
            }
            _ => symbolic.literals.and(grant.value()),
        })
    }

    /// The issuer at which a member's id is the author's, if several issuers can give that id. It is
    /// the first whose provider pins a customer by itself, or else the first.
    fn issuer_of_id(&self, grant: &Grant) -> Solved<Option<String>> {
        let solver = &self.solver;
        let groups = grant.federated().map_or(&[][..], |member| self.groups(&member.pool));
        let mut first = None;
        for group in groups.iter().filter(|_| groups.len() > 1) {
            let selected = group.selection(grant.id)?;
            let is_id =
                |variable| solver.part_of(variable).is_some_and(|it| it.role == Role::TenantId);
            if !solver.support(selected).into_iter().any(is_id) {
                continue;
            }
            let Some((position, _)) =
                group.admitted.meeting(solver, selected).next().transpose()?
            else {
                continue;
            };
            let SolvedProvider { provider, symbolic } = self.solved(position)?;
            if !symbolic.may_admit_strangers(solver) {
                return Ok(Some(provider.origin()));
            }
            first = first.or(Some(provider.origin()));
        }
        Ok(first)
    }

    /// Tries a member before it is advised, at every provider of its pool.
    pub(crate) fn admitted_by(&self, member: &FederatedMember) -> Admitted {
        let mut admitted = Admitted::Nobody;
        for provider in self.model.providers_of(&member.pool) {
            let (solver, selector) = (&self.solver, &member.selector);
            match solver.ask(|| tokens_at(solver, &provider, selector)) {
                Ok((_, Answer::Yes(_) | Answer::Unknown(_))) | Err(_) => {
                    return Admitted::MaybeStrangers;
                }
                Ok((own, Answer::No)) if !own.is_empty() => admitted = Admitted::OwnOnly,
                Ok((_, Answer::No)) => {}
            }
        }
        admitted
    }
}

/// Whether a provider admits a stranger whom `selector` takes in, enabled or not. The provider need
/// not be part of any model, so a changed condition or mapping can be tried before it is advised.
pub(crate) fn strangers_at(
    solver: &Solver,
    provider: &ResolvedProvider<'_>,
    selector: &Selector,
) -> Answer {
    match solver.ask(|| tokens_at(solver, provider, selector)) {
        Ok((_, strangers)) => strangers,
        Err(hard) => Answer::Unknown(hard.into()),
    }
}

/// The admitted tokens that `selector` takes in, and whether a stranger's is among them.
fn tokens_at(
    solver: &Solver,
    provider: &ResolvedProvider<'_>,
    selector: &Selector,
) -> Solved<(Set, Answer)> {
    let value = selector.value().unwrap_or_default();
    let symbolic = solve(solver, provider, solver.issuer(&[provider.compiled], &[value])?)?;
    let selected = symbolic.selected(solver, selector)?;
    let admitted = solver.and(symbolic.admitted, selected)?;

    let literals = symbolic.literals.and(value);
    let strangers = solver.unnamed(solver.and(symbolic.open_to, selected)?, TENANT, &literals)?;
    if strangers.is_empty() || !provider.compiled.is_shared() {
        return Ok((admitted, Answer::No));
    }
    let witness =
        symbolic.find(solver, strangers, Holder::Unnamed(TENANT, &literals), |token| {
            Witness::admitted(provider, token, Time::UNIX_EPOCH)
        })?;
    let answer = match witness {
        Some(witness) => Answer::Yes(witness.into()),
        None => Answer::Unknown(UnknownAnswer::about(solver, &symbolic, strangers)),
    };
    Ok((admitted, answer))
}

/// Whether `member` may take in a stranger's token through `new` that it did not through `old`.
pub(crate) fn strangers_gain(
    solver: &Solver,
    old: Option<ResolvedProvider<'_>>,
    new: ResolvedProvider<'_>,
    member: &Selector,
) -> Solved<bool> {
    if !new.compiled.is_shared() {
        return Ok(false);
    }
    let value = member.value().unwrap_or_default();
    let versions: Vec<_> = old.iter().chain([&new]).map(|provider| provider.compiled).collect();
    let issuer = solver.issuer(&versions, &[value])?;
    let reach = |provider: ResolvedProvider<'_>| -> Solved<(Set, _)> {
        let symbolic = solve(solver, &provider, issuer.clone())?;
        let tokens = solver.and(symbolic.open_to, symbolic.selected(solver, member)?)?;
        Ok((tokens, symbolic.literals.and(value)))
    };
    let before = match old {
        Some(old) => solver.surely(reach(old)?.0)?,
        None => Set::NONE,
    };
    let (after, literals) = reach(new)?;
    let gained = solver.and(after, solver.not(before)?)?;
    Ok(!solver.unnamed(gained, TENANT, &literals)?.is_empty())
}

/// Whether a stranger may be among those whom `member` takes in, directly or by way of accounts.
/// `changed` counts in place of the provider of its name.
pub(crate) fn takes_in_strangers(
    solver: &Solver,
    model: &Model,
    now: Time,
    changed: Option<ResolvedProvider<'_>>,
    member: &Member,
) -> Solved<bool> {
    let mut members = IndexSet::from([member]);
    if let Member::ServiceAccount(email) = member {
        let account = Target::account(email);
        let spread = Spread::with_account(model, now, Some(account.clone()));
        for grant in spread.grants_leading_to(&account) {
            if let Grantee::Member(holder) = &grant.grantee {
                members.insert(holder);
            }
        }
    }
    for member in members {
        match member {
            Member::AllUsers | Member::AllAuthenticatedUsers => return Ok(true),
            // The providers of a pool share its identities, so a member is open to all of them.
            Member::Federated(FederatedMember { pool, selector }) => {
                for provider in model.providers_of(pool) {
                    let changed =
                        changed.filter(|it| it.compiled.name() == provider.compiled.name());
                    let provider = changed.unwrap_or(provider);
                    if solver.ask(|| strangers_gain(solver, None, provider, selector))? {
                        return Ok(true);
                    }
                }
            }
            _ => {}
        }
    }
    Ok(false)
}
