//! `invalid-setup`: whatever else Google would refuse to create.

use federant_core::Diagnostic;
use federant_core::diagnostic::{Code, Severity};

use super::check::Check;
use super::finding::Finding;

pub(super) fn check(check: &mut Check<'_, '_>) {
    let model = check.model;
    let in_expressions: Vec<_> =
        model.providers().flat_map(|it| it.compiled.flaws()).map(|(_, problem)| problem).collect();
    for problem in model.problems().iter().filter(|problem| problem.is_error()) {
        // Members and a provider's expressions have findings of their own, which can say more.
        let is_told = matches!(
            problem.code,
            Code::MalformedPrincipal | Code::ProjectIdInPrincipal | Code::UnknownPool
        ) || in_expressions
            .iter()
            .any(|it| it.span == problem.span && it.message == problem.message);
        match problem.code {
            _ if is_told => {}
            Code::InvalidExpression if !is_for_workloads(check, problem) => {}
            Code::InvalidExpression => report(check, problem.clone(), REFUSED),
            _ => report(check, problem.clone().with_code(Code::InvalidSetup), REFUSED),
        }
    }
    for problem in model.policy().date_problems(check.analysis.now) {
        report(check, problem.with_code(Code::InvalidSetup), "replace the certificate");
    }
    for provider in model.providers() {
        let Ok(Some(policy)) = model.policy_against(&provider) else { continue };
        let message = format!(
            "the organization policy `{}` does not allow the issuer of `{}`, so Google refuses to create or update it",
            policy.constraint,
            provider.label()
        );
        let fix = format!("add `{}` to the policy's allowed values", provider.origin());
        let finding =
            Finding::new(Code::InvalidSetup, Severity::Error, &policy.rule.span, message, fix);
        check.findings.push(finding.of(&provider));
    }
}

const REFUSED: &str = "correct it, or Google will refuse it";

fn report(check: &mut Check<'_, '_>, problem: Diagnostic, fix: &str) {
    check.findings.push(problem.or_help(fix).into());
}

/// Whether a problem in a binding's condition bears on a workload or an account.
fn is_for_workloads(check: &Check<'_, '_>, problem: &Diagnostic) -> bool {
    check.model.grants().iter().filter(|grant| grant.may_be_for_workloads()).any(|grant| {
        grant
            .terms
            .condition
            .as_ref()
            .is_some_and(|condition| condition.span.encloses(&problem.span))
    })
}
