//! `unknown-claim`: an expression reads a claim that the issuer does not have.

use federant_core::cel::Flaw;
use federant_core::diagnostic::{Code, Severity};
use federant_core::model::ResolvedProvider;

use super::check::Check;
use super::finding::Finding;

pub(super) fn check(check: &mut Check<'_, '_>, provider: &ResolvedProvider<'_>) {
    for problem in provider.compiled.problems(Flaw::UnknownClaim) {
        let diagnostic =
            problem.clone().with_code(Code::UnknownClaim).or_help("test a claim that it has");
        check
            .findings
            .push(Finding::from(diagnostic.with_severity(Severity::Warning)).of(provider));
    }
}
