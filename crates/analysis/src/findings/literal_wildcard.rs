//! `literal-wildcard`: a member has a `*` that is compared literally.

use federant_core::diagnostic::{Code, Severity};

use super::check::{Check, WrittenMember};
use super::finding::Finding;

pub(super) const FIX: &str = "a `*` in a value is no wildcard: map an attribute that has the same value for all of them, and bind that";

pub(super) fn check(check: &mut Check<'_, '_>, written: &WrittenMember<'_>) {
    if written.first.value().contains('*') {
        let message =
            format!("`{}` matches only a value that has a real `*` in it", written.member.selector);
        let finding =
            Finding::new(Code::LiteralWildcard, Severity::Warning, written.span(), message, FIX);
        check.findings.push(finding.on(&written.grants));
    }
}
