//! `invalid-expression`: a mapping or a condition does not compile, or cannot give the right type.

use federant_core::cel::Type;
use federant_core::diagnostic::{Code, Severity};
use federant_core::model::ResolvedProvider;

use super::check::Check;
use super::finding::Finding;
use crate::access::SolvedProvider;

const TYPES: &str = "write CEL that gives a boolean for a condition, a list for `google.groups`, and otherwise a string";

pub(super) fn check(
    check: &mut Check<'_, '_>,
    provider: &ResolvedProvider<'_>,
    solved: Option<SolvedProvider<'_, '_>>,
) {
    let mut is_reported = false;
    for problem in
        provider.compiled.problems().filter(|it| it.is_error() && it.code != Code::OpenIssuer)
    {
        if let Some(key) =
            boolean_attributes(provider).find(|key| *provider.mapping_span(key) == problem.span)
        {
            let message = format!(
                "`{key}` is mapped to a boolean, as in GitLab's guide, but Google's documentation asks for a string"
            );
            let fix = "put the expression in `string(...)`";
            let finding = Finding::new(
                Code::InvalidExpression,
                Severity::Warning,
                &problem.span,
                message,
                fix,
            );
            check.findings.push(finding.of(provider));
            continue;
        }
        let diagnostic = problem.clone().with_code(Code::InvalidExpression).or_help(TYPES);
        check.findings.push(Finding::from(diagnostic.with_severity(Severity::Error)).of(provider));
        is_reported = true;
    }
    // The compiler sees the type of a comparison, but only the issuer's table knows that of a claim.
    for &key in solved.iter().filter(|_| !is_reported).flat_map(|it| &it.symbolic.wrong_types) {
        let span =
            if key.contains('.') { provider.mapping_span(key) } else { provider.condition_span() };
        let message = format!(
            "no token of `{}` gives {key} a value of the type that it needs",
            provider.label()
        );
        check.findings.push(
            Finding::new(Code::InvalidExpression, Severity::Error, span, message, TYPES)
                .of(provider),
        );
    }
}

fn boolean_attributes<'a>(provider: &ResolvedProvider<'a>) -> impl Iterator<Item = &'a str> {
    let booleans = provider
        .compiled
        .mappings()
        .filter(|(_, it)| it.is_some_and(|it| it.result() == Type::Bool));
    booleans.map(|(key, _)| key).filter(|key| key.starts_with("attribute."))
}
