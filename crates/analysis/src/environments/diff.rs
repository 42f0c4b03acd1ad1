//! What a change does, in all environments.

use federant_core::Time;
use federant_core::reading::{Reading, Skipped};
use federant_core::source::Span;
use indexmap::IndexSet;

use super::{Held, in_each, merged};
use crate::diff::{self, Change, UnknownChange, Verdict};

#[derive(Debug)]
pub struct Changes {
    /// The worst of any environment.
    pub verdict: Verdict,
    pub gained: Vec<Held<Change>>,
    pub lost: Vec<Held<Change>>,
    pub unknown: Vec<Held<UnknownChange>>,
    pub not_compared: IndexSet<String>,
}

/// The two readings must come from `read_both`, which matches their environments.
pub fn compare(old: &Reading, new: &Reading, now: Time) -> Changes {
    let comparisons = in_each(new, |at, environment| {
        let [old, new] = [&old.environments.get(at)?.model, &environment.model];
        Some(diff::compare(old, new, now))
    });
    let (mut verdicts, mut gained, mut lost, mut unknown) = (vec![], vec![], vec![], vec![]);
    let mut not_compared = IndexSet::new();
    for comparison in comparisons.into_iter().flatten() {
        verdicts.push(comparison.verdict);
        not_compared.extend(comparison.not_compared);
        gained.push(comparison.gained);
        lost.push(comparison.lost);
        unknown.push(comparison.unknown);
    }
    let mut unknown = merged(new, unknown, |it| format!("{} {}", it.span, it.message));
    let unread = not_understood(old, new);
    verdicts.extend(unread.first().map(|_| Verdict::Unknown));
    unknown.extend(unread.into_iter().map(|answer| Held { answer, environments: Vec::new() }));

    let worst = [Verdict::Wider, Verdict::Unknown, Verdict::Narrower]
        .into_iter()
        .find(|it| verdicts.contains(it));
    let key = |it: &Change| {
        let target = it.target.as_ref().map(|target| target.full_name());
        format!("{:?}", (target, &it.right, &it.who, &it.provider, &it.through, &it.span))
    };
    Changes {
        verdict: worst.unwrap_or(Verdict::Same),
        gained: merged(new, gained, key),
        lost: merged(new, lost, key),
        unknown,
        not_compared,
    }
}

/// Changes to what was skipped, or else that there was nothing to compare.
fn not_understood(old: &Reading, new: &Reading) -> Vec<UnknownChange> {
    let question =
        |path: &str, message| UnknownChange { message, span: Span::named(path), may_widen: true };
    let changed = |this: &Reading, other: &Reading| -> Vec<UnknownChange> {
        let is_new = |it: &&Skipped| {
            it.content.is_some() && other.skipped.iter().all(|other| other.content != it.content)
        };
        let changed = this.skipped.iter().filter(is_new);
        changed
            .map(|it| {
                question(
                    &it.path,
                    format!("cannot tell what the change to {} does: {}", it.path, it.reason),
                )
            })
            .collect()
    };
    let mut questions = changed(new, old);
    if questions.is_empty() {
        questions = changed(old, new);
    }
    if !old.has_federation && !new.has_federation {
        let message = "neither version has a pool, a provider or a federated member".to_owned();
        questions.push(question(new.roots.first().map_or(".", String::as_str), message));
    }
    questions
}
