//! Members to advise: ones that take in the caller, few others and no stranger.

use federant_core::policy::{GROUPS, Provider, SUBJECT};

use crate::explain::advice::{Advice, works};
use crate::explain::claims::AWS_ROLE;
use crate::explain::query::{Change, Exchange};
use crate::explain::words::field;

/// The first of `preferred` that works and is proved, or else the narrowest member that is.
pub(super) fn member<'a>(
    exchange: &'a Exchange<'a>,
    preferred: impl IntoIterator<Item = Change>,
) -> Option<Advice<'a>> {
    exchange.solver?;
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

    let others = [by_role, by_id, by_sub, by_subject].into_iter().flatten();
    let candidates = preferred.into_iter().chain(mapped).chain(others);
    Advice::first(exchange, candidates.filter(|change| works(exchange, change)))
}
