//! What a change does, in all environments.

use federant_core::Time;
use federant_core::reading::{Reading, Skipped};
use federant_core::source::Source;

use super::{Held, in_each, merged};
use crate::diff::{self, Change, OpenQuestion, Verdict};

#[derive(Debug)]
pub struct Changes {
    /// The worst of any environment.
    pub verdict: Verdict,
    pub gained: Vec<Held<Change>>,
    pub lost: Vec<Held<Change>>,
    pub open: Vec<Held<OpenQuestion>>,
}

/// The two readings must come from `read_both`, which matches their environments.
pub fn compare(old: &Reading, new: &Reading, now: Time) -> Changes {
    let comparisons = in_each(new, |at, environment| {
        let [old, new] = [&old.environments.get(at)?.model, &environment.model];
        Some(diff::compare((old.setup(), old.policy()), (new.setup(), new.policy()), now))
    });
    let (mut verdicts, mut gained, mut lost, mut open) = (vec![], vec![], vec![], vec![]);
    for comparison in comparisons.into_iter().flatten() {
        verdicts.push(comparison.verdict);
        gained.push(comparison.gained);
        lost.push(comparison.lost);
        open.push(comparison.open);
    }
    let mut open = merged(new, open, |it| format!("{} {}", it.span, it.message));
    let unread = not_understood(old, new);
    verdicts.extend(unread.first().map(|_| Verdict::Unknown));
    open.extend(unread.into_iter().map(|answer| Held { answer, environments: Vec::new() }));

    let worst = [Verdict::Wider, Verdict::Unknown, Verdict::Narrower]
        .into_iter()
        .find(|it| verdicts.contains(it));
    let key = |it: &Change| {
        format!(
            "{:?}",
            (
                &it.target,
                &it.who,
                &it.provider,
                &it.through,
                &it.span,
                it.witness.summary(),
                &it.witness.role,
                it.witness.permission
            )
        )
    };
    Changes {
        verdict: worst.unwrap_or(Verdict::Same),
        gained: merged(new, gained, key),
        lost: merged(new, lost, key),
        open,
    }
}

/// Changes to what was skipped, or else that there was nothing to compare.
fn not_understood(old: &Reading, new: &Reading) -> Vec<OpenQuestion> {
    let question = |path: &str, message| OpenQuestion {
        message,
        span: Source::confidential(path, "").span(0..0),
        may_widen: true,
    };
    let changed = |this: &Reading, other: &Reading| -> Vec<OpenQuestion> {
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
