//! One provider in both versions.

use federant_core::model::ResolvedProvider;

use crate::access::SolvedProvider;

#[derive(Clone, Copy)]
pub(super) struct Pair<'p, 'a> {
    pub(super) ours: SolvedProvider<'p, 'a>,
    /// The provider of the same name in the other version.
    pub(super) counterpart: Option<&'p ResolvedProvider<'a>>,
    /// The same, if it trusts the same issuer. Two issuers have no token in common.
    pub(super) theirs: Option<SolvedProvider<'p, 'a>>,
}

pub(super) fn through(provider: &ResolvedProvider<'_>) -> String {
    format!("access through `{}`", provider.label())
}
