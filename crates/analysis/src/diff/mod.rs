//! Whether one version of a set-up gives workloads more than another.
//!
//! What is compared is requests: who makes one, and the permission or the role that it needs on a
//! target. Who that is can be a token at a provider, or an account that a workload can become.
//! Losses are gains with the two versions exchanged.

mod backstop;
mod changes;
mod coverage;
mod earlier;
mod entry;
mod lengths;
mod onward;
mod pair;
mod reached;
mod symbols;
mod tokens;
mod trust;
mod uncompiled;

use std::collections::HashSet;

use federant_core::source::Span;
use federant_core::{Model, Time};
use serde::Serialize;

pub use changes::Change;
use changes::Changes;

use crate::solver::Solver;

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
    pub unknown: Vec<UnknownChange>,
    /// What changed and was left out, since no workload is known to be affected.
    pub not_compared: Vec<String>,
}

#[derive(Debug)]
pub struct UnknownChange {
    pub message: String,
    pub span: Span,
    /// Whether it may hide a gain, as against a loss.
    pub may_widen: bool,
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

pub fn compare(old: &Model, new: &Model, now: Time) -> Comparison {
    let solver = Solver::new();
    let mut unreached = 0;
    let [mut gains, mut losses] = [(new, old), (old, new)].map(|(this, other)| {
        let mut changes = Changes::default();
        tokens::add(&solver, this, other, now, &mut changes);
        unreached += onward::add(this, other, now, &mut changes);
        backstop::add(this, other, &mut changes);
        changes
    });
    uncompiled::add(new, old, &mut gains);
    symbols::revise(old, new, now, &mut gains, &mut losses);

    let verdict = if !gains.shown.is_empty() {
        Verdict::Wider
    } else if !gains.unknown.is_empty() {
        Verdict::Unknown
    } else if !losses.shown.is_empty() {
        Verdict::Narrower
    } else if !losses.unknown.is_empty() {
        Verdict::Unknown
    } else {
        Verdict::Same
    };

    let (mut unknown, mut seen) = (Vec::new(), HashSet::new());
    for (list, may_widen) in [(gains.unknown, true), (losses.unknown, false)] {
        for (span, what, why) in list.into_iter().filter(|(_, _, why)| seen.insert(why.to_string()))
        {
            let direction = if may_widen { "gains" } else { "loses" };
            let message = format!("cannot tell whether anyone {direction} {what}: {why}");
            unknown.push(UnknownChange {
                message,
                span: why.span().unwrap_or(&span).clone(),
                may_widen,
            });
        }
    }
    let not_compared = backstop::not_compared(old, new, unreached);
    Comparison { verdict, gained: gains.shown, lost: losses.shown, unknown, not_compared }
}
