//! `malformed-principal` and `project-id-in-principal`: Google would refuse a member.

use federant_core::diagnostic::Fix;
use federant_core::model::{Grant, Grantee};
use federant_core::policy::invalid_member;

use super::check::Check;
use super::finding::Finding;
use crate::access::Admitted;

pub(super) fn check(check: &mut Check<'_, '_>, grant: &Grant) {
    let (Grantee::Invalid(error), Some(text)) = (&grant.grantee, grant.member.known()) else {
        return;
    };
    let (mut diagnostic, meant) =
        invalid_member(check.model.setup(), text, &grant.member.span, error);
    if let Some((meant, fix)) = meant.zip(diagnostic.fix.as_deref_mut()) {
        match check.analysis.admitted_by(&meant) {
            Admitted::OwnOnly => {}
            Admitted::Nobody => fix.edits.clear(),
            Admitted::MaybeStrangers => {
                *fix = Fix::from(
                    "first limit the provider's condition to your own tokens, since correcting the member now may let strangers in",
                );
            }
        }
    }
    check.findings.push(Finding::from(diagnostic).on(&[grant]));
}
