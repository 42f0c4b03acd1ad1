//! `unmapped-attribute`: a member or a condition uses an attribute that is not mapped.

use federant_core::diagnostic::{Code, Severity};
use federant_core::member::{FederatedMember, Selector};
use federant_core::model::ResolvedProvider;
use federant_core::policy::{Provider, SUBJECT};
use federant_core::setup::PartKind;
use federant_core::text::closest;

use super::check::{Check, WrittenMember};
use super::finding::Finding;
use crate::access::{Admitted, SolvedProvider};

pub(super) fn in_condition(
    check: &mut Check<'_, '_>,
    provider: &ResolvedProvider<'_>,
    solved: Option<SolvedProvider<'_, '_>>,
) {
    let admits_some = solved.is_some_and(|solved| !solved.symbolic.admitted.is_empty());
    let severity = if admits_some { Severity::Warning } else { Severity::Error };
    for problem in provider.compiled.problems().filter(|it| it.code == Code::UnmappedAttribute) {
        let diagnostic = problem.clone().with_severity(severity);
        let diagnostic =
            diagnostic.or_help("add it to `attribute_mapping`, or test the claim itself");
        check.findings.push(Finding::from(diagnostic).of(provider));
    }
}

/// Whether it fired.
pub(super) fn in_member(check: &mut Check<'_, '_>, written: &WrittenMember<'_>) -> bool {
    let member = written.member;
    let Some(key) = member.selector.key().filter(|key| key != SUBJECT) else { return false };
    let providers = check.model.providers_of(&member.pool).map(|provider| provider.compiled);
    let keys = || providers.clone().flat_map(Provider::mappings).map(|(key, _)| key);
    if keys().any(|mapped| mapped == key)
        || keys().next().is_none()
        || providers.clone().any(|provider| provider.mapping().is_err())
    {
        return false;
    }
    let message = format!(
        "no provider of the pool `{}` maps `{key}`, so `{}` binds nobody",
        member.pool.id(),
        member.selector
    );
    let fix = advice(check, member, &key, closest(&key, keys()));
    let severity = check.error_unless_unknown(|kind| matches!(kind, PartKind::Providers));
    let span = written.span().find(&key).unwrap_or_else(|| written.span().clone());
    check.findings.push(
        Finding::new(Code::UnmappedAttribute, severity, &span, message, fix).on(&written.grants),
    );
    true
}

/// `similar` is a mapped key that `key` may misspell.
fn advice(
    check: &Check<'_, '_>,
    member: &FederatedMember,
    key: &str,
    similar: Option<&str>,
) -> String {
    let (claim, value) = (key.rsplit('.').next().unwrap_or_default(), member.selector.value());
    let under = |kind: &str| Selector::parse(&format!("{kind}/{}", value?));
    let may_have_claim = check.model.providers_of(&member.pool).any(|provider| {
        provider.compiled.issuer().is_none_or(|issuer| issuer.claims().contains(&claim))
    });
    let (advice, meant) = match similar {
        _ if claim == "subject" => (
            "write `principal://` and `/subject/`, as the subject is no attribute".to_owned(),
            under(claim),
        ),
        Some(similar) => (format!("write `{similar}`, if that is meant"), under(similar)),
        None if may_have_claim => {
            (format!("add it to `attribute_mapping`, as in `{key} = assertion.{claim}`"), None)
        }
        None => {
            ("add it to `attribute_mapping`, from the claim that has this value".to_owned(), None)
        }
    };
    // A mapping that is not written yet is safe only if the pool has no strangers at all.
    let selector = meant.unwrap_or(Selector::WholePool);
    match check.analysis.admitted_by(&FederatedMember { pool: member.pool.clone(), selector }) {
        Admitted::MaybeStrangers => {
            format!(
                "first limit the provider's condition to your own tokens, and only then {advice}"
            )
        }
        Admitted::Nobody | Admitted::OwnOnly => advice,
    }
}
