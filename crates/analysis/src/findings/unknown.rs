//! `unknown`: something that bears on access could not be read or worked out.

use federant_core::model::{Grant, Grantee, ResolvedProvider};
use federant_core::setup::{PartKind, Reach};

use super::check::{Check, whom_it_admits};
use super::finding::Finding;
use crate::solver::TooHard;

pub(super) fn in_inputs(check: &mut Check<'_, '_>) {
    for part in &check.model.setup().unknown_parts {
        let question = match &part.kind {
            PartKind::Anything => "what this declares",
            PartKind::Providers => "which pools and providers this declares",
            PartKind::ResourceBindings => "who has roles on single resources",
            PartKind::Bindings { .. } => "what this binds",
        };
        check.findings.push(Finding::unknown(
            &part.unknown.span,
            question,
            part.unknown.clone().into(),
        ));
    }
}

pub(super) fn in_provider(
    check: &mut Check<'_, '_>,
    provider: &ResolvedProvider<'_>,
    too_hard: Option<TooHard>,
) {
    let reasons = provider.unknowns().into_iter().map(Into::into).chain(too_hard.map(Into::into));
    for why in reasons {
        let finding = Finding::unknown(provider.condition_span(), &whom_it_admits(provider), why);
        check.findings.push(finding.of(provider));
    }
}

pub(super) fn in_member<'a>(check: &mut Check<'_, 'a>, grant: &'a Grant) {
    if let (Grantee::Unknown(Reach::Federated), Err(unknown)) = (&grant.grantee, grant.member.get())
    {
        // Nothing says that it is a workload, and its role leads to no token and no further grant.
        let is_idle = unknown.value.fragments.concat().is_empty()
            && grant.terms.role.known().is_some()
            && grant.terms.unknown_contents().is_none()
            && !grant.creates_tokens()
            && check.analysis.spread().steps_by(grant).is_empty();
        if is_idle {
            return;
        }
        let question = format!("who reaches {}", grant.target.quoted());
        check
            .findings
            .push(Finding::unknown(&grant.member.span, &question, unknown.into()).on(&[grant]));
    }
}
