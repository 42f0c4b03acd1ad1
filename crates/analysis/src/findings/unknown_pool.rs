//! `unknown-pool`: a member names a pool that no input declares.

use federant_core::diagnostic::Code;
use federant_core::names::PoolName;
use federant_core::setup::PartKind;
use federant_core::text::did_you_mean;

use super::check::{Check, WrittenMember};
use super::finding::Finding;
use crate::access::UnknownAnswer;

/// Whether it fired.
pub(super) fn check(check: &mut Check<'_, '_>, written: &WrittenMember<'_>) -> bool {
    let (model, pool) = (check.model, &written.member.pool);
    if model.pools().contains(pool) {
        return false;
    }
    let (id, project) = (pool.id(), model.project(pool.project()));
    let siblings =
        || model.pools().iter().filter(|it| it.project() == pool.project()).map(PoolName::id);
    let hint = did_you_mean(id, siblings());
    let finding = if model.is_outside(pool) {
        let unnumbered =
            model.pools().iter().find_map(|other| model.setup().stand_in(other.project()));
        let remedy = match (hint, siblings().next(), unnumbered) {
            (Some(hint), ..) => format!("{hint} Otherwise add the input that declares it"),
            (_, Some(own), _) => {
                format!("add the input that declares it, or name a declared pool such as `{own}`")
            }
            (_, _, Some(own)) => format!(
                "if that project is `{own}`, name one of its pools; otherwise add the input that declares it"
            ),
            _ => "add the input that declares it".to_owned(),
        };
        let reason = format!("no input declares the pool `{id}` of {}", project.quoted());
        let question = format!("who reaches {}", written.targets());
        let mut finding =
            Finding::unknown(written.span(), &question, UnknownAnswer::beyond(reason, remedy));
        finding.diagnostic.code = Code::UnknownPool;
        finding
    } else {
        let fix = hint.unwrap_or_else(|| match siblings().next() {
            Some(own) => format!("name one of its pools, such as `{own}`, or create this one"),
            None => "create the pool".to_owned(),
        });
        let severity = check.error_unless_unknown(|kind| matches!(kind, PartKind::Providers));
        let message = format!(
            "{} has no pool `{id}`, so `{}` binds nobody",
            project.quoted(),
            written.member.selector
        );
        Finding::new(Code::UnknownPool, severity, written.span(), message, fix)
    };
    check.findings.push(finding.on(&written.grants));
    true
}
