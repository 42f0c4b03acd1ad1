//! What one version gives beyond the other.

use std::collections::BTreeMap;

use federant_core::model::Target;
use federant_core::source::Span;

use crate::access::{SolvedProvider, UnknownAnswer, Witness};

// One member can take in the tokens of a thousand providers, so a target is left alone after this
// many witnesses, or this many fruitless searches for one.
const MAX_WITNESSES: usize = 3;
const MAX_SEARCHES: usize = 12;

/// Access that one version gives and the other does not.
#[derive(Debug)]
pub struct Change {
    /// `None` for entry to a pool.
    pub target: Option<Target>,
    /// The role or the permission, unless it is the one to get an account's access token.
    pub right: Option<String>,
    /// Alternatives, in plain words.
    pub who: Vec<String>,
    /// `POOL/PROVIDER`, for workloads that come through one.
    pub provider: Option<String>,
    /// The accounts that the workload acts as on its way to the target. The witness is for the first.
    pub through: Vec<String>,
    /// The steps on the way, and what the access opens in turn, in words.
    pub steps: Vec<String>,
    /// In the version that gives the access.
    pub span: Span,
    pub witness: Option<Witness>,
}

impl Change {
    pub(super) fn shown_by(
        solved: SolvedProvider<'_, '_>,
        target: Option<&Target>,
        who: Vec<String>,
        span: &Span,
        witness: Witness,
    ) -> Self {
        Self {
            target: target.cloned(),
            right: witness.permission.clone().or(witness.role.clone()),
            who,
            provider: Some(solved.provider.label()),
            through: Vec::new(),
            steps: Vec::new(),
            span: span.clone(),
            witness: Some(witness),
        }
    }
}

#[derive(Default)]
pub(super) struct Changes {
    pub(super) shown: Vec<Change>,
    /// Each with its place, and with what may have been gained.
    pub(super) unknown: Vec<(Span, String, UnknownAnswer)>,
    tries: BTreeMap<Target, Tries>,
    /// How many targets need no more attention.
    pub(super) finished: usize,
}

#[derive(Default)]
struct Tries {
    witnesses: usize,
    fruitless: usize,
}

impl Changes {
    pub(super) fn has_enough_for(&self, target: &Target) -> bool {
        self.tries
            .get(target)
            .is_some_and(|it| it.witnesses >= MAX_WITNESSES || it.fruitless >= MAX_SEARCHES)
    }

    pub(super) fn has_shown(&self, target: &Target) -> bool {
        self.tries.get(target).is_some_and(|tries| tries.witnesses > 0)
    }

    pub(super) fn push(&mut self, change: Change) {
        if let Some(target) = &change.target {
            self.count(target, |tries| tries.witnesses += 1);
        }
        self.shown.push(change);
    }

    pub(super) fn leave_open(
        &mut self,
        span: &Span,
        what: impl Into<String>,
        why: impl Into<UnknownAnswer>,
    ) {
        self.unknown.push((span.clone(), what.into(), why.into()));
    }

    /// For a target that may be gained, though no witness was found.
    pub(super) fn leave_target_open(
        &mut self,
        span: &Span,
        target: &Target,
        why: impl Into<UnknownAnswer>,
    ) {
        self.count(target, |tries| tries.fruitless += 1);
        self.leave_open(span, format!("access to {}", target.quoted()), why);
    }

    fn count(&mut self, target: &Target, add: impl FnOnce(&mut Tries)) {
        let was_enough = self.has_enough_for(target);
        add(self.tries.entry(target.clone()).or_default());
        self.finished += usize::from(!was_enough && self.has_enough_for(target));
    }
}
