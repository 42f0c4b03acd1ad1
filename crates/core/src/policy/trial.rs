//! Tries expressions outside any decision, so that advice can be checked before it is given.

use cel::Value;

use super::Identity;
use crate::Time;
use crate::cel::{Clause, Expression, Inputs, Scope};
use crate::claims::Claims;

/// Whether `condition`, as a provider's `attribute_condition`, would let these claims pass.
pub fn condition_holds(condition: &str, claims: &Claims<'_>, identity: &Identity) -> bool {
    Expression::compile(condition, Scope::Condition).is_ok_and(|condition| {
        let mut inputs = Inputs::of_claims(claims, condition.reads());
        inputs.add_identity(identity, condition.reads());
        matches!(condition.evaluate(&inputs), Ok(Value::Bool(true)))
    })
}

/// The clauses of a binding's condition that do not hold at `now`.
pub fn unmet_clauses(condition: &Expression, now: Time) -> Vec<Clause> {
    condition.failing_clauses(&Inputs::of_request(now))
}
