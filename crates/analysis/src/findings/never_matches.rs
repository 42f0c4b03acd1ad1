//! `never-matches`: no token can match a member, or pass a provider.

use federant_core::diagnostic::{Code, Severity};
use federant_core::member::{FederatedMember, Selector};
use federant_core::policy::{Provider, SUBJECT};
use federant_core::setup::PartKind;

use super::check::{Check, WrittenMember};
use super::finding::Finding;
use super::literal_wildcard;
use crate::access::SolvedProvider;
use crate::solver::{Holder, Solved};

pub(super) fn in_provider(
    check: &mut Check<'_, '_>,
    SolvedProvider { provider, symbolic }: SolvedProvider<'_, '_>,
) {
    let has_cause = provider.compiled.problems().any(|it| it.code != Code::UnknownClaim);
    if !symbolic.admitted.is_empty() || has_cause || !symbolic.wrong_types.is_empty() {
        return;
    }
    if let Some(unknown) = check.analysis.may_admit(provider) {
        let question = format!("whom `{}` admits", provider.label());
        let finding = Finding::unknown(provider.condition_span(), &question, unknown.into());
        return check.findings.push(finding.of(provider));
    }
    let (span, fix) = if symbolic.condition.is_empty() {
        (
            provider.condition_span(),
            "look for clauses that exclude each other, and for values that the claims cannot have, such as `1` or `true` where the claim is a string",
        )
    } else {
        (
            provider.mapping_span(SUBJECT),
            "map the subject from a claim that the admitted tokens have, and check the audience",
        )
    };
    let message =
        format!("no token of `{}` can pass the provider `{}`", provider.origin(), provider.label());
    check
        .findings
        .push(Finding::new(Code::NeverMatches, Severity::Error, span, message, fix).of(provider));
}

/// Whether the member binds nobody.
pub(super) fn in_member(check: &mut Check<'_, '_>, written: &WrittenMember<'_>) -> Solved<bool> {
    let (analysis, member, value) = (check.analysis, written.member, written.first.value());
    let is_too_long = matches!(member.selector, Selector::Subject(_))
        && analysis.model.setup().symbols.assuming("a", value).len() > Provider::MAX_SUBJECT_BYTES;
    if !is_too_long && analysis.holders(written.first).next().transpose()?.is_some() {
        return Ok(false);
    }
    let groups = analysis.groups(&member.pool);
    // A provider that admits nobody, or that could not be read, has a finding of its own.
    let is_broken =
        |&at: &usize| analysis.solved(at).is_ok_and(|it| it.symbolic.admitted.is_empty());
    let mut severity = check.error_unless_unknown(|kind| matches!(kind, PartKind::Providers));
    if groups.iter().flat_map(|group| &group.providers).any(is_broken)
        || (groups.is_empty() && severity != Severity::Error)
    {
        return Ok(true);
    }

    let is_mapped = groups
        .iter()
        .any(|group| group.selection(written.first.id).is_ok_and(|set| !set.is_empty()));
    let is_settled = is_too_long || value.contains('*') || value.contains("/attribute.");
    if let Some(unknown) = analysis.may_be_held(written.first).filter(|_| !is_settled) {
        // A member and a condition that are written with different values are meant to agree.
        if !is_mapped {
            let question = format!("whether `{}` can match", member.selector);
            let finding = Finding::unknown(written.span(), &question, unknown.into());
            check.findings.push(finding.on(&written.grants));
        }
        return Ok(true);
    }
    let unmapped = "no token is mapped to this value";
    let (reason, fix) = if groups.is_empty() {
        severity = Severity::Warning;
        (
            "the pool has no provider",
            "add a provider, or add the input that declares one".to_owned(),
        )
    } else if is_too_long {
        (
            "a subject has at most 127 bytes",
            "map a shorter subject, or bind an attribute".to_owned(),
        )
    } else if is_mapped {
        (
            "the condition refuses every token that has this value",
            "correct the member, or let the condition admit it".to_owned(),
        )
    } else if value.contains('*') {
        (unmapped, literal_wildcard::FIX.to_owned())
    } else if value.contains("/attribute.") {
        (
            unmapped,
            "a member can name only one attribute, so map an attribute that joins both claims, and bind that"
                .to_owned(),
        )
    } else if let Some(example) = example_value(check, member)? {
        (
            unmapped,
            format!("write the value in the form that the mapping gives, such as `{example}`"),
        )
    } else {
        (unmapped, "correct the member or the mapping".to_owned())
    };
    let message =
        format!("`{}` on {} can never match: {reason}", member.selector, written.targets());
    check.findings.push(
        Finding::new(Code::NeverMatches, severity, written.span(), message, fix)
            .on(&written.grants),
    );
    Ok(true)
}

/// What some admitted token has where the member looks.
fn example_value(check: &Check<'_, '_>, member: &FederatedMember) -> Solved<Option<String>> {
    let analysis = check.analysis;
    let Some(&first) =
        analysis.groups(&member.pool).iter().find_map(|group| group.providers.first())
    else {
        return Ok(None);
    };
    let SolvedProvider { provider, symbolic } = analysis.solved(first)?;
    symbolic.find(check.solver, symbolic.admitted, Holder::Anyone, |token| {
        let identity = provider.trace(&token, analysis.now).verdict().ok()?;
        match &member.selector {
            Selector::Attribute { name, .. } => identity.attribute(name).map(str::to_owned),
            Selector::Group(_) => identity.groups?.pop(),
            _ => Some(identity.subject),
        }
    })
}
