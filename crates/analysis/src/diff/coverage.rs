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

/// Whether a grant of the other version applies to a target of this one.
pub(super) fn applies_to(this: &Model, other: &Model, theirs: &Grant, target: &Target) -> Known {
    if other.contains(&theirs.target, target)? {
        return Ok(true);
    }
    // Only this version knows the symbols in its own names.
    let (symbols, names) = (&this.setup().symbols, [theirs.target.full_name(), target.full_name()]);
    let [a, b] = names;
    match symbols.unknown(names) {
        Some(unknown) if theirs.target.kind() == target.kind() && symbols.could_equal(a, b) => {
            Err(theirs.member.span.holding(unknown))
        }
        _ => Ok(false),
    }
}

/// Whether the role of `candidate`, a grant of the other version, holds a right.
pub(super) fn has_right(this: &Model, candidate: &Grant, right: &Right) -> Known {
    let answer = match (right.is_in(candidate), right) {
        (Ok(false), Right::Role(name)) => {
            let role = this.terms_of(name, &candidate.terms.role.span);
            role.may_lie_within(&candidate.terms).cloned().map_or(Ok(false), Err)
        }
        (answer, _) => answer,
    };
    // Nobody adds what a role that they keep already holds. Where one role takes the place of
    // another, there is no telling.
    answer.or_else(|unknown| if is_kept(this, candidate) { Ok(false) } else { Err(unknown) })
}

/// Whether this version has a grant of the other one too, under whatever condition.
pub(super) fn is_kept(this: &Model, theirs: &Grant) -> bool {
    this.own_grants(&theirs.target).any(|own| {
        own.member.value == theirs.member.value && own.terms.role.value == theirs.terms.role.value
    })
}

/// Whether a grant of the other version is gone from this one, and what takes its place may lie
/// under its target even if no input says so.
pub(super) fn may_have_moved_down(this: &Model, theirs: &Grant) -> bool {
    let has_symbols = !this.setup().symbols.is_empty();
    (theirs.target.is_container() || has_symbols) && !is_kept(this, theirs)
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
