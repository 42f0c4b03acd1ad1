//! `loose-prefix`: a test of a name also passes longer names.

use std::collections::BTreeSet;

use federant_core::diagnostic::{Code, Severity};
use federant_core::issuers::Role;

use super::check::Check;
use super::finding::Finding;
use crate::access::SolvedProvider;
use crate::solver::{Aspect, Index, Meaning, Root, Set, Solved, Variable};

/// A name such as `network` that passes with anything added to it, as `network-sandbox` does.
pub(super) fn check(
    check: &mut Check<'_, '_>,
    solved: SolvedProvider<'_, '_>,
    grants: &Index<usize>,
) -> Solved<()> {
    let (SolvedProvider { provider, symbolic }, solver) = (solved, check.solver);
    for variable in solver.support(symbolic.admitted) {
        let names: BTreeSet<_> =
            symbolic.literals.texts().filter_map(|text| name_in(check, text, variable)).collect();
        let tests = solver.tests(symbolic.admitted, variable);
        for (text, name, noun) in names {
            for sibling in [format!("{name}-sandbox"), format!("sandbox-{name}")] {
                if !tests
                    .iter()
                    .any(|values| values.contains(&sibling) && !values.contains("sandbox"))
                {
                    continue;
                }
                let siblings = passing_as(check, symbolic.admitted, variable, name, &sibling)?;
                let question = format!("whether `{sibling}` passes as `{name}`");
                let Some((used, witness)) =
                    check.used_grants(solved, (siblings, &[]), (grants, usize::MAX), &question)?
                else {
                    continue;
                };
                let reach = check.analysis.spread().reach(&used);
                let span = provider.condition_span();
                let span = span.find(text).unwrap_or_else(|| span.clone());
                let message = format!(
                    "the {noun} `{sibling}` passes as `{name}`, and reaches {}",
                    reach.named()
                );
                let fix = "compare the whole name with `==`, or include the separator that ends it";
                let finding =
                    Finding::new(Code::LoosePrefix, Severity::Warning, &span, message, fix);
                check.findings.push(
                    finding
                        .of(provider)
                        .on(&used)
                        .reaching(format!("{} {text}", provider.compiled.name()), reach)
                        .shown_by(witness),
                );
                break;
            }
        }
    }
    Ok(())
}

/// The text, the name in it that could be a value of `variable`, and what such a name is called.
fn name_in<'t>(
    check: &Check<'_, '_>,
    text: &'t str,
    variable: Variable,
) -> Option<(&'t str, &'t str, &'static str)> {
    let last =
        text.rsplit(['/', ':']).next().filter(|last| last.ends_with(char::is_alphanumeric))?;
    match (check.solver.part_of(variable), &*check.solver.meaning(variable)) {
        (Some(part), _) if part.role == Role::Name => Some((text, last, part.noun)),
        // Other branches, such as `release`, are often meant as prefixes.
        (Some(part), _) if part.name == "branch" && ["main", "master"].contains(&last) => {
            Some((text, last, part.noun))
        }
        (_, Meaning::Free(path, Aspect::Text)) if path.root == Root::Claims => {
            Some((text, text, "value"))
        }
        _ => None,
    }
}

/// The tokens of `set` that have `sibling` for `variable`, and would be in it with `name` too,
/// but not with an unrelated value.
fn passing_as(
    check: &Check<'_, '_>,
    set: Set,
    variable: Variable,
    name: &str,
    sibling: &str,
) -> Solved<Set> {
    let solver = check.solver;
    let with = |value: &str| {
        solver.forget(solver.and(set, solver.is(variable, value)?)?, |v| v == variable)
    };
    let others = solver.minus(solver.and(with(name)?, with(sibling)?)?, with("sandbox")?)?;
    solver.and(others, solver.is(variable, sibling)?)
}
