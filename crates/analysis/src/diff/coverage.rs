//! Whether a grant of the other version gives all that one of this version does.

use std::sync::Arc;

use federant_core::Model;
use federant_core::model::{Grant, Known, Target};
use federant_core::setup::Unknown;

use crate::access::Right;

/// The targets in `model` whose grants certainly apply to `target`.
pub(super) fn scopes(model: &Model, target: &Target) -> Vec<Target> {
    std::iter::once(target.clone()).chain(model.ancestors(target)).collect()
}

/// Whether the role of `candidate`, a grant of the other version, holds a right.
pub(super) fn has_right(this: &Model, candidate: &Grant, right: &Right) -> Known {
    right.is_in(candidate).or_else(|unknown| {
        // Nobody adds what a role that they keep already holds. Where one role takes the place of
        // another, there is no telling.
        let is_kept = |own: &Grant| {
            own.member.value == candidate.member.value
                && own.terms.role.value == candidate.terms.role.value
        };
        if this.own_grants(&candidate.target).any(is_kept) { Ok(false) } else { Err(unknown) }
    })
}

/// Equal for two grants only if they are in force at the same times.
pub(super) fn circumstances(grant: &Grant) -> (Option<&String>, Vec<Arc<Unknown>>) {
    let condition = grant.terms.condition.as_ref().and_then(|condition| condition.known());
    (condition, grant.unknowns().map(|unknown| unknown.value).collect())
}

/// Equal for two grants only if they surely give the same.
pub(super) fn identity(grant: &Grant) -> impl Eq + std::hash::Hash + use<'_> {
    let (terms, member) = (&grant.terms, (&grant.member.value, grant.short_member()));
    (&grant.target, member, &terms.role.value, terms.listed_permissions(), circumstances(grant))
}
