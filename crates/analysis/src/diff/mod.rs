//! Whether one version of a set-up lets in more than another.
//!
//! What is compared is requests: a token, the provider that it is shown to, and a permission on an
//! account or a role on anything else. Losses are gains with the two versions exchanged.

mod chains;
mod gains;
mod lengths;
mod trust;
mod uncompiled;

use std::collections::{BTreeMap, HashSet};

use federant_core::source::Span;
use federant_core::{Policy, Setup, Time};
use serde::Serialize;

use crate::access::{Graph, UnknownAnswer};
use crate::solver::Solver;
use crate::{Target, Witness};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Same,
    Narrower,
    /// Some access is gained, whatever else is lost or unknown.
    Wider,
    Unknown,
}

#[derive(Debug)]
pub struct Comparison {
    pub verdict: Verdict,
    pub gained: Vec<Change>,
    pub lost: Vec<Change>,
    pub open: Vec<OpenQuestion>,
}

/// Access that one version gives and the other does not.
#[derive(Debug)]
pub struct Change {
    /// `None` for entry to a pool, where neither version binds anything.
    pub target: Option<Target>,
    /// Alternatives, in plain words.
    pub who: Vec<String>,
    /// `POOL/PROVIDER`.
    pub provider: String,
    /// The accounts that the workload acts as on its way to the target. The witness is for the first.
    pub through: Vec<String>,
    /// In the version that gives the access.
    pub span: Span,
    pub witness: Witness,
}

#[derive(Debug)]
pub struct OpenQuestion {
    pub message: String,
    pub span: Span,
    /// Whether it may hide a gain, as against a loss.
    pub may_widen: bool,
}

/// One member can take in the tokens of a thousand providers. A target is left alone after this
/// many open questions, or three witnesses.
const ENOUGH: usize = 12;

/// What one version gives beyond the other.
#[derive(Default)]
struct Excess {
    changes: Vec<Change>,
    counts: BTreeMap<Target, usize>,
    /// The targets whose count has reached [`ENOUGH`].
    finished: usize,
    undecided: Vec<(Span, String, UnknownAnswer)>,
}

impl Verdict {
    pub fn name(self) -> &'static str {
        match self {
            Self::Same => "same",
            Self::Narrower => "narrower",
            Self::Wider => "wider",
            Self::Unknown => "unknown",
        }
    }
}

/// Each policy must be compiled from the set-up beside it.
pub fn compare(old: (&Setup, &Policy), new: (&Setup, &Policy), now: Time) -> Comparison {
    let [old, new] = [old, new].map(|(setup, policy)| Graph::new(setup, policy, now));
    let solver = Solver::new();
    let [mut gains, losses] = [(&new, &old), (&old, &new)].map(|(this, other)| {
        let mut excess = Excess::default();
        gains::add(&solver, this, other, &mut excess);
        chains::add(this, other, &mut excess);
        excess
    });
    uncompiled::add(&new, &old, &mut gains);
    let verdict =
        match [&gains, &losses].map(|excess| (excess.changes.len(), excess.undecided.len())) {
            [(1.., _), _] => Verdict::Wider,
            [(0, 0), (1.., _)] => Verdict::Narrower,
            [(0, 0), (0, 0)] => Verdict::Same,
            _ => Verdict::Unknown,
        };

    let mut seen = HashSet::new();
    let gains_first = [(gains.undecided, true), (losses.undecided, false)];
    let undecided = gains_first
        .into_iter()
        .flat_map(|(list, may_widen)| list.into_iter().map(move |u| (u, may_widen)));
    let open = undecided.filter(|((_, _, why), _)| seen.insert(why.to_string())).map(
        |((span, what, why), may_widen)| {
            let direction = if may_widen { "gains" } else { "loses" };
            let message = format!("cannot tell whether anyone {direction} {what}: {why}");
            OpenQuestion { message, span: why.span().unwrap_or(&span).clone(), may_widen }
        },
    );
    Comparison { verdict, open: open.collect(), gained: gains.changes, lost: losses.changes }
}

impl Excess {
    fn has_enough_for(&self, target: &Target) -> bool {
        self.counts.get(target).is_some_and(|count| *count >= ENOUGH)
    }

    /// Counts a witness for a target, or a fruitless search for one.
    fn count(&mut self, target: &Target, is_shown: bool) {
        let was_enough = self.has_enough_for(target);
        *self.counts.entry(target.clone()).or_default() += if is_shown { ENOUGH / 3 } else { 1 };
        self.finished += usize::from(!was_enough && self.has_enough_for(target));
    }

    fn push(&mut self, change: Change) {
        change.target.iter().for_each(|target| self.count(target, true));
        self.changes.push(change);
    }

    fn leave_open(&mut self, span: &Span, what: impl Into<String>, why: impl Into<UnknownAnswer>) {
        self.undecided.push((span.clone(), what.into(), why.into()));
    }
}
