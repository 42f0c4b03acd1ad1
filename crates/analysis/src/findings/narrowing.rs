//! Advice that makes a provider's condition stricter, proved before it is shown.

use federant_core::cel::{Expression, Scope};
use federant_core::diagnostic::{Edit, Fix};

use super::check::Check;
use crate::access::SolvedProvider;
use crate::solver::{Set, Solved};

/// A change to a condition's text.
pub(super) enum Rewrite {
    Replace {
        old: String,
        new: String,
    },
    /// One more clause that must hold.
    Require(String),
}

/// What a new condition must do.
#[derive(Clone, Copy)]
pub(super) struct Goal {
    pub(super) refuse: Set,
    pub(super) keep: Set,
}

/// The first of the rewrites that meets the goal and admits no token that was refused before, so
/// that no stranger can gain by it.
pub(super) fn first_proved(
    check: &Check<'_, '_>,
    solved: SolvedProvider<'_, '_>,
    goal: Goal,
    rewrites: &[Rewrite],
) -> Option<Fix> {
    let old = solved.provider.compiled.condition()?.ok()?;
    rewrites.iter().find_map(|rewrite| {
        let new = Expression::compile(&rewrite.apply(old)?, Scope::Condition).ok()?;
        let is_proved = check.solver.ask(|| meets(check, solved, &new, goal)).unwrap_or(false);
        is_proved.then(|| Fix {
            text: rewrite.words(),
            edits: edits(solved, old, &new),
            ..Fix::default()
        })
    })
}

fn meets(
    check: &Check<'_, '_>,
    SolvedProvider { symbolic, .. }: SolvedProvider<'_, '_>,
    condition: &Expression,
    goal: Goal,
) -> Solved<bool> {
    let solver = check.solver;
    let (holds, _) = symbolic.try_condition(solver, condition)?;
    let gained = solver.minus(holds, symbolic.condition)?;
    let (unwanted, lost) = (solver.and(goal.refuse, holds)?, solver.minus(goal.keep, holds)?);
    Ok(!goal.keep.is_empty() && [gained, unwanted, lost].iter().all(|set| set.is_empty()))
}

pub(super) fn edits(
    solved: SolvedProvider<'_, '_>,
    old: &Expression,
    new: &Expression,
) -> Vec<Edit> {
    let span = solved.provider.condition_span().clone();
    vec![Edit { span, old: old.text().to_owned(), new: new.text().to_owned() }]
}

impl Rewrite {
    pub(super) fn apply(&self, condition: &Expression) -> Option<String> {
        let text = condition.text();
        match self {
            Self::Replace { old, new } => text.contains(old).then(|| text.replace(old, new)),
            Self::Require(clause) if condition.needs_brackets() => {
                Some(format!("({}) && {clause}", text.trim()))
            }
            Self::Require(clause) => Some(format!("{} && {clause}", text.trim_end())),
        }
    }

    pub(super) fn words(&self) -> String {
        match self {
            Self::Replace { old, new } => {
                format!("write `{}` in place of `{}`", new.trim(), old.trim())
            }
            Self::Require(clause) => format!("make the condition require `{clause}` too"),
        }
    }
}
