//! `invalid-setup`: whatever else Google would refuse to create.

use std::collections::BTreeSet;

use federant_core::Diagnostic;
use federant_core::diagnostic::{Code, Severity};
use federant_core::model::ResolvedProvider;
use federant_core::setup::ProviderKind;
use federant_core::text::quoted_list;
use serde_json::Value;

use super::check::Check;
use super::finding::Finding;

pub(super) fn check(check: &mut Check<'_, '_>) {
    let model = check.model;
    let in_expressions: Vec<_> = model.providers().flat_map(|it| it.compiled.problems()).collect();
    for problem in model.problems().iter().filter(|problem| problem.is_error()) {
        // Members and a provider's expressions have findings of their own, which can say more.
        let is_told =
            matches!(
                problem.code,
                Code::MalformedPrincipal | Code::ProjectIdInPrincipal | Code::UnknownPool
            ) || in_expressions.iter().any(|it| it.span == problem.span && it.code == problem.code);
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

/// Only a warning: Google documents that it refuses other fields, yet has been seen to take `x5c`.
pub(super) fn in_uploaded_keys(check: &mut Check<'_, '_>, provider: &ResolvedProvider<'_>) {
    const FIELDS: [&str; 9] = ["kty", "alg", "use", "kid", "n", "e", "x", "y", "crv"];
    let Some(ProviderKind::Oidc(oidc)) = provider.written().and_then(|it| it.kind.known()) else {
        return;
    };
    let Some(jwks) = &oidc.jwks_json else { return };
    let set = jwks.known().and_then(|json| serde_json::from_str::<Value>(json).ok());
    let keys = set.iter().filter_map(|set| set.get("keys")?.as_array()).flatten();
    let fields = keys.filter_map(Value::as_object).flat_map(|key| key.keys().map(String::as_str));
    let others: BTreeSet<_> = fields.filter(|field| !FIELDS.contains(field)).collect();
    if !others.is_empty() {
        let message = format!(
            "the keys in `jwks_json` have {}, which Google says that it refuses in an upload",
            quoted_list(others)
        );
        let fix = format!("keep only {} in each key", quoted_list(FIELDS));
        let span = jwks.span.position();
        let finding = Finding::new(Code::InvalidSetup, Severity::Warning, &span, message, fix);
        check.findings.push(finding.of(provider));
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
