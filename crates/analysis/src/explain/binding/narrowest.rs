//! Members to advise: ones that take in the caller, few others and no stranger.

use std::collections::BTreeSet;

use federant_core::issuers::RunKind;
use federant_core::model::Target;
use federant_core::policy::{GROUPS, Provider, SUBJECT};

use crate::access::unreviewed_kinds;
use crate::explain::advice::{Advice, unreviewed_by, works};
use crate::explain::claims::AWS_ROLE;
use crate::explain::query::{Change, Exchange};
use crate::explain::words::field;

/// Of a target's members, this many are looked at for the runs that it already admits.
const MAX_MEMBERS: usize = 32;

/// The first of `preferred` that works and is proved, or else the narrowest member that is.
///
/// A member that is `added_to` a target opens it to no kind of unreviewed run that its members keep
/// out today, unless the caller is such a run.
pub(super) fn member<'a>(
    exchange: &'a Exchange<'a>,
    preferred: impl IntoIterator<Item = Change>,
    added_to: Option<&Target>,
) -> Option<Advice<'a>> {
    let solver = exchange.solver?;
    let caller = &exchange.caller;
    let has_workload = caller.workload.name.is_some() || caller.workload.id.is_some();
    let names_workload = |key: &str, value: &str| match caller.aws_role() {
        Some(role) => value == role || caller.workload.is(value),
        None if has_workload => caller.is_singled_out_by(value),
        None => key == SUBJECT,
    };
    let usable = exchange.values.iter().filter(|(key, value)| {
        key != GROUPS && (key != SUBJECT || value.len() <= Provider::MAX_SUBJECT_BYTES)
    });
    let mapped = usable.filter(|(key, value)| names_workload(key, value));
    let mapped = mapped.map(|(key, value)| Change::member(key, value));

    // An attribute that has to be mapped first must not take the place of one that is.
    let unmapped = |name: &str, expression: &str, value: &str| {
        let name = name.rsplit('/').next().unwrap_or(name).replace('-', "_").to_lowercase();
        let mut key = format!("attribute.{name}");
        if exchange.mapped_keys().any(|mapped| mapped == key) {
            key += "_2";
        }
        Change::mapped_member(&key, expression, value)
    };
    let by_role = caller.aws_role().map(|role| unmapped("aws_role", AWS_ROLE, role));
    let by_id =
        caller.workload.id.map(|(claim, id)| unmapped(claim, &field("assertion", claim), id));
    let subject = exchange.value_of(SUBJECT);
    let sub = caller.text("sub").filter(|sub| Some(*sub) != subject);
    let by_sub = sub.map(|sub| unmapped("sub", "assertion.sub", sub));
    let by_subject = subject.map(|subject| Change::member(SUBJECT, subject));

    let unreviewed = |change: &Change| solver.ask(|| unreviewed_by(solver, exchange, change));
    let mut accepted = added_to.and_then(|target| admitted_today(exchange, target));
    if let Some((accepted, own)) = accepted.as_mut().zip(by_sub.as_ref().or(by_subject.as_ref())) {
        accepted.extend(unreviewed(own).unwrap_or_default());
    }
    let is_narrow = |change: &Change| {
        accepted.as_ref().is_none_or(|all| unreviewed(change).is_ok_and(|it| it.is_subset(all)))
    };

    let others = [by_role, by_id, by_sub, by_subject].into_iter().flatten();
    let candidates = preferred.into_iter().chain(mapped).chain(others);
    Advice::first(
        exchange,
        candidates.filter(|change| works(exchange, change) && is_narrow(change)),
    )
}

/// The kinds of unreviewed run that come to a target by this provider, if anyone does.
fn admitted_today(exchange: &Exchange<'_>, target: &Target) -> Option<BTreeSet<RunKind>> {
    let (solver, pool) = (exchange.solver?, exchange.provider.compiled.pool());
    let members = exchange.model.own_grants(target).filter_map(|grant| grant.federated());
    let own = members.filter(|member| member.pool == *pool).map(|member| &member.selector);
    let selectors: Vec<_> = own.take(MAX_MEMBERS).collect();
    let kinds = solver.ask(|| unreviewed_kinds(solver, &exchange.provider, &selectors));
    kinds.unwrap_or_else(|_| Some(BTreeSet::new()))
}
